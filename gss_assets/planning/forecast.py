"""What a run of a group would do if it started now and every load succeeded."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from gss_assets.model.estate import Estate
from gss_assets.model.history import History, Task
from gss_assets.model.names import WHOLE_PIPELINE, NodeKey
from gss_assets.model.outcome import GOOD_STATUSES, Action, Status
from gss_assets.planning.plans import inherited_orders, job_nodes
from gss_assets.planning.verdicts import Fate, Verdict, decide, left_out

_ENDINGS = {Fate.SKIP: Status.SKIPPED, Fate.BLOCKED: Status.UPSTREAM_FAILED, Fate.BROKEN: Status.FAILED}


def forecast(estate: Estate, history: History, group: str, now: datetime) -> list[Verdict]:
    """The group's job in order, and then the nodes that it leaves out."""
    planned = job_nodes(estate, group)
    others = sorted(inherited_orders(estate, group).keys() - set(planned))
    return [*_play_steps(estate, history, planned, now), *(left_out(estate, key) for key in others)]


def _play_steps(estate: Estate, history: History, planned: list[NodeKey], now: datetime) -> Iterator[Verdict]:
    """Decide each node on the history as its step would find it, once the steps before it have ended."""
    latest, loads, holders = dict(history.latest), dict(history.last_load), dict(history.holders)
    runs, good_runs = dict(history.latest_run), dict(history.last_good_run)
    future, spoiled = History(latest, loads, runs, good_runs, holders, history.last_present), set()
    for key in planned:
        verdict = decide(estate, future, estate.nodes[key], now)
        holders.pop(key, None)
        status = _ENDINGS.get(verdict.fate, Status.SUCCESS)
        decision = Action.SKIP_FRESH if verdict.fate == Fate.SKIP else Action.PROCESS
        task = latest[key] = Task(key, None, "this one", status, now, now, decision=decision)
        if status == Status.SUCCESS:
            loads[key] = task
        if status not in GOOD_STATUSES:
            spoiled.add(key.pipeline)
        ending = Status.FAILED if key.pipeline in spoiled else Status.SUCCESS
        runs[key.pipeline] = replace(task, node=NodeKey(key.pipeline, WHOLE_PIPELINE), status=ending)
        if ending == Status.SUCCESS:
            good_runs[key.pipeline] = runs[key.pipeline]
        yield verdict
