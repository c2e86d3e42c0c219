"""MySQL and MariaDB, through PyMySQL. One connection asks for bounds; another streams the rows as undecoded text."""

import math
import socket
import ssl
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from difflib import get_close_matches
from typing import Any

import pyarrow as pa
import pyarrow.compute as compute
import pymysql
from pymysql.cursors import SSCursor
from sqlalchemy import URL

from gss_assets.arrow_values import infinity_of, is_dated
from gss_assets.cancel_watch import interrupt_on_cancel
from gss_assets.errors import Cancelled, LoadError, TransientError
from gss_assets.lake.values import TIMESTAMP, misfit
from gss_assets.model.clock import zone_named
from gss_assets.model.load import SqlSource
from gss_assets.model.names import column_id
from gss_assets.model.request import RowSelection, Window
from gss_assets.model.watermark import Watermark, WatermarkSpec
from gss_assets.sources.databases.batches import row_batches
from gss_assets.sources.databases.column_form import Form
from gss_assets.sources.databases.database import Database, text_watermark
from gss_assets.sources.databases.mysql.column_types import TEXT_ORDER, form_of, is_a_day
from gss_assets.sources.databases.mysql.connection import connect_to, drop_unread_rows, explain, session_zone
from gss_assets.sql.placeholders import apply_window
from gss_assets.sql.quoting import backticked
from gss_assets.sql.tokens import MYSQL_TOKENS, MYSQL_TOKENS_WITHOUT_ESCAPES, prepare

# How alike two names must be for one to be taken for a slip: pasword, but not password_changed.
_A_SLIP = 0.85
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# GROUP_CONCAT was cut, a value outgrew max_allowed_packet and became null, or the query stopped early.
_CUT_SHORT = (1260, 1301, 1931)


class MySQL(Database):
    dialect, tokens = "mysql", MYSQL_TOKENS
    url_schemes, url_example = ("mysql", "mariadb"), "mysql://user@host/database"
    columns_in_catalog = (
        "SELECT column_name AS name, ordinal_position AS place FROM information_schema.columns "
        "WHERE table_name = $table AND table_schema = coalesce($schema, database()) AND extra NOT LIKE '%INVISIBLE%'"
    )

    def __init__(
        self, url: URL, zone: str, source: SqlSource, parameters: Mapping[str, Any], window: Window | None
    ) -> None:
        super().__init__(url, zone, source.model_copy(update={"query": None}), parameters, window)
        self.source, self._open = source, ExitStack()
        # Where a query's quoted text ends depends on the server's sql_mode, so it waits for the first connection.
        self._unprepared = source.query and (source.query, parameters, window)
        self.zero_dates: Counter[str] = Counter()
        """For each column, how many of the values read so far were no day of the calendar, and became null."""

    def connect(self) -> None:
        with self.errors():
            self._cursor = cursor = self._open.enter_context(self._session()).cursor()
            name, self._knows_zone = session_zone(cursor, self.zone)
            self.zone_setting = f"SET time_zone = {self.placeholder(name)}"
            cursor.execute(self.zone_setting)
            if self._unprepared:
                self._prepare(*self._unprepared)
            cursor.execute(self.select("*") + " LIMIT 0")
            # The DB-API description says nothing of signs and character sets.
            self.forms = {field.name: form_of(field) for field in cursor._result.fields}
        self.columns = list(self.forms)

    def _prepare(self, query: str, parameters: Mapping[str, Any], window: Window | None) -> None:
        has_escapes = "NO_BACKSLASH_ESCAPES" not in self.value("SELECT @@sql_mode")
        tokens = MYSQL_TOKENS if has_escapes else MYSQL_TOKENS_WITHOUT_ESCAPES
        query = apply_window(query, tokens, window, f"connection {self.name}")
        self.query = self.query_without_arguments = prepare(query, tokens, parameters, self.placeholder)
        self._unprepared = None

    def close(self) -> None:
        self._open.close()

    def read(self, selection: RowSelection) -> pa.RecordBatchReader:
        values = ", ".join(form.of(self.column(name)) for name, form in self.forms.items())
        return self.stream(self.schema, self._batches(self.select(values, self.condition(selection))))

    @property
    def schema(self) -> pa.Schema:
        return pa.schema((name, form.kind) for name, form in self.forms.items())

    def warnings(self) -> tuple[str, ...]:
        said = [
            f"{count} values of {column} are zero or impossible dates, such as 0000-00-00 or 2026-04-00, and were "
            "loaded as null. To keep them, cast the column to CHAR in a `query`; to have each one recorded, or to "
            "fail on them, name it in parquet_date_fix."
            for column, count in self.zero_dates.items()
            if count
        ]
        if self.source.query and not self._knows_zone:
            said.append(
                f"The server does not know the zone {self.zone}, so the query ran at a fixed offset, and a date or "
                "DATETIME that it works out from a TIMESTAMP may be wrong. Load its tables with mysql_tzinfo_to_sql."
            )
        return tuple(said)

    def withheld_among_excluded(self, visible: Sequence[str]) -> list[str]:
        """MySQL lists no column on which the user has no grant, and refuses it just as it does a misspelt one."""
        ids = list(map(column_id, visible))
        unseen = [name for name in self.source.exclude if not get_close_matches(column_id(name), ids, 1, _A_SLIP)]
        return unseen if unseen and not self._may_read_every_column() else []

    def _may_read_every_column(self) -> bool:
        try:
            self.value(f"SELECT * FROM {self.table_name} LIMIT 0")
        except (TransientError, Cancelled):
            raise
        except LoadError:
            return False
        return True

    def is_encrypted(self) -> bool:
        return isinstance(self._cursor.connection._sock, ssl.SSLSocket)

    def nulls_zero_dates(self, column: str) -> bool:
        """Whether the column's zero dates become null. Otherwise the date fix takes them, as -infinity."""
        return self._is_dated(column) and not (self.date_fix and self.date_fix.covers(column))

    def _batches(self, statement: str) -> Iterator[pa.RecordBatch]:
        schema = self.schema
        connection = self._open.enter_context(self._session(use_unicode=False, conv={}))
        connection.query(self.zone_setting)
        # Kept until the connection is closed, since a cursor that is let go first reads all its rows.
        self._streaming = cursor = connection.cursor(SSCursor)
        cursor.execute(statement)
        texts = pa.schema(field.with_type(pa.binary()) for field in schema)
        for batch in row_batches(cursor, texts, [None] * len(schema)):
            yield pa.RecordBatch.from_arrays(list(map(self._typed, batch.columns, schema)), schema=schema)
        self.raise_if_cancelled()
        for _, number, text in connection.show_warnings() if cursor.warning_count else ():
            if int(number) in _CUT_SHORT:
                remedy = "The server sent less than the query asks for. Raise that limit, or change the query"
                raise self.failure(LoadError(text.decode()), passing=False, remedy=remedy)

    def _typed(self, sent: pa.Array, field: pa.Field) -> pa.Array:
        try:
            values = _parsed(sent, field.type)
        except pa.ArrowInvalid:
            raise misfit(field.name, _first_unfit(sent, field.type), field.type) from None
        if self.nulls_zero_dates(field.name):
            is_zero = compute.equal(values, pa.scalar(-infinity_of(field.type), field.type))
            self.zero_dates[field.name] += is_zero.true_count
            return compute.if_else(is_zero, None, values)
        return values

    @contextmanager
    def _session(self, **options: Any) -> Iterator[Any]:
        connection: Any = connect_to(self.url, **options)
        line = connection._sock
        if line.family != getattr(socket, "AF_UNIX", None) and hasattr(socket, "TCP_KEEPIDLE"):
            line.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 60)

        def interrupt(_: LoadError) -> None:
            with suppress(OSError):
                socket.socket.shutdown(line, socket.SHUT_RDWR)
                # The server notices a hang-up only when it next has a row to send.
                with suppress(pymysql.MySQLError), closing(connect_to(self.url)) as other:
                    other.query(f"KILL {connection.thread_id()}")

        try:
            with interrupt_on_cancel(self.raise_if_cancelled, interrupt):
                yield connection
        finally:
            drop_unread_rows(connection)
            connection.close()

    def quote(self, name: str) -> str:
        return backticked(name)

    def placeholder(self, value: Any) -> str:
        """A literal that means the same under every sql_mode. Text is in hexadecimal, so it needs no escapes."""
        if value is None:
            return "NULL"
        if isinstance(value, float | Decimal) and not math.isfinite(value):
            raise LoadError(f"A parameter is {value}, which MySQL has no number for. Give a finite one.")
        if isinstance(value, int | float | Decimal):
            return f"({value})"
        if isinstance(value, datetime) and value.tzinfo:
            value = value.astimezone(zone_named(self.zone)).replace(tzinfo=None)
        return f" _utf8mb4 X'{str(value).encode().hex()}'"

    def value(self, statement: str) -> Any:
        with self.errors():
            self._cursor.execute(statement)
            self.raise_if_cancelled()
            return (self._cursor.fetchone() or (None,))[0]

    def count_nulls(self, column: str) -> int:
        return int(self.value(self.select("count(*)", self._lacks_value(column))))

    def condition(self, selection: RowSelection) -> str | None:
        """A zero date is a null watermark, as it is a null in the lake."""
        spec = selection.watermark
        parts = [super().condition(replace(selection, null_in=None, or_null=False))]
        if selection.null_in:
            parts.append(self._lacks_value(selection.null_in))
        if spec and (selection.lower or selection.upper) and self._is_dated(spec.column):
            parts.append(is_a_day(self.column(spec.column)))
            if selection.lower and self._is_instant(spec.column, spec.type):
                parts.append(self._from_near(spec.column, datetime.fromisoformat(selection.lower.text)))
        condition = " AND ".join(filter(None, parts))
        if condition and spec and selection.or_null:
            return f"(({condition}) OR {self._lacks_value(spec.column)})"
        return condition or None

    def sortable(self, column: str, watermark_type: str) -> str:
        name = next(name for name in self.columns if self.column(name) == column)
        if watermark_type == "string":
            return TEXT_ORDER.format(column)
        if self._is_instant(name, watermark_type):
            return f"UNIX_TIMESTAMP({column})"
        return self.forms[name].of(column) if self.forms[name].is_number else column

    def bound_literal(self, column: str, mark: Watermark) -> str:
        if mark.type == "string":
            return f"X'{mark.text.encode().hex()}'"
        if mark.type not in ("timestamp", "date"):
            return mark.text
        if self._form(column).is_number:
            raise LoadError(f"Column {column} is a number, which does not sort as a date. Cast it in a `query`.")
        if mark.type == "date":
            return f"'{mark.text}'"
        moment, zone = datetime.fromisoformat(mark.text), zone_named(self.zone)
        if self._is_instant(column, mark.type):
            since = moment.replace(tzinfo=moment.tzinfo or zone) - _EPOCH
            return f"{Decimal(since // timedelta(microseconds=1)).scaleb(-6):f}"
        return f"TIMESTAMP '{(moment.astimezone(zone) if moment.tzinfo else moment).replace(tzinfo=None)}'"

    def greatest(self, column: str, spec: WatermarkSpec) -> Any:
        form = self._form(spec.column)
        if form.kind == pa.binary():
            if spec.type != "rowversion":
                raise LoadError(f"Watermark column {spec.column} is binary. Select its HEX() in a `query`.")
        elif not (spec.type == "string" or form.is_number or self._is_dated(spec.column)):
            raise text_watermark(spec)
        rows = is_a_day(column) if self._is_dated(spec.column) else None
        if not self._is_instant(spec.column, spec.type):
            value = self.value(self.select(f"max({self.sortable(column, spec.type)})", rows))
            return value.decode() if spec.type == "string" and value is not None else value
        if not isinstance(latest := self.value(self.select(f"max({column})")), datetime):
            return None
        seconds = self.value(self.select(f"max(UNIX_TIMESTAMP({column}))", self._from_near(spec.column, latest)))
        return seconds and _EPOCH + timedelta(microseconds=int(seconds * 10**6))

    def _from_near(self, column: str, moment: datetime) -> str:
        """A wider bound, on any clock, that an index can serve."""
        return f"{self.column(column)} >= '{max(moment.date(), date(1970, 1, 1)) - timedelta(days=2)}'"

    def _lacks_value(self, name: str) -> str:
        return f"(NOT {is_a_day(self.column(name))})" if self._is_dated(name) else f"{self.column(name)} IS NULL"

    def _form(self, column: str) -> Form:
        return self.forms[self.spelled(column)]

    def _is_dated(self, column: str) -> bool:
        return is_dated(self._form(column).kind)

    def _is_instant(self, column: str, watermark_type: str) -> bool:
        """Whether it is a TIMESTAMP, which the server compares on a clock that repeats an hour each autumn."""
        return watermark_type == "timestamp" and self._form(column).kind == TIMESTAMP

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except pymysql.MySQLError as error:
            number, text = error.args if len(error.args) == 2 else (0, str(error))
            raise explain(self, text or "The connection was lost", number, is_cut_off=not number) from None


def _parsed(sent: pa.Array, kind: pa.DataType) -> pa.Array:
    if kind == pa.binary():
        return sent
    texts = sent.cast(pa.string())
    if pa.types.is_temporal(kind):
        return texts.cast(pa.int32() if kind == pa.date32() else pa.int64()).view(kind)
    return texts.cast(kind)


def _first_unfit(sent: pa.Array, kind: pa.DataType) -> bytes | None:
    """The value that Arrow refused, which its error does not name."""
    for position in range(len(sent)):
        try:
            _parsed(sent.slice(position, 1), kind)
        except pa.ArrowInvalid:
            return bytes(sent[position].as_py())
    return None
