"""Reads the History of any number of nodes in a fixed number of statements."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import fields
from datetime import date, datetime
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Connection, Executable, Select, bindparam, case, exists, func, select, true

from gss_assets.metadata import additions, locks, remote_runs
from gss_assets.metadata.additions import run_moment, task_moment
from gss_assets.metadata.prepared import Lookup, prepared
from gss_assets.metadata.tables import run, task_run
from gss_assets.metadata.tasks import IDENTITY, TASK_SOURCE, TASKS, dataset_in_names, name_table, read_tasks
from gss_assets.model.estate import Estate
from gss_assets.model.history import History, Task
from gss_assets.model.names import WHOLE_PIPELINE, NodeKey
from gss_assets.model.outcome import GOOD_STATUSES, Action, Counts, Status
from gss_assets.model.request import REPAIR, WINDOWED, LoadRequest
from gss_assets.planning.dates import job_takes_the_date

_LOAD_MODE = func.coalesce(task_run.c.load_mode, run.c.load_mode, "")
_IS_NO_REPAIR = _LOAD_MODE != REPAIR
_SAYS_SOMETHING = (func.coalesce(task_run.c.decision, "") != Action.SKIP_ALREADY_RUNNING.value) & _IS_NO_REPAIR
_IS_LOAD = (task_run.c.status == Status.SUCCESS.value) & (_LOAD_MODE != WINDOWED) & _IS_NO_REPAIR
_own = additions.task.c
_IS_PRESENT_LOAD = _IS_LOAD & _own.other_date.is_(None)
_IS_CHANGE = (task_run.c.status == Status.SUCCESS.value) & (
    (task_run.c.rows_out > 0) | (task_run.c.rows_deleted > 0) | _own.table_stamp.is_not(None)
)
_IS_ANY = true()
# A failure is still a failure once its commit has been taken back.
_STANDS = _own.undone_by.is_(None) | task_run.c.status.not_in([status.value for status in GOOD_STATUSES])
_TASK_OF_RUN = exists().where(task_run.c.run_id == run.c.run_id, _own.task_run_id == task_run.c.task_run_id)
_IS_GOOD_RUN = (run.c.status == Status.SUCCESS.value) & ~_TASK_OF_RUN.where(_own.undone_by.is_not(None))
_IS_STANDING_RUN = (run.c.status != Status.SUCCESS.value) | _IS_GOOD_RUN
_IS_PRESENT_RUN = _IS_GOOD_RUN & ~_TASK_OF_RUN.where(_own.other_date.is_not(None))


def read_history(db: Connection, estate: Estate, nodes: Iterable[NodeKey]) -> History:
    """The history of these nodes and of their parents."""
    wanted = set(nodes)
    ends = {edge.parent for key in wanted for edge in estate.edges_into(key)}
    wanted |= {end for end in ends if end.dataset}
    pipelines = {end.pipeline for end in ends if not end.dataset}
    latest = _newest(db, estate, wanted, _SAYS_SOMETHING)
    # The newest task is usually the last load too.
    loads = {key: task for key, task in latest.items() if task.status == Status.SUCCESS and not task.windowed}
    loads |= _newest(db, estate, latest.keys() - loads.keys(), _IS_LOAD)
    good_runs = _newest_runs(db, pipelines, _IS_GOOD_RUN)
    present_runs = _newest_runs(db, [name for name, last in good_runs.items() if last.other_date], _IS_PRESENT_RUN)
    return History(
        latest=latest,
        last_load=loads,
        latest_run=_newest_runs(db, pipelines, _IS_STANDING_RUN),
        last_good_run=good_runs,
        holders={holder.node: holder for holder in locks.holders(db, estate)},
        last_present=_present_loads(db, estate, loads) | {last.node: last for last in present_runs.values()},
        launched_for_other_date=_launched_for_other_date(db, estate, loads),
    )


def read_own_history(db: Connection, estate: Estate, key: NodeKey) -> History:
    """Only the loads and the holders of the node's dataset name, which is enough to tell whether it is due."""
    loads = _newest(db, estate, {key}, _IS_LOAD)
    return History(
        last_load=loads,
        holders={holder.node: holder for holder in locks.holders_of_name(db, estate, key.dataset)},
        last_present=_present_loads(db, estate, loads),
        launched_for_other_date=_launched_for_other_date(db, estate, loads),
    )


def newest_tasks(db: Connection, estate: Estate, nodes: Iterable[NodeKey] | None = None) -> dict[NodeKey, Task]:
    """Each node's newest task, whatever it says, and even if it was undone."""
    return _newest(db, estate, set(estate.nodes if nodes is None else nodes), _IS_ANY)


def newest_changes(db: Connection, estate: Estate, nodes: Iterable[NodeKey]) -> dict[NodeKey, Task]:
    """Each node's newest success that changed a row or says where it left its table, backfills included."""
    return _newest(db, estate, set(nodes), _IS_CHANGE)


def deciding_tasks(db: Connection, estate: Estate, before: datetime) -> list[Task]:
    """Every task that this module could find if none had ended since `before`, and the newest of each status."""
    kinds = (_SAYS_SOMETHING, _IS_LOAD, _IS_PRESENT_LOAD, _IS_CHANGE, _IS_LOAD & task_run.c.watermark_out.is_not(None))
    # A task is the newest of a kind only if it is the newest of those that agree with it on every kind.
    traits = (task_run.c.status, *(case((kind & _STANDS, 1), else_=0) for kind in kinds))
    rank = func.row_number().over(partition_by=(*IDENTITY, *traits), order_by=task_moment.desc())
    ranked = (
        select(task_run.c.task_run_id, rank.label("rank"))
        .select_from(TASK_SOURCE)
        .where(task_moment < before)
        .subquery()
    )
    return read_tasks(
        db, estate, TASKS.where(task_run.c.task_run_id.in_(select(ranked.c.task_run_id).where(ranked.c.rank == 1)))
    )


def deciding_runs(db: Connection, before: datetime) -> set[str]:
    """Likewise, the ids of the runs that stand for whole pipelines."""
    pipelines = list(db.scalars(select(run.c.pipeline_name).distinct()))
    kinds = (_IS_STANDING_RUN, _IS_GOOD_RUN, _IS_PRESENT_RUN)
    return {
        str(last.run_id)
        for kind in kinds
        for last in _newest_runs(db, pipelines, kind & (run_moment < before)).values()
    }


def _present_loads(db: Connection, estate: Estate, loads: Mapping[NodeKey, Task]) -> dict[NodeKey, Task]:
    replaced = {key for key in loads if key in estate.nodes and estate.nodes[key].holds_one_state}
    return _newest(db, estate, {key for key, task in loads.items() if task.other_date} - replaced, _IS_PRESENT_LOAD)


def _launched_for_other_date(db: Connection, estate: Estate, nodes: Iterable[NodeKey]) -> set[NodeKey]:
    told = {key for key in nodes if key in estate.nodes and job_takes_the_date(estate, estate.nodes[key])}
    runs = remote_runs.unsettled(db) if told else ()
    return told & {each.node for each in runs if LoadRequest.from_json(each.request_json).is_for_other_date}


def _newest(db: Connection, estate: Estate, nodes: set[NodeKey], kind: ColumnElement[bool]) -> dict[NodeKey, Task]:
    dialect, names = db.dialect.name, list({key.dataset for key in nodes})
    probed: list[Task] = []
    # One index probe per dataset name settles nearly every node, however long the history.
    if len(names) == 1 and dialect != "spark":
        probed = read_tasks(db, estate, prepared(db, _probe_of_one(kind)), name=names[0])
    elif names and (probes := _probe_of_each(dialect, kind)) is not None:
        probed = read_tasks(db, estate, probes, names=names)
    found = {task.node: task for task in probed}
    # Left: names that several pipelines use, tasks with no dates, and nodes with no task at all.
    if left := list({key.dataset for key in nodes if key not in found}):
        ranking = _ranking(dialect, kind, or_none=WHOLE_PIPELINE in left)
        found |= {task.node: task for task in read_tasks(db, estate, ranking, names=left)}
    return found


# Building a statement costs more than running it, so each is built once.
@cache
def _probe_of_one(kind: ColumnElement[bool]) -> Lookup:
    # Given `=`, a plan made for any name may walk the index of times instead: to its end, for a name with no task.
    name: ColumnElement[str] = bindparam("name")
    return _newest_first(TASKS.where(task_run.c.dataset.between(name, name)).order_by(task_run.c.dataset.desc()), kind)


@cache
def _probe_of_each(dialect: str, kind: ColumnElement[bool]) -> Executable | None:
    if (names := name_table(dialect)) is None:
        return None
    named = select(task_run.c.task_run_id).select_from(TASK_SOURCE).where(task_run.c.dataset == names.c.value)
    probe = _newest_first(named, kind).correlate(names)
    # Without DISTINCT, PostgreSQL runs each probe twice.
    ids = select(probe.scalar_subquery()).select_from(names).distinct().correlate(None)
    return TASKS.where(task_run.c.task_run_id.in_(ids))


def _newest_first(tasks: Select[*tuple[Any, ...]], kind: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
    dated = tasks.where(task_moment.is_not(None), _standing(kind))
    return dated.order_by(task_moment.desc()).limit(1)


def _standing(kind: ColumnElement[bool]) -> ColumnElement[bool]:
    return kind if kind is _IS_ANY else kind & _STANDS


@cache
def _ranking(dialect: str, kind: ColumnElement[bool], *, or_none: bool) -> Executable:
    rank = func.row_number().over(partition_by=IDENTITY, order_by=task_moment.desc().nulls_last())
    ranked = select(task_run.c.task_run_id, rank.label("rank")).select_from(TASK_SOURCE)
    candidates = ranked.where(dataset_in_names(dialect, or_none=or_none), _standing(kind)).subquery()
    query = TASKS.where(task_run.c.task_run_id.in_(select(candidates.c.task_run_id).where(candidates.c.rank == 1)))
    return query.order_by(task_moment.asc().nulls_first())


def _newest_runs(db: Connection, pipelines: Collection[str], kind: ColumnElement[bool]) -> dict[str, Task]:
    if not pipelines:
        return {}
    rank = func.row_number().over(partition_by=run.c.pipeline_name, order_by=run_moment.desc().nulls_last())
    facts = run.c["pipeline_name", "run_id", "status", "start_ts", "end_ts", "load_mode"]
    kind &= func.coalesce(run.c.load_mode, "") != REPAIR
    ranked = select(*facts, rank.label("rank")).where(run.c.pipeline_name.in_(pipelines), kind).subquery()
    kept = [ranked.c[column.name] for column in facts]
    query = (
        select(*kept, func.max(_own.other_date), *(func.sum(task_run.c[field.name]) for field in fields(Counts)))
        .select_from(ranked.outerjoin(task_run, task_run.c.run_id == ranked.c.run_id))
        .outerjoin(additions.task, _own.task_run_id == task_run.c.task_run_id)
        .where(ranked.c.rank == 1)
        .group_by(*kept)
    )
    newest = {}
    for pipeline, run_id, status, started, ended, load_mode, day, *sums in db.execute(query):
        counts = Counts(*(None if total is None else int(total) for total in sums))
        node = NodeKey(pipeline, WHOLE_PIPELINE)
        newest[pipeline] = Task(
            node,
            None,
            run_id,
            status,
            started,
            ended,
            counts,
            load_mode=load_mode,
            other_date=day and date.fromisoformat(day),
        )
    return newest
