"""How long and how often the remote engines wait, in seconds. docs/remote.md describes the settings."""

from datetime import timedelta

from gss_assets import settings


def poll() -> float:
    return max(settings.number("GSS_POLL_SECONDS", 10), 0.01)


def request_timeout() -> float:
    return max(settings.number("GSS_REMOTE_REQUEST_SECONDS", 60), 0.01)


def retries() -> int:
    return int(settings.number("GSS_REMOTE_RETRIES", 5))


def grace() -> float:
    """How long a service may take to show what it has already done."""
    return settings.number("GSS_REMOTE_GRACE_SECONDS", max(12 * poll(), 15))


def outage() -> float:
    """How long polls may fail before a step gives up on a run."""
    return settings.number("GSS_REMOTE_OUTAGE_SECONDS", max(60 * poll(), 30))


def cancellation() -> float:
    return settings.number("GSS_REMOTE_CANCEL_SECONDS", 30)


def duration(timeout_minutes: float | None) -> timedelta | None:
    minutes = timeout_minutes or settings.number("GSS_REMOTE_TIMEOUT_MINUTES", 720)
    return timedelta(minutes=minutes) if minutes else None


def concurrent_runs(engine: str) -> int:
    """Zero is no limit."""
    return int(settings.number(f"GSS_{engine.upper()}_MAX_RUNS", 50))
