"""Plays a group's coming ticks against the freshness rule, to see how often each dataset would load."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import islice, pairwise

from gss_assets.errors import InputError
from gss_assets.model.clock import zone_named
from gss_assets.model.cron import parse_cron
from gss_assets.model.estate import Estate, Policy, Schedule
from gss_assets.model.history import History, Task
from gss_assets.model.names import NodeKey
from gss_assets.model.outcome import Status
from gss_assets.planning.freshness import decide_freshness
from gss_assets.planning.plans import job_nodes

_TICKS = 30
# A weekend or a night lets two loads follow each other, so the skips fall short of a half.
_LEAST_SKIPS = _TICKS // 3
_ANY_NODE = NodeKey("", "")

Ticks = tuple[datetime, ...]


def halved_nodes(estate: Estate, history: History, now: datetime) -> dict[NodeKey, str]:
    """The nodes whose interval makes them load only every other tick, each with a group in which it does."""
    halved = {}
    for group, series in _ticks_by_group(estate, now).items():
        for key in job_nodes(estate, group):
            policy = estate.policies.get(key.dataset)
            if key in halved or policy is None or not policy.min_interval_minutes:
                continue
            took = _duration(history.last_load.get(key))
            if any(_interval_halves(replace(policy, dataset=""), ticks, took) for ticks in series):
                halved[key] = group
    return halved


def _ticks_by_group(estate: Estate, now: datetime) -> dict[str, list[Ticks]]:
    """The ticks of each of a group's schedules, and of all of them together."""
    series = defaultdict(list)
    for schedule in estate.schedules:
        if schedule.active and estate.has_active_target(schedule.group):
            series[schedule.group].append(tuple(islice(_ticks(schedule, now), _TICKS)))
    for alone in series.values():
        if len(alone) > 1:
            alone.append(tuple(sorted({tick for ticks in alone for tick in ticks})[:_TICKS]))
    return series


def _ticks(schedule: Schedule, start: datetime) -> Iterator[datetime]:
    try:
        cron, zone = parse_cron(schedule.cron), zone_named(schedule.timezone)
    except InputError:
        return  # a broken schedule never ticks
    tick: datetime | None = start
    while tick and (tick := cron.next_after(tick, zone)):
        yield tick


def _duration(task: Task | None) -> timedelta:
    """How long a load took, in whole minutes, so that datasets with like policies share one answer."""
    seconds = (task.ended - task.started).total_seconds() if task and task.started and task.ended else 0
    return timedelta(minutes=max(1, math.ceil(seconds / 60)))


@lru_cache(maxsize=1024)
def _interval_halves(policy: Policy, ticks: Ticks, took: timedelta) -> bool:
    return _alternates(policy, ticks, took) and not _alternates(replace(policy, min_interval_minutes=None), ticks, took)


def _alternates(policy: Policy, ticks: Ticks, took: timedelta) -> bool:
    """Whether ticks are often skipped, yet never two in a row, as they would be with a deliberately long interval."""
    last, skipped = None, []
    for tick in ticks:
        skipped.append(not decide_freshness(policy, last, tick).should_process)
        if not skipped[-1]:
            last = Task(_ANY_NODE, None, "", Status.SUCCESS.value, tick, tick + took)
    return sum(skipped) >= _LEAST_SKIPS and not any(one and other for one, other in pairwise(skipped))
