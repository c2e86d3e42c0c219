"""How each dataset fared: day by day, at its last attempt, and against its policy."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, partial

from sqlalchemy import Connection, func, literal_column, select

from gss_assets.metadata import ledger
from gss_assets.metadata.additions import task_moment
from gss_assets.metadata.tables import task_run
from gss_assets.metadata.tasks import BULK_TASK_SOURCE, IDENTITY, IS_UNDONE, find_owner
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


def outcome_of(status: str | None) -> str:
    return _OUTCOME_OF.get(status, "failed")


@dataclass(frozen=True)
class CalendarRow:
    node: NodeKey
    tally: Tally
    last_load: Task | None


def calendar(db: Connection, estate: Estate, history: History, period: Period) -> list[CalendarRow]:
    """Every active node, and any other that has a task in the period. Those that are failing come first."""
    tallies = _tallies(db, estate, period)

    def rank(key: NodeKey) -> tuple[object, ...]:
        last, node = history.latest.get(key), estate.nodes.get(key)
        is_failing = last is not None and outcome_of(last.status) in _TROUBLES
        layer = layer_rank(node.layer if node else None)
        return not is_failing, -tallies[key].total("failed"), layer, key.dataset, key.pipeline

    keys = {key for key, node in estate.nodes.items() if node.active} | tallies.keys()
    return [CalendarRow(key, tallies[key], history.last_load.get(key)) for key in sorted(keys, key=rank)]


def _tallies(db: Connection, estate: Estate, period: Period) -> dict[NodeKey, Tally]:
    facts = *IDENTITY, task_run.c.status, IS_UNDONE.label("is_undone")
    query = (
        select(*facts, period.column_of(task_moment), func.count(), func.max(task_moment))
        .select_from(BULK_TASK_SOURCE)
        .where(task_moment >= period.since, func.coalesce(task_run.c.load_mode, "") != REPAIR)
        .group_by(*IDENTITY, task_run.c.status, literal_column("is_undone"), COLUMN)
    )
    owner, tallies = cache(partial(find_owner, estate)), defaultdict[NodeKey, Tally](Tally)
    loads, troubles = dict[tuple[NodeKey, int], datetime](), dict[tuple[NodeKey, int], datetime]()
    for dataset, declared, run_name, task_name, status, is_undone, column, count, moment in db.execute(query):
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
