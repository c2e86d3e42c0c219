"""`gss_undo`, and what an undo reads of the ledger and marks in it. It changes no row of the shared tables."""

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, select

from gss_assets.errors import InputError
from gss_assets.metadata import additions
from gss_assets.metadata.rows import find_rows, insert_if_absent, update_rows
from gss_assets.metadata.tables import run, task_run
from gss_assets.metadata.tasks import TASKS, read_tasks
from gss_assets.model.clock import now
from gss_assets.model.estate import Estate
from gss_assets.model.history import Task
from gss_assets.planning.explanations import spell_time
from gss_assets.settings import current_settings

_own = additions.task.c
_SHORTEST_PREFIX = 4
_RUNS_NAMED = 5


@dataclass(frozen=True)
class Undo:
    undo_id: str
    execution_id: str
    only_json: str
    """The datasets that it was limited to."""
    person: str
    reason: str
    start_ts: datetime
    end_ts: datetime | None = None

    @property
    def only(self) -> Sequence[str]:
        names: list[str] = json.loads(self.only_json)
        return names

    def __str__(self) -> str:
        return f"Undone by {self.person} at {spell_time(self.start_ts, current_settings().timezone)}: {self.reason}"


def find_execution(db: Connection, given: str) -> str:
    """The execution with that id or prefix. The id of one of its `run` rows, which `gss status` shows, serves too."""
    prefix, started = given.strip().lower(), additions.execution.c.execution_id
    if len(prefix) < _SHORTEST_PREFIX:
        raise InputError(f"Give at least {_SHORTEST_PREFIX} characters of the run's id, as `gss history` shows it.")
    # A hand-written asset's run has tasks but no row in gss_execution.
    found = {
        execution_id
        for column in (started, _own.execution_id)
        for execution_id in db.scalars(select(column).where(column.startswith(prefix, autoescape=True)).distinct())
    }
    runs = select(task_run.c.run_id, _own.execution_id).outerjoin(
        additions.task, _own.task_run_id == task_run.c.task_run_id
    )
    runs = runs.where(task_run.c.run_id.startswith(prefix, autoescape=True))
    found = found or {execution_id for _, execution_id in db.execute(runs.distinct()) if execution_id}
    if prefix in found:
        return prefix
    if len(found) > 1:
        named = ", ".join(sorted(found)[:_RUNS_NAMED])
        raise InputError(f"{len(found)} runs begin with {given!r}, such as {named}. Give more of the id.")
    if found:
        return str(found.pop())
    if db.execute(select(run.c.run_id).where(run.c.run_id.startswith(prefix, autoescape=True))).first():
        raise InputError(
            f"Run {given} was made by a notebook or a remote job, whose writes cannot be taken back from here. "
            "Restore its tables where it ran, and rewind with `gss watermark set`."
        )
    raise InputError(f"There is no run {given!r}. `gss history DATASET` lists the runs that loaded a dataset.")


def tasks_of(db: Connection, estate: Estate, execution_id: str) -> list[Task]:
    """The tasks of that Dagster run, oldest first."""
    return read_tasks(db, estate, TASKS.where(_own.execution_id == execution_id).order_by(task_run.c.start_ts))


def recoveries(db: Connection, dataset: str) -> dict[str, str]:
    """For each failed task of that dataset name whose commit a later one stood on, that later one."""
    query = select(_own.task_run_id, _own.recovered_by).join(task_run, task_run.c.task_run_id == _own.task_run_id)
    rows = db.execute(query.where(task_run.c.dataset == dataset, _own.recovered_by.is_not(None)))
    return {row.task_run_id: row.recovered_by for row in rows}


def all_undos(db: Connection) -> dict[str, Undo]:
    return {row["undo_id"]: Undo(**row) for row in find_rows(db, additions.undo)}


def begin(db: Connection, undo: Undo) -> None:
    db.execute(additions.undo.insert(), vars(undo))


def finish(db: Connection, execution_id: str, only: Collection[str]) -> None:
    """End the undos of that run, earlier ones that were cut short included, unless they were of more datasets."""
    for row in find_rows(db, additions.undo, execution_id=execution_id, end_ts=None):
        asked = Undo(**row).only
        if not only or (asked and set(asked) <= set(only)):
            update_rows(db, additions.undo, {"undo_id": row["undo_id"]}, {"end_ts": now()})


def mark_undone(db: Connection, tasks: Iterable[Task], undo_id: str) -> None:
    for task in tasks:
        _mark(db, task, undone_by=undo_id)


def mark_outdated(db: Connection, task: Task, undo_id: str) -> None:
    _mark(db, task, outdated_by=undo_id)


def _mark(db: Connection, task: Task, **columns: str) -> None:
    # A task that gss-bi-udfs wrote has no row of ours yet.
    insert_if_absent(db, additions.task, {"task_run_id": task.task_run_id, "pipeline_name": task.node.pipeline})
    update_rows(db, additions.task, {"task_run_id": task.task_run_id}, columns)
