"""Saving a DataFrame in the catalog of this environment. Importing this does not import Spark."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gss_assets.errors import InputError
from gss_assets.metadata.unity.syntax import literal, quoted
from gss_assets.notebook import arguments
from gss_assets.notebook.session import get_spark
from gss_assets.notebook.spark.delta_table import CatalogTable
from gss_assets.notebook.spark.frames import find_column, freeze_rows, name_parts, require_dataframe
from gss_assets.settings import current_settings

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
    table = _named_table(spark, catalog, schema, table_name)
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
    table, rows = _named_table(spark, catalog, schema, table_name), freeze_rows(require_dataframe(df))
    kind, period = dict(rows.dtypes)[name], quoted(name)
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


def find_stage_table(spark: SparkSession | None, full_name: str) -> CatalogTable:
    parts = name_parts(full_name)
    if len(parts) != 3:
        raise InputError(f"{full_name!r} is not a full table name. Write catalog.schema.table.")
    environment = current_settings().stage
    catalog = parts[0] if environment == "pro" else f"{parts[0]}_{environment}"
    table = CatalogTable(get_spark(spark), [catalog, *parts[1:]])
    _describe_schema(table)  # a wrong ENV shows here, before the rows are computed
    return table


def create_table(table: CatalogTable, rows: DataFrame) -> None:
    """Create the table from the rows: an external one under the schema's root location, where it has one."""
    root, folder = _describe_schema(table).get("RootLocation"), table.parts[-1]
    if root and ("/" in folder or "\\" in folder or not folder.strip(".")):
        raise InputError(f"{folder!r} cannot name a folder under {root}. Choose another table name.")
    table.save(rows, "errorifexists", _ANY_COLUMN_NAMES | ({"path": f"{root.rstrip('/')}/{folder}"} if root else {}))


def _named_table(spark: SparkSession | None, catalog: str | None, schema: str | None, name: str | None) -> CatalogTable:
    given = {"catalog": catalog, "schema": schema, "table_name": name}
    return find_stage_table(spark, ".".join(arguments.required(part, role) for role, part in given.items()))


def _describe_schema(table: CatalogTable) -> dict[str, str]:
    from pyspark.errors import AnalysisException

    try:
        facts = table.spark.sql(f"DESCRIBE SCHEMA EXTENDED {quoted(*table.parts[:-1])}").collect()
    except AnalysisException as error:
        raise InputError(
            f"{table} cannot be written: {str(error).splitlines()[0]} Check that the schema exists, and ENV "
            f"(now {current_settings().stage!r}), which is added to the catalog's name unless it is 'pro'."
        ) from error
    return {fact[0]: fact[1] for fact in facts}


def _as_text(value: str, kind: str) -> str:
    # With its offset, since the hour before a change of clocks comes twice.
    return f"date_format({value}, 'yyyy-MM-dd HH:mm:ss.SSSSSSXXXXX')" if kind == "timestamp" else f"string({value})"
