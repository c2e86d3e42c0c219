"""SQL Server, through Microsoft's mssql-python."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime
from decimal import Decimal
from types import ModuleType
from typing import Any
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as compute
from sqlalchemy import URL

from gss_assets.errors import InputError, LoadError
from gss_assets.lake.values import BATCH_ROWS, TIMESTAMP, Convert, in_zone
from gss_assets.model.clock import zone_named
from gss_assets.model.request import RowSelection
from gss_assets.model.watermark import Watermark, WatermarkSpec
from gss_assets.sources.databases.batches import BATCH_BYTES, larger_batches, row_batches
from gss_assets.sources.databases.database import Database
from gss_assets.sources.databases.sqlserver.errors import explain
from gss_assets.sql import tsql
from gss_assets.sql.tokens import TSQL_TOKENS

_PLAIN = {bool: pa.bool_(), float: pa.float64(), date: pa.date32(), datetime: TIMESTAMP, bytes: pa.binary()}
# What a `max`, xml or text value is taken to hold, since its column declares no length.
_LONG_VALUE_BYTES = 2**18
_SWITCHES = ("encrypt", "trustservercertificate", "trust_server_certificate", "multisubnetfailover")
_FROM_JDBC = {"true": "yes", "false": "no"}


class SqlServer(Database):
    dialect, tokens = "sqlserver", TSQL_TOKENS
    url_schemes, url_example = ("mssql", "sqlserver"), "mssql://user@host/database"
    python_types: list[type]
    """The driver's, for each column. Unlike `schema`, they tell a GUID or a time from other text."""
    has_variants = False
    """Whether a column is an sql_variant, which the driver can give only as Python's values."""
    _connection: Any = None
    _cursor: Any = None

    def connect(self) -> None:
        with self.errors():
            self._connection = _driver().connect(connection_string(self.url), autocommit=True)
            cursor = self._execute(self.select("TOP 0 *"))
            described = [(name, kind, size, scale) for name, kind, _, size, _, scale, _ in cursor.description]
            try:
                cursor.arrow_batch(1)
            except RuntimeError:
                self.has_variants = True
        self.columns, self.python_types = [each[0] for each in described], [each[1] for each in described]
        self.guid_columns = [name for name, kind, *_ in described if kind is UUID]
        self.schema = pa.schema((name, _arrow_type(*rest)) for name, *rest in described)
        self._row_bytes = sum(min(2 * size or _LONG_VALUE_BYTES, _LONG_VALUE_BYTES) for _, _, size, _ in described)

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            # One that was dropped cannot be closed either, and nothing was written on it.
            with suppress(_driver().Error):
                connection.close()

    def read(self, selection: RowSelection) -> pa.RecordBatchReader:
        with self.errors():
            cursor = self._execute(self.select("*", self.condition(selection)))
        if [each[0] for each in cursor.description] != self.columns:
            changed = LoadError("The source's columns changed during the load")
            raise self.failure(changed, passing=True, remedy="Let that change finish")
        if self.has_variants:
            return self.stream(self.schema, row_batches(cursor, self.schema, list(map(self._converter, self.schema))))
        return self.stream(self.schema, map(self._typed, larger_batches(self._fetch(cursor))))

    def select(self, columns: str, condition: str | None = None) -> str:
        return tsql.select_from(self.query, columns, "q", condition)

    def quote(self, name: str) -> str:
        return tsql.quote_name(name)

    def _fetch(self, cursor: Any) -> Iterator[pa.RecordBatch]:
        """As Arrow. The driver's Python rows drop a leading BOM and some NULs from `max` text."""
        rows = max(1, min(BATCH_ROWS, BATCH_BYTES // self._row_bytes))
        while len(batch := cursor.arrow_batch(rows)):
            yield batch

    def _typed(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        columns = []
        for values, python_type, field in zip(batch.columns, self.python_types, self.schema, strict=True):
            if python_type is UUID:
                values = compute.ascii_lower(values)
            elif pa.types.is_time(values.type):
                texts = values.cast(pa.time64("us"), safe=False).cast(pa.string())
                values = compute.replace_substring(texts, ".000000", "")
            elif python_type is datetime and values.type.tz is None:
                values = in_zone(values, self.zone)
            columns.append(values.cast(field.type))
        return pa.RecordBatch.from_arrays(columns, schema=self.schema)

    def _converter(self, field: pa.Field) -> Convert | None:
        if field.type == TIMESTAMP:
            zone = zone_named(self.zone)
            return lambda moment: moment if moment.tzinfo else moment.replace(tzinfo=zone)
        return str if field.type == pa.string() else None

    def _execute(self, statement: str) -> Any:
        self._cursor = self._connection.cursor()
        self._cursor.execute(statement, *self.arguments)
        return self._cursor

    def value(self, statement: str) -> Any:
        with self.errors():
            return self._execute(statement).fetchall()[0][0]

    def sortable(self, column: str, watermark_type: str) -> str:
        return tsql.TEXT_ORDER.format(column) if watermark_type == "string" else column

    def bound_literal(self, column: str, mark: Watermark) -> str:
        return tsql.literal(mark)

    def greatest(self, column: str, spec: WatermarkSpec) -> Any:
        if spec.type == "rowversion":
            # An open transaction may still commit rows below the greatest value.
            return self.value(self.select(f"MAX({column})", f"{column} < MIN_ACTIVE_ROWVERSION()"))
        greatest = (
            f"MAX(CAST({column} AS int))" if spec.type == "boolean" else f"MAX({self.sortable(column, spec.type)})"
        )
        # As text, because Python's datetime would drop the seventh digit.
        return self.value(
            self.select(f"CONVERT(varchar(40), {greatest}, 126)" if spec.type == "timestamp" else greatest)
        )

    @contextmanager
    def errors(self) -> Iterator[None]:
        driver = _driver()
        try:
            yield
        except LoadError:
            raise
        # Its native part raises RuntimeError when a long value is cut short, or a library is missing.
        except (driver.Error, driver.ConnectionStringParseError, RuntimeError) as error:
            number = self._last_error() if self._cursor else 0
            raise explain(self, str(error), number, is_cut_off=number is None) from None

    def _last_error(self) -> int | None:
        """The server's number for it, which the driver leaves out. None if the connection is gone."""
        try:
            self._cursor.close()
            return int(self._connection.cursor().execute("SELECT @@ERROR").fetchall()[0][0])
        except (_driver().Error, RuntimeError) as error:
            return None if "Communication link failure" in str(error) else 0


def _arrow_type(python_type: type, precision: int, scale: int) -> pa.DataType:
    if python_type is int:
        return pa.int16() if precision <= 5 else pa.int32() if precision <= 10 else pa.int64()
    return pa.decimal128(precision, scale) if python_type is Decimal else _PLAIN.get(python_type, pa.string())


def connection_string(url: URL) -> str:
    """The URL's query, such as ?Encrypt=yes, passes on to the driver."""
    server = f"{url.host},{url.port}" if url.port else url.host
    parts = {"Server": server, "Database": url.database, "UID": url.username, "PWD": url.password}
    for name, (*_, value) in url.normalized_query.items():
        if name.lower() != "driver":
            parts[name] = _FROM_JDBC.get(value.lower(), value) if name.lower() in _SWITCHES else value
    return ";".join(f"{name}={{{value.replace('}', '}}')}}}" for name, value in parts.items() if value)


def _driver() -> ModuleType:
    try:
        import mssql_python
    except ImportError:
        raise InputError("SQL Server sources need Microsoft's driver. Install gss-assets[sqlserver].") from None
    driver: ModuleType = mssql_python
    return driver
