"""Users' SQL over lake tables, on Spark."""

import uuid
from collections.abc import Mapping
from contextlib import closing
from datetime import date, datetime
from functools import cached_property, partial
from typing import Any

import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from sqlglot import exp

from gss_assets.errors import LoadError, QueryFailed
from gss_assets.lake.columns import describe, fit_schema
from gss_assets.lake.duckdb_session import DuckSession
from gss_assets.lake.query import run_query
from gss_assets.lake.result_types import SPELLED_BY_DUCKDB
from gss_assets.lake.tables import DataFile, LakeTable
from gss_assets.lake.values import WALL_TIME
from gss_assets.loading.backends.spark.columns import FrameRows, by_position, refuse_misfits, spark_type
from gss_assets.loading.backends.spark.failures import explain
from gss_assets.loading.backends.spark.workspace import SparkWorkspace
from gss_assets.sql.lineage import parse_query, rename_tables
from gss_assets.sql.references import UnreadableSql
from gss_assets.sql.spark_dialect import refuse_times_of_day, translate


def query_rows(
    spark: SparkWorkspace, sql: str, dialect: str, tables: list[LakeTable], as_of: date, parameters: Mapping[str, Any]
) -> FrameRows:
    """Each snapshot table reads as its newest snapshot on or before `as_of`."""
    views = {f"gss_input_{uuid.uuid4().hex}": table for table in tables}
    snapshots = {view: table.visible_snapshot(as_of) for view, table in views.items()}
    query = _parsed(sql, dialect)
    rename_tables(query, {table.name: view for view, table in views.items()})
    _place_values(query, parameters)
    if dialect == "spark":
        refuse_times_of_day(query)
        schema, text = None, query.sql("spark")
    else:
        schema = _duckdb_schema(sql, tables, parameters)
        text = translate(query, {view: dict(describe(table.schema)) for view, table in views.items()})
        # An overflow is then an error, as in DuckDB, instead of a rounded product.
        spark.configure({"spark.sql.decimalOperations.allowPrecisionLoss": "false"})
    for view, table in views.items():
        spark.attach(view, table, snapshots[view])
    try:
        frame = spark.session.sql(text)
    except AnalysisException as error:
        raise QueryFailed(str(explain(error))) from None
    if schema is None:
        return spark.rows_of(frame)
    return FrameRows(schema, partial(_kept_as, spark, frame, schema))


def _parsed(sql: str, dialect: str) -> exp.Expr:
    try:
        return parse_query(sql, dialect)
    except UnreadableSql as error:
        raise LoadError(
            f"DuckDB accepts this SQL, but it cannot be translated for Spark. {error} Quoting a name may be enough; "
            "or write Spark SQL and set `dialect: spark`."
        ) from None


def _place_values(query: exp.Expr, parameters: Mapping[str, Any]) -> None:
    """Each $name becomes a literal that sqlglot escapes, because Delta's SQL parser drops bound values."""
    given = {name.casefold(): value for name, value in parameters.items()}
    for marker in list(query.find_all(exp.Placeholder, exp.Parameter)):
        name = marker.name.casefold()
        if name not in given:
            raise LoadError(f"The query uses ${marker.name}, which has no value. Pass --param {marker.name}=VALUE.")
        marker.replace(_literal(given[name]))


def _literal(value: Any) -> exp.Expr:
    for kind, name in ((datetime, "timestamptz"), (date, "date"), (float, "double")):
        if isinstance(value, kind):
            return exp.cast(exp.Literal.string(str(value)), name)
    literal = exp.convert(value)
    return exp.paren(literal) if literal.is_number else literal


class _Hollow(LakeTable):
    """A table's columns without its rows."""

    @cached_property
    def files(self) -> list[DataFile]:
        return []

    def scan(self, snapshot: date | None = None) -> pa.RecordBatchReader:
        return pa.RecordBatchReader.from_batches(self.schema, [])


def _duckdb_schema(sql: str, tables: list[LakeTable], parameters: Mapping[str, Any]) -> pa.Schema:
    """The names and types that the local engine gives."""
    hollow = [_Hollow(table.name, table.location, table.delta) for table in tables]
    with closing(DuckSession()) as duck:
        found = run_query(duck, sql, hollow, None, parameters).schema
    as_text = (field.name for field in found if field.metadata == SPELLED_BY_DUCKDB or pa.types.is_time(field.type))
    if spelled := next(as_text, None):
        raise LoadError(
            f"Column {spelled} has a type that the lake holds as text, such as an interval, and Spark would spell it "
            "otherwise than the local engine. Make it a number, as with date_diff, or use the local engine."
        )
    portable = fit_schema(found)
    return pa.schema(_read_as(field, kind) for field, kind in zip(found, portable.types, strict=True))


def _read_as(field: pa.Field, portable: pa.DataType) -> pa.Field:
    if pa.types.is_timestamp(field.type) and not field.type.tz:
        return field.with_type(WALL_TIME)
    return field if pa.types.is_null(field.type) else field.with_type(portable)


def _kept_as(spark: SparkWorkspace, frame: DataFrame, schema: pa.Schema) -> DataFrame:
    frame, columns = by_position(frame)
    if len(columns) != len(schema):
        raise LoadError(
            f"The query gives {len(schema)} columns on the local engine and {len(columns)} on Spark. "
            "List its columns by name."
        )
    sums = [
        (field, column, column.try_cast("bigint").isNull())
        for field, column, (_, found) in zip(schema, columns, frame.dtypes, strict=True)
        if field.type == pa.int64() and found.startswith("decimal")
    ]
    if sums:
        refuse_misfits(frame := spark.keep(frame), sums, " DECIMAL(38,0) holds any sum.")
    kinds = (pa.string() if pa.types.is_null(kind) else kind for kind in schema.types)
    return spark.keep(
        frame.select(*(column.cast(spark_type(kind)) for column, kind in zip(columns, kinds, strict=True)))
    )
