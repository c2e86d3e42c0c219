"""What the rules of writing need from a backend, and what they give back.

The rules (changes, modes, quality, side_tables) are SQL in DuckDB's dialect, kept to what sqlglot translates
faithfully, so every backend that offers a `Session` gets the same rows.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal, Protocol

import pyarrow as pa

from gss_assets.lake.columns import widened
from gss_assets.lake.tables import LakeTable
from gss_assets.model.checks import Check, CheckResult
from gss_assets.model.column_policy import EVERY_COLUMN, ColumnPolicy
from gss_assets.model.difference import Difference, spell_key
from gss_assets.model.files import DateFix
from gss_assets.model.load import WriteSpec
from gss_assets.model.names import SNAPSHOT_COLUMN, SOURCE_FILE
from gss_assets.model.outcome import Counts
from gss_assets.model.request import Window
from gss_assets.model.slices import Slices
from gss_assets.sql.quoting import chained, listed, literal, quote

INCOMING = "gss_incoming"
"""The relation that holds a load's rows, under the schema that `columns.fit_schema` gave."""
STORED = "gss_stored"
DELETE_FLAG = "_gss_delete"
_FILES_PER_TABLE, _FEWEST_ROWS_PER_FILE, _MOST_ROWS_PER_FILE = 200, 1024, 2_000_000


class Session(Protocol):
    """A SQL engine working in UTC. Relation names are private to one load."""

    def attach(self, name: str, table: LakeTable, snapshot: date | None = None) -> None:
        """Name that version of a table, or one snapshot of it."""

    def define(self, name: str, query: str, *, keep: bool = False) -> None:
        """Name a query. With `keep`, it is computed once."""

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        """A small result: counts and samples."""


@dataclass(frozen=True)
class Comparing:
    """How a table is compared with the whole of its source."""

    repairs: bool
    keys_only: bool
    is_whole: bool
    """Whether a stored row that the source lacks is extra."""
    rounds_floats: bool


@dataclass(frozen=True)
class FileRows:
    """For `load: each`, by the names in `source_file`."""

    read: tuple[str, ...]
    """The load's files, in order."""
    replaced: tuple[str, ...] = ()
    """Those whose stored rows give way to the load's."""
    later: tuple[str, ...] = ()
    """For a mode with keys: those that sort after the load's, so that their rows stay."""

    @staticmethod
    def among(names: Iterable[str], alias: str = "") -> str:
        """The condition, never null, that a row is of one of those files."""
        column, texts = listed([SOURCE_FILE], alias), ", ".join(map(literal, names))
        return f"({column} IS NOT NULL AND {column} IN ({texts}))" if texts else "FALSE"


@dataclass(frozen=True)
class FileLayout:
    """Rows in the order of a column, in files small enough that replacing some of its values rewrites little."""

    column: str
    rows_per_file: int
    slices: Slices | None = None
    """Those that the change replaces, when not all."""

    @staticmethod
    def rows_for(table_rows: int) -> int:
        return min(max(table_rows // _FILES_PER_TABLE, _FEWEST_ROWS_PER_FILE), _MOST_ROWS_PER_FILE)


@dataclass(frozen=True)
class KeyRanges:
    """Between them, they have every stored row that a merge can match. They only spare reading the other files."""

    column: str
    ends: tuple[tuple[int, int], ...] | tuple[tuple[str, str], ...]

    def condition(self, alias: str = "") -> str:
        key = listed([self.column], alias)
        return " OR ".join(f"({key} >= {literal(first)} AND {key} <= {literal(last)})" for first, last in self.ends)


@dataclass(frozen=True)
class WritePlan:
    """Where and how one load is written."""

    target: str
    write: WriteSpec
    snapshot_date: date
    window: Window | None = None
    watermark_column: str | None = None
    rereads: bool = False
    """Rows are being read again, so a mode that repeats rows must leave out those that the table has."""
    starts_over: bool = False
    """The table is rebuilt from this load alone, as by a full refresh."""
    is_present_state: bool = False
    """The rows are what the source holds now, so they replace stored ones that carry a later watermark."""
    zone: str = "UTC"
    """Where zone-less timestamps, and a window's days, are."""
    checks: tuple[Check, ...] = ()
    dialect: str = "duckdb"
    """Of the checks' SQL."""
    date_fix: DateFix | None = None
    dataset: str | None = None
    run_id: str | None = None
    scope: str = ""
    """Equal for a load and its reruns, so that side tables take their rows once."""
    other_keys: str | None = None
    """The relation of the keys that the source has, though INCOMING may lack them."""
    allows_deletes: bool = False
    comparing: Comparing | None = None
    files: FileRows | None = None
    is_last_part: bool = True
    """False while more commits of this load are to come, so that the table's size says nothing yet."""
    size_before_load: int | None = None
    """The rows that readers saw before this load's earlier commits, if it has any."""
    columns: ColumnPolicy = EVERY_COLUMN
    sliced_by: str | None = None
    """The column that divides the table into slices."""
    slices: Slices | None = None
    """Those that the load has the rows of, when not all."""

    @property
    def replaces_table(self) -> bool:
        """The rows outside a window or the slices stay, so their types must too."""
        is_whole = self.window is None and self.slices is None
        return self.write.rules.replaces_table and is_whole and self.comparing is None

    @property
    def is_partial(self) -> bool:
        """Whether a row's absence from the load says nothing about the source."""
        return bool(self.window or self.watermark_column or self.files)

    @property
    def ends_absent_keys(self) -> bool:
        """Whether a stored key that is in neither INCOMING nor `other_keys` has left the source."""
        if self.files:
            return bool(self.files.replaced)
        if self.comparing:
            return self.comparing.is_whole
        return self.write.ends_absent_rows and (self.other_keys is not None or not self.is_partial)


@dataclass(frozen=True)
class TableChange:
    """One commit, worked out but not yet made."""

    operation: Literal["none", "append", "overwrite", "merge"]
    relation: str
    schema: pa.Schema
    """Of the relation, apart from DELETE_FLAG, which a merge's relation also has."""
    counts: Counts
    where: str | None = None
    """The rows that an overwrite replaces; by default, all of them and the schema too."""
    snapshot: date | None = None
    """The SnapshotDate to give every row. `schema` has that column, and the relation does not."""
    is_empty_snapshot: bool = False
    merge_on: tuple[str, ...] = ()
    merge_ranges: KeyRanges | None = None
    quarantined: str | None = None
    """The relation of rows that checks set aside."""
    checks: tuple[CheckResult, ...] = ()
    warnings: tuple[str, ...] = ()
    difference: Difference | None = None
    layout: FileLayout | None = None
    is_keyed: bool = False
    """Later loads will change some of these rows."""

    @property
    def merge_within(self) -> str:
        """Holds for each row of the table, `t`, that the merge can match. A collation may order text otherwise."""
        ranges = self.merge_ranges
        return ranges.condition("t") if ranges and isinstance(ranges.ends[0][0], int) else "TRUE"

    @property
    def replaces_all(self) -> bool:
        return self.operation == "overwrite" and self.where is None

    @property
    def partition_columns(self) -> list[str]:
        """For a table that this change creates."""
        return [SNAPSHOT_COLUMN] if self.snapshot else []

    def schema_after(self, table: LakeTable | None) -> pa.Schema:
        if table is None or self.replaces_all:
            return self.schema
        return table.schema if self.operation == "none" else widened(table.schema, self.schema)


def count(session: Session, rows: str) -> int:
    return int(session.rows(f"SELECT count(*) FROM {rows}")[0][0])


def sample(session: Session, names: Iterable[str], rows: str, most: int = 3) -> str:
    """A few values, for a message."""
    return "; ".join(map(spell_key, sampled(session, names, rows, most)))


def sampled(session: Session, names: Iterable[str], rows: str, most: int) -> list[dict[str, str | None]]:
    names = list(names)
    texts = ", ".join(f"CAST({quote(name)} AS TEXT) AS c{index}" for index, name in enumerate(names))
    found = session.rows(f"SELECT DISTINCT {texts} FROM {rows} ORDER BY c0 LIMIT {most}")
    return [{name: text and text[:80] for name, text in zip(names, row, strict=True)} for row in found]


def digest(fields: Iterable[pa.Field], alias: str, *extra: str) -> str:
    """SQL for a hash of these columns. Nulls leave no trace, so adding a column does not change it."""
    parts = list(extra)
    for field in sorted(fields, key=lambda field: field.name.casefold()):
        text = _as_text(f"{alias}.{quote(field.name)}", field.type)
        parts.append(f"coalesce({literal(field.name.casefold() + '=')} || md5({text}), '')")
    return f"md5({chained('||', parts)})"


def _as_text(column: str, kind: pa.DataType) -> str:
    """Spelled alike by DuckDB and Spark, whose plain casts differ for these types."""
    if pa.types.is_timestamp(kind):
        return f"CAST(epoch_us({column}) AS TEXT)"
    if pa.types.is_binary(kind):
        return f"hex({column})"
    if pa.types.is_decimal(kind):
        return f"ltrim(replace(CAST({column} AS TEXT), '-0.', '-.'), '0')"
    return f"CAST({column} AS TEXT)"
