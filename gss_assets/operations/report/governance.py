"""Who answers for what, what is deployed, and what people did by hand."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, RowMapping, Table, func, select

from gss_assets.metadata import additions
from gss_assets.metadata.additions import run_moment, task_moment
from gss_assets.metadata.remote_runs import FORGOTTEN_BY
from gss_assets.metadata.rows import node_of
from gss_assets.metadata.tables import run, task_run
from gss_assets.model.estate import Estate
from gss_assets.model.names import NodeKey
from gss_assets.model.outcome import Status
from gss_assets.model.request import REPAIR

_own = additions.task.c


def nodes_by_owner(estate: Estate) -> dict[str | None, list[NodeKey]]:
    """The active nodes. Those that have no owner come last, under None."""
    owned = defaultdict[str | None, list[NodeKey]](list)
    for key, node in estate.nodes.items():
        if node.active:
            for owner in node.owners or (None,):
                owned[owner].append(key)
    return dict(sorted(owned.items(), key=lambda item: (item[0] is None, item[0])))


def deployments(db: Connection, since: datetime) -> list[RowMapping]:
    """The applies of the period, newest first, down to the one that was in force when it began."""
    applied = additions.deployment.c.applied_ts
    before = db.scalar(select(func.max(applied)).where(applied < since))
    return list(
        db.execute(select(additions.deployment).where(applied >= (before or since)).order_by(applied.desc())).mappings()
    )


def last_commit_run(db: Connection) -> RowMapping | None:
    """The newest run that names its commit, which is all that an estate without contracts knows of one."""
    named = select(run.c.git_sha, run.c.pipeline_name, run_moment.label("moment")).where(run.c.git_sha != "")
    return db.execute(named.order_by(run_moment.desc().nulls_last()).limit(1)).mappings().first()


@dataclass(frozen=True)
class ManualAct:
    moment: datetime
    act: str
    nodes: list[NodeKey]
    detail: str
    person: str | None
    reason: str | None


def manual_acts(db: Connection, since: datetime) -> list[ManualAct]:
    """What people have done by hand since then, newest first."""
    kinds = _lock_releases, _watermark_changes, _undos, _repairs, _forgotten_runs
    return sorted((act for kind in kinds for act in kind(db, since)), key=lambda act: act.moment, reverse=True)


def _rows(db: Connection, table: Table, *conditions: ColumnElement[bool]) -> Iterator[RowMapping]:
    return iter(db.execute(select(table).where(*conditions)).mappings().all())


def _lock_releases(db: Connection, since: datetime) -> Iterator[ManualAct]:
    table = additions.lock_history
    for row in _rows(db, table, table.c.is_manual, table.c.released_ts >= since):
        detail = f"held by run {row['execution_id'] or row['run_id']}"
        yield ManualAct(
            row["released_ts"], "Released a lock", [node_of(row)], detail, row["released_by"], row["reason"]
        )


def _watermark_changes(db: Connection, since: datetime) -> Iterator[ManualAct]:
    table = additions.watermark_change
    for row in _rows(db, table, table.c.changed_ts >= since):
        act = "Cleared a watermark" if row["new_value"] is None else "Set a watermark"
        detail = f"from {row['old_value'] or 'none'} to {row['new_value'] or 'none'}"
        detail += "; an undo has taken it back" if row["undone_by"] else ""
        yield ManualAct(row["changed_ts"], act, [node_of(row)], detail, row["changed_by"], row["reason"])


def _undos(db: Connection, since: datetime) -> Iterator[ManualAct]:
    rows = list(_rows(db, additions.undo, additions.undo.c.start_ts >= since))
    undone = select(_own.undone_by, _own.pipeline_name, task_run.c.dataset).distinct()
    undone = undone.join(task_run, task_run.c.task_run_id == _own.task_run_id).where(_own.undone_by.is_not(None))
    nodes = defaultdict(list)
    for undo_id, pipeline, dataset in db.execute(undone) if rows else ():
        nodes[undo_id].append(NodeKey(pipeline or "", dataset or ""))
    for row in rows:
        detail = f"run {row['execution_id']}{'' if row['end_ts'] else '; the undo has not finished'}"
        yield ManualAct(
            row["start_ts"], "Undid a run", sorted(nodes[row["undo_id"]]), detail, row["person"], row["reason"]
        )


def _repairs(db: Connection, since: datetime) -> Iterator[ManualAct]:
    task = task_run.c
    query = (
        select(task_moment, run.c.pipeline_name, task.dataset, task.status, run.c.triggered_by)
        .add_columns(task.rows_inserted, task.rows_updated, task.rows_deleted)
        .select_from(task_run.outerjoin(run, run.c.run_id == task.run_id))
        .where(task_moment >= since, task.load_mode == REPAIR)
    )
    for moment, pipeline, dataset, status, person, *counts in db.execute(query):
        detail = "{:,} inserted, {:,} updated, {:,} deleted".format(*(count or 0 for count in counts))
        detail = detail if status == Status.SUCCESS else f"its status is {status}"
        node = NodeKey(pipeline or "", dataset or "")
        yield ManualAct(moment, "Repaired a table", [node], detail, person, "The table differed from its source.")


def _forgotten_runs(db: Connection, since: datetime) -> Iterator[ManualAct]:
    table = additions.remote_run
    for row in _rows(db, table, table.c.state.startswith(FORGOTTEN_BY), table.c.settled_ts >= since):
        person, _, reason = row["state"].removeprefix(FORGOTTEN_BY).partition(": ")
        detail = f"{row['engine']} run {row['remote_id'] or 'of unknown id'}"
        yield ManualAct(row["settled_ts"], "Forgot a remote run", [node_of(row)], detail, person, reason)
