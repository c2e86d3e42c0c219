"""Saving a DataFrame in the catalog of this environment. Importing this does not import Spark."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gss_assets.errors import InputError
from gss_assets.metadata.unity.syntax import literal
from gss_assets.notebook import arguments
from gss_assets.notebook.spark.delta_table import CatalogTable
from gss_assets.notebook.spark.frames import find_column, frozen_rows, require_dataframe
from gss_assets.notebook.spark.stages import describe_schema, find_stage_table, full_name
from gss_assets.sql.quoting import backticked

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_MODES = ("overwrite", "append", "ignore", "error", "errorifexists", "default")
_ANY_COLUMN_NAMES = {"delta.columnMapping.mode": "name"}


def save_table_to_delta(
    spark: SparkSession | None = None,
    df: DataFrame | None = None,
    catalog: str | None = None,
    schema: str | None = None,
    table_name: str | None = None,
    mode: str = "overwrite",
) -> None:
    """Save to `{catalog}_{ENV}.schema.table_name`; where ENV is `pro`, to the catalog as it is named."""
    rows, mode = require_dataframe(df), arguments.choice(mode, "mode", _MODES)
    table = find_stage_table(spark, full_name(catalog=catalog, schema=schema, table_name=table_name))
    if not table.exists():
        create_table(table, rows)
    else:
        table.save(rows, mode, _ANY_COLUMN_NAMES | {"overwriteSchema": "true"} if mode == "overwrite" else None)


def save_snapshot_to_delta(
    spark: SparkSession | None = None,
    df: DataFrame | None = None,
    catalog: str | None = None,
    schema: str | None = None,
    table_name: str | None = None,
    snapshot_column: str | None = None,
) -> None:
    """Replace, in one commit, the table's rows from the least to the greatest `snapshot_column` that `df` has."""
    name = find_column(require_dataframe(df), arguments.required(snapshot_column, "snapshot_column"), "snapshot_column")
    table = find_stage_table(spark, full_name(catalog=catalog, schema=schema, table_name=table_name))
    with frozen_rows(require_dataframe(df)) as rows:
        _replace_period(table, rows, name)


def _replace_period(table: CatalogTable, rows: DataFrame, name: str) -> None:
    kind, period = dict(rows.dtypes)[name], backticked(name)
    ends = _as_text(f"min({period})", kind), _as_text(f"max({period})", kind)
    total, dated, *bounds = rows.selectExpr("count(*)", f"count({period})", *ends).collect()[0]
    if not total:
        raise InputError(f"The DataFrame is empty, so it names no period to replace. {table} was left as it was.")
    if dated < total:
        raise InputError(
            f"{total - dated} rows have a null {name}, and no later snapshot would replace them. "
            f"{table} was left as it was. Fill that column, or filter those rows out."
        )
    if not table.exists():
        create_table(table, rows)
        return
    first, last = (f"CAST({literal(bound)} AS {kind})" for bound in bounds)
    table.save(rows, "overwrite", {"replaceWhere": f"{period} >= {first} AND {period} <= {last}"})


def create_table(table: CatalogTable, rows: DataFrame) -> None:
    """Create the table from the rows: an external one under the schema's root location, where it has one."""
    root, folder = describe_schema(table.spark, table.parts[:-1]).get("RootLocation"), table.parts[-1]
    if root and ("/" in folder or "\\" in folder or not folder.strip(".")):
        raise InputError(f"{folder!r} cannot name a folder under {root}. Choose another table name.")
    table.save(rows, "errorifexists", _ANY_COLUMN_NAMES | ({"path": f"{root.rstrip('/')}/{folder}"} if root else {}))


def _as_text(value: str, kind: str) -> str:
    # With its offset, since the hour before a change of clocks comes twice.
    return f"date_format({value}, 'yyyy-MM-dd HH:mm:ss.SSSSSSXXXXX')" if kind == "timestamp" else f"string({value})"
