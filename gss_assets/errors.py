"""The error types. The type says whether to retry and which exit status the command line gives."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class GssError(Exception):
    """A failure whose message names its cause and remedy, so it is shown without a traceback."""


class InputError(GssError, ValueError):
    """A wrong argument, setting, contract, metadata row or cell."""


class LoadError(GssError, RuntimeError):
    """A load failed, and repeating it unchanged would fail again."""

    task_status = "FAILED"


class QueryFailed(LoadError):
    """An engine refused a dataset's own SQL, or failed while it ran it."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line
        """Of the SQL as the contract gives it, where the engine names one."""


class TransientError(LoadError):
    """A load failed for a reason that may pass, so the pipeline's retry policy applies."""


class MetadataUnavailable(TransientError):
    """The metadata database could not be reached or written."""


class Blocked(LoadError):
    """A hard dependency is not satisfied."""

    task_status = "UPSTREAM_FAILED"


class Cancelled(LoadError):
    """The run was stopped on request."""

    task_status = "CANCELED"


class TimedOut(LoadError):
    """The load passed its time limit."""

    task_status = "TIMED_OUT"


class LockHeld(LoadError):
    """Someone else is loading the node."""


class LockLost(LoadError):
    """This process's lock was released, so it may publish nothing more."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers the closest known names. Empty when none is close."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    wanted = name.casefold()
    close = get_close_matches(wanted, by_folded, n=3, cutoff=0.6)
    close = close or [folded for folded in sorted(by_folded) if wanted and wanted in folded][:3]
    return f" Did you mean {' or '.join(repr(by_folded[folded]) for folded in close)}?" if close else ""


def listed_names(names: Sequence[str], most: int = 20) -> str:
    """For a message, which must stay short however many there are."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def plural(count: int, noun: str) -> str:
    """The noun in the form that follows that number."""
    return noun if count == 1 else f"{noun}s"
