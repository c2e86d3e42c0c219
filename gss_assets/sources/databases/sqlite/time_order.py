"""Comparing times that SQLite holds as text, in any spelling and with or without an offset."""

import re
from datetime import UTC, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from gss_assets.sources.databases.sqlite.column_types import instant

_FRACTION = re.compile(r":\d\d[.,](\d+)")
_OFFSET = re.compile(r":[\d.,]+ ?(Z|[+-][\d:]+)\s*$")
_LONGEST_CLOCK_CHANGE = timedelta(hours=2)


def has_offset(value: Any) -> bool:
    return isinstance(value, str) and _OFFSET.search(value) is not None


def sortable_time(value: Any, zone: ZoneInfo, in_utc: bool) -> str:
    """The time in `zone` or UTC, in one spelling and with every digit, so that text order is time order."""
    wall = instant(value, zone).astimezone(UTC if in_utc else zone).isoformat(timespec="seconds")[:19]
    fraction = match[1].rstrip("0") if (match := _FRACTION.search(value)) else ""
    return f"{wall}.{fraction}" if fraction else wall


def not_plainly_before(column: str, value: Any, zone: ZoneInfo) -> str:
    """A condition that an index serves. It holds for every time from `value` on, and for text that is no time.

    It spares the rest of the rows `sortable_time`, which is a Python call for each.
    """
    try:
        moment = instant(value, zone)
        readings = (moment.astimezone(clock).replace(tzinfo=None) for clock in (zone, UTC))
        earliest = min(readings) - (timedelta(seconds=1) if zone.key == "UTC" else _LONGEST_CLOCK_CHANGE)
        # A row's own offset may put it on the day before, and a week date in the year before.
        day = earliest.date() - timedelta(days=1)
        day = day.replace(day=1) - timedelta(days=1) if day.timetuple().tm_yday < 5 else day
    except (ValueError, OverflowError):
        return "1"
    is_recent = f"{column} >= '{day}' AND NOT coalesce(julianday({column}) < julianday('{earliest}'), 0)"
    # Numbers, leading spaces and 15/04/2026 all sort before that.
    return f"({column} < '2000-01-01' OR ({is_recent}))"
