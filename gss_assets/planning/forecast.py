"""What a run of a group would do if it started now and every load succeeded."""

from dataclasses import replace
from datetime import datetime

from gss_assets.model.estate import Estate
from gss_assets.model.history import History, Task
from gss_assets.model.names import WHOLE_PIPELINE, NodeKey
from gss_assets.model.outcome import Action, Status
from gss_assets.planning.plans import inherited_orders, job_nodes
from gss_assets.planning.verdicts import Fate, Verdict, decide, left_out


def forecast(estate: Estate, history: History, group: str, now: datetime) -> list[Verdict]:
    """The group's job in order, and then the nodes that it leaves out."""
    planned = job_nodes(estate, group)
    future = _Future(estate, history, now)
    others = sorted(inherited_orders(estate, group).keys() - set(planned))
    return [*map(future.take_step, planned), *(left_out(estate, key) for key in others)]


class _Future:
    """The history as each step would find it, once the steps before it have ended."""

    def __init__(self, estate: Estate, history: History, now: datetime) -> None:
        self._estate, self._now, self._held = estate, now, dict(history.holders)
        self._latest, self._loads = dict(history.latest), dict(history.last_load)
        self._runs, self._good_runs = dict(history.latest_run), dict(history.last_good_run)
        self._spoiled: set[str] = set()
        self._history = replace(
            history,
            latest=self._latest,
            last_load=self._loads,
            latest_run=self._runs,
            last_good_run=self._good_runs,
            holders=self._held,
        )

    def take_step(self, key: NodeKey) -> Verdict:
        verdict = decide(self._estate, self._history, self._estate.nodes[key], self._now)
        fate = verdict.fate
        self._held.pop(key, None)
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
        return verdict
