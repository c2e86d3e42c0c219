"""A remote run as the engines see it, whichever service has it."""

from dataclasses import dataclass
from typing import Any, Protocol

from gss_assets.errors import LoadError, TransientError
from gss_assets.model.outcome import Status
from gss_assets.remote.transport import ApiClient


@dataclass(frozen=True)
class StartedRun:
    remote_id: str
    link: str | None = None
    status_code: int | None = None
    response: Any = None
    """The answer's JSON body; Fabric sends none."""
    location: str | None = None
    retry_after: float | None = None


@dataclass(frozen=True)
class RunState:
    label: str
    """In the service's own words."""
    ending: Status | None = None
    """None while the run may be alive."""
    reason: str = ""
    link: str | None = None
    retry_after: float | None = None
    doubtful: bool = False
    """An ending that the service also reports, wrongly, for a run that has only just started."""
    recognised: bool = True
    transient: bool = False
    """Whether another run might well succeed."""

    @property
    def succeeded(self) -> bool:
        return self.ending == Status.SUCCESS


class JobService(Protocol):
    client: ApiClient

    def start(self, payload: dict[str, Any], launch_id: str) -> StartedRun: ...

    def link(self, remote_id: str) -> str | None:
        """The run's page, where that is known without asking."""

    def look(self, remote_id: str) -> RunState: ...

    def cancel(self, remote_id: str) -> None: ...

    def causes(self, remote_id: str) -> list[str]:
        """What the failed activities or tasks of a run said."""


class RemoteRunFailed(LoadError):
    def __init__(self, message: str, status: str = Status.FAILED) -> None:
        super().__init__(message)
        self.task_status = str(status)


class RemoteRunUnlucky(RemoteRunFailed, TransientError):
    """The platform failed or was busy, or contact with the run was lost."""
