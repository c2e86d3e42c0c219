"""The two notebooks around a Fabric pipeline's Copy Data activity."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from sqlalchemy import Connection

from gss_assets.errors import InputError, LoadError, LockHeld, LockLost
from gss_assets.metadata import ledger, watermarks
from gss_assets.metadata.history import read_history
from gss_assets.metadata.rows import Row, node_columns, node_of, update_rows
from gss_assets.metadata.store import MetadataStore
from gss_assets.metadata.tables import task_run
from gss_assets.metadata.tasks import find_task
from gss_assets.model.clock import now
from gss_assets.model.estate import Estate
from gss_assets.model.history import Task
from gss_assets.model.names import NodeKey
from gss_assets.model.outcome import GOOD_STATUSES, Action, Counts, Status
from gss_assets.model.request import WINDOWED, Window
from gss_assets.model.watermark import Watermark
from gss_assets.notebook import arguments, cdc_batches, claims
from gss_assets.notebook.context import PipelineContext
from gss_assets.notebook.dataset_decision import LAUNCHED
from gss_assets.notebook.snapshots import current_snapshot
from gss_assets.notebook.stores import create_metadata_store
from gss_assets.planning.freshness import freshness_of
from gss_assets.redaction import redact
from gss_assets.remote.copy_data import CopyResult, Output, copy_parameters, read_copy, read_upper_bound

_IDS = ("pipeline_name", "dataset", "run_id", "task_run_id")
_ABSENT = (None, "", "null")


def prepare_copy_data(
    pipeline_name: str,
    dataset: str,
    *,
    load_mode: str | None = None,
    scope: str | None = None,
    date_from: object = None,
    date_to: object = None,
    watermark_policy: str | None = None,
    runtime_parameters: Mapping[str, Any] | str | None = None,
    run_id: str | None = None,
    force: bool | str = False,
    metadata_schema: str | None = None,
    metadata_store: MetadataStore | None = None,
    metadata_connection: Any = None,
    metadata_dsn: str | None = None,
) -> Row:
    """Decide whether to copy a dataset; if so reserve it, and give its query and connections. Otherwise record a skip.

    The result holds only JSON values. Pass it to `complete_copy_data` however the copy ends.
    """
    store = metadata_store or create_metadata_store(
        schema=metadata_schema, connection=metadata_connection, dsn=metadata_dsn
    )
    key = NodeKey(arguments.required(pipeline_name, "pipeline_name"), arguments.required(dataset, "dataset"))
    window = arguments.window(load_mode, date_from, date_to, scope, watermark_policy)
    mode, estate = arguments.folded(load_mode), current_snapshot(store).estate
    with store.read() as db:
        holder = claims.holder_of(db, estate, key)
        launched = holder is not None and claims.awaits_job(db, estate, holder)
        if launched and window is None and (window := claims.window_of(holder)):
            mode = WINDOWED
        # Whatever cannot be resolved is refused here, before anything is reserved.
        mode = _resolve_copy(db, estate, key, window, mode)["load_mode"]
    asked: Row = window.as_parameters() if window else {"load_mode": mode, "watermark_policy": watermark_policy}
    context = PipelineContext(
        pipeline_name=key.pipeline,
        task_name=key.dataset,
        dataset=key.dataset,
        runtime_parameters=runtime_parameters,
        run_id=run_id,
        auto_start=False,
        metadata_store=store,
        **asked,
    )
    decided = launched or window is not None or arguments.switch(force or False, "force")
    result = _reserve_dataset(context, estate, window, mode, LAUNCHED if launched else "requested" if decided else None)
    ids = {"run_id": context.run_id, "task_run_id": context.task_run_id, "owns_run": not arguments.optional(run_id)}
    return node_columns(key) | ids | result


def _reserve_dataset(
    context: PipelineContext, estate: Estate, window: Window | None, mode: str, reason: str | None
) -> Row:
    """`reason` says why the copy is wanted whatever the policy says."""
    key = context.node
    try:
        context.start()
    except LockHeld as error:
        return _record_skip(context, Action.SKIP_ALREADY_RUNNING, "dataset_has_running_task") | {"message": str(error)}
    try:
        # Read under the lock: the load that has just ended may have made it fresh, or moved its watermark.
        with context.metadata_store.read() as db:
            history = read_history(db, estate, [key])
            resolved = _resolve_copy(db, estate, key, window, mode)
    except BaseException as error:
        context.fail(error)
        raise
    decision = freshness_of(estate, history, key, now())
    if reason is None and not decision.should_process:
        return _record_skip(context, decision.action, decision.reason, decision.last_load)
    return {"should_process": True, "decision": Action.PROCESS.value, "reason": reason or decision.reason} | resolved


def _record_skip(context: PipelineContext, action: Action, reason: str, reused: Task | None = None) -> Row:
    ids = {"reused_run_id": reused.run_id, "reused_task_run_id": reused.task_run_id} if reused else {}
    context.skip(reason, action.value, ids.get("reused_run_id"), ids.get("reused_task_run_id"))
    return {"should_process": False, "decision": action.value, "reason": reason, **ids}


def _resolve_copy(db: Connection, estate: Estate, key: NodeKey, window: Window | None, mode: str | None) -> Row:
    is_cdc = bool((ingestion := estate.ingestion_of(key)) and ingestion.is_cdc)
    spec = cdc_batches.watermark_spec(estate, key) if is_cdc and not window and mode != "full" else None
    lower = watermarks.current(db, key, spec) if spec else None
    return copy_parameters(estate, key, lower, window, mode) | {
        "is_cdc": is_cdc,
        "watermark_column": spec and spec.column,
        "watermark_type": spec and spec.type,
        "lower_watermark": lower and lower.text,
        "has_previous_watermark": lower is not None,
    }


def complete_copy_data(
    validation_output: Output,
    copydata_output: Output,
    upper_bound_output: Output = None,
    *,
    metadata_schema: str | None = None,
    metadata_store: MetadataStore | None = None,
    metadata_connection: Any = None,
    metadata_dsn: str | None = None,
) -> Row:
    """Record a copy's counts and close its task; for CDC, confirm the Lookup's bound. Calling it again is harmless.

    A copy that failed gives the status FAILED. An output that cannot be read fails the task too, and raises.
    """
    prepared = _unwrap_prepared(validation_output)
    store = metadata_store or create_metadata_store(
        schema=metadata_schema, connection=metadata_connection, dsn=metadata_dsn
    )
    estate, copy, fault = current_snapshot(store).estate, CopyResult(Counts()), None
    with store.write() as db:
        task = cdc_batches.find_own_task(db, estate, node_of(prepared), prepared["run_id"], prepared["task_run_id"])
        if task.status not in GOOD_STATUSES:
            try:
                if copydata_output not in _ABSENT or not _is_batch(db, estate, task):
                    copy = read_copy(copydata_output)  # a pipeline may skip the Copy of an empty batch
                _close_copy_task(db, estate, task, copy, upper_bound_output)
            except (InputError, LockLost) as error:
                fault = error
                _fail_copy_task(db, task, error)
            if prepared.get("owns_run"):
                ledger.close_run_if_done(db, task.run_id)
        task = find_task(db, estate, prepared["task_run_id"]) or task
    if fault is not None:
        raise fault
    bounds = {"watermark_in": task.watermark_in, "watermark_out": task.watermark_out}
    notes = {"errors": [redact(text) for text in copy.errors], "warnings": list(copy.warnings)}
    return {name: prepared[name] for name in _IDS} | {"status": task.status} | asdict(task.counts) | bounds | notes


def _close_copy_task(db: Connection, estate: Estate, task: Task, copy: CopyResult, lookup: Output) -> None:
    assert task.task_run_id is not None
    if (counts := ledger.count_columns(copy.counts)) and (task.status == Status.RUNNING or task.counts == Counts()):
        update_rows(db, task_run, {"task_run_id": task.task_run_id}, counts)
    if copy.errors:
        _fail_copy_task(db, task, LoadError(f"Copy Data failed for {task.node}. {' '.join(copy.errors)}"))
        return
    if task.status != Status.RUNNING:
        raise claims.error_for_closed_task(db, task.node, task.task_run_id)
    spec = cdc_batches.watermark_spec(estate, task.node)
    if spec is None or not _is_batch(db, estate, task):
        claims.end_task(db, task.task_run_id, Status.SUCCESS)
        return
    upper, lower = _upper_bound(task, spec.type, copy, lookup), watermarks.current(db, task.node, spec)
    if upper is None or not upper.is_after(lower):
        # The source is empty, or has nothing past the watermark.
        kept = lower and lower.text
        claims.end_task(db, task.task_run_id, Status.SUCCESS, watermark_in=kept, watermark_out=kept)
    elif copy.counts == Counts():
        raise InputError("The Copy output has no row counts, so nothing shows that it ran. Pass the activity's output.")
    else:
        cdc_batches.confirm_batch(db, task, spec, upper)


def _is_batch(db: Connection, estate: Estate, task: Task) -> bool:
    """Whether the task copies up to a bound that it is to confirm."""
    ingestion = estate.ingestion_of(task.node)
    is_cdc = ingestion is not None and ingestion.is_cdc and task.load_mode in (None, "incremental")
    return is_cdc and task.task_run_id is not None and claims.may_advance(db, task.task_run_id)


def _upper_bound(task: Task, kind: str, copy: CopyResult, lookup: Output) -> Watermark | None:
    if lookup in _ABSENT:
        raise InputError(f"{task.node} is a CDC dataset, so upper_bound_output is required. Pass the Lookup's output.")
    upper = read_upper_bound(lookup, kind)
    if upper is None and copy.counts.rows_out:
        raise InputError(f"Rows of {task.node} were copied, yet the Lookup has no bound. Run upper_bound_query in it.")
    return upper


def _fail_copy_task(db: Connection, task: Task, error: Exception) -> None:
    if task.status == Status.RUNNING and task.task_run_id is not None:
        claims.end_task(db, task.task_run_id, Status.FAILED)
        ledger.record_error(db, task.run_id, ledger.task_name(task.node), error)


def _unwrap_prepared(output: Output) -> Mapping[str, Any]:
    """What `prepare_copy_data` returned, unwrapped from the output of a Fabric or Databricks notebook activity."""
    value: Any = output
    try:
        while not (isinstance(value, Mapping) and all(value.get(name) for name in _IDS)):
            if isinstance(value, Mapping):
                value = next(value[name] for name in ("output", "result", "exitValue", "runOutput") if name in value)
            else:
                value = json.loads(value)
    except (StopIteration, TypeError, ValueError):
        raise InputError(
            f"validation_output lacks one of {', '.join(_IDS)}. Pass what prepare_copy_data returned."
        ) from None
    return value
