"""A Dagster freshness policy for each row of `dataset_execution_policy`."""

from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import pairwise

import dagster as dg

from gss_assets.model.clock import zone_named
from gss_assets.model.cron import parse_cron
from gss_assets.model.estate import Policy
from gss_assets.orchestration.internals import CheckError
from gss_assets.planning.freshness import next_due

_SHORTEST = timedelta(minutes=1)
# A fixed start, so that the same row always gives the same policy.
_SAMPLE_START = datetime(2025, 1, 1, tzinfo=UTC)
_SAMPLED_LOADS = 60


def freshness_policy(policy: Policy) -> dg.FreshnessPolicy | None:
    return _policy(policy.min_interval_minutes, policy.schedule, policy.timezone) if policy.active else None


@lru_cache(maxsize=256)
def _policy(minutes: int | None, schedule: str | None, timezone: str | None) -> dg.FreshnessPolicy | None:
    interval = timedelta(minutes=minutes or 0)
    gaps = _gaps_between_loads(Policy("", minutes, schedule)) if schedule else []
    if schedule and gaps and (unix := parse_cron(schedule).as_unix()):
        every_tick = _gaps_between_loads(Policy("", None, schedule))
        if gaps == every_tick:
            try:
                # Loads start at a tick, so what can be asked is a load since the tick before.
                return dg.FreshnessPolicy.cron(unix, min(gaps), zone_named(timezone).key)
            except CheckError:
                pass  # Dagster found a shorter gap than our sample did
    if not gaps and minutes is None:
        return None
    return dg.FreshnessPolicy.time_window(max(interval, _SHORTEST, *gaps))


def _gaps_between_loads(policy: Policy) -> list[timedelta]:
    loads = [_SAMPLE_START]
    while len(loads) < _SAMPLED_LOADS and (due := next_due(policy, loads[-1], loads[-1])):
        loads.append(due)
    return [later - earlier for earlier, later in pairwise(loads[1:])]
