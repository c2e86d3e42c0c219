"""The request that starts a node's job, as gss-bi-udfs builds it. Nothing here sends anything."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, Literal
from urllib.parse import quote

from gss_assets.errors import InputError, did_you_mean
from gss_assets.model.estate import Estate, Node
from gss_assets.model.names import NodeKey
from gss_assets.model.pipeline import REMOTE_ENGINES, Compute, Pipeline, Workspace
from gss_assets.model.request import Window
from gss_assets.planning.dates import with_date
from gss_assets.planning.queries import window_problem
from gss_assets.remote.databricks_payloads import build_run_request
from gss_assets.remote.origins import checked_root, fabric_root
from gss_assets.settings import today

_NOTEBOOK_TYPES: Mapping[type, str] = {bool: "bool", int: "int", float: "float", str: "string"}


@dataclass(frozen=True)
class Launch:
    engine: str
    root: str
    """The Fabric API's URL, or the Databricks workspace's."""
    path: str
    payload: dict[str, Any]
    workspace: Workspace | None = None
    """It may name a service principal."""

    @property
    def url(self) -> str:
        return self.root + self.path

    def describe(self) -> dict[str, Any]:
        return {"execution_engine": self.engine, "url": self.url, "payload": self.payload}


def layered_parameters(
    estate: Estate,
    key: NodeKey,
    *,
    group: str | None = None,
    step_number: int | None = None,
    window: Window | None = None,
    parameters: Mapping[str, Any] | None = None,
    day: date | None = None,
) -> dict[str, Any]:
    """Stored parameters, then the step's names, then the caller's, then the window. The later one wins.

    `day`, or else today, fills {snapshot_date}.
    """
    pipeline = estate.pipelines.get(key.pipeline)
    names = {
        "pipeline_name": key.pipeline,
        "dataset": key.dataset or None,
        "group_name": group,
        "orchestrator_step": step_number,
    }
    layered = {
        **(pipeline.parameters if pipeline else {}),
        **{name: value for name, value in names.items() if value is not None},
        **(parameters or {}),
        **(window.as_parameters() if window else {}),
    }
    is_remote = pipeline is not None and pipeline.engine in REMOTE_ENGINES
    return dict(with_date(layered, day or today())) if is_remote else layered


def build_launch(
    estate: Estate,
    key: NodeKey,
    *,
    group: str | None = None,
    step_number: int | None = None,
    window: Window | None = None,
    parameters: Mapping[str, Any] | None = None,
    day: date | None = None,
    verbatim: Mapping[str, Any] | None = None,
) -> Launch:
    """`verbatim` holds further parameters, in which nothing is filled."""
    pipeline = _remote_pipeline(estate, key.pipeline)
    if problem := window_problem(estate, estate.nodes.get(key) or Node(key), window):
        raise InputError(problem)
    layered = layered_parameters(
        estate, key, group=group, step_number=step_number, window=window, parameters=parameters, day=day
    )
    layered |= verbatim or {}
    try:
        workspace = _find_workspace(estate, pipeline)
        if pipeline.engine == "fabric":
            launch = _build_for_fabric(pipeline, workspace, layered)
        else:
            launch = _build_for_databricks(pipeline, key, workspace, _find_compute(estate, pipeline), layered)
    except InputError as error:
        raise InputError(f"Pipeline {pipeline.name!r}: {error}") from None
    return replace(launch, workspace=workspace)


def fabric_launch(
    workspace_id: str, item_id: str, item_type: Literal["pipeline", "notebook"], parameters: Mapping[str, Any]
) -> Launch:
    values = _as_json(parameters)
    if item_type == "notebook":
        values = {name: _to_notebook_parameter(value) for name, value in values.items()}
    item = f"/workspaces/{quote(workspace_id.strip(), safe='')}/items/{quote(item_id.strip(), safe='')}"
    path = f"{item}/jobs/instances?jobType={'RunNotebook' if item_type == 'notebook' else 'Pipeline'}"
    return Launch("fabric", fabric_root(), path, {"executionData": {"parameters": values}})


def databricks_launch(workspace_url: str, path: str, payload: Mapping[str, Any]) -> Launch:
    return Launch("databricks", checked_root(workspace_url, "The Databricks workspace"), path, _as_json(payload))


def _remote_pipeline(estate: Estate, name: str) -> Pipeline:
    pipeline = estate.pipelines.get(name)
    if pipeline is None:
        hint = did_you_mean(name, estate.pipelines) or " Add one."
        raise InputError(f"Pipeline {name!r} has no row in pipeline_execution_config.{hint}")
    if pipeline.problem:
        raise InputError(pipeline.problem)
    if not pipeline.active:
        raise InputError(f"Pipeline {name!r} is inactive. Set is_active in pipeline_execution_config.")
    if pipeline.engine not in REMOTE_ENGINES:
        raise InputError(f"Pipeline {name!r} runs on the {pipeline.engine} engine, not remotely. Use `gss run`.")
    if pipeline.options.managed and (pipeline.engine, pipeline.options.item_type) != ("fabric", "pipeline"):
        raise InputError(f"Pipeline {name!r} is managed, which only a Fabric data pipeline can be. Remove `managed`.")
    return pipeline


def _build_for_fabric(pipeline: Pipeline, workspace: Workspace | None, parameters: Mapping[str, Any]) -> Launch:
    workspace_id = pipeline.fabric_group_id or (workspace.workspace_id if workspace else None)
    if not workspace_id:
        raise InputError("It names no Fabric workspace. Set fabric_group_id, or a workspace key whose row has an id.")
    if not pipeline.fabric_pipeline_id:
        raise InputError("It names no Fabric item. Set fabric_pipeline_id.")
    return fabric_launch(workspace_id, pipeline.fabric_pipeline_id, pipeline.options.item_type, parameters)


def _build_for_databricks(
    pipeline: Pipeline, key: NodeKey, workspace: Workspace | None, compute: Compute | None, layered: Mapping[str, Any]
) -> Launch:
    address = pipeline.databricks_workspace or (workspace.url if workspace else None)
    if not address:
        raise InputError("It names no workspace. Set databricks_workspace, or a workspace key whose row has a URL.")
    path, payload = build_run_request(
        layered,
        run_name="::".join(filter(None, key)),
        notebook_path=pipeline.databricks_path or pipeline.executable_path,
        compute=compute,
        job_parameters=pipeline.options.job_parameters,
    )
    return databricks_launch(address, path, payload)


def _find_workspace(estate: Estate, pipeline: Pipeline) -> Workspace | None:
    if not (key := pipeline.workspace_key):
        return None
    workspace = estate.workspaces.get(key)
    if workspace is None or not workspace.active:
        raise InputError(f"Workspace {key!r} has no active row in execution_workspace_config. Add or activate it.")
    if workspace.engine not in (None, pipeline.engine):
        raise InputError(f"Workspace {key!r} is for {workspace.engine}. Name one for {pipeline.engine}.")
    return workspace


def _find_compute(estate: Estate, pipeline: Pipeline) -> Compute | None:
    if not (key := pipeline.compute_key):
        return None
    compute = estate.computes.get(key)
    if compute is None or not compute.active:
        raise InputError(f"Compute {key!r} has no active row in execution_compute_config. Add or activate it.")
    if compute.problem:
        raise InputError(compute.problem)
    return compute


def _as_json(values: Mapping[str, Any]) -> dict[str, Any]:
    try:
        plain: dict[str, Any] = json.loads(json.dumps(dict(values), default=str, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise InputError(f"The parameters cannot be sent as JSON ({error}). Give that value as text.") from None
    return plain


def _to_notebook_parameter(value: Any) -> dict[str, Any]:
    """A Fabric notebook takes four types of value; lists and objects travel as JSON text."""
    if kind := _NOTEBOOK_TYPES.get(type(value)):
        return {"type": kind, "value": value}
    return {"type": "string", "value": "" if value is None else json.dumps(value, ensure_ascii=False)}
