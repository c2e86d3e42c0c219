"""Removes old history from the ledger. `gss_pruning` says how far back it is whole."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, exists, func, select

from gss_assets.metadata import additions, ledger
from gss_assets.metadata.additions import execution, lock_history, pruning, remote_run, run_moment, step, task_moment
from gss_assets.metadata.executions import PENDING
from gss_assets.metadata.needed_history import needed_runs, needed_tasks
from gss_assets.metadata.store import MetadataStore
from gss_assets.metadata.tables import data_quality, error_log, lineage, run, task_run
from gss_assets.metadata.tasks import TASK_SOURCE
from gss_assets.model.clock import now

# Each batch is a transaction, so that loads are never kept waiting for long.
_BATCH = 2000


@dataclass(frozen=True)
class Pruned:
    before: datetime
    removed: int
    kept: int
    """Tasks that are as old, and still needed."""


def pruned_since_start(db: Connection, execution_id: str) -> datetime | None:
    """How far the ledger has been pruned, if that is past the start of this Dagster run."""
    horizon: datetime | None = db.scalar(select(func.max(pruning.c.pruned_before)))
    if horizon is None:
        return None
    began = db.scalar(select(execution.c.start_ts).where(execution.c.execution_id == execution_id))
    # A hand-written asset's run has only tasks.
    first_task = select(func.min(task_run.c.start_ts)).select_from(TASK_SOURCE)
    began = began or db.scalar(first_task.where(additions.task.c.execution_id == execution_id))
    return horizon if began and began < horizon else None


def prune_ledger(store: MetadataStore, before: datetime, person: str, *, dry_run: bool = False) -> Pruned:
    """Remove what ended before then and is not needed. If cut short, it leaves a right ledger for the next."""
    estate = store.estate()
    with store.read() as db:
        before = min(before, _oldest_run_in_use(db) or before)
        runs = needed_runs(db, before)
        old = set(db.scalars(select(task_run.c.task_run_id).where(task_moment < before)))
        doomed = old - needed_tasks(db, estate, before, runs) if old else set()
    if not dry_run:
        if doomed:
            record = {"pruning_id": ledger.new_id(), "pruned_before": before, "tasks": len(doomed), "person": person}
            with store.write() as db:
                db.execute(pruning.insert(), record | {"pruned_ts": now()})
        for batch in _batches(doomed):
            with store.write() as db:
                for table in (additions.warning, additions.task, task_run):
                    db.execute(table.delete().where(table.c.task_run_id.in_(batch)))
        _remove_details(store, before)
        _remove_runs(store, before, runs)
        _remove_executions(store, before)
    return Pruned(before, len(doomed), len(old) - len(doomed))


def _oldest_run_in_use(db: Connection) -> datetime | None:
    """The start of the oldest Dagster run whose undo has yet to be finished."""
    unfinished = select(additions.undo.c.execution_id).where(additions.undo.c.end_ts.is_(None))
    moment: datetime | None = db.scalar(
        select(func.min(execution.c.start_ts)).where(execution.c.execution_id.in_(unfinished))
    )
    return moment


def _remove_details(store: MetadataStore, before: datetime) -> None:
    statements = [
        table.delete().where(
            table.c.created_ts < before,
            ~exists().where(task_run.c.run_id == table.c.run_id, task_run.c.task_name == table.c.task_name),
        )
        for table in (error_log, lineage, data_quality)
    ]
    statements += [
        lock_history.delete().where(lock_history.c.released_ts < before, lock_history.c.is_manual.is_not(True)),
        remote_run.delete().where(remote_run.c.settled_ts < before),
    ]
    for statement in statements:
        with store.write() as db:
            db.execute(statement)


def _remove_runs(store: MetadataStore, before: datetime, needed: set[str]) -> None:
    is_spent = (run_moment < before) & ~exists().where(task_run.c.run_id == run.c.run_id)
    with store.read() as db:
        doomed = set(db.scalars(select(run.c.run_id).where(is_spent))) - needed
    for batch in _batches(doomed):
        with store.write() as db:
            db.execute(run.delete().where(run.c.run_id.in_(batch)))


def _remove_executions(store: MetadataStore, before: datetime) -> None:
    """Remove old executions and their steps. Each node's newest step stays, since `--failed` goes by it."""
    rank = func.row_number().over(partition_by=step.c["pipeline_name", "dataset"], order_by=execution.c.start_ts.desc())
    steps = select(step.c.execution_id, step.c.status, rank.label("rank"))
    ranked = steps.join(execution, execution.c.execution_id == step.c.execution_id).subquery()
    with store.read() as db:
        old = set(db.scalars(select(execution.c.execution_id).where(execution.c.start_ts < before)))
        old -= set(db.scalars(select(ranked.c.execution_id).where((ranked.c.rank == 1) | (ranked.c.status == PENDING))))
        with_tasks = set(db.scalars(select(additions.task.c.execution_id).distinct()))
    for table, doomed in ((step, old), (execution, old - with_tasks)):
        for batch in _batches(doomed, _BATCH // 100):
            with store.write() as db:
                db.execute(table.delete().where(table.c.execution_id.in_(batch)))


def _batches(ids: Collection[str], size: int = _BATCH) -> Iterator[list[str]]:
    listed = sorted(ids)
    return (listed[start : start + size] for start in range(0, len(listed), size))
