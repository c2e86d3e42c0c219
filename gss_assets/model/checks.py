"""Quality checks, as a contract declares them and as a load reports them."""

from dataclasses import dataclass
from typing import Literal

from gss_assets.errors import LoadError
from gss_assets.model.spec import Name, Spec


class Check(Spec):
    name: Name | None = None
    on_failure: Literal["fail", "warn", "quarantine"] = "fail"

    @property
    def label(self) -> str:
        """Unique within its dataset, and valid as the name of a Dagster asset check."""
        raise NotImplementedError

    @property
    def description(self) -> str:
        raise NotImplementedError

    @property
    def referenced_table(self) -> str | None:
        """The other lake table that this check reads, which must be loaded first."""
        raise NotImplementedError


@dataclass(frozen=True)
class CheckResult:
    label: str
    status: Literal["PASSED", "WARNED", "QUARANTINED", "FAILED"]
    value: float
    threshold: float | None
    message: str


class ChecksFailed(LoadError):
    """A check refused the load. Carries every check's result, so that all are recorded."""

    def __init__(self, message: str, results: tuple[CheckResult, ...]) -> None:
        super().__init__(message)
        self.results = results
