"""What a step that holds a node's lock does with it: refuse, skip or load."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from zoneinfo import ZoneInfo

from gss_assets.errors import Blocked, InputError
from gss_assets.model.estate import Estate, Node
from gss_assets.model.history import History, Holder, StepRecord, Task
from gss_assets.model.names import NodeKey
from gss_assets.model.outcome import GOOD_STATUSES, Action, Outcome, Status
from gss_assets.model.request import LoadRequest
from gss_assets.planning.dependencies import Rules, diagnose
from gss_assets.planning.freshness import Decision, decide_freshness
from gss_assets.planning.lock_liveness import serves
from gss_assets.planning.queries import window_problem


@dataclass(frozen=True)
class Admission:
    skip: Outcome | None
    reused: Task | None
    """The load that a skip stands on; otherwise the last one."""
    warnings: tuple[str, ...] = ()


def admit(
    estate: Estate,
    history: History,
    node: Node,
    request: LoadRequest,
    now: datetime,
    zone: ZoneInfo,
    steps: Mapping[NodeKey, StepRecord],
    awaited: Holder | None = None,
) -> Admission:
    """`steps` holds the parents that are part of this same run; `awaited` is whom the step waited for."""
    key = node.key
    if problem := node.problem or window_problem(estate, node, request.window):
        raise InputError(f"{key} cannot run. {problem}")
    diagnosis = diagnose(estate, _as_this_run_saw_it(history, steps), key, now, Rules(check_age=not request.window))
    if diagnosis.blocking:
        raise Blocked(f"{key} is blocked. " + " ".join(finding.message for finding in diagnosis.blocking))
    warnings = tuple(finding.message for finding in diagnosis.warnings)
    if awaited is not None:
        for task in (history.latest.get(key), history.last_load.get(key)):
            if serves(awaited, task, request, zone):
                details = {"explanation": f"Run {awaited.run_id} was already making the same load, and it succeeded."}
                skip = Outcome(Action.SKIP_ALREADY_RUNNING, "dataset_has_running_task", details=details)
                return Admission(skip, task, warnings)
    last_load = history.last_load.get(key)
    return Admission(fresh_skip(estate, history, key, request, now), last_load, warnings)


def fresh_skip(estate: Estate, history: History, key: NodeKey, request: LoadRequest, now: datetime) -> Outcome | None:
    """The skip, when the node's policy spares it from this request."""
    if request.force or request.window:
        return None
    decision = decide_freshness(estate.policies.get(key.dataset), history.last_load.get(key), now)
    if decision.should_process:
        return None
    return Outcome(decision.action, decision.reason, details={"explanation": explain_fresh(decision)})


def spared_as_fresh(
    estate: Estate, history: History, nodes: Sequence[NodeKey], request: LoadRequest, now: datetime
) -> set[NodeKey]:
    """Of a plan's nodes, those that need no step: fresh, unheld, and waiting for no parent that does."""
    spared: set[NodeKey] = set()
    for key in nodes:
        is_idle = key not in history.holders and not estate.nodes[key].problem
        if is_idle and spared.issuperset(estate.parents[key]) and fresh_skip(estate, history, key, request, now):
            spared.add(key)
    return spared


def explain_fresh(decision: Decision) -> str:
    assert decision.last_load and decision.last_load.moment
    due = f"is next due at {decision.next_due:%Y-%m-%d %H:%M} UTC" if decision.next_due else "has no tick left"
    return f"Still fresh: it was loaded at {decision.last_load.moment:%Y-%m-%d %H:%M} UTC and {due}."


def _as_this_run_saw_it(history: History, steps: Mapping[NodeKey, StepRecord]) -> History:
    """A parent that is part of this run is judged by its step here, whatever other runs are doing with it now."""
    latest, holders = dict(history.latest), dict(history.holders)
    for key, step in steps.items():
        known = latest.get(key)
        run_id = known.run_id if known and known.task_run_id == step.task_run_id else "this run"
        if step.status not in GOOD_STATUSES:
            # It may have failed before it could record anything.
            status = step.status if step.task_run_id else Status.FAILED
            latest[key] = Task(key, step.task_run_id, run_id, status, None, None)
        elif known is None or known.task_run_id != step.task_run_id:
            latest[key] = Task(key, step.task_run_id, run_id, Status.SUCCESS, None, None)
        holders.pop(key, None)
    return replace(history, latest=latest, holders=holders)
