"""PostgreSQL, MySQL and SQL Server, read by the executors over JDBC, with the local engine's types and values."""

import math
import os
import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from itertools import pairwise
from typing import Any
from urllib.parse import quote_plus, urlencode
from uuid import UUID

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sf

from gss_assets.arrow_values import LAST_ZONED_MICROSECOND
from gss_assets.errors import LoadError
from gss_assets.lake.values import TIMESTAMP, UNCONSTRAINED_DECIMAL, past_scale
from gss_assets.loading.backends.spark.columns import FrameRows, by_position, in_zone, refuse_misfits, spark_type
from gss_assets.loading.backends.spark.failures import SPARK_ERRORS
from gss_assets.loading.backends.spark.jdbc_login import login_options
from gss_assets.loading.backends.spark.jdbc_mysql import MySqlJdbc
from gss_assets.loading.backends.spark.workspace import SparkWorkspace
from gss_assets.model.load import Partitioning
from gss_assets.model.request import RowSelection
from gss_assets.model.watermark import Watermark
from gss_assets.sources.databases.database import Database
from gss_assets.sources.databases.mysql.database import MySQL
from gss_assets.sources.databases.sqlserver import errors as sqlserver_errors
from gss_assets.sources.databases.sqlserver.database import SqlServer
from gss_assets.sql import tsql

_FETCH_ROWS = 10_000
_SPLIT = "gss_split"
_SECOND, _FARTHEST = timedelta(seconds=1), 2**62
_POSTGRESQL_OPTIONS = {"connect_timeout": "connectTimeout", "application_name": "ApplicationName"}
_SQL_SERVER_OPTIONS = {"uid": "user", "pwd": "password", "database": "databaseName"} | {
    "trust_server_certificate": "trustServerCertificate"
}
_FROM_THE_DATABASE = re.compile(r"(?:PSQLException|SQLServerException|java\.sql\.SQL\w*Exception): (.+)")
_PASSING = re.compile(
    r"connection (attempt failed|reset|refused|has been closed|is closed)|Connection to \S+ refused|I/O error"
    r"|terminating connection|timed? ?out|deadlock|conflict with recovery|too many (clients|connections)",
    re.IGNORECASE,
)
_HAS_OFFSET = r"[ T].*[Z+-]"


def reachable_by_jdbc(database: Database) -> bool:
    """Whether the executors can read it.

    A Unix socket exists only on the driver's machine, and the server would round an sql_variant to make text of it.
    """
    if isinstance(database, SqlServer) and database.has_variants:
        return False
    if isinstance(database, MySQL) and MySqlJdbc.needs_local_files(database):
        return False
    return database.dialect in _READERS and bool(database.url.host) and "host" not in database.url.query


def database_rows(
    spark: SparkWorkspace, database: Database, selection: RowSelection, split: Partitioning | None
) -> FrameRows:
    reader = _READERS[database.dialect](database)
    schema = pa.schema(f.with_type(TIMESTAMP) if pa.types.is_timestamp(f.type) else f for f in reader.schema)

    def read() -> DataFrame:
        condition = database.condition(selection)
        slices = _slices(database, condition, split)
        options = reader.options(condition, split.column if split and slices else None)
        read_jdbc = partial(spark.session.read.jdbc, options.pop("url"), options.pop("dbtable"), properties=options)
        try:
            texts = spark.keep(read_jdbc(predicates=slices).drop(_SPLIT) if slices else read_jdbc())
        except SPARK_ERRORS as error:
            if not (said := _FROM_THE_DATABASE.search(str(error))):
                raise
            raise reader.failure(said[1], error) from None
        return _parsed(reader.respelled(texts), reader.schema, database)

    return FrameRows(schema, read)


class _PostgreSqlJdbc:
    """Dates and decimals travel as text: java.sql has another calendar, and Spark rounds what does not fit."""

    def __init__(self, database: Any) -> None:
        self._database = database
        self._projection, self.schema = database.projection()

    def options(self, condition: str | None, sliced_by: str | None) -> dict[str, str]:
        database, url = self._database, self._database.url
        setup, projection = database.session_setup, self._projection
        columns = [f"{self._form(f'c{at}', field)} AS c{at}" for at, field in enumerate(self.schema)]
        if sliced_by:
            projection, columns = f"{projection}, {database.column(sliced_by)}", [*columns, _SPLIT]
            setup = f"{self._shared_snapshot()}; {setup}"
        names = ", ".join(column.rpartition(" ")[2] for column in columns)
        query = f"SELECT {', '.join(columns)} FROM ({database.select(projection, condition)}) AS p ({names})"
        return {
            **{name: str(value) for name, value in url.query.items() if "password" in name},
            **login_options(url.username or os.environ.get("PGUSER"), url.password or os.environ.get("PGPASSWORD")),
            "driver": "org.postgresql.Driver",
            "url": self._jdbc_url(),
            # JDBC would take jsonb's ? operators for parameters.
            "dbtable": f"({_with_question_marks(database, query, lambda: '??')}) AS gss_source",
            "sessionInitStatement": setup,
            "fetchsize": str(_FETCH_ROWS),
        }

    def respelled(self, texts: DataFrame) -> DataFrame:
        return texts

    def failure(self, said: str, _: Exception) -> LoadError:
        failure: LoadError = self._database.failure(LoadError(said), passing=bool(_PASSING.search(said)))
        return failure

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
        assert isinstance(database, SqlServer)
        self._database, self.schema = database, database.schema

    def options(self, condition: str | None, sliced_by: str | None) -> dict[str, str]:
        database, url = self._database, self._database.url
        forms = map(self._form, self.schema, database.python_types)
        columns = [f"{form} AS c{position}" for position, form in enumerate(forms)]
        if sliced_by:
            columns.append(f"{database.column(sliced_by)} AS {_SPLIT}")
        values = iter(database.arguments)
        select = f"SELECT {', '.join(columns)} FROM ("
        query = _with_question_marks(
            database, database.select(", ".join(columns), condition), lambda: _tsql(next(values))
        )
        # A derived table may hold neither a WITH clause nor hints.
        with_clause, _, rest = query.partition(select)
        rest = re.sub(r"(?is)\sOPTION\s*\((?:[^()]|\([^()]*\))*\)$", "", rest)
        switches = {"yes": "true", "no": "false", "mandatory": "true", "optional": "false"}
        given = {
            _SQL_SERVER_OPTIONS.get(name.lower(), name): text
            if name.lower() == "pwd"
            else switches.get(text.lower(), text)
            for name, (*_, text) in url.normalized_query.items()
            if name.lower() != "driver"
        }
        return {
            **login_options(url.username, url.password),
            **({"databaseName": url.database} if url.database else {}),
            **given,
            **({"prepareQuery": with_clause} if with_clause else {}),
            "driver": "com.microsoft.sqlserver.jdbc.SQLServerDriver",
            "url": f"jdbc:sqlserver://{url.host}{f':{url.port}' if url.port else ''}",
            "dbtable": f"({select}{rest}) AS gss_source",
            "fetchsize": str(_FETCH_ROWS),
        }

    def respelled(self, texts: DataFrame) -> DataFrame:
        """GUIDs in lower case, and times with six digits of a second or none, as the local engine has them."""
        columns = []
        for name, python_type in zip(texts.columns, self._database.python_types, strict=True):
            column = sf.col(name)
            if python_type is time:
                digits = sf.rpad(sf.substring(column, 10, 6), 6, "0")
                clock = sf.substring(column, 1, 8)
                column = sf.when(digits == "000000", clock).otherwise(sf.concat(clock, sf.lit("."), digits))
            columns.append((sf.lower(column) if python_type is UUID else column).alias(name))
        return texts.select(*columns)

    def failure(self, said: str, error: Exception) -> LoadError:
        cause = getattr(error, "java_exception", None)  # Spark Connect passes on only the text
        while cause is not None and not cause.getClass().getName().endswith(".SQLServerException"):
            cause = cause.getCause()
        return sqlserver_errors.explain(self._database, said, cause and cause.getErrorCode())

    def _form(self, field: pa.Field, python_type: type) -> str:
        column = self._database.column(field.name)
        if python_type in (date, time, datetime):
            return f"CONVERT(varchar(40), {column}, 126)"
        return f"CONVERT(nvarchar(max), {column})" if pa.types.is_string(field.type) else column


_READERS: dict[str, type[_PostgreSqlJdbc | _SqlServerJdbc | MySqlJdbc]] = {
    "mysql": MySqlJdbc,
    "postgresql": _PostgreSqlJdbc,
    "sqlserver": _SqlServerJdbc,
}


def _slices(database: Database, condition: str | None, split: Partitioning | None) -> list[str] | None:
    """The condition of each parallel read. The first and last are open-ended, and the first takes the nulls.

    Spark's own would spell a date in a way that SQL Server reads by the login's language.
    """
    if split is None or split.count == 1:
        return None
    column = database.column(split.column)
    least, greatest = (database.value(database.select(f"{end}({column})", condition)) for end in ("min", "max"))
    if least is None:
        return None
    if isinstance(least, bool) or not isinstance(least, int | float | Decimal | date):
        raise LoadError(
            f"partitions.column {split.column} cannot be cut into ranges. Name a number, date or timestamp."
        )
    lower, upper = _on_a_line(least), _on_a_line(greatest)
    points = sorted({lower + (upper - lower) * at // split.count for at in range(1, split.count)} - {lower})
    if not (cuts := [_literal_at(point, like=least) for point in points]):
        return None
    middle = [f"{_SPLIT} >= {start} AND {_SPLIT} < {end}" for start, end in pairwise(cuts)]
    return [f"{_SPLIT} < {cuts[0]} OR {_SPLIT} IS NULL", *middle, f"{_SPLIT} >= {cuts[-1]}"]


def _on_a_line(value: float | Decimal | date) -> int:
    """A timestamp in seconds, a date in days, and a number within a bigint."""
    if isinstance(value, datetime):
        return (value.replace(tzinfo=None) - datetime.min - (value.utcoffset() or timedelta())) // _SECOND
    if isinstance(value, date):
        return value.toordinal()
    return _FARTHEST if math.isnan(value) else int(min(max(value, -_FARTHEST), _FARTHEST))


def _literal_at(point: int, like: object) -> str:
    """In the basic or the T form of ISO 8601, which each database reads in one way only."""
    if isinstance(like, datetime):
        moment = datetime.min + min(max(point, 0), _on_a_line(datetime.max)) * _SECOND
        return f"'{moment.isoformat()}{'Z' if like.tzinfo else ''}'"
    return f"'{date.fromordinal(point).isoformat().replace('-', '')}'" if isinstance(like, date) else str(point)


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
