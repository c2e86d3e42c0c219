"""Reads `task_run` rows and ties each to its node, which the table itself does not name."""

from dataclasses import fields
from datetime import UTC, date, datetime

from sqlalchemy import JSON, ColumnElement, Connection, Executable, Text, bindparam, case, func, select
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.sql.selectable import TableValuedAlias

from gss_assets.metadata import additions
from gss_assets.metadata.tables import run, task_run
from gss_assets.model.estate import Estate
from gss_assets.model.history import Task
from gss_assets.model.names import NodeKey
from gss_assets.model.outcome import GOOD_STATUSES, Counts

_own = additions.task.c
TASK_SOURCE = task_run.outerjoin(run, run.c.run_id == task_run.c.run_id).outerjoin(
    additions.task, _own.task_run_id == task_run.c.task_run_id
)
# For reading tasks by the million, where the join to gss_task is most of the cost. A step's run names its pipeline.
BULK_TASK_SOURCE = task_run.outerjoin(run, run.c.run_id == task_run.c.run_id).outerjoin(
    additions.task,
    _own.task_run_id == case((run.c.orchestrator_engine == "dagster", None), else_=task_run.c.task_run_id),
)
_undone = additions.task.alias().c
UNDONE_IDS = select(_undone.task_run_id).where(_undone.undone_by.is_not(None))
IS_UNDONE = task_run.c.task_run_id.in_(UNDONE_IDS)
# Tasks that agree on these belong to the same node.
IDENTITY = (task_run.c.dataset, _own.pipeline_name, run.c.pipeline_name, task_run.c.task_name)
_COUNTS = tuple(field.name for field in fields(Counts))
_FACTS = ("task_run_id", "run_id", "status", "start_ts", "end_ts")
_DETAILS = ("decision", "skip_reason", "reused_task_run_id", "watermark_in", "watermark_out")
TASKS = select(
    *IDENTITY,
    *task_run.c[(*_FACTS, *_COUNTS, *_DETAILS)],
    func.coalesce(task_run.c.load_mode, run.c.load_mode),
    *_own["request_json", "input_fingerprint", "execution_id", "table_stamp", "undone_by", "outdated_by", "other_date"],
).select_from(TASK_SOURCE)


def find_owner(
    estate: Estate, dataset: str, declared: str | None, run_name: str | None, task_name: str | None
) -> NodeKey:
    """The node of a task. Ours declare their pipeline; gss-bi-udfs's are told by their run's name or their own."""
    if declared is not None:
        return NodeKey(declared, dataset)
    by_run, by_task = NodeKey(run_name or "", dataset), NodeKey(task_name or "", dataset)
    # Its workflow builder names the run after the group, and each task after its pipeline.
    if by_task in estate.nodes and (task_name != dataset or by_run not in estate.nodes):
        return by_task
    homes = estate.nodes_by_dataset.get(dataset, ())
    if by_run not in estate.nodes and run_name in estate.groups and len(homes) == 1:
        return homes[0]
    return by_run


def read_tasks(db: Connection, estate: Estate, query: Executable, **parameters: object) -> list[Task]:
    """Run `TASKS`, narrowed by the caller."""
    tasks = []
    for row in db.execute(query, parameters):
        dataset, declared, run_name, task_name, task_run_id, run_id, status, started, ended, *rest = row
        node = find_owner(estate, dataset or "", declared, run_name, task_name)
        rest[-1] = rest[-1] and date.fromisoformat(rest[-1])
        tasks.append(Task(node, task_run_id, run_id, status, started, ended, Counts(*rest[:6]), *rest[6:]))
    return tasks


def find_task(db: Connection, estate: Estate, task_run_id: str) -> Task | None:
    return next(iter(read_tasks(db, estate, TASKS.where(task_run.c.task_run_id == task_run_id))), None)


def declared_nodes(db: Connection) -> set[NodeKey]:
    """Every node that gss-assets has written a task for."""
    ours = task_run.join(additions.task, _own.task_run_id == task_run.c.task_run_id)
    query = select(_own.pipeline_name, task_run.c.dataset).select_from(ours).where(_own.pipeline_name.is_not(None))
    return {NodeKey(pipeline, dataset or "") for pipeline, dataset in db.execute(query.distinct())}


def tasks_since(db: Connection, estate: Estate, moment: datetime, node: NodeKey | None = None) -> list[Task]:
    """Tasks that ended, or else started, at or after `moment`; oldest first."""
    query = TASKS.where(additions.task_moment >= moment).order_by(additions.task_moment)
    if node is not None and node.dataset:
        query = query.where(task_run.c.dataset == node.dataset)
    return [task for task in read_tasks(db, estate, query) if node in (None, task.node)]


def all_tasks(db: Connection, estate: Estate, node: NodeKey) -> list[Task]:
    """Every task of the node that has a date; oldest first."""
    return tasks_since(db, estate, datetime(1971, 1, 1, tzinfo=UTC), node)


def was_refreshed_after(db: Connection, node: NodeKey, moment: datetime) -> bool:
    """Whether a full refresh of the node began later. One that failed counts, since it may have committed."""
    later = TASKS.where(_is_not_undone_task_of(node), task_run.c.start_ts > moment)
    likely = later.where(_own.request_json.contains('"full_refresh": true'))
    return any(task.is_full_refresh for task in read_tasks(db, Estate({}), likely))


def unconfirmed_reads(db: Connection, node: NodeKey, fingerprint: str) -> list[Task]:
    """The tasks that were cleared to commit that input, and then failed."""
    has_failed = task_run.c.status.not_in([status.value for status in GOOD_STATUSES])
    query = TASKS.where(_is_not_undone_task_of(node), _own.input_fingerprint == fingerprint, has_failed)
    return read_tasks(db, Estate({}), query)


def last_loaded_for(db: Connection, node: NodeKey, day: date) -> datetime | None:
    """When the node was last loaded for that day, on some other day."""
    query = (
        select(task_run.c.end_ts)
        .join(additions.task, _own.task_run_id == task_run.c.task_run_id)
        .where(_is_not_undone_task_of(node), _own.other_date == day.isoformat())
    )
    return max(filter(None, db.scalars(query)), default=None)


def _is_not_undone_task_of(node: NodeKey) -> ColumnElement[bool]:
    return (task_run.c.dataset == node.dataset) & (_own.pipeline_name == node.pipeline) & _own.undone_by.is_(None)


def name_table(dialect: str) -> TableValuedAlias | None:
    """The parameter `names`, however long, as a table with the column `value`. None where that cannot be."""
    if dialect == "postgresql":
        return func.unnest(bindparam("names", type_=ARRAY(Text))).table_valued("value").render_derived()
    if dialect == "sqlite":
        return func.json_each(bindparam("names", type_=JSON)).table_valued("value")
    return None


def dataset_in_names(dialect: str, *, or_none: bool) -> ColumnElement[bool]:
    listed = name_table(dialect)
    named = task_run.c.dataset.in_(bindparam("names", expanding=True) if listed is None else select(listed.c.value))
    return named | task_run.c.dataset.is_(None) if or_none else named
