"""What an engine reports about one load."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from gss_assets.model.checks import CheckResult
from gss_assets.model.difference import Difference
from gss_assets.model.watermark import Watermark


class Status(StrEnum):
    RUNNING = "RUNNING"
    SUCCESS = "SUCCESS"
    SKIPPED = "SKIPPED"
    FAILED = "FAILED"
    UPSTREAM_FAILED = "UPSTREAM_FAILED"
    TIMED_OUT = "TIMED_OUT"
    CANCELED = "CANCELED"
    UNKNOWN = "UNKNOWN"
    SUCCESS_WITH_FAILURES = "SUCCESS_WITH_FAILURES"


GOOD_STATUSES = (Status.SUCCESS, Status.SKIPPED)
OPEN_STATUSES = (Status.RUNNING, "WAITING_EXECUTION", "SUBMITTED")


class Action(StrEnum):
    """The values of `task_run.decision`."""

    PROCESS = "PROCESS"
    SKIP_FRESH = "SKIP_FRESH"
    SKIP_ALREADY_RUNNING = "SKIP_ALREADY_RUNNING"
    SKIP_UNCHANGED = "SKIP_UNCHANGED"


REUSING_SKIPS = (Action.SKIP_FRESH, Action.SKIP_UNCHANGED)
"""Those that found the last load good enough."""


@dataclass(frozen=True)
class Counts:
    """Named as the columns of `task_run`. None is "not known"."""

    rows_in: int | None = None
    rows_out: int | None = None
    rows_inserted: int | None = None
    rows_updated: int | None = None
    rows_deleted: int | None = None
    target_rows_total: int | None = None


@dataclass(frozen=True)
class Outcome:
    """A load that went well, or a skip. Failures are raised."""

    action: str = Action.PROCESS
    reason: str | None = None
    counts: Counts = Counts()
    watermark_in: Watermark | None = None
    watermark_out: Watermark | None = None
    """The bound to confirm. None leaves the watermark alone."""
    inputs: tuple[str, ...] = ()
    """What was really read, for `lineage`."""
    output: str | None = None
    input_fingerprint: str | None = None
    """Identifies the inputs' content, so that the next load can tell that nothing changed."""
    columns: tuple[tuple[str, str], ...] = ()
    """Names and types of the table as written."""
    checks: tuple[CheckResult, ...] = ()
    warnings: tuple[str, ...] = ()
    details: Mapping[str, str | int | float | bool] = field(default_factory=dict)
    """More facts to show on the asset."""
    is_snapshot: bool = False
    """Whether a reader sees only the rows that it inserted, of all that the table has."""
    difference: Difference | None = None
    """What a comparison found."""

    @property
    def all_warnings(self) -> tuple[str, ...]:
        """Its own, after one for each check that was broken without failing the load."""
        broken = (f"Check {check.label}: {check.message}" for check in self.checks if check.status != "PASSED")
        return (*broken, *self.warnings)

    @property
    def skipped(self) -> bool:
        return self.action != Action.PROCESS
