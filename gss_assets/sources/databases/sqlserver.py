"""SQL Server, through Microsoft's mssql-python."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from types import ModuleType
from typing import Any

import pyarrow as pa
from sqlalchemy import URL

from gss_assets.errors import InputError
from gss_assets.lake.values import TIMESTAMP, Convert, exact_decimal, row_batches
from gss_assets.model.clock import zone_named
from gss_assets.model.request import RowSelection
from gss_assets.model.watermark import Watermark, WatermarkSpec
from gss_assets.sources.databases.database import Database
from gss_assets.sql import tsql
from gss_assets.sql.tokens import TSQL_TOKENS

_PLAIN = {bool: pa.bool_(), float: pa.float64(), date: pa.date32(), bytes: pa.binary(), bytearray: pa.binary()}
_PASSING = (
    "communication link",
    "timeout",
    "unable to establish",
    "deadlock",
    "tcp provider",
    "not currently available",
)


class SqlServer(Database):
    dialect, tokens = "sqlserver", TSQL_TOKENS
    url_schemes, url_example = ("mssql", "sqlserver"), "mssql://user@host/database"
    _connection: Any = None

    def connect(self) -> None:
        with self.errors():
            self._connection = _driver().connect(connection_string(self.url), autocommit=True)
            self.columns = [column[0] for column in self._execute(self.select("TOP 0 *")).description]

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def read(self, selection: RowSelection) -> pa.RecordBatchReader:
        with self.errors():
            cursor = self._execute(self.select("*", self.condition(selection)))
        forms = [self._form(python_type, *sizes[2:4]) for _, python_type, *sizes in cursor.description]
        schema = pa.schema((name, kind) for name, (kind, _) in zip(self.columns, forms, strict=True))
        return self.stream(schema, row_batches(cursor, schema, [convert for _, convert in forms]))

    def select(self, columns: str, condition: str | None = None) -> str:
        return tsql.select_from(self.query, columns, "q", condition)

    def quote(self, name: str) -> str:
        return tsql.quote_name(name)

    def _form(self, python_type: type, precision: int, scale: int) -> tuple[pa.DataType, Convert | None]:
        if python_type is int:
            return pa.int16() if precision <= 5 else pa.int32() if precision <= 10 else pa.int64(), None
        if python_type is Decimal:
            return (kind := pa.decimal128(precision, scale)), partial(exact_decimal, kind=kind)
        if python_type is datetime:
            # The driver describes datetimeoffset and datetime2 alike; only the values differ.
            zone = zone_named(self.zone)
            return TIMESTAMP, lambda moment: moment if moment.tzinfo else moment.replace(tzinfo=zone)
        return (_PLAIN[python_type], None) if python_type in _PLAIN else (pa.string(), str)

    def _execute(self, statement: str) -> Any:
        cursor = self._connection.cursor()
        cursor.execute(statement, *self.arguments)
        return cursor

    def value(self, statement: str) -> Any:
        with self.errors():
            return self._execute(statement).fetchall()[0][0]

    def sortable(self, column: str, watermark_type: str) -> str:
        return f"{column} COLLATE Latin1_General_BIN2" if watermark_type == "string" else column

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
        except driver.Error as error:
            raise self.failure(error, passing=any(phrase in str(error).lower() for phrase in _PASSING)) from None


def connection_string(url: URL) -> str:
    """The URL's query, such as ?Encrypt=yes, passes on to the driver."""
    server = f"{url.host},{url.port}" if url.port else url.host
    parts = {"Server": server, "Database": url.database, "UID": url.username, "PWD": url.password}
    parts |= {name: str(value) for name, value in url.query.items() if name.lower() != "driver"}
    return ";".join(f"{name}={{{value.replace('}', '}}')}}}" for name, value in parts.items() if value)


def _driver() -> ModuleType:
    try:
        import mssql_python
    except ImportError:
        raise InputError("SQL Server sources need Microsoft's driver. Install gss-assets[sqlserver].") from None
    driver: ModuleType = mssql_python
    return driver
