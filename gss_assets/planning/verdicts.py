"""The one decision on a node, which its step acts on and which `gss plan` and `gss why` foretell."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from enum import StrEnum

from gss_assets.model.estate import Estate, Node
from gss_assets.model.history import History, Holder, StepRecord, Task
from gss_assets.model.names import NodeKey
from gss_assets.model.outcome import GOOD_STATUSES, Action, Status
from gss_assets.model.request import LoadRequest
from gss_assets.planning.dates import other_date_of
from gss_assets.planning.dependencies import Diagnosis, Rules, diagnose
from gss_assets.planning.freshness import Decision, freshness_of
from gss_assets.planning.queries import window_problem


class Fate(StrEnum):
    LOAD = "load"
    SKIP = "skip"
    WAIT = "wait"
    BLOCKED = "blocked"
    BROKEN = "broken"
    LEFT_OUT = "left out"


@dataclass(frozen=True)
class Verdict:
    """What would become of a node now, with the evidence. `explanations` puts it in words."""

    node: NodeKey
    fate: Fate
    freshness: Decision
    parents: Diagnosis = field(default_factory=Diagnosis)
    holder: Holder | None = None
    problem: str | None = None
    """Why it is broken or left out."""
    dated_parents: tuple[Task, ...] = ()
    """In a run for the present, the loads that left its inputs at another date."""
    other_date: date | None = None
    """The date that a load's rows would be of, when that is not the present."""


def decide(estate: Estate, history: History, node: Node, now: datetime, request: LoadRequest | None = None) -> Verdict:
    """The verdict on a node, for that request or else for a plain run."""
    key, window = node.key, request.window if request else None
    asked = request.snapshot_date if request and request.is_for_other_date else None
    if request and (request.force or window or request.is_backfill):
        freshness = Decision(Action.PROCESS, "forced")
    else:
        freshness = freshness_of(estate, history, key, now, asked)
    if problem := node.problem or window_problem(estate, node, window):
        return Verdict(key, Fate.BROKEN, freshness, problem=problem)
    rules = Rules(check_age=not (window or (request and request.is_backfill)), needs_present=asked is None)
    parents, holder = diagnose(estate, history, key, now, rules), history.holders.get(key)
    if_free = Fate.LOAD if freshness.should_process else Fate.SKIP
    fate = Fate.BLOCKED if parents.blocking else Fate.WAIT if holder else if_free
    if request and asked:
        return Verdict(key, fate, freshness, parents, holder, other_date=other_date_of(estate, node, request))
    dated = _dated_parents(estate, history, node)
    return Verdict(key, fate, freshness, parents, holder, None, dated, dated[0].other_date if dated else None)


def _dated_parents(estate: Estate, history: History, node: Node) -> tuple[Task, ...]:
    if not node.is_remote and (node.load is None or node.load.source):
        return ()  # it does not read its parents' tables
    loads = (history.last_load.get(parent) for parent in estate.parents.get(node.key, ()))
    return tuple(last for last in loads if last and last.other_date and estate.nodes[last.node].holds_one_state)


def left_out(estate: Estate, key: NodeKey) -> Verdict:
    """The verdict on a node that no job has a step for."""
    why = "Only inactive nodes need it." if estate.nodes[key].active else "It is inactive; enable it in the metadata."
    return Verdict(key, Fate.LEFT_OUT, Decision(Action.PROCESS, "left_out"), problem=why)


def spared_as_fresh(
    estate: Estate, history: History, nodes: Sequence[NodeKey], request: LoadRequest, now: datetime
) -> set[NodeKey]:
    """Of a plan's nodes, those that need no step: fresh, unheld, and waiting for no parent that does."""
    spared: set[NodeKey] = set()
    for key in nodes:
        if spared.issuperset(estate.parents[key]):
            verdict = decide(estate, history, estate.nodes[key], now, request)
            if not (verdict.problem or verdict.holder or verdict.freshness.should_process):
                spared.add(key)
    return spared


def as_seen_by_step(history: History, key: NodeKey, parents: Mapping[NodeKey, StepRecord]) -> History:
    """The history for the step that holds `key`, which judges the parents in its own run by their steps there."""
    latest = dict(history.latest)
    for parent, step in parents.items():
        known = latest.get(parent)
        run_id = known.run_id if known and known.task_run_id == step.task_run_id else "this run"
        if step.status not in GOOD_STATUSES:
            # It may have failed before it could record anything.
            status = step.status if step.task_run_id else Status.FAILED
            latest[parent] = Task(parent, step.task_run_id, run_id, status, None, None)
        elif known is None or known.task_run_id != step.task_run_id:
            latest[parent] = Task(parent, step.task_run_id, run_id, Status.SUCCESS, None, None)
    holders = {node: holder for node, holder in history.holders.items() if node != key and node not in parents}
    return replace(history, latest=latest, holders=holders)
