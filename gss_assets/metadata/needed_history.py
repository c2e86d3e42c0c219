"""Which old rows of the ledger something still reads. Whatever begins to read old rows must be added here."""

from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import Connection, select

from gss_assets.metadata import additions, remote_runs
from gss_assets.metadata.additions import task_moment
from gss_assets.metadata.history import deciding_runs, deciding_tasks
from gss_assets.metadata.tables import lineage, run, task_run, watermark_state
from gss_assets.metadata.tasks import TASK_SOURCE, TASKS, read_tasks, tasks_since
from gss_assets.model.estate import Estate
from gss_assets.model.history import Task
from gss_assets.model.names import NodeKey
from gss_assets.model.outcome import GOOD_STATUSES, OPEN_STATUSES, Status

_own, _task = additions.task.c, task_run.c
_WROTE_NOTHING_UNSEEN = [status.value for status in (*GOOD_STATUSES, Status.UPSTREAM_FAILED)]


def needed_runs(db: Connection, before: datetime) -> set[str]:
    """Those that an edge to a whole pipeline is judged by, that are open, or that set a watermark."""
    open_runs = select(run.c.run_id).where(run.c.status.in_(list(map(str, OPEN_STATUSES))))
    movers = select(watermark_state.c.last_run_id).where(watermark_state.c.last_run_id.is_not(None))
    return {*deciding_runs(db, before), *db.scalars(open_runs), *db.scalars(movers)}


def needed_tasks(db: Connection, estate: Estate, before: datetime, runs: set[str]) -> set[str | None]:
    """What each node stood on at `before`, so that nothing is missed even if every later run is undone."""
    deciding = deciding_tasks(db, estate, before)
    tasks = (*deciding, *_unconfirmed(db, estate, before, deciding), *_around_unsettled_launches(db, estate))
    needed = {
        *(task.task_run_id for task in tasks),
        *_file_reads(db),
        *db.scalars(select(additions.lock.c.task_run_id)),
    }
    is_open = _task.status.in_(list(map(str, OPEN_STATUSES)))
    stays = (task_moment >= before) | is_open | _own.undone_by.is_not(None)
    facts = _task.task_run_id, _task.run_id, stays, _own.table_stamp, _task.reused_task_run_id
    named: set[str | None] = set()
    for task_id, run_id, is_staying, *others in db.execute(select(*facts).select_from(TASK_SOURCE)):
        if is_staying or run_id in runs or task_id in needed:
            named.update((task_id, *others))
    needed |= named
    recoveries = db.execute(select(_own.task_run_id, _own.recovered_by).where(_own.recovered_by.is_not(None)))
    return needed | {failed for failed, rerun in recoveries if rerun in needed} | _of_other_dates(db, needed)


def _unconfirmed(db: Connection, estate: Estate, before: datetime, deciding: list[Task]) -> Iterator[Task]:
    """Failures that may have committed. Without its task, a rerun would append such a commit's rows again."""
    loaded: dict[NodeKey, datetime] = {}
    for task in deciding:
        is_load = task.status == Status.SUCCESS and task.moves_checkpoint and not task.undone_by
        if is_load and task.moment:
            loaded[task.node] = max(task.moment, loaded.get(task.node, task.moment))
    failures = TASKS.where(
        task_moment < before, _own.pipeline_name.is_not(None), _task.status.not_in(_WROTE_NOTHING_UNSEEN)
    )
    for task in read_tasks(db, estate, failures):
        load = estate.nodes[task.node].load if task.node in estate.nodes else None
        # An append with no watermark looks for a commit of its date behind later loads too.
        looks_back = load is not None and load.write.rules.repeats_rows and load.watermark is None
        if looks_back or task.node not in loaded or (task.moment or before) >= loaded[task.node]:
            yield task


def _around_unsettled_launches(db: Connection, estate: Estate) -> Iterator[Task]:
    for launch in remote_runs.unsettled(db):
        yield from tasks_since(db, estate, launch.launched - remote_runs.REPORT_MARGIN, launch.node)


def _file_reads(db: Connection) -> set[str]:
    """The first and the last load of each file, which is how one is known once the table's log has been trimmed."""
    same_task = (lineage.c.run_id == _task.run_id) & (lineage.c.task_name == _task.task_name)
    read = _own.pipeline_name, _task.dataset, _task.load_mode, _own.undone_by, *lineage.c["input_table", "output_table"]
    query = (
        select(_task.task_run_id, *read)
        .select_from(TASK_SOURCE.join(lineage, same_task))
        .where(_task.status == Status.SUCCESS.value, _own.input_fingerprint.is_not(None))
    )
    first: dict[tuple[str, ...], str] = {}
    last: dict[tuple[str, ...], str] = {}
    for task_id, *key in db.execute(query.order_by(_task.end_ts.desc())):
        first[tuple(key)] = task_id
        last.setdefault(tuple(key), task_id)
    return {*first.values(), *last.values()}


def _of_other_dates(db: Connection, needed: set[str | None]) -> set[str]:
    """The tasks for other dates in runs that stay. Without them, such a run would pass for one of the present."""
    dated = select(_task.run_id).select_from(TASK_SOURCE).where(_own.other_date.is_not(None))
    query = select(_task.task_run_id, _task.run_id, _own.other_date).select_from(TASK_SOURCE)
    tasks = db.execute(query.where(_task.run_id.in_(dated.correlate(None)))).all()
    staying = {run_id for task_id, run_id, _ in tasks if task_id in needed}
    return {task_id for task_id, run_id, day in tasks if day and run_id in staying}
