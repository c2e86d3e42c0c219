"""The current time and time zones. Every datetime inside the package carries its zone."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from gss_assets.errors import InputError, did_you_mean


def now() -> datetime:
    return datetime.now(UTC)


def zone_named(name: str | None) -> ZoneInfo:
    """The IANA zone of that name; UTC for none."""
    try:
        return ZoneInfo(name or "UTC")
    except (ZoneInfoNotFoundError, ValueError, IsADirectoryError):
        raise InputError(
            f"{name!r} is not a time zone. Use an IANA name such as 'America/Argentina/Cordoba'."
            + did_you_mean(name or "", available_timezones())
        ) from None


def spell_duration(span: timedelta) -> str:
    seconds = abs(span.total_seconds())
    for size, unit, from_count in ((86400, "days", 2), (3600, "h", 2), (60, "min", 2)):
        if seconds >= size * from_count:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
