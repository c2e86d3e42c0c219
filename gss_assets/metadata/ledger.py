"""Writes `run`, `task_run`, `error_log`, `lineage` and `data_quality` as gss-bi-udfs reads them."""

import json
import traceback
import uuid
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, func, select

from gss_assets.metadata import additions
from gss_assets.metadata.rows import Row, delete_rows, find_row, find_rows, insert_if_absent, update_rows
from gss_assets.metadata.tables import data_quality, error_log, lineage, run, task_run
from gss_assets.model.checks import CheckResult
from gss_assets.model.clock import now
from gss_assets.model.history import Task
from gss_assets.model.names import NodeKey
from gss_assets.model.outcome import GOOD_STATUSES, OPEN_STATUSES, Counts, Status
from gss_assets.model.request import REPAIR, WINDOWED, Window
from gss_assets.redaction import redact


def new_id() -> str:
    return str(uuid.uuid4())


def count_columns(counts: Counts) -> Row:
    return {name: value for name, value in asdict(counts).items() if value is not None}


def request_columns(window: Window | None, parameters: Mapping[str, Any]) -> Row:
    """The columns that `run` and `task_run` both have for what was asked."""
    stored = json.dumps(_redacted(dict(parameters)), ensure_ascii=False, default=str) if parameters else None
    columns: Row = {"runtime_parameters_json": stored}
    if window is not None:
        dates = {"date_from": window.date_from.isoformat(), "date_to": window.date_to.isoformat()}
        columns |= {"load_mode": WINDOWED, "scope": window.scope, **dates}
    return columns


def open_run(db: Connection, run_id: str, pipeline: str, **columns: Any) -> None:
    """Insert a RUNNING run, unless it is there already."""
    row = {"run_id": run_id, "pipeline_name": pipeline, "start_ts": now(), "status": Status.RUNNING.value}
    insert_if_absent(db, run, row | columns)


def close_run(db: Connection, run_id: str, status: str) -> None:
    started = db.scalar(select(run.c.start_ts).where(run.c.run_id == run_id))
    update_rows(db, run, {"run_id": run_id}, _ending(started, status))


def close_run_if_done(db: Connection, run_id: str) -> None:
    """Close a run that is still open although its last task has ended."""
    statuses = list(db.scalars(select(task_run.c.status).where(task_run.c.run_id == run_id)))
    is_open = db.scalar(select(run.c.status).where(run.c.run_id == run_id)) in OPEN_STATUSES
    if is_open and not any(status in OPEN_STATUSES for status in statuses):
        close_run(db, run_id, run_status(statuses))


def run_status(task_statuses: Collection[str | None]) -> str:
    good = [status for status in task_statuses if status in GOOD_STATUSES]
    if task_statuses and len(good) == len(task_statuses):
        return Status.SUCCESS
    if Status.CANCELED in task_statuses:
        return Status.CANCELED
    return Status.SUCCESS_WITH_FAILURES if good else Status.FAILED


def open_task(
    db: Connection,
    node: NodeKey,
    run_id: str,
    task_run_id: str,
    *,
    execution_id: str | None = None,
    request_json: str | None = None,
    **columns: Any,
) -> None:
    """Insert a RUNNING task. Take the node's lock first, or close the task in this same transaction."""
    row = {"task_run_id": task_run_id, "run_id": run_id, "task_name": task_name(node), "dataset": node.dataset or None}
    db.execute(task_run.insert(), row | {"start_ts": now(), "status": Status.RUNNING.value} | columns)
    own = {"pipeline_name": node.pipeline, "execution_id": execution_id, "request_json": request_json}
    db.execute(additions.task.insert(), own | {"task_run_id": task_run_id})


def close_task(db: Connection, task_run_id: str, status: str, **columns: Any) -> bool:
    """End a RUNNING task. False, with nothing changed, when it had already been closed."""
    started = db.scalar(select(task_run.c.start_ts).where(task_run.c.task_run_id == task_run_id))
    still_open = {"task_run_id": task_run_id, "status": Status.RUNNING.value}
    return update_rows(db, task_run, still_open, _ending(started, status) | columns) > 0


def fail_orphan(db: Connection, task_run_id: str, error: BaseException) -> None:
    """Close the task of an owner that is gone, and its run unless a Dagster run is answerable for that."""
    row = find_row(db, task_run, task_run_id=task_run_id)
    if row and close_task(db, task_run_id, Status.FAILED):
        record_error(db, row["run_id"], row["task_name"], error)
        if not (find_row(db, additions.task, task_run_id=task_run_id) or {}).get("execution_id"):
            close_run_if_done(db, row["run_id"])


def last_errors(db: Connection, tasks: Iterable[Task]) -> dict[str | None, str]:
    """The newest logged message of each task that went wrong, by task id."""
    ids = [task.task_run_id for task in tasks if task.status not in (*GOOD_STATUSES, *OPEN_STATUSES)]
    same_task = (error_log.c.run_id == task_run.c.run_id) & (error_log.c.task_name == task_run.c.task_name)
    query = select(task_run.c.task_run_id, error_log.c.message).join(error_log, same_task)
    rows = db.execute(query.where(task_run.c.task_run_id.in_(ids)).order_by(error_log.c.created_ts)) if ids else ()
    return {row.task_run_id: row.message for row in rows}


def task_name(node: NodeKey) -> str:
    return node.name


def record_error(db: Connection, run_id: str, task_name: str, error: BaseException) -> None:
    row = {"error_id": new_id(), "run_id": run_id, "task_name": task_name, "error_type": type(error).__name__}
    texts = {"message": storable(str(error)), "stacktrace": storable("".join(traceback.format_exception(error)))}
    db.execute(error_log.insert(), row | texts | {"created_ts": now()})


def record_lineage(db: Connection, run_id: str, task_name: str, inputs: Iterable[str], output: str | None) -> None:
    shared = {"run_id": run_id, "task_name": task_name, "output_table": output, "created_ts": now()}
    if rows := [shared | {"input_table": source} for source in dict.fromkeys(inputs)]:
        db.execute(lineage.insert(), rows)


class PastRead(NamedTuple):
    """What one successful load of a node read, and what it left."""

    task_run_id: str
    input: str
    output: str | None
    started: datetime
    ended: datetime
    rows_after: int
    undone_by: str | None


def past_reads(db: Connection, node: NodeKey, *, with_undone: bool = False) -> list[PastRead]:
    """Oldest first, without backfills and repairs."""
    task, own = task_run.c, additions.task.c
    facts = task.task_run_id, lineage.c.input_table, lineage.c.output_table, task.start_ts, task.end_ts
    query = (
        select(*facts, func.coalesce(task.target_rows_total, 0), own.undone_by)
        .join(additions.task, own.task_run_id == task.task_run_id)
        .join(lineage, (lineage.c.run_id == task.run_id) & (lineage.c.task_name == task.task_name))
        .where(task.dataset == node.dataset, own.pipeline_name == node.pipeline, task.status == Status.SUCCESS.value)
        .where(func.coalesce(task.load_mode, "").not_in((WINDOWED, REPAIR)), lineage.c.input_table.is_not(None))
    )
    reads = (PastRead(*row) for row in db.execute(query.select_from(task_run).order_by(task.end_ts)))
    return [read for read in reads if with_undone or not read.undone_by]


def record_checks(db: Connection, run_id: str, task_name: str, results: Iterable[CheckResult]) -> None:
    shared = {"run_id": run_id, "task_name": task_name, "created_ts": now()}
    rows = [
        {"check_name": r.label, "metric_value": r.value, "threshold_value": r.threshold, "status": r.status} | shared
        for r in results
    ]
    if rows:
        db.execute(data_quality.insert(), rows)


def record_warnings(db: Connection, task_run_id: str, warnings: Iterable[str]) -> None:
    numbered = enumerate(dict.fromkeys(warnings))
    if rows := [{"task_run_id": task_run_id, "position": n, "message": storable(text)} for n, text in numbered]:
        delete_rows(db, additions.warning, task_run_id=task_run_id)  # steps that attach to one job share its task
        db.execute(additions.warning.insert(), rows)


def add_warning(db: Connection, task_run_id: str, warning: str) -> None:
    earlier = find_rows(db, additions.warning, task_run_id=task_run_id)
    record_warnings(db, task_run_id, [*(row["message"] for row in earlier), warning])


def warnings_of(db: Connection, tasks: Iterable[Task | None]) -> dict[NodeKey, list[str]]:
    """What these tasks warned of, by node and without repeats. An undone load's warnings went with its rows."""
    nodes = {task.task_run_id: task.node for task in tasks if task and task.task_run_id and not task.undone_by}
    own, found = additions.warning.c, dict[NodeKey, list[str]]()
    query = select(own.task_run_id, own.message).where(own.task_run_id.in_(list(nodes)))
    for task_run_id, message in db.execute(query.order_by(own.task_run_id, own.position)):
        if message not in found.setdefault(nodes[task_run_id], []):
            found[nodes[task_run_id]].append(message)
    return found


def _redacted(value: object) -> object:
    if isinstance(value, Mapping):
        return {name: _redacted(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_redacted(item) for item in value]
    return redact(value) if isinstance(value, str) else value


def _ending(started: datetime | None, status: str) -> Row:
    ended = now()
    duration = None if started is None else max(round((ended - started).total_seconds() * 1000), 0)
    return {"status": str(status), "end_ts": ended, "duration_ms": duration}


def storable(text: str) -> str:
    # PostgreSQL's text holds neither NUL nor lone surrogates, and a bad cell may bring both.
    return redact(text).replace("\x00", "\\0").encode(errors="backslashreplace").decode()
