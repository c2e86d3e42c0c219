"""PostgreSQL. psycopg2 learns the declared types and the bounds; ADBC streams the rows by binary COPY."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import cached_property
from typing import Any
from urllib.parse import quote as percent_encode
from urllib.parse import urlencode

import adbc_driver_manager as adbc
import adbc_driver_postgresql  # type: ignore[import-untyped]
import psycopg2
import pyarrow as pa
import pyarrow.compute as compute
from sqlalchemy import URL

from gss_assets.arrow_values import infinity_of
from gss_assets.cancel_watch import interrupt_on_cancel
from gss_assets.errors import LoadError
from gss_assets.lake.values import (
    TIMESTAMP,
    UNCONSTRAINED_DECIMAL,
    WALL_TIME,
    decimal_type,
    exact_decimal,
    misfit,
    past_scale,
    refuse_distant_dates,
    to_array,
)
from gss_assets.model.clock import zone_named
from gss_assets.model.request import RowSelection
from gss_assets.model.watermark import Watermark, WatermarkSpec
from gss_assets.sources.databases.database import Database
from gss_assets.sql.tokens import POSTGRESQL_TOKENS

_NATIVE = {
    "bool": pa.bool_(),
    "int2": pa.int16(),
    "int4": pa.int32(),
    "int8": pa.int64(),
    "float4": pa.float32(),
    "float8": pa.float64(),
    "bytea": pa.binary(),
    "date": pa.date32(),
    "timestamp": WALL_TIME,
    "timestamptz": TIMESTAMP,
} | dict.fromkeys(("text", "varchar", "bpchar"), pa.string())
_DEFAULTS = {"connect_timeout": "30", "keepalives_idle": "60", "application_name": "gss-assets"}
# deltalake queues a number of batches, so their size sets the peak memory of a load.
_BATCH_BYTES = 2**20
# Connection, rollback, resources, lock not available, operator intervention, system.
_PASSING_STATES = ("08", "40", "53", "55P03", "57", "58")
_REFUSED_LOGIN = ("authentication failed", "does not exist", "no password supplied", "pg_hba.conf")
_ENCODING_CAUSES = {
    "invalid byte sequence for encoding": (
        "Some of its text is not in that encoding, as happens in a SQL_ASCII database, which takes any bytes. "
        "Add the text's real encoding to the connection's URL, as in ?client_encoding=LATIN1 (or WIN1252), "
        "or correct the value"
    ),
    "has no equivalent in encoding": (
        "Some of its text has a byte that means nothing in that encoding. Correct the value, or leave its column "
        "out in a `query`"
    ),
}
_DISTANT_BOUND = "A column that bounds or splits the read must keep to the years 1 to 9999. Name another"


class PostgreSQL(Database):
    dialect, tokens = "postgresql", POSTGRESQL_TOKENS
    url_schemes, url_example = ("postgresql", "postgres"), "postgresql://user@host/database"
    columns_in_catalog = (
        "SELECT attname::text AS name, attnum AS place FROM pg_catalog.pg_attribute "
        "WHERE attrelid = to_regclass($quoted) AND attnum > 0 AND NOT attisdropped"
    )

    def connect(self) -> None:
        with self.errors():
            self._connection = self._open.enter_context(closing(psycopg2.connect(libpq_uri(self.url))))
            self._open.enter_context(self._cancelling(self._connection.cancel))
            self._connection.set_client_encoding("UTF8")
            # Such a database does not know what its bytes mean, so the server cannot convert them unasked.
            is_raw = self._connection.get_parameter_status("server_encoding") == "SQL_ASCII"
            self._stated_encoding = self.url.query.get("client_encoding") if is_raw else None
            cursor = self._connection.cursor()
            cursor.execute(self.session_setup)
            cursor.execute(self.select("*") + " LIMIT 0")
            self._described = list(cursor.description or ())
            codes = [column.type_code for column in self._described]
            cursor.execute("SELECT oid, typname, typcategory FROM pg_type WHERE oid = ANY(%s::oid[])", (codes,))
            self._types = {oid: "array" if category == "A" else name for oid, name, category in cursor}
        self.columns = [column.name for column in self._described]

    def close(self) -> None:
        self._open.close()

    def read(self, selection: RowSelection) -> pa.RecordBatchReader:
        expressions, schema = self.projection()
        return self.stream(schema, self._copy(self.select(expressions, self.condition(selection)), schema))

    def projection(self) -> tuple[str, pa.Schema]:
        """The select list that gives each column a form that the lake can hold, and the resulting types."""
        expressions, fields = [], []
        for column in self._described:
            template, kind = self._form(column)
            if kind == pa.string() and self._stated_encoding:
                template = self._decoded(column, template)
            name = self.quote(column.name)
            expressions.append(f"{template.replace('{}', f'q.{name}')} AS {name}")
            fields.append(pa.field(column.name, kind))
        return ", ".join(expressions), pa.schema(fields)

    def is_counted(self, column: str) -> bool:
        """Whether a date or timestamp travels as days or microseconds since 1970. Drivers garble distant ones."""
        return self.date_fix is not None and self.date_fix.covers(column)

    def _form(self, column: Any) -> tuple[str, pa.DataType]:
        declared = self._types[column.type_code]
        if declared in ("date", "timestamp", "timestamptz") and self.is_counted(column.name):
            return _as_count(_NATIVE[declared]), _NATIVE[declared]
        if declared in _NATIVE:
            return "{}", _NATIVE[declared]
        if declared == "numeric":
            # ADBC gives text anyway, and the server makes it for less.
            if column.precision in (None, 0xFFFF):
                return "{}::text", UNCONSTRAINED_DECIMAL
            # The scale is stored in 11 bits, with a sign.
            return "{}::text", decimal_type(column.precision, ((column.scale & 0x7FF) ^ 0x400) - 0x400)
        if declared == "money":
            return "{}::numeric::text", pa.decimal128(23, 4)
        if declared == "oid":
            return "{}::int8", pa.int64()
        return "to_json({})::text" if declared == "array" else "{}::text", pa.string()

    def _decoded(self, column: Any, template: str) -> str:
        # A cast to text would drop the padding.
        text = "textin(bpcharout({}))" if self._types[column.type_code] == "bpchar" else template
        encoding = self.placeholder(self._stated_encoding)
        return f"convert_from(convert(convert_to({text}, 'SQL_ASCII'), {encoding}, 'UTF8'), 'UTF8')"

    def _declared(self, column: str) -> str:
        return str(self._types[self._described[self.columns.index(self.spelled(column))].type_code])

    def _copy(self, query: str, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        # Left open, it would hold locks, and could be ended for idling in a transaction.
        self._open.close()
        enter = self._open.enter_context
        connection = enter(adbc.AdbcConnection(enter(adbc_driver_postgresql.connect(libpq_uri(self.url)))))
        enter(self._cancelling(connection.cancel))
        connection.set_autocommit(False)
        statement = enter(adbc.AdbcStatement(connection))
        for setting in self.session_setup.split("; "):
            statement.set_sql_query(setting)
            statement.execute_update()
        statement.set_options(**{"adbc.postgresql.batch_size_hint_bytes": str(_BATCH_BYTES)})
        statement.set_sql_query(query)
        stream, _ = statement.execute_query()
        for batch in enter(pa.RecordBatchReader.from_stream(stream)):
            columns = [self._typed(values, field) for values, field in zip(batch.columns, schema, strict=True)]
            yield pa.RecordBatch.from_arrays(columns, schema=schema)

    def _typed(self, values: pa.Array, field: pa.Field) -> pa.Array:
        if isinstance(values.type, pa.BaseExtensionType):
            values = values.storage
        if pa.types.is_decimal(field.type):
            numbers, rounded = _decimals(values, field)
            self.rounded[field.name] += rounded
            return numbers
        if values.type != field.type and self.is_counted(field.name):
            return values.view(field.type)
        refuse_distant_dates(values, field.name)
        return values

    def _cancelling(self, cancel: Callable[[], None]) -> AbstractContextManager[None]:
        """A query that has yet to send a row ends only when the server is asked to stop it."""

        def interrupt(_: LoadError) -> None:
            with suppress(psycopg2.Error, adbc.Error):
                cancel()

        return interrupt_on_cancel(self.raise_if_cancelled, interrupt)

    @cached_property
    def _open(self) -> ExitStack:
        return ExitStack()

    @property
    def session_setup(self) -> str:
        return (
            f"SET TRANSACTION READ ONLY; SET LOCAL TimeZone = {self.placeholder(self.zone)}; "
            "SET LOCAL DateStyle = 'ISO'; SET LOCAL IntervalStyle = 'iso_8601'; SET LOCAL extra_float_digits = 3"
        )

    def placeholder(self, value: Any) -> str:
        """COPY takes no parameters, so a value travels as a quoted literal, whose type the server infers."""
        if value is None:
            return "NULL"
        if "\0" in str(value):
            raise LoadError("A parameter holds a NUL character, which PostgreSQL cannot take. Remove it.")
        if isinstance(value, int):
            return f"({value})"
        return " E'" + str(value).replace("\\", "\\\\").replace("'", "''") + "'"

    def value(self, statement: str) -> Any:
        with self.errors(), self._connection.cursor() as cursor:
            cursor.execute(statement)
            try:
                return (cursor.fetchone() or (None,))[0]
            except ValueError as error:
                raise self.failure(error, passing=False, remedy=_DISTANT_BOUND) from None

    def sortable(self, column: str, watermark_type: str) -> str:
        return f'{column}::text COLLATE "C"' if watermark_type == "string" else column

    def bound_literal(self, column: str, mark: Watermark) -> str:
        text, declared = mark.text, self._declared(column)
        if mark.type == "timestamp" and declared != "timestamptz" and (moment := datetime.fromisoformat(text)).tzinfo:
            # The server would drop the offset without applying it.
            text = moment.astimezone(zone_named(self.zone)).replace(tzinfo=None).isoformat()
        return self.placeholder(text)

    def greatest(self, column: str, spec: WatermarkSpec) -> Any:
        declared = self._declared(spec.column)
        if spec.type != "string" and declared in ("text", "varchar", "bpchar"):
            raise LoadError(
                f"Watermark column {spec.column} is text, which does not sort as a {spec.type}. Cast it in a `query`."
            )
        ordered = self.sortable(column, spec.type)
        greatest = f"{self.select(f'{ordered} AS mark', f'{column} IS NOT NULL')} ORDER BY 1 DESC LIMIT 1"
        with self.errors(), self._connection.cursor() as cursor:
            cursor.execute(f"SELECT mark, mark::text FROM ({greatest}) AS g")
            try:
                value, text = cursor.fetchone() or (None, None)
            except ValueError:
                raise misfit(spec.column, "a date outside the years 1 to 9999", "a watermark") from None
        # psycopg2 gives infinity as the last instant of 9999, which no later row would pass.
        if text == "infinity" and spec.type != "string":
            raise misfit(spec.column, text, "a watermark")
        return value.astimezone(UTC) if declared == "timestamptz" and value and value.year < 9999 else value

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except (psycopg2.Error, adbc.Error, OSError, pa.ArrowException) as error:
            state = getattr(error, "pgcode", None) or getattr(error, "sqlstate", None)
            if state:
                passing = state.startswith(_PASSING_STATES)
            elif isinstance(error, psycopg2.Error):
                lost = isinstance(error, psycopg2.OperationalError | psycopg2.InterfaceError)
                passing = (lost or type(error) is psycopg2.DatabaseError) and not _mentions(error, _REFUSED_LOGIN)
            else:
                # Arrow's stream interface carries no SQLSTATE.
                passing = _mentions(error, ("connect", "conflict with recovery", "timeout", "SSL", "terminat"))
            raise self.failure(error, passing=passing) from None

    def failure(self, error: Exception, *, passing: bool, remedy: str = "") -> LoadError:
        if cause := next((cause for phrase, cause in _ENCODING_CAUSES.items() if phrase in str(error)), None):
            passing, remedy = False, cause
        return super().failure(error, passing=passing, remedy=remedy)


def libpq_uri(url: URL) -> str:
    options = _DEFAULTS | dict(url.query) | {"client_encoding": "UTF8"}
    user, password = (percent_encode(part or "", safe="") for part in (url.username, url.password))
    place = url.set(drivername="postgresql", query={})._replace(username=None, password=None, database=None)
    login = f"{user}{password and ':' + password}@" if user else ""
    database = percent_encode(url.database or "", safe="")
    host = place.render_as_string().removeprefix("postgresql://")
    return f"postgresql://{login}{host}/{database}?{urlencode(options, doseq=True, quote_via=percent_encode)}"


def _mentions(error: Exception, phrases: tuple[str, ...]) -> bool:
    return any(phrase in str(error) for phrase in phrases)


def _as_count(kind: pa.DataType) -> str:
    """A template for the number that Arrow holds for a date or timestamp."""
    count, end, infinity = "{} - DATE '1970-01-01'", "infinity", infinity_of(kind)
    if kind != pa.date32():
        # Before version 14 an epoch is a float, which is exact only for whole seconds.
        seconds = "extract(epoch FROM date_trunc('second', {}))::int8"
        count, end = f"{seconds} * 1000000 + mod(extract(microseconds FROM {{}})::int8, 1000000)", "294247-01-01"
    return f"CASE WHEN {{}} >= '{end}' THEN {infinity} WHEN {{}} = '-infinity' THEN -{infinity} ELSE {count} END"


def _decimals(texts: pa.Array, field: pa.Field) -> tuple[pa.Array, int]:
    """The numbers, and how many of them were rounded, which is half away from zero as on the server."""
    kind, scale, rounded = field.type, field.type.scale, 0
    if kind == UNCONSTRAINED_DECIMAL:
        rounded = compute.match_substring_regex(texts, past_scale(scale)).true_count
    if rounded:
        texts, scale = compute.replace_substring_regex(texts, rf"(\.\d{{{scale + 1}}})\d+", r"\1"), scale + 1
    # Arrow's cast is fast, but wraps around when digits overflow, and does not say which value it refused.
    digits = (compute.max(compute.binary_length(texts)).as_py() or 0) + scale
    if digits <= 76:
        with suppress(pa.ArrowInvalid):
            numbers = texts.cast(kind if digits <= 38 and not rounded else pa.decimal256(76, scale))
            if rounded:
                numbers = compute.round(numbers, kind.scale, "half_towards_infinity")
            return numbers.cast(kind), rounded
    context, step = Context(kind.precision, ROUND_HALF_UP), Decimal(1).scaleb(-kind.scale)
    numbers = to_array(
        texts.to_pylist(), field, lambda text: exact_decimal(context.quantize(Decimal(text), step), kind)
    )
    return numbers, rounded
