"""An execution is one Dagster run: its request, its steps, and one `run` row for each pipeline that it touches."""

import uuid
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime

from sqlalchemy import Connection, func, select, true

from gss_assets.metadata import additions, ledger
from gss_assets.metadata.additions import step
from gss_assets.metadata.rows import find_row, find_rows, insert_if_absent, matching, node_columns, node_of, upsert
from gss_assets.metadata.tables import run
from gss_assets.model.clock import now
from gss_assets.model.history import StepRecord
from gss_assets.model.names import NodeKey
from gss_assets.model.outcome import Status
from gss_assets.model.request import NO_ADVANCE, LoadRequest

PENDING = "PENDING"


@dataclass(frozen=True)
class Execution:
    id: str
    request: LoadRequest
    group: str | None = None
    trigger_type: str = "manual"
    triggered_by: str | None = None
    git_sha: str | None = None
    config_hash: str | None = None


def run_id_of(execution_id: str, pipeline: str) -> str:
    """The id of a pipeline's `run` row. It is derived, so that steps in different processes agree on it."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, f"{execution_id}/{pipeline}"))


def begin(db: Connection, execution: Execution, nodes: Collection[NodeKey]) -> bool:
    """Record the execution with its steps pending. False when another step already has."""
    row = {"execution_id": execution.id, "group_name": execution.group, "request_json": execution.request.to_json()}
    version = {"git_sha": execution.git_sha, "config_hash": execution.config_hash}
    if not insert_if_absent(db, additions.execution, row | version | {"start_ts": now()}):
        return False
    if nodes:
        pending = {"execution_id": execution.id, "status": PENDING}
        db.execute(step.insert(), [node_columns(key) | pending for key in nodes])
    return True


def ensure_run(db: Connection, execution: Execution, pipeline: str) -> None:
    request = execution.request
    row = {
        "git_sha": execution.git_sha,
        "plan_hash": execution.config_hash,
        "trigger_type": execution.trigger_type,
        "triggered_by": execution.triggered_by,
        "watermark_policy": request.window and NO_ADVANCE,
        "load_mode": request.comparison,
        "external_run_id": execution.id,
        "orchestrator_engine": "dagster",
    }
    row |= ledger.request_columns(request.window, request.parameters)
    ledger.open_run(db, run_id_of(execution.id, pipeline), pipeline, **row)


def end_step(db: Connection, execution_id: str, node: NodeKey, record: StepRecord) -> None:
    """Record how a step ended, and close its pipeline's run if it was the last."""
    run_id = run_id_of(execution_id, node.pipeline)
    # Two last steps must not each see the other as pending.
    db.execute(select(run.c.run_id).where(run.c.run_id == run_id).with_for_update())
    ending = {"status": str(record.status), "task_run_id": record.task_run_id, "message": record.message}
    upsert(db, step, node_columns(node) | ending | {"execution_id": execution_id})
    siblings = matching(step, {"execution_id": execution_id, "pipeline_name": node.pipeline})
    statuses = set(db.scalars(select(step.c.status).where(siblings).distinct()))
    if PENDING not in statuses:
        ledger.close_run(db, run_id, ledger.run_status(statuses))


def abandon(db: Connection, execution_id: str, status: str) -> None:
    """Give every step that never ended this status, so that no `run` row stays open."""
    for row in find_rows(db, step, execution_id=execution_id, status=PENDING):
        end_step(db, execution_id, node_of(row), StepRecord(status, None, "The run ended before this step did."))


def steps(db: Connection, execution_id: str, nodes: Collection[NodeKey] | None = None) -> dict[NodeKey, StepRecord]:
    query = select(step).where(step.c.execution_id == execution_id)
    if nodes is not None:
        query = query.where(step.c.dataset.in_({key.dataset for key in nodes}))
    return {
        NodeKey(row.pipeline_name, row.dataset): StepRecord(row.status, row.task_run_id, row.message)
        for row in db.execute(query)
    }


def find(db: Connection, execution_id: str) -> Execution | None:
    row = find_row(db, additions.execution, execution_id=execution_id)
    return Execution(execution_id, LoadRequest.from_json(row["request_json"]), row["group_name"]) if row else None


@dataclass(frozen=True)
class LastStep:
    status: str
    task_run_id: str | None
    started: datetime
    request: LoadRequest
    execution_id: str


def last_steps(db: Connection, nodes: Collection[NodeKey], day: date | None = None) -> dict[NodeKey, LastStep]:
    """Each node's step in the newest execution that included it; with `day`, in the newest for that date."""
    execution = additions.execution.c
    rank = func.row_number().over(partition_by=step.c["pipeline_name", "dataset"], order_by=execution.start_ts.desc())
    ranked = (
        select(step, execution.start_ts, execution.request_json, rank.label("rank"))
        .join(additions.execution, execution.execution_id == step.c.execution_id)
        .where(execution.request_json.contains(f'"snapshot_date": "{day}", "window"') if day else true())
        .subquery()
    )
    found = {
        node_of(row): LastStep(
            row["status"],
            row["task_run_id"],
            row["start_ts"],
            LoadRequest.from_json(row["request_json"]),
            row["execution_id"],
        )
        for row in db.execute(select(ranked).where(ranked.c.rank == 1)).mappings()
    }
    return {key: found[key] for key in nodes if key in found}


def days_loaded(db: Connection, node: NodeKey) -> set[date]:
    """The dates for which a step has loaded the node."""
    execution = additions.execution.c
    query = select(execution.request_json).join(step, step.c.execution_id == execution.execution_id)
    loaded = query.where(matching(step, node_columns(node) | {"status": Status.SUCCESS.value})).distinct()
    return {LoadRequest.from_json(request).snapshot_date for request in db.scalars(loaded)}


def dagster_runs(db: Connection, run_ids: Collection[str]) -> dict[str, str]:
    """For each of these ids that is of a `run` row of ours, the id of its Dagster run."""
    ours = run.c.run_id.in_(run_ids) & (run.c.orchestrator_engine == "dagster") & run.c.external_run_id.is_not(None)
    return {row.run_id: row.external_run_id for row in db.execute(select(run).where(ours))}
