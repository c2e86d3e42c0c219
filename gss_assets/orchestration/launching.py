"""Runs a group's job from this process, as `gss run` does."""

import logging
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any

import dagster as dg

from gss_assets.errors import InputError
from gss_assets.lifecycle.work import WorkOrder
from gss_assets.model.names import NodeKey
from gss_assets.model.request import LoadRequest
from gss_assets.operations.selection import RunSelection
from gss_assets.orchestration import internals, tags
from gss_assets.orchestration.deployment import Deployment
from gss_assets.orchestration.instance import open_instance
from gss_assets.orchestration.location import default_resources, definitions_of
from gss_assets.orchestration.partitions import date_tags
from gss_assets.orchestration.run_cleanup import close_ledger_and_alert
from gss_assets.orchestration.run_options import run_config
from gss_assets.orchestration.step import engine_from
from gss_assets.planning.ui_wording import for_terminal

# Told a node, or None for the run as a whole; one of started, done, failed and note; and a text.
Listener = Callable[[NodeKey | None, str, str], None]
_STAGES = {"STEP_START": "started", "STEP_RESTARTED": "started", "STEP_SUCCESS": "done"}


def run_group(
    deployment: Deployment, group: str, selection: RunSelection, listener: Listener, *, redoes: bool = False
) -> dg.DagsterRun:
    name, request = deployment.job_names[group], selection.request
    job = definitions_of(deployment).resolve_job_def(name)
    window = request.window
    config = run_config(
        snapshot_date=request.snapshot_date.isoformat(),
        force=request.force,
        parameters=dict(request.parameters),
        date_from=window and window.date_from.isoformat(),
        date_to=window and window.date_to.isoformat(),
        scope=window and window.scope,
        allow_deletes=request.allow_deletes,
        full_refresh=request.full_refresh,
        discard_history=request.full_refresh,  # the selection has been through that check
        backfill=request.is_backfill,
    )
    config["loggers"] = {"console": {"config": {"log_level": "CRITICAL"}}}
    is_whole = len(selection.nodes) == len(deployment.plans[group])
    subset = None if is_whole else frozenset(deployment.asset_keys[key] for key in selection.nodes)
    run_tags = {tags.FROM_TERMINAL: "true"} | ({tags.REDOES: "true"} if redoes else {})
    run_tags |= date_tags(deployment.estate, selection.nodes, request.snapshot_date)
    with open_instance() as instance:
        run_id, events = internals.stream_run(job, instance, config, run_tags, subset)
        listener(None, "started", run_id)

        def on_log(entry: dg.EventLogEntry) -> None:
            if entry.dagster_event is None and entry.step_key:
                label = "Warning: " if entry.level == logging.WARNING else ""
                listener(deployment.nodes_by_step.get(entry.step_key), "note", label + for_terminal(entry.user_message))

        instance.add_event_listener(run_id, on_log)
        for event in events:
            _tell(listener, deployment.nodes_by_step.get(event.step_key or ""), event)
        run = instance.get_run_by_id(run_id)
    assert run is not None
    close_ledger_and_alert(deployment.environment.store, run)
    return run


def _tell(listener: Listener, node: NodeKey | None, event: dg.DagsterEvent) -> None:
    if event.is_step_failure and (failure := event.step_failure_data).error:
        described = failure.user_failure_data and failure.user_failure_data.description
        listener(node, "failed", for_terminal(described or failure.error.message))
    elif event.is_step_up_for_retry:
        cause = event.step_retry_data.error.cause
        listener(
            node, "note", f"{for_terminal(cause.message).partition(': ')[2].strip() if cause else ''} {event.message}"
        )
    elif event.is_engine_event and (pool := event.engine_event_data.metadata.get("pool")):
        listener(node, "note", f"Waiting for a slot in pool {pool.value}. Dagster's UI shows who has them.")
    elif event.event_type_value in _STAGES:
        listener(node, _STAGES[event.event_type_value], "")
    elif (error := getattr(event.event_specific_data, "error", None)) and not _repeats_a_step(event):
        listener(None, "note", error.to_string())


def _repeats_a_step(event: dg.DagsterEvent) -> bool:
    is_cancel = event.event_type == dg.DagsterEventType.RUN_CANCELED
    return is_cancel or getattr(event.event_specific_data, "first_step_failure_event", None) is not None


def describe_step(deployment: Deployment, group: str, key: NodeKey, request: LoadRequest) -> Mapping[str, Any]:
    """What the step would send or read. Starts no run and records nothing."""
    node = deployment.estate.nodes[key]
    if node.problem:
        raise InputError(node.problem)
    engine = engine_from(SimpleNamespace(**default_resources(deployment)), node.engine)
    order = WorkOrder(deployment.estate, node, request, group, deployment.plans[group].index(key) + 1)
    return engine.describe(order, deployment.environment.store)
