"""SQLite, opened read-only and read in one transaction."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Any

import pyarrow as pa
from sqlalchemy import URL

from gss_assets.errors import InputError, LoadError
from gss_assets.lake.columns import ANY_TYPE
from gss_assets.lake.values import misfit
from gss_assets.model.clock import zone_named
from gss_assets.model.request import RowSelection
from gss_assets.model.watermark import Watermark, WatermarkSpec
from gss_assets.sources.databases.batches import row_batches
from gss_assets.sources.databases.database import Database
from gss_assets.sources.databases.sqlite.column_types import TEXT_ORDER, converter, declared_type, observed_type
from gss_assets.sources.databases.sqlite.time_order import has_offset, not_plainly_before, sortable_time
from gss_assets.sql.quoting import literal
from gss_assets.sql.tokens import SQLITE_TOKENS, name_parts

_BUSY_SECONDS = "10"
_TIMES = ("timestamp", "date")
_STEPS_BETWEEN_CANCEL_CHECKS = 1_000_000


class SQLite(Database):
    dialect, tokens = "sqlite", SQLITE_TOKENS
    url_schemes, url_example = ("sqlite",), "sqlite:////data/shop.db"
    _connection: sqlite3.Connection | None = None
    _unreadable: LoadError | None = None

    def connect(self) -> None:
        with self.errors():
            self._connection = open_read_only(self.url, self.name)
            self._connection.create_function("gss_time", 3, self._sortable_time, deterministic=True)
            self._connection.create_function("gss_number", 1, _number, deterministic=True)
            self._connection.set_progress_handler(self.stop.is_set, _STEPS_BETWEEN_CANCEL_CHECKS)
            self._connection.execute("BEGIN")
            self.columns = [column[0] for column in self._execute(self.select("*") + " LIMIT 0").description]

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()

    def read(self, selection: RowSelection) -> pa.RecordBatchReader:
        with self.errors():
            schema = self.schema()
            cursor = self._execute(self.select("*", self.condition(selection)))
        converters = [converter(field.type, zone_named(self.zone)) for field in schema]
        return self.stream(schema, row_batches(cursor, schema, converters))

    def schema(self) -> pa.Schema:
        assert self._connection is not None
        # Only a view reveals a query's declared types, and a view cannot take parameters.
        self._connection.execute(f"CREATE TEMP VIEW IF NOT EXISTS gss_source AS {self.query_without_arguments}")
        declared = [row[2] for row in self._connection.execute("PRAGMA temp.table_info(gss_source)")]
        if repeated := next(
            (name for name in self.columns if name.removesuffix(":1") in set(self.columns) - {name}), ""
        ):
            raise LoadError(f"The query gives two columns the name {repeated.removesuffix(':1')}. Rename one with AS.")
        kinds = dict(zip(self.columns, map(declared_type, declared), strict=True))
        if None in kinds.values():
            kinds |= _types_written_in(self.query_without_arguments, self.columns)
        if unknown := [name for name, kind in kinds.items() if kind is None]:
            classes = ", ".join(f"group_concat(DISTINCT typeof({self.column(name)}))" for name in unknown)
            found = self._execute(self.select(classes)).fetchone()
            kinds |= {
                name: observed_type(set((seen or "").split(","))) for name, seen in zip(unknown, found, strict=True)
            }
        blobs = self._declared_blobs() if pa.null() in kinds.values() else ()
        # A table that was first loaded with no value there would otherwise hold text, and refuse the first bytes.
        return pa.schema(
            pa.field(name, pa.binary(), metadata=ANY_TYPE) if kind == pa.null() and name in blobs else (name, kind)
            for name, kind in kinds.items()
        )

    def _declared_blobs(self) -> set[str]:
        """Asked of the table itself, since a newer SQLite says BLOB of a view's every column that has no type."""
        assert self._connection is not None
        tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND name = ? COLLATE NOCASE"
        columns = f"SELECT c.name FROM ({tables}) t, pragma_table_xinfo(t.name) c WHERE c.type = 'BLOB' COLLATE NOCASE"
        return {name for (name,) in self._connection.execute(columns, name_parts(self.source.table or "?")[-1:])}

    def _execute(self, statement: str) -> sqlite3.Cursor:
        assert self._connection is not None
        arguments = [value.isoformat() if isinstance(value, date) else value for value in self.arguments]
        return self._connection.execute(statement, arguments)

    def value(self, statement: str) -> Any:
        with self.errors():
            return self._execute(statement).fetchone()[0]

    def sortable(self, column: str, watermark_type: str) -> str:
        if watermark_type in _TIMES:
            return f"gss_time({column}, {literal(column)}, {self._compares_in_utc(column, watermark_type):d})"
        return TEXT_ORDER.format(column) if watermark_type == "string" else column

    def bound_literal(self, column: str, mark: Watermark) -> str:
        if mark.type in _TIMES:
            in_utc = self._compares_in_utc(self.column(column), mark.type)
            return literal(sortable_time(mark.text, zone_named(self.zone), in_utc))
        if mark.type == "string":
            return literal(mark.text)
        # SQLite's own parser can miss a float by its last digit, and then a row is read twice or never.
        return f"gss_number({literal(mark.text)})" if mark.type in ("double", "decimal") else mark.text

    def condition(self, selection: RowSelection) -> str | None:
        exact, spec = super().condition(selection), selection.watermark
        if not (spec and spec.type in _TIMES and selection.lower) or selection.or_null:
            return exact
        return (
            f"{not_plainly_before(self.column(spec.column), selection.lower.text, zone_named(self.zone))} AND {exact}"
        )

    def greatest(self, column: str, spec: WatermarkSpec) -> Any:
        candidates = None
        if spec.type in _TIMES:
            candidates = not_plainly_before(column, self.value(self.select(f"max({column})")), zone_named(self.zone))
        value = self.value(self.select(f"max({self.sortable(column, spec.type)})", candidates))
        if isinstance(value, str | bytes) and spec.type not in (*_TIMES, "string"):
            raise misfit(spec.column, value, f"a {spec.type} watermark")
        return f"{value}+00:00" if value and self._compares_in_utc(column, spec.type) else value

    def _compares_in_utc(self, column: str, watermark_type: str) -> bool:
        """Times that carry an offset would, on the connection's clock, repeat when that goes back."""
        if watermark_type != "timestamp" or self.zone == "UTC":
            return False
        return has_offset(self.value(f"SELECT ({self.select(column, f'{column} IS NOT NULL')} LIMIT 1)"))

    def _sortable_time(self, value: Any, column: str, in_utc: bool) -> str | None:
        try:
            return None if value is None else sortable_time(value, zone_named(self.zone), in_utc)
        except (ValueError, OverflowError):
            # sqlite3 replaces whatever a function raises with a message that names nothing.
            self._unreadable = misfit(column.removeprefix("q."), value, "an ISO 8601 date or time")
            raise

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if self._unreadable:
                raise self._unreadable from None
            if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
                remedy = "Let the program that is writing to the file finish, or add ?timeout=SECONDS to the URL"
                raise self.failure(error, passing=True, remedy=remedy) from None
            raise self.failure(error, passing=False) from None


def open_read_only(url: URL, connection: str) -> sqlite3.Connection:
    path = Path(url.database or "").expanduser().absolute()
    if not path.is_file():
        raise LoadError(
            f"Connection {connection}: there is no file {path}. "
            "An absolute path takes four slashes, as in sqlite:////data/shop.db."
        )
    try:
        timeout = float(str(url.query.get("timeout", _BUSY_SECONDS)))
    except ValueError:
        raise InputError(f"Connection {connection}: `timeout` in the URL must be a number of seconds.") from None
    return sqlite3.connect(f"{path.as_uri()}?mode=ro", timeout=timeout, uri=True, check_same_thread=False)


def _number(text: str) -> int | float:
    return int(text) if text.lstrip("-").isdigit() else float(text)


def _types_written_in(query: str, columns: list[str]) -> dict[str, pa.DataType]:
    """The types that a query states with CAST, date() and datetime(), which SQLite itself forgets."""
    import sqlglot
    from sqlglot import exp

    try:
        parsed = sqlglot.parse_one(query, read="sqlite")
    except sqlglot.errors.SqlglotError:
        return {}
    found = {}
    for column in parsed.selects if isinstance(parsed, exp.Query) else ():
        value = column.unalias()
        if isinstance(value, exp.Cast) and value.to.is_type("decimal") and value.to.expressions:
            declared = value.to.sql()
        else:
            declared = value.sql("sqlite").partition("(")[0].upper() if isinstance(value, exp.Func) else ""
            declared = declared if declared in ("DATE", "DATETIME") else ""
        if column.alias in columns and (kind := declared_type(declared)):
            found[column.alias] = kind
    return found
