"""What every backend does for one load."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

import pyarrow as pa

from gss_assets.lake.commit import Commit
from gss_assets.lake.plan import Session
from gss_assets.lake.tables import LakeTable
from gss_assets.loading.progress import LoadProgress
from gss_assets.model.files import DateFix
from gss_assets.sources.base import Readers, Rows

DATE_FIX_AUDIT = "gss_audit"
"""The relation of the values that the date fix changed."""


@dataclass(frozen=True)
class Supervision:
    """How a backend hears of a cancel, how it speaks to the step's log, and what memory it may use."""

    check_cancelled: Callable[[], None] = lambda: None
    log: Callable[[str], None] = lambda _: None
    sql_memory_mb: float | None = None
    """For our own SQL in this process. By default, the setting."""


@dataclass(frozen=True)
class Fitting:
    """How a source's rows take the names and types that they will have in the table."""

    columns: list[str]
    """The source's columns, one for each field of `schema`."""
    schema: pa.Schema
    zone: str
    date_fix: DateFix | None = None
    keys: Sequence[str] = ()
    """The source's columns by which the date fix names a row."""
    audit: str = DATE_FIX_AUDIT
    """The relation that gets the values which it changes."""
    is_written_as_read: bool = False
    """Whether the rows are expected to reach `table` as they are, with no query of them first."""
    table: LakeTable | None = None


class Backend(Readers, Protocol):
    """Where one load's rows are read, staged, queried and committed from."""

    progress: LoadProgress
    """Shown while it is `opened`. It counts the rows that pass through this process."""

    @property
    def session(self) -> Session: ...

    def opened(self) -> AbstractContextManager["Backend"]:
        """Explains the backend's own errors within the block, and frees all that it holds afterwards."""

    def take(self, name: str, rows: Rows, fitting: Fitting) -> tuple[int, int]:
        """Read the rows once, into the session's relation `name`. Returns how many rows, and how many dates fixed."""

    def write(self, commit: Commit) -> None:
        """One try at the commit. Raises deltalake's CommitFailedError when another writer got in first."""

    def details(self) -> dict[str, int]:
        """Counts of its own work so far, for the load's outcome."""
