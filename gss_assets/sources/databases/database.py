"""What every kind of database source does, and the SQL that they share."""

import re
import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from datetime import date, timedelta
from pkgutil import resolve_name
from typing import Any, ClassVar

import pyarrow as pa
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from gss_assets import settings
from gss_assets.errors import Cancelled, InputError, LoadError, QueryFailed, TransientError, did_you_mean
from gss_assets.lake.columns import find_column
from gss_assets.lake.values import UnfitValue, misfit
from gss_assets.model.files import DateFix
from gss_assets.model.load import Connection, SqlSource
from gss_assets.model.names import lake_name
from gss_assets.model.registry import DATABASES
from gss_assets.model.request import RowSelection, Window
from gss_assets.model.watermark import Watermark, WatermarkSpec
from gss_assets.redaction import redact
from gss_assets.sql.placeholders import apply_window
from gss_assets.sql.quoting import quote
from gss_assets.sql.tokens import STANDARD_TOKENS, Syntax, code_tokens, line_at, name_parts, prepare
from gss_assets.urls import checked_database_url, unreadable

CHECK_THE_LOGIN = "Check the user, the password and the database in the URL of the connection"
_QUOTED = re.compile(r"""(?<!\w)(["'])(.*?)(?:\1(?!\w)|$)""")
_LINE_NAMED = re.compile(r"(?: LINE (?=\d+: )|' at line )(\d+)")


class Database(ABC):
    """One table or query of one kind of database. docs/extending.md shows how to add a kind."""

    dialect: ClassVar[str]
    """Its `type` in a connection."""
    url_schemes: ClassVar[tuple[str, ...]]
    """Empty when it takes any."""
    url_example: ClassVar[str]
    tokens: ClassVar[Syntax] = STANDARD_TOKENS
    """Tells its quoted text and comments from code."""
    columns_in_catalog: ClassVar[str | None] = None
    """A query for the `name` and `place` of a table's columns. It may use $schema, $table and $quoted."""
    columns: list[str]
    guid_columns: Sequence[str] = ()
    """Those that the Spark engine once stored in upper case."""

    def __init__(
        self, url: URL, zone: str, source: SqlSource, parameters: Mapping[str, Any], window: Window | None
    ) -> None:
        self.url, self.zone, self.name = url, zone, source.connection
        self.source = source
        self.unread_columns: list[str] = []
        """Those that the source excludes, and that `query` therefore does not select."""
        self.withheld_columns: list[str] = []
        """Excluded names that may be of columns which the server hides from this user."""
        self.stop = threading.Event()
        """Once set, a running query is stopped where the driver allows it."""
        self.date_fix: DateFix | None = None
        """The columns that it covers may be read with dates outside the years 1 to 9999."""
        self.rounded: Counter[str] = Counter()
        """For each column, how many of the values read so far had more decimal places than its type."""
        self.arguments: list[Any] = []
        """The values for the placeholders of `query`, in order."""
        if source.query is None:
            self.query = self.query_without_arguments = f"SELECT * FROM {self.table_name}"
        else:
            query = apply_window(source.query, self.tokens, window, f"connection {source.connection}")
            self.query = prepare(query, self.tokens, parameters, self.placeholder)
            self.query_without_arguments = prepare(query, self.tokens, parameters, lambda _: "NULL")

    @property
    def table_name(self) -> str:
        return ".".join(map(self.quote, name_parts(self.source.table or "")))

    @abstractmethod
    def connect(self) -> None:
        """Open the connection, and set `columns`."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def read(self, selection: RowSelection) -> pa.RecordBatchReader:
        """The selected rows. Zone-less timestamps stay so, and the lake places them in the connection's zone."""

    def warnings(self) -> tuple[str, ...]:
        """Warnings about the values read so far. It may be asked after `close`."""
        return ()

    def upper_bound(self, spec: WatermarkSpec) -> Watermark | None:
        """The greatest watermark now in the source."""
        value = self.greatest(self.column(spec.column), spec)
        try:
            return None if value is None else Watermark.of(spec.type, value)
        except InputError as error:
            raise LoadError(f"Watermark column {spec.column} does not suit its declared `type`: {error}") from None

    def count_nulls(self, column: str) -> int:
        return int(self.value(self.select("count(*)", f"{self.column(column)} IS NULL")))

    def condition(self, selection: RowSelection) -> str | None:
        parts = ["1 = 0"] if selection.nothing else []
        if selection.null_in:
            parts.append(f"{self.column(selection.null_in)} IS NULL")
        if spec := selection.watermark:
            ordered = self.sortable(self.column(spec.column), spec.type)
            bounds = ((">", selection.lower), ("<=", selection.upper))
            parts += [f"{ordered} {sign} {self.bound_literal(spec.column, mark)}" for sign, mark in bounds if mark]
        if (window := selection.window) and (name := selection.window_column):
            # A day wider at each end, since the column may be in another zone. The lake then cuts exactly.
            ordered = self.sortable(self.column(name), "date")
            if window.date_from > date.min:
                parts.append(f"{ordered} >= {self._day(name, window.date_from - timedelta(days=1))}")
            if window.date_to < date.max - timedelta(days=1):
                parts.append(f"{ordered} < {self._day(name, window.date_to + timedelta(days=2))}")
        if parts and spec and selection.or_null:
            return f"(({' AND '.join(parts)}) OR {self.column(spec.column)} IS NULL)"
        return " AND ".join(parts) or None

    def narrow(self, selection: RowSelection) -> None:
        """Become the query that gives only those rows and columns, so that no other value is sent."""
        known = {lake_name(name): name for name in self.columns}
        columns = ", ".join(self.column(known[find_column(name, known, "a key")]) for name in selection.columns)
        self._become(columns, self.condition(selection))

    def leave_out_excluded(self, columns: Sequence[str]) -> None:
        """Become the query that names each of the source's `columns` that is not excluded, and connect."""
        self.unread_columns = [name for name in columns if self.source.excludes(name)]
        kept = [f"q.{self.quote(name)}" for name in columns if not self.source.excludes(name)]
        if not kept:
            raise LoadError("`exclude` names every column of the source. Leave at least one.")
        if self.source.query:
            self._become(", ".join(kept))
        else:
            # A server checks the grants for a `*` even where the outer query drops the column.
            self.query = self.query_without_arguments = f"SELECT {', '.join(kept)} FROM {self.table_name} q"
            self.close()
            self.connect()
            self.withheld_columns = self.withheld_among_excluded(columns)

    def withheld_among_excluded(self, visible: Sequence[str]) -> list[str]:
        """The excluded names that may be of columns hidden from this user. Most servers list every column."""
        return []

    def _become(self, columns: str, condition: str | None = None) -> None:
        narrowed, self.query = self.select(columns, condition), self.query_without_arguments
        self.query, self.query_without_arguments = narrowed, self.select(columns)
        self.close()
        self.connect()

    def select(self, columns: str, condition: str | None = None) -> str:
        return f"SELECT {columns} FROM ({self.query}) AS q" + (f" WHERE {condition}" if condition else "")

    def column(self, name: str) -> str:
        return f"q.{self.quote(self.spelled(name))}"

    def quote(self, name: str) -> str:
        return quote(name)

    @abstractmethod
    def errors(self) -> AbstractContextManager[None]:
        """Raises the driver's errors within the block as `failure` words them."""

    @abstractmethod
    def value(self, statement: str) -> Any:
        """The first column of the first row, or None."""

    def sortable(self, column: str, watermark_type: str) -> str:
        """An expression that sorts as `Watermark.order` does."""
        return column

    @abstractmethod
    def bound_literal(self, column: str, mark: Watermark) -> str:
        """The SQL that `sortable` of the column of that name is compared with."""

    def greatest(self, column: str, spec: WatermarkSpec) -> Any:
        """The column's greatest value, in a form that `Watermark.of` takes."""
        return self.value(self.select(f"max({self.sortable(column, spec.type)})"))

    def placeholder(self, value: Any) -> str:
        """The SQL that stands for a parameter's value."""
        self.arguments.append(value)
        return "?"

    def _day(self, column: str, day: date) -> str:
        return self.bound_literal(column, Watermark.of("date", day))

    def spelled(self, name: str) -> str:
        found = (
            name if name in self.columns else next((c for c in self.columns if c.casefold() == name.casefold()), None)
        )
        if found is None:
            hint = did_you_mean(name, self.columns) or f" Its columns are: {', '.join(self.columns)}."
            raise LoadError(f"The source has no column {name!r}.{hint}")
        return found

    def stream(self, schema: pa.Schema, batches: Iterator[pa.RecordBatch]) -> pa.RecordBatchReader:
        def guarded() -> Iterator[pa.RecordBatch]:
            try:
                with self.errors():
                    yield from batches
                return
            except UnfitValue as error:
                if not self.source.masks(error.column):
                    raise
                hidden = misfit(error.column, "a masked value", error.kind)
            raise hidden  # outside the handler, so that no traceback leads to the value

        return pa.RecordBatchReader.from_batches(schema, guarded())

    def raise_if_cancelled(self) -> None:
        if self.stop.is_set():
            raise Cancelled(f"The run was cancelled while reading from connection {self.name}. Nothing was published.")

    def failure(self, error: Exception, *, passing: bool, remedy: str = "") -> LoadError:
        """The error to raise for a driver's. A `passing` one is retried; one that a cancel caused is raised here."""
        self.raise_if_cancelled()
        said = redact(self._without_values(" ".join(str(error).split())))
        reason = f"Connection {self.name}: {said.rstrip('.')}."
        if passing:
            remedy = remedy or "Check that the server is up and can be reached"
            return TransientError(f"{reason} Nothing was published. {remedy}, then run again.")
        reason, line = self._in_lines_of_query(reason)
        remedy = remedy or f"Check {self.source.sql_file or 'the source table or query'}, and the URL of the connection"
        return QueryFailed(f"{reason} {remedy}.", line) if line else LoadError(f"{reason} {remedy}.")

    def _in_lines_of_query(self, reason: str) -> tuple[str, int | None]:
        """The reason with its line as the query has it, and that line. The comments above a query are not sent."""
        query, named = self.source.query, _LINE_NAMED.search(reason)
        # After QUERY comes a statement of a function that failed, with lines of its own.
        if not query or not named or " QUERY: " in reason:
            return reason, None
        line = line_at(query, code_tokens(query, self.tokens)[0].start()) + int(named[1]) - 1
        return f"{reason[: named.start(1)]}{line}{reason[named.end(1) :]}", line

    def _without_values(self, said: str) -> str:
        """The server's words, cut before any value that they quote, since they seldom say of which column it is."""
        if not self.source.named:
            return said
        known = " ".join((self.query, str(self.url), *getattr(self, "columns", ())))
        for quoted in _QUOTED.finditer(said):
            if not all(word in re.findall(r"\w+", known) for word in re.findall(r"\w+", quoted[2])):
                return f"{said[: quoted.start()]}(the rest is not shown, as it may hold a masked or excluded value)"
        return said


def text_watermark(spec: WatermarkSpec) -> LoadError:
    """The error for a column of text under a watermark of another type."""
    return LoadError(
        f"Watermark column {spec.column} is text, which does not sort as a {spec.type}. Cast it in a `query`."
    )


def connection_url(name: str, connection: Connection, kind: type[Database]) -> URL:
    """The URL in the connection's variable, if it is one for that kind of database."""
    example = kind.url_example
    text = settings.variable(connection.url_env)
    if text is None:
        raise InputError(
            f"Connection {name} needs the variable {connection.url_env}. Set it to a URL such as {example}."
        )
    scheme, _ = checked_database_url(text, connection.url_env, example)
    if kind.url_schemes and scheme not in kind.url_schemes:
        raise InputError(f"{connection.url_env} is not a {connection.type} URL. Write it as {example}.")
    with suppress(ArgumentError, ValueError):
        return make_url(text)
    raise unreadable(connection.url_env, example)


@contextmanager
def open_source(
    connection: Connection,
    source: SqlSource,
    parameters: Mapping[str, Any] | None = None,
    window: Window | None = None,
    stop: threading.Event | None = None,
) -> Iterator[Database]:
    """The source's table or query, connected, and without its excluded columns."""
    kind: type[Database] = resolve_name(DATABASES[connection.type])
    url = connection_url(source.connection, connection, kind)
    with closing(kind(url, connection.timezone, source, parameters or {}, window)) as database:
        database.stop = stop or database.stop
        listed = _listed_columns(connection, database) if source.exclude else []
        if not listed:
            database.connect()
        if source.exclude:
            database.leave_out_excluded(listed or database.columns)
        yield database


def _listed_columns(connection: Connection, database: Database) -> list[str]:
    """A table's columns according to the catalog, which a user with grants on only some of them may read too."""
    table, query = database.source.table, database.columns_in_catalog
    if table is None or query is None:
        return []
    *_, schema, name = None, *name_parts(table)
    names = {"quoted": database.table_name, "schema": schema, "table": name}
    source = SqlSource(connection=database.name, query=query)
    with open_source(connection, source, names, stop=database.stop) as catalog:
        found = catalog.read(RowSelection()).read_all().sort_by("place")
    return [str(name) for name in found["name"].to_pylist()]
