"""How each dataset fared: day by day, at its last attempt, and against its policy."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, partial
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, MetaData, Select, Table, func, literal, literal_column, select

from gss_assets.metadata import ledger
from gss_assets.metadata.additions import task_moment
from gss_assets.metadata.tables import task_run
from gss_assets.metadata.tasks import BULK_TASK_SOURCE, IDENTITY, IS_UNDONE, UNDONE_IDS, find_owner, name_table
from gss_assets.model.estate import Estate, Policy
from gss_assets.model.history import History, Task
from gss_assets.model.names import NodeKey, layer_rank
from gss_assets.model.outcome import OPEN_STATUSES, Action, Status
from gss_assets.model.request import REPAIR
from gss_assets.operations.report.period import COLUMN, Period
from gss_assets.operations.report.tallies import Tally
from gss_assets.planning.freshness import decide_freshness

OUTCOMES = ("failed", "blocked", "cancelled", "running", "undone", "loaded", "skipped")
"""Worst first."""
_TROUBLES = OUTCOMES[:3]
_OUTCOME_OF: dict[str | None, str] = {
    Status.SUCCESS: "loaded",
    Status.SKIPPED: "skipped",
    Status.UPSTREAM_FAILED: "blocked",
    Status.CANCELED: "cancelled",
    **dict.fromkeys(OPEN_STATUSES, "running"),
}
TaskCounts = Sequence[Any]
"""Rows of a task's `IDENTITY`, its status, whether it is undone, how many there are, the newest's time, the column."""


def outcome_of(status: str | None) -> str:
    return _OUTCOME_OF.get(status, "failed")


@dataclass(frozen=True)
class CalendarRow:
    node: NodeKey
    tally: Tally
    last_load: Task | None


def calendar(counts: TaskCounts, estate: Estate, history: History) -> list[CalendarRow]:
    """Every active node, and any other that has a task in the period. Those that are failing come first."""
    tallies = _tallies(counts, estate)

    def rank(key: NodeKey) -> tuple[object, ...]:
        last, node = history.latest.get(key), estate.nodes.get(key)
        is_failing = last is not None and outcome_of(last.status) in _TROUBLES
        layer = layer_rank(node.layer if node else None)
        return not is_failing, -tallies[key].total("failed"), layer, key.dataset, key.pipeline

    keys = {key for key, node in estate.nodes.items() if node.active} | tallies.keys()
    return [CalendarRow(key, tallies[key], history.last_load.get(key)) for key in sorted(keys, key=rank)]


def _tallies(counts: TaskCounts, estate: Estate) -> dict[NodeKey, Tally]:
    owner, tallies = cache(partial(find_owner, estate)), defaultdict[NodeKey, Tally](Tally)
    loads, troubles = dict[tuple[NodeKey, int], datetime](), dict[tuple[NodeKey, int], datetime]()
    for dataset, declared, run_name, task_name, status, is_undone, count, moment, column in counts:
        key, outcome = owner(dataset or "", declared, run_name, task_name), outcome_of(status)
        outcome = "undone" if is_undone and outcome == "loaded" else outcome
        tallies[key].add(column, outcome, count)
        if outcome == "loaded" or outcome in _TROUBLES:
            newest = loads if outcome == "loaded" else troubles
            newest[key, column] = max(moment, newest.get((key, column), moment))
    for (key, column), moment in troubles.items():
        if loads.get((key, column), moment) > moment:
            tallies[key].recovered.add(column)
    return tallies


def task_counts(db: Connection, period: Period) -> TaskCounts:
    """The longest of the report's queries."""
    if db.dialect.name == "postgresql":
        query = _count_query(IS_UNDONE).add_columns(period.column_of(task_moment)).group_by(COLUMN)
        return db.execute(query.where(task_moment >= period.since)).all()
    return _counted_on_sqlite(db, period)


def _counted_on_sqlite(db: Connection, period: Period) -> TaskCounts:
    """It groups by sorting, which is much quicker a column at a time."""
    listed, undone = name_table(db.dialect.name), {"names": list(db.scalars(UNDONE_IDS))}
    assert listed is not None
    query = _count_query(task_run.c.task_run_id.in_(select(listed.c.value)))
    # Each row that is fetched waits for Python's other threads, so all wait in a table, which the rollback drops.
    columns = (Column(f"c{place}", each.type) for place, each in enumerate([*query.selected_columns, COLUMN]))
    counts = Table("counts", MetaData(), *columns, schema="temp")
    counts.create(db)
    for column in range(len(period.columns)):
        of_column = query.add_columns(literal(column)).where(period.is_in(column, task_moment))
        db.execute(counts.insert().from_select(counts.c.keys(), of_column), undone)
    return db.execute(select(counts)).all()


def _count_query(is_undone: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
    return (
        select(*IDENTITY, task_run.c.status, is_undone.label("is_undone"), func.count(), func.max(task_moment))
        .select_from(BULK_TASK_SOURCE)
        .where(func.coalesce(task_run.c.load_mode, "") != REPAIR)
        .group_by(*IDENTITY, task_run.c.status, literal_column("is_undone"))
    )


@dataclass(frozen=True)
class FailingNode:
    task: Task
    outcome: str
    error: str | None


def failing_nodes(db: Connection, estate: Estate, history: History) -> list[FailingNode]:
    """The active nodes whose last attempt went wrong, causes before the nodes that they block."""
    latest = (history.latest.get(key) for key, node in estate.nodes.items() if node.active)
    tasks = [task for task in latest if task and outcome_of(task.status) in _TROUBLES]
    errors = ledger.last_errors(db, tasks)
    found = [FailingNode(task, outcome_of(task.status), errors.get(task.task_run_id)) for task in tasks]
    return sorted(found, key=lambda each: OUTCOMES.index(each.outcome))


@dataclass(frozen=True)
class LateNode:
    node: NodeKey
    policy: Policy
    last_load: Task | None
    due: datetime | None
    """None when it has no dated load."""
    is_running: bool


def late_nodes(estate: Estate, history: History, now: datetime) -> list[LateNode]:
    """The active nodes that their policy wanted loaded by now, latest first."""
    late = []
    for key, node in estate.nodes.items():
        policy = estate.policies.get(key.dataset)
        if not (node.active and policy and policy.active and (policy.min_interval_minutes or policy.schedule)):
            continue
        last, latest = history.present(history.last_load.get(key)), history.latest.get(key)
        # Finding that the source has not changed is as good as loading it.
        served = latest if last and latest and latest.decision == Action.SKIP_UNCHANGED else last
        # A policy that never skips still says how often a load is expected.
        decision = decide_freshness(replace(policy, skip_if_fresh=True), served, now)
        if decision.should_process and decision.reason != "policy_invalid":
            late.append(LateNode(key, policy, last, decision.next_due, key in history.holders))
    return sorted(late, key=lambda each: each.due.timestamp() if each.due else 0)
