"""What every source of rows does, and what it may ask of the backend that will hold them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from datetime import date, datetime
from typing import TYPE_CHECKING, Any, Literal, Protocol

import pyarrow as pa

from gss_assets.environment import Environment
from gss_assets.lake.tables import LakeTable
from gss_assets.lifecycle.work import Work
from gss_assets.model.files import DateFix, FileSource
from gss_assets.model.load import Partitioning
from gss_assets.model.request import RowSelection
from gss_assets.model.watermark import Watermark, WatermarkSpec
from gss_assets.sources.databases.database import Database

if TYPE_CHECKING:
    from gss_assets.sources.files.reader import FileData

_KEYS_NAMED = 5

CheckpointKind = Literal["none", "watermark", "file", "files", "inputs", "slices"]
TableForm = Literal["arrow", "pandas", "spark", "unstated"]


class Rows(Protocol):
    """A load's rows where its backend keeps them: an Arrow stream, or a frame on Spark's executors."""

    @property
    def schema(self) -> pa.Schema: ...


class Readers(Protocol):
    """The ways in which a backend can fetch rows. A source that needs none of the others hands `rows_of` Arrow data."""

    def rows_of(self, data: Any) -> Rows:
        """A table in memory, of any library, or a stream of batches."""

    def database_rows(self, database: Database, selection: RowSelection, split: Partitioning | None) -> Rows: ...

    def query_rows(
        self,
        sql: str,
        dialect: str,
        tables: list[LakeTable],
        as_of: date,
        parameters: Mapping[str, Any],
        date_fix: DateFix | None,
    ) -> Rows:
        """Each snapshot table reads as its newest snapshot on or before `as_of`.

        Columns that `date_fix` covers may have any date.
        """

    def collected(self, query: Callable[[], Rows]) -> pa.Table:
        """A small result, in this process. Whatever goes wrong in making or reading it is a LoadError."""

    def file_data(self, environment: Environment, source: FileSource) -> "FileData":
        """The latest version of a file."""

    def table_as(self, form: TableForm, table: LakeTable, as_of: date, function: str) -> Any:
        """A lake table as the argument of a user's function."""


class Source(ABC):
    """Where one load's rows come from. It opens nothing until it is asked for something."""

    checkpoint: CheckpointKind = "none"
    """What marks how far the table has got. `watermark` needs `extent`; `file` and `inputs` need `fingerprint`."""
    zone = "UTC"
    """Where its zone-less timestamps are."""
    is_live = False
    """Whether it gives its rows as they are now, and never an older version of one."""
    unread_columns: Sequence[str] = ()
    """Those that `read` left out because the contract excludes them. Any that it gives are dropped afterwards."""

    def __init__(self, work: Work, environment: Environment, readers: Readers) -> None:
        self.work, self.environment, self.readers = work, environment, readers
        self.opened = ExitStack()
        """Closed as soon as the last row has been read."""

    @abstractmethod
    def read(self, selection: RowSelection) -> Rows:
        """The rows. It must keep to a watermark's bounds, but may ignore a window, which is cut afterwards."""

    @abstractmethod
    def lineage(self) -> tuple[str, ...]:
        """Names what is read."""

    def warnings(self) -> tuple[str, ...]:
        return ()

    def fingerprint(self) -> str:
        """Equal for two loads that would read the same rows."""
        raise NotImplementedError

    def content_id(self) -> str:
        """For a `file`: the end of its `lineage`, which is the same for the same content, however it is read."""
        return self.lineage()[0]

    def passed_over(self, read: Sequence[str], last_load: datetime | None) -> list[str]:
        """For a `file`: those that came since the last load and never will be read, given the lineage of all loads."""
        return []

    def rows_without(self, watermark: WatermarkSpec, keys: Sequence[str]) -> str:
        """The keys of a few rows that have no watermark, for a message."""
        return ""

    def chunk_end(self, watermark: WatermarkSpec, lower: Watermark | None, upper: Watermark) -> Watermark | None:
        """The greatest watermark of the first `chunk_rows` rows between those bounds."""
        raise NotImplementedError

    def extent(self, watermark: WatermarkSpec, lower: Watermark | None) -> tuple[Watermark | None, int]:
        """The column's greatest value now, and how many rows have none. The load will read from above `lower`."""
        raise NotImplementedError


def spell_keys(rows: pa.RecordBatch) -> str:
    """A few rows' columns for a message, as in `id=1, line=2; id=3, line=1`."""
    found = rows.slice(0, _KEYS_NAMED).to_pylist()
    return "; ".join(", ".join(f"{name}={str(value)[:80]}" for name, value in row.items()) for row in found)
