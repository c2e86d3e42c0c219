"""PostgreSQL and SQL Server, read by the executors over JDBC, with the local engine's types and values."""

import os
import re
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from typing import Any
from urllib.parse import quote_plus, urlencode

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sf

from gss_assets.arrow_values import LAST_ZONED_MICROSECOND
from gss_assets.errors import LoadError
from gss_assets.lake.values import TIMESTAMP, UNCONSTRAINED_DECIMAL, past_scale
from gss_assets.loading.backends.spark.columns import FrameRows, by_position, in_zone, refuse_misfits, spark_type
from gss_assets.loading.backends.spark.failures import SPARK_ERRORS
from gss_assets.loading.backends.spark.workspace import SparkWorkspace
from gss_assets.model.load import Partitioning
from gss_assets.model.request import RowSelection
from gss_assets.model.watermark import Watermark
from gss_assets.sources.databases.database import Database
from gss_assets.sql import tsql

_FETCH_ROWS = 10_000
_SPLIT = "gss_split"
_POSTGRESQL_OPTIONS = {"connect_timeout": "connectTimeout", "application_name": "ApplicationName"}
_FROM_THE_DATABASE = re.compile(r"(?:PSQLException|SQLServerException): (.+)")
_PASSING = re.compile(
    r"connection (attempt failed|reset|refused|has been closed|is closed)|Connection to \S+ refused|I/O error|TCP/IP"
    r"|terminating connection|timed? ?out|deadlock|conflict with recovery|too many (clients|connections)",
    re.IGNORECASE,
)
_HAS_OFFSET = r"[ T].*[Z+-]"


def reachable_by_jdbc(database: Database) -> bool:
    """Whether the executors can read it. A Unix socket exists only on the driver's machine."""
    return database.dialect in _READERS and bool(database.url.host) and "host" not in database.url.query


def database_rows(
    spark: SparkWorkspace, database: Database, selection: RowSelection, split: Partitioning | None
) -> FrameRows:
    reader = _READERS[database.dialect](database)
    schema = pa.schema(f.with_type(TIMESTAMP) if pa.types.is_timestamp(f.type) else f for f in reader.schema)

    def read() -> DataFrame:
        options = reader.options(database.condition(selection), split)
        try:
            texts = spark.keep(spark.session.read.format("jdbc").options(**options).load().drop(_SPLIT))
        except SPARK_ERRORS as error:
            if not (said := _FROM_THE_DATABASE.search(str(error))):
                raise
            raise database.failure(LoadError(said[1]), passing=bool(_PASSING.search(said[1]))) from None
        return _parsed(texts, reader.schema, database)

    return FrameRows(schema, read)


class _PostgreSqlJdbc:
    """Dates and decimals travel as text: java.sql has another calendar, and Spark rounds what does not fit."""

    def __init__(self, database: Any) -> None:
        self._database = database
        self._projection, self.schema = database.projection()

    def options(self, condition: str | None, split: Partitioning | None) -> dict[str, str]:
        database, url = self._database, self._database.url
        slices = _slices(database, condition, split)
        setup, projection = database.session_setup, self._projection
        columns = [f"{self._form(f'c{at}', field)} AS c{at}" for at, field in enumerate(self.schema)]
        if split and slices:
            projection, columns = f"{projection}, {database.column(split.column)}", [*columns, _SPLIT]
            setup = f"{self._shared_snapshot()}; {setup}"
        names = ", ".join(column.rpartition(" ")[2] for column in columns)
        query = f"SELECT {', '.join(columns)} FROM ({database.select(projection, condition)}) AS p ({names})"
        return {
            **{name: str(value) for name, value in url.query.items() if "password" in name},
            **_login(url.username or os.environ.get("PGUSER"), url.password or os.environ.get("PGPASSWORD")),
            **slices,
            "driver": "org.postgresql.Driver",
            "url": self._jdbc_url(),
            # JDBC would take jsonb's ? operators for parameters.
            "dbtable": f"({_with_question_marks(database, query, lambda: '??')}) AS gss_source",
            "sessionInitStatement": setup,
            "fetchsize": str(_FETCH_ROWS),
        }

    def _jdbc_url(self) -> str:
        """Spark Connect lowers the case of options, and the driver would then ignore these."""
        url = self._database.url
        host, port = f"[{url.host}]" if ":" in url.host else url.host, url.port or os.environ.get("PGPORT", 5432)
        given = {
            _POSTGRESQL_OPTIONS.get(name, name): text for name, text in url.query.items() if "password" not in name
        }
        options = {"connectTimeout": "30", "tcpKeepAlive": "true", "ApplicationName": "gss-assets"} | given
        return f"jdbc:postgresql://{host}:{port}/{quote_plus(url.database or '')}?{urlencode(options)}"

    def _form(self, column: str, field: pa.Field) -> str:
        kind = field.type
        if pa.types.is_temporal(kind) and self._database.is_counted(field.name):
            return column
        if kind == TIMESTAMP:
            return f"({column} AT TIME ZONE 'UTC')::text || 'Z'"
        return f"{column}::text" if pa.types.is_temporal(kind) or pa.types.is_decimal(kind) else column

    def _shared_snapshot(self) -> str:
        """Every slice sees one state of the table, so a row that moves between slices is still read once."""
        self._database.value("SELECT set_config('idle_in_transaction_session_timeout', '0', true)")
        snapshot = self._database.value("SELECT pg_export_snapshot()")
        return f"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT '{snapshot}'"


class _SqlServerJdbc:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.schema = database.read(RowSelection(nothing=True)).read_all().schema

    def options(self, condition: str | None, split: Partitioning | None) -> dict[str, str]:
        database, url = self._database, self._database.url
        slices = _slices(database, condition, split)
        columns = [f"{self._form(field)} AS c{position}" for position, field in enumerate(self.schema)]
        if split and slices:
            columns.append(f"{database.column(split.column)} AS {_SPLIT}")
        values = iter(database.arguments)
        select = f"SELECT {', '.join(columns)} FROM ("
        query = _with_question_marks(
            database, database.select(", ".join(columns), condition), lambda: _tsql(next(values))
        )
        # A derived table may hold neither a WITH clause nor hints.
        with_clause, _, rest = query.partition(select)
        rest = re.sub(r"(?is)\sOPTION\s*\((?:[^()]|\([^()]*\))*\)$", "", rest)
        switches = {"yes": "true", "no": "false", "mandatory": "true", "optional": "false"}
        return {
            **{name: switches.get(str(text).lower(), str(text)) for name, text in url.query.items()},
            **_login(url.username, url.password),
            **({"databaseName": url.database} if url.database else {}),
            **({"prepareQuery": with_clause} if with_clause else {}),
            **slices,
            "driver": "com.microsoft.sqlserver.jdbc.SQLServerDriver",
            "url": f"jdbc:sqlserver://{url.host}{f':{url.port}' if url.port else ''}",
            "dbtable": f"({select}{rest}) AS gss_source",
            "fetchsize": str(_FETCH_ROWS),
        }

    def _form(self, field: pa.Field) -> str:
        column = self._database.column(field.name)
        if pa.types.is_temporal(field.type):
            return f"CONVERT(varchar(40), {column}, 126)"
        return f"CONVERT(nvarchar(max), {column})" if pa.types.is_string(field.type) else column


_READERS: dict[str, type[_PostgreSqlJdbc | _SqlServerJdbc]] = {
    "postgresql": _PostgreSqlJdbc,
    "sqlserver": _SqlServerJdbc,
}


def _slices(database: Database, condition: str | None, split: Partitioning | None) -> dict[str, str]:
    """Spark's options for parallel reads. The first and last slices are open-ended, and the first takes the nulls."""
    if split is None or split.count == 1:
        return {}
    column = database.column(split.column)
    ends = [database.value(database.select(f"{end}({column})", condition)) for end in ("min", "max")]
    if ends[0] is None:
        return {}
    if isinstance(ends[0], bool) or not isinstance(ends[0], int | float | Decimal | date):
        raise LoadError(
            f"partitions.column {split.column} cannot be cut into ranges. Name a number, date or timestamp."
        )
    lower, upper = (
        str(end)[:19] if isinstance(end, date) else str(int(min(max(end, -(2**62)), 2**62))) for end in ends
    )
    return {"partitionColumn": _SPLIT, "lowerBound": lower, "upperBound": upper, "numPartitions": str(split.count)}


def _login(user: str | None, password: str | None) -> dict[str, str]:
    """As options, which Spark masks in plans, and never as part of the URL."""
    return {name: value for name, value in (("user", user), ("password", password)) if value}


def _with_question_marks(database: Database, sql: str, replacement: Callable[[], str]) -> str:
    """Replace each ? that is outside quotes and comments."""
    return database.tokens.sub(lambda token: replacement() if token[0] == "?" else token[0], sql)


def _tsql(value: Any) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, int | float | Decimal):
        return f"({int(value) if isinstance(value, bool) else value})"
    kind = "timestamp" if hasattr(value, "hour") else "date" if isinstance(value, date) else "string"
    return tsql.literal(Watermark.of(kind, value))


def _parsed(frame: DataFrame, schema: pa.Schema, database: Database) -> DataFrame:
    frame, columns = by_position(frame)
    parsed, suspects, rounded = [], [], {}
    for column, (_, read), field in zip(columns, frame.dtypes, schema, strict=True):
        kind = field.type
        if pa.types.is_temporal(kind) and read in ("int", "bigint"):
            parsed.append(_from_count(column, kind, database.zone))
            continue
        value = column.try_cast(spark_type(TIMESTAMP if pa.types.is_timestamp(kind) else kind))
        if read == "string" and pa.types.is_temporal(kind):
            suspects.append((field, column, value.isNull() | ~column.rlike(r"^\d{4}-") | column.contains("BC")))
        elif read == "string" and not pa.types.is_string(kind):
            suspects.append((field, column, value.isNull()))
        if read == "string" and kind == UNCONSTRAINED_DECIMAL:
            rounded[field.name] = sf.count_if(column.rlike(past_scale(kind.scale)))
        if pa.types.is_timestamp(kind):
            value = sf.when(column.rlike(_HAS_OFFSET), value).otherwise(in_zone(value, database.zone))
        parsed.append(value)
    refuse_misfits(frame, suspects)
    if rounded:
        database.rounded.update(dict(zip(rounded, frame.agg(*rounded.values()).collect()[0], strict=True)))
    return frame.select(*parsed)


def _from_count(count: Column, kind: pa.DataType, zone: str) -> Column:
    if kind == pa.date32():
        return sf.date_from_unix_date(count)
    moment = sf.timestamp_micros(count)
    return (
        moment if kind.tz else sf.when(sf.abs(count) > LAST_ZONED_MICROSECOND, moment).otherwise(in_zone(moment, zone))
    )
