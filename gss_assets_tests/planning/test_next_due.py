from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from gss_assets.model.cron import parse_cron
from gss_assets.model.estate import Policy
from gss_assets.planning.freshness import next_due


@pytest.mark.parametrize("cron", ["0 0 6 * * ?", "0 30 2 * * ?", "0 30 1 * * ?"])
@pytest.mark.parametrize(("minutes", "loads"), [(None, 365), (1440, 365), (10080, 53)])
def test_a_daily_schedule_loads_at_its_interval_through_a_year_with_clock_changes(cron, minutes, loads):
    policy, zone = Policy("d", minutes, cron, "America/New_York"), ZoneInfo("America/New_York")
    tick = due = datetime(2026, 1, 1, 5, tzinfo=UTC)
    made = 0
    for _ in range(365):
        tick = parse_cron(cron).next_after(tick, zone)
        if (started := tick + timedelta(seconds=5)) >= due:
            made, due = made + 1, next_due(policy, started, started + timedelta(minutes=10))
    assert made == loads


def test_without_a_schedule_the_interval_counts_from_the_end():
    start = datetime(2026, 1, 1, tzinfo=UTC)
    assert next_due(Policy("d", 60), start, start + timedelta(minutes=10)) == start + timedelta(minutes=70)
