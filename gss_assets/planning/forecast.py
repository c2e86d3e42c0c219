"""What a run of a group would do if it started now and every load succeeded."""

from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum

from gss_assets.model.estate import Estate
from gss_assets.model.history import History, Task
from gss_assets.model.names import WHOLE_PIPELINE, NodeKey
from gss_assets.model.outcome import Action, Status
from gss_assets.planning.admission import explain_fresh
from gss_assets.planning.dependencies import diagnose
from gss_assets.planning.freshness import decide_freshness
from gss_assets.planning.lock_liveness import describe_holder
from gss_assets.planning.plans import inherited_orders, job_nodes

_WHY_LOAD = {
    "policy_not_configured": "It has no freshness policy.",
    "policy_inactive": "Its freshness policy is switched off.",
    "freshness_skip_disabled": "Its policy never skips.",
    "dataset_never_succeeded": "It has never been loaded.",
    "last_success_without_timestamp": "Its last load has no date.",
}


class Fate(StrEnum):
    LOAD = "load"
    SKIP = "skip"
    WAIT = "wait"
    BLOCKED = "blocked"
    BROKEN = "broken"
    LEFT_OUT = "left out"


@dataclass(frozen=True)
class Forecast:
    node: NodeKey
    fate: Fate
    why: str


def forecast(estate: Estate, history: History, group: str, now: datetime) -> list[Forecast]:
    """The group's job in order, and then the nodes that it leaves out."""
    planned = job_nodes(estate, group)
    future = _Future(estate, history, planned, now)
    left_out = sorted(inherited_orders(estate, group).keys() - set(planned))
    reasons = {False: "It is inactive.", True: "Only inactive nodes need it."}
    return [
        *map(future.take_step, planned),
        *(Forecast(key, Fate.LEFT_OUT, reasons[estate.nodes[key].active]) for key in left_out),
    ]


class _Future:
    """The history as each step would find it, once the steps before it have ended."""

    def __init__(self, estate: Estate, history: History, planned: list[NodeKey], now: datetime) -> None:
        self._estate, self._now, self._held = estate, now, history.holders
        self._latest, self._loads = dict(history.latest), dict(history.last_load)
        self._runs, self._good_runs = dict(history.latest_run), dict(history.last_good_run)
        self._spoiled: set[str] = set()
        in_run = set(planned)
        self._history = replace(
            history,
            latest=self._latest,
            last_load=self._loads,
            latest_run=self._runs,
            last_good_run=self._good_runs,
            holders={key: holder for key, holder in history.holders.items() if key not in in_run},
        )

    def take_step(self, key: NodeKey) -> Forecast:
        fate, why = self._fate(key)
        status = {Fate.SKIP: Status.SKIPPED, Fate.BLOCKED: Status.UPSTREAM_FAILED, Fate.BROKEN: Status.FAILED}
        decision = Action.SKIP_FRESH if fate == Fate.SKIP else Action.PROCESS
        task = Task(key, None, "this one", status.get(fate, Status.SUCCESS), self._now, self._now, decision=decision)
        self._latest[key] = task
        if task.status == Status.SUCCESS:
            self._loads[key] = task
        if fate in (Fate.BLOCKED, Fate.BROKEN):
            self._spoiled.add(key.pipeline)
        ending = Status.FAILED if key.pipeline in self._spoiled else Status.SUCCESS
        self._runs[key.pipeline] = replace(task, node=NodeKey(key.pipeline, WHOLE_PIPELINE), status=ending)
        if ending == Status.SUCCESS:
            self._good_runs[key.pipeline] = self._runs[key.pipeline]
        return Forecast(key, fate, why)

    def _fate(self, key: NodeKey) -> tuple[Fate, str]:
        if problem := self._estate.nodes[key].problem:
            return Fate.BROKEN, problem
        diagnosis = diagnose(self._estate, self._history, key, self._now)
        if diagnosis.blocking:
            return Fate.BLOCKED, " ".join(finding.message for finding in diagnosis.blocking)
        if holder := self._held.get(key):
            return Fate.WAIT, describe_holder(holder, self._now)
        decision = decide_freshness(self._estate.policies.get(key.dataset), self._loads.get(key), self._now)
        if not decision.should_process:
            return Fate.SKIP, explain_fresh(decision)
        why = _WHY_LOAD.get(decision.reason) or f"It has been due since {decision.next_due:%Y-%m-%d %H:%M} UTC."
        return Fate.LOAD, why + "".join(f" Warning: {finding.message}" for finding in diagnosis.warnings)
