"""Starting one node's job on Fabric or Databricks."""

import logging
from collections.abc import Mapping
from typing import Any

from gss_assets import settings
from gss_assets.errors import InputError
from gss_assets.lifecycle.attempt import Attempt
from gss_assets.lifecycle.work import WorkOrder
from gss_assets.metadata import executions, ledger
from gss_assets.metadata.rows import Row, node_columns
from gss_assets.model.estate import Estate, Node
from gss_assets.model.names import WHOLE_PIPELINE, NodeKey
from gss_assets.model.request import WINDOWED, LoadRequest, Window
from gss_assets.notebook import arguments
from gss_assets.notebook.orchestrator.base import OrchestratorBase
from gss_assets.remote import DatabricksEngine, FabricEngine, trigger
from gss_assets.remote.engine import RemoteEngine
from gss_assets.remote.launch_requests import build_launch

_ADDRESS = {
    "fabric": ("fabric_group_id", "fabric_pipeline_id"),
    "databricks": ("databricks_workspace", "databricks_path"),
}
_log = logging.getLogger(__name__)


class ExecutionMethods(OrchestratorBase):
    def execute_dataset(
        self,
        step: Mapping[str, Any] | None = None,
        pipeline_name: str | None = None,
        dataset: str | None = None,
        runtime_parameters: Mapping[str, Any] | None = None,
        fabric_token: str | None = None,
        databricks_token: str | None = None,
        timeout: float = 60,
        dry_run: bool = False,
        wait: bool = False,
    ) -> Row:
        """Start the job of a plan's step, or of a pipeline and dataset, and return at once.

        That checks nothing and records nothing. With `wait`, it runs as a Dagster step would: under the node's
        lock, only if its parents allow, raising a RuntimeError if the job fails. `timeout` is for each request.
        """
        estate = self._snapshot().estate
        order = _build_order(estate, arguments.mapping(step, "step"), pipeline_name, dataset, runtime_parameters)
        key, request = order.node.key, order.request
        # The job applies the window, so it is sent as parameters and not checked against the query.
        parameters = {
            "dataset": key.dataset or None,
            **request.parameters,
            **(request.window.as_parameters() if request.window else {}),
        }
        launch = build_launch(estate, key, group=order.group, step_number=order.step_number, parameters=parameters)
        is_fabric = launch.engine == "fabric"
        engine = FabricEngine(fabric_token, timeout) if is_fabric else DatabricksEngine(databricks_token, timeout)
        if dry_run:
            return {**(engine.describe(order, self.metadata_store) if wait else launch.describe()), "dry_run": True}
        pipeline = estate.pipelines[key.pipeline]
        result = {"execution_engine": launch.engine, **node_columns(key)}
        result |= {name: getattr(pipeline, name) for name in _ADDRESS[launch.engine]}
        if wait:
            return result | self._run_to_the_end(engine, order)
        if pipeline.options.managed:
            raise InputError(f"Pipeline {key.pipeline!r} is managed, so its caller must confirm it. Pass wait=True.")
        started = trigger(launch, token=engine.token, timeout=timeout)
        headers = {"Location": started.location} if started.location else {}
        response = {"status_code": started.status_code, "headers": headers, "body": started.response}
        return result | {"response": response, "remote_run_id": started.remote_id, "remote_run_url": started.link}

    def _run_to_the_end(self, engine: RemoteEngine, order: WorkOrder) -> Row:
        store, key = self.metadata_store, order.node.key
        # No group: one node's run must not pass for the group's newest.
        execution = executions.Execution(ledger.new_id(), order.request)
        with store.write() as db:
            executions.begin(db, execution, [key])
        attempt = Attempt(store, execution, order, delegated=True, log=_log.info)
        outcome = attempt.carry_out(engine.run)
        with store.read() as db:
            record = executions.steps(db, execution.id, [key])[key]
        ending = {"status": record.status, "decision": str(outcome.action), "task_run_id": record.task_run_id}
        return {**outcome.details, **ending, "warnings": [*attempt.warnings, *outcome.warnings]}


def _build_order(
    estate: Estate, step: Row, pipeline_name: str | None, dataset: str | None, runtime: Mapping[str, Any] | None
) -> WorkOrder:
    key = NodeKey(
        arguments.required(pipeline_name or step.get("pipeline_name"), "pipeline_name"),
        arguments.optional(dataset or step.get("dataset")) or WHOLE_PIPELINE,
    )
    parameters = arguments.mapping(runtime, "runtime_parameters")
    if _window(step) is not None:
        own = {name: step[name] for name in arguments.WINDOW_FIELDS if name in step}
        parameters = arguments.mapping(step.get("execution_parameters"), "execution_parameters") | own | parameters
    if (window := _window(parameters)) is not None:
        parameters = {name: value for name, value in parameters.items() if name not in arguments.WINDOW_FIELDS}
    pipeline = estate.pipelines.get(key.pipeline)
    node = estate.nodes.get(key) or (Node(key, pipeline.layer, pipeline.engine) if pipeline else Node(key))
    request = LoadRequest(settings.today(), window, parameters, force=True)
    return WorkOrder(estate, node, request, step.get("group_name"), step.get("step"))


def _window(values: Mapping[str, Any]) -> Window | None:
    return arguments.window(*map(values.get, arguments.WINDOW_FIELDS)) if values.get("load_mode") == WINDOWED else None
