"""The checks of gss-bi-udfs for a notebook's own values. Each raises a ValueError unless it says what it returns."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from gss_assets.errors import InputError

VALID_RUN_STATUS = {"RUNNING", "SUCCESS", "FAILED", "CANCELLED"}
VALID_TASK_STATUS = {"RUNNING", "SUCCESS", "FAILED", "SKIPPED"}
VALID_DQ_STATUS = {"PASSED", "FAILED"}


def validate_run_status(status: str) -> None:
    _require_status(status, "a run", VALID_RUN_STATUS)


def validate_task_status(status: str) -> None:
    _require_status(status, "a task", VALID_TASK_STATUS)


def validate_dq_status(status: str) -> None:
    _require_status(status, "a quality check", VALID_DQ_STATUS)


def validate_positive(value: float | None, field_name: str) -> None:
    """Zero and None pass."""
    _require(value is None or not value < 0, f"{field_name} is {value}. Give zero or more.")


def validate_non_negative_int(value: int | None, field_name: str) -> None:
    """None passes. What is not an integer is a TypeError."""
    if not isinstance(value, int | None):
        raise TypeError(f"{field_name} is a {type(value).__name__}. Give a whole number.")
    validate_positive(value, field_name)


def validate_watermark_not_null(watermark: object) -> None:
    _require(watermark is not None, "The watermark is None. Give the greatest value that was loaded.")


def validate_watermark_progression(previous_wm: Any, new_wm: Any) -> None:
    moves_back = previous_wm is not None and new_wm < previous_wm
    _require(not moves_back, f"The new watermark, {new_wm}, is behind {previous_wm}. Give that value or a later one.")


def validate_timestamps(start_ts: datetime | None, end_ts: datetime | None) -> None:
    ends_first = start_ts and end_ts and end_ts < start_ts
    _require(not ends_first, f"end_ts, {end_ts}, is before start_ts, {start_ts}. Check their order and their zones.")


def validate_sla(duration_ms: float, sla_minutes: float | None) -> bool:
    """Returns whether the duration is over the limit."""
    return sla_minutes is not None and duration_ms > sla_minutes * 60_000


def validate_success_has_end_ts(status: str, end_ts: datetime | None) -> None:
    _require(status != "SUCCESS" or end_ts is not None, "The status is SUCCESS, but end_ts is None. Give the end.")


def validate_failed_has_error(status: str, error_logged: bool) -> None:
    _require(status != "FAILED" or error_logged, "The status is FAILED, but no error was logged. Log it first.")


def validate_threshold(metric_value: float, threshold_value: float) -> str:
    """Returns PASSED up to the threshold, and otherwise FAILED."""
    return "PASSED" if metric_value <= threshold_value else "FAILED"


def _require_status(status: str, owner: str, known: Collection[str]) -> None:
    _require(status in known, f"{status!r} is not a status of {owner}. Use one of: {', '.join(sorted(known))}.")


def _require(holds: object, problem: str) -> None:
    if not holds:
        raise InputError(problem)
