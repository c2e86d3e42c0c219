"""Where a database or its driver departs from standard SQL and the DB-API, and SQLAlchemy does not hide it."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
from sqlalchemy import URL, Connection, Engine

from gss_assets.lake.values import TIMESTAMP, WALL_TIME, Convert
from gss_assets.model.clock import zone_named
from gss_assets.sources.databases.column_form import Form
from gss_assets.sources.databases.database import Database
from gss_assets.sources.databases.mysql import column_types as mysql_types
from gss_assets.sources.databases.mysql import connection as mysql_connection
from gss_assets.sources.databases.sqlalchemy.column_types import converter, declared_form, described_form, number_type
from gss_assets.sources.databases.sqlite import column_types as sqlite_types
from gss_assets.sql import tokens, tsql
from gss_assets.sql.quoting import literal

_ORACLE_FORMS = {
    "DATE": Form(WALL_TIME, tick=timedelta(seconds=1)),
    "TIMESTAMP": Form(WALL_TIME),
    # The driver drops the offset without applying it.
    "TIMESTAMP_TZ": Form(TIMESTAMP, "SYS_EXTRACT_UTC({})"),
    "TIMESTAMP_LTZ": Form(TIMESTAMP, "SYS_EXTRACT_UTC({})"),
    "BINARY_FLOAT": Form(pa.float32()),
    "BINARY_DOUBLE": Form(pa.float64()),
    "BOOLEAN": Form(pa.bool_()),
    "RAW": Form(pa.binary()),
    "LONG_RAW": Form(pa.binary()),
    "BLOB": Form(pa.binary()),
    "INTERVAL_DS": Form(pa.string(), "TO_CHAR({})"),
    "INTERVAL_YM": Form(pa.string(), "TO_CHAR({})"),
    "JSON": Form(pa.string(), "JSON_SERIALIZE({} RETURNING CLOB)"),
}
_AS_TEXT = "CAST({} AS text)"
_POSTGRESQL_FORMS = {
    "bool": Form(pa.bool_()),
    "int2": Form(pa.int16()),
    "int4": Form(pa.int32()),
    "int8": Form(pa.int64()),
    "oid": Form(pa.int64()),
    "float4": Form(pa.float32()),
    "float8": Form(pa.float64()),
    "bytea": Form(pa.binary()),
    "bpchar": Form(pa.string()),
    "money": Form(pa.decimal128(23, 4), "CAST({} AS numeric)"),
    "date": Form(pa.date32(), _AS_TEXT),
    "timestamp": Form(WALL_TIME, _AS_TEXT),
    "timestamptz": Form(TIMESTAMP, _AS_TEXT),
    "array": Form(pa.string(), "CAST(to_json({}) AS text)"),
}


class Flavor:
    """Standard SQL. It serves every database that has no subclass."""

    tokens = tokens.STANDARD_TOKENS
    text_order = "{}"
    """Makes text sort by code point."""

    def __init__(self, database: Database) -> None:
        self.database = database

    def url(self, url: URL) -> URL:
        return url

    def connected(self, driver_connection: Any) -> None:
        pass

    def cancel(self, driver_connection: Any, engine: Engine) -> None:
        """Stop the running statement. It is called from another thread."""
        if stop := getattr(driver_connection, "cancel", None) or getattr(driver_connection, "interrupt", None):
            stop()

    def abandon(self, driver_connection: Any) -> None:
        """Make ready to hang up with rows unread."""

    def settings(self) -> Sequence[str]:
        """The statements that start each transaction."""
        return ()

    def select(self, columns: str, condition: str | None) -> str:
        # Oracle takes no AS before a table's alias, and no database needs one.
        return f"SELECT {columns} FROM ({self.database.query}) q" + (f" WHERE {condition}" if condition else "")

    def described(self, cursor: Any, connection: Connection) -> list[Form | None]:
        """The form of each column that the driver's description settles."""
        return [described_form(code, precision, scale) for _, code, _, _, precision, scale, *_ in cursor.description]

    def declared(self, declared: Any) -> Form | None:
        return declared_form(declared)

    def observed(self, column: str, description: Sequence[Any]) -> Form:
        """The form that one of the column's values shows, since all have one type."""
        value = self.database.value(self.select(column, f"{column} IS NOT NULL"))
        if isinstance(value, datetime) or description[1] is datetime:
            return Form(TIMESTAMP if value and value.tzinfo else WALL_TIME)
        return (value is not None and described_form(type(value), *description[4:6])) or Form(pa.null())

    def converter(self, field: pa.Field) -> Convert | None:
        return converter(field, self.database.rounded)

    def sortable(self, column: str, watermark_type: str) -> str:
        return self.text_order.replace("{}", column) if watermark_type == "string" else column

    def bound(self, value: Any, form: Form) -> str:
        """The SQL for a value that a column of that form is compared with."""
        return self.database.placeholder(value)


class _Oracle(Flavor):
    tokens = tokens.ORACLE_TOKENS

    def connected(self, driver_connection: Any) -> None:
        for_the_rest = driver_connection.outputtypehandler

        def exact_numbers(cursor: Any, name: str, code: Any, size: int, precision: int, scale: int) -> Any:
            if code.name == "DB_TYPE_NUMBER":
                return cursor.var(Decimal, arraysize=cursor.arraysize)
            return for_the_rest(cursor, name, code, size, precision, scale)

        driver_connection.outputtypehandler = exact_numbers

    def settings(self) -> Sequence[str]:
        return (
            f"ALTER SESSION SET TIME_ZONE = {literal(self.database.zone)} NLS_SORT = BINARY NLS_COMP = BINARY "
            "NLS_DATE_FORMAT = 'YYYY-MM-DD HH24:MI:SS' NLS_TIMESTAMP_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF' "
            "NLS_NUMERIC_CHARACTERS = '.,'",
        )

    def described(self, cursor: Any, connection: Connection) -> list[Form | None]:
        return [self._form(each[1].name.removeprefix("DB_TYPE_"), each[4], each[5]) for each in cursor.description]

    def _form(self, name: str, precision: int | None, scale: int | None) -> Form:
        if name != "NUMBER":
            return _ORACLE_FORMS.get(name, Form(pa.string()))
        if precision and scale == -127:  # FLOAT
            return Form(pa.float64())
        return Form(pa.int64() if precision and precision <= 18 and scale == 0 else number_type(precision, scale))

    def bound(self, value: Any, form: Form) -> str:
        """The driver would bind a datetime as a DATE, which has neither fractions nor a zone."""
        if isinstance(value, datetime):
            if form.tick.seconds:  # a TIMESTAMP would keep the column's index from being used
                return f"TO_DATE('{value}', 'YYYY-MM-DD HH24:MI:SS')"
            return f"TIMESTAMP '{value.replace(tzinfo=None)}{' +00:00' if value.tzinfo else ''}'"
        return super().bound(value, form)


class _PostgreSql(Flavor):
    """Drivers turn infinity into a date, and the numbers in JSON into floats, so most types travel as text."""

    tokens, text_order = tokens.POSTGRESQL_TOKENS, 'CAST({} AS text) COLLATE "C"'

    def settings(self) -> Sequence[str]:
        return (
            "SET TRANSACTION READ ONLY",
            f"SELECT set_config('TimeZone', {literal(self.database.zone)}, true), set_config('DateStyle', 'ISO', true),"
            " set_config('IntervalStyle', 'iso_8601', true), set_config('extra_float_digits', '3', true)",
        )

    def described(self, cursor: Any, connection: Connection) -> list[Form | None]:
        codes = ", ".join(str(int(each[1])) for each in cursor.description)
        named = "CASE typcategory WHEN 'A' THEN 'array' ELSE typname END"
        names = dict(map(tuple, connection.exec_driver_sql(f"SELECT oid, {named} FROM pg_type WHERE oid IN ({codes})")))
        return [self._form(names[each[1]], each[4], each[5]) for each in cursor.description]

    def _form(self, name: str, precision: int | None, scale: int | None) -> Form:
        if name == "numeric":
            # The scale is stored in 11 bits, with a sign, and not every driver knows.
            return Form(number_type(precision, scale and ((scale & 0x7FF) ^ 0x400) - 0x400))
        return _POSTGRESQL_FORMS.get(name, Form(pa.string(), _AS_TEXT))


class _MySql(Flavor):
    tokens, text_order = tokens.MYSQL_TOKENS, mysql_types.TEXT_ORDER

    def settings(self) -> Sequence[str]:
        return (*mysql_connection.SESSION, "SET time_zone = '+00:00'")

    def cancel(self, driver_connection: Any, engine: Engine) -> None:
        if session := getattr(driver_connection, "thread_id", None):
            with engine.connect() as other:
                other.exec_driver_sql(f"KILL {session()}")

    def abandon(self, driver_connection: Any) -> None:
        mysql_connection.drop_unread_rows(driver_connection)

    def described(self, cursor: Any, connection: Connection) -> list[Form | None]:
        fields = getattr(getattr(cursor, "_result", None), "fields", None)
        if isinstance(fields, list):
            forms: list[Any] = list(map(mysql_types.form_of, fields))
        else:  # only PyMySQL tells signs and character sets
            forms = [mysql_types.PLAIN_FORMS.get(each[1]) for each in cursor.description]
        # As text, a zero date is refused. Some drivers would make it null.
        return [
            replace(form, template="CAST({} AS CHAR)") if form and pa.types.is_temporal(form.kind) else form
            for form in forms
        ]


class _SqlServer(Flavor):
    tokens, text_order = tokens.TSQL_TOKENS, tsql.TEXT_ORDER

    def select(self, columns: str, condition: str | None) -> str:
        return tsql.select_from(self.database.query, columns, "q", condition)

    def observed(self, column: str, description: Sequence[Any]) -> Form:
        # A datetime counts in 300ths of a second, which the driver gives as milliseconds.
        form = super().observed(column, description)
        return replace(form, tick=timedelta(milliseconds=1)) if description[5] == 3 else form


class _Sqlite(Flavor):
    """Any column may hold anything, and a time is text in one of several spellings."""

    tokens, text_order = tokens.SQLITE_TOKENS, sqlite_types.TEXT_ORDER

    def url(self, url: URL) -> URL:
        if "uri" in url.query:
            return url
        # Otherwise a mistyped path would become an empty database.
        path = Path(url.database or "").expanduser().absolute()
        return url.set(database=path.as_uri()).update_query_dict({"uri": "true", "mode": "ro"})

    def connected(self, driver_connection: Any) -> None:
        driver_connection.create_function("gss_time", 1, self._sortable_time, deterministic=True)

    def declared(self, declared: Any) -> Form | None:
        kind = sqlite_types.declared_type(str(declared))
        return None if kind is None else Form(kind)

    def observed(self, column: str, description: Sequence[Any]) -> Form:
        classes = self.database.value(self.select(f"group_concat(DISTINCT typeof({column}))", None))
        return Form(sqlite_types.observed_type(set((classes or "").split(","))))

    def converter(self, field: pa.Field) -> Convert | None:
        return sqlite_types.converter(field.type, zone_named(self.database.zone))

    def sortable(self, column: str, watermark_type: str) -> str:
        if watermark_type in ("timestamp", "date"):
            return f"gss_time({column})"
        return super().sortable(column, watermark_type)

    def bound(self, value: Any, form: Form) -> str:
        if isinstance(value, date):
            return literal(self._sortable_time(value.isoformat()))
        return super().bound(float(value) if isinstance(value, Decimal) else value, form)

    def _sortable_time(self, value: Any) -> str | None:
        if value is None:
            return None
        moment = sqlite_types.instant(value, zone_named(self.database.zone))
        return moment.astimezone(UTC).isoformat(timespec="microseconds")


FLAVORS: dict[str, type[Flavor]] = {
    "oracle": _Oracle,
    "postgresql": _PostgreSql,
    "mysql": _MySql,
    "mariadb": _MySql,
    "mssql": _SqlServer,
    "sqlite": _Sqlite,
}
