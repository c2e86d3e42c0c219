"""A dimension that keeps its history. A version lasts from `valid_from` to `valid_to`, both days included."""

from collections.abc import Iterable, Sequence
from datetime import date, timedelta

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from gss_assets import settings
from gss_assets.errors import InputError, LoadError
from gss_assets.model.request import parse_date
from gss_assets.notebook import arguments
from gss_assets.notebook.spark import saving
from gss_assets.notebook.spark.delta_table import CatalogTable, insert_clause, pair_columns
from gss_assets.notebook.spark.frames import column, find_column, frozen_rows, name_list, require_dataframe
from gss_assets.notebook.spark.keys import compare_key_types, one_row_per_key
from gss_assets.notebook.spark.stages import find_stage_table
from gss_assets.notebook.spark.transforms import add_hashid
from gss_assets.sql.quoting import backticked

_BEGINNING = date(1900, 1, 1)


def merge_scd2(
    spark: SparkSession | None = None,
    df_dim_src: DataFrame | None = None,
    table_name: str | None = None,
    business_keys: Iterable[str] | str | None = None,
    surrogate_key: str | None = None,
    eow_date: str | date = "9999-12-31",
) -> None:
    """Close the version of each key whose values changed and open a new one, in one commit.

    A key that the source lacks stays open. The catalog is named as for `save_table_to_delta`.
    """
    source, surrogate = require_dataframe(df_dim_src, "df_dim_src"), arguments.required(surrogate_key, "surrogate_key")
    keys = [find_column(source, key, "a business key") for key in name_list(business_keys)]
    end, today = parse_date(eow_date, "eow_date"), settings.today()
    if not keys:
        raise InputError("business_keys is required: name the columns that identify a member of the dimension.")
    if end <= today:
        raise InputError(f"eow_date is {end}, which has come. Give the far date that marks a current version.")
    if own := [name for name in source.columns if name.casefold() in (surrogate.casefold(), "valid_from", "valid_to")]:
        raise InputError(f"merge_scd2 adds the column {own[0]}, and the source has one too. Drop or rename it.")
    table = find_stage_table(spark, arguments.required(table_name, "table_name"))
    with frozen_rows(source) as frozen:
        rows = one_row_per_key(frozen, keys, None, str(table))
        if table.exists():
            _merge_versions(table, rows, keys, surrogate, today, end)
        else:
            saving.create_table(table, _versions(rows, keys, surrogate, _BEGINNING, end))


def _versions(rows: DataFrame, keys: Sequence[str], surrogate: str, first: date, last: date) -> DataFrame:
    dated = rows.withColumns({"valid_from": F.lit(first), "valid_to": F.lit(last)})
    return add_hashid(dated, [*keys, "valid_from"], surrogate)


def _merge_versions(
    table: CatalogTable, rows: DataFrame, keys: Sequence[str], surrogate: str, today: date, end: date
) -> None:
    _refuse_unfit(table, surrogate, today, end)
    compare_key_types(rows, table.read(), keys, "error", str(table))
    table.add_columns_of(rows)
    stored = table.read()
    values = [name for name in rows.columns if name not in keys]
    same_key, same_values = pair_columns(keys, "=", " AND "), _compare_values(rows, stored, values)
    is_current, began_today = f"t.valid_to = DATE '{end}'", f"t.valid_from = DATE '{today}'"
    new = _versions(rows, keys, surrogate, today, end).alias("s")
    # Each row goes in once to meet its key's current version. One that closes a version goes in again, to be inserted.
    closes = F.expr(f"{same_key} AND {is_current} AND NOT {began_today} AND NOT ({same_values})")
    successors = new.join(stored.alias("t"), closes, "left_semi")
    staged = new.withColumn("_gss_meets", F.lit(True)).unionByName(successors.withColumn("_gss_meets", F.lit(False)))
    clauses = [
        f"WHEN MATCHED AND NOT ({same_values}) AND {began_today} THEN UPDATE SET {pair_columns(values, '=', ', ')}",
        f"WHEN MATCHED AND NOT ({same_values}) THEN UPDATE SET t.valid_to = DATE '{today - timedelta(days=1)}'",
    ]
    on = f"s._gss_meets AND {same_key} AND {is_current}"
    table.merge(staged, on, [*(clauses if values else ()), insert_clause(new.columns)])


def _compare_values(rows: DataFrame, stored: DataFrame, values: Iterable[str]) -> str:
    """Compared as the table would store them, or a value that it rounds would open a version every day."""
    tests = []
    for name in values:
        kind = stored.schema[find_column(stored, name, "a value")].dataType
        kept, given = f"t.{backticked(name)}", f"s.{backticked(name)}"
        if "map<" in kind.simpleString():  # Spark cannot compare maps
            kept, given = f"to_json({kept})", f"to_json({given})"
        elif kind != rows.schema[name].dataType and "<" not in kind.simpleString():
            given = f"CAST({given} AS {kind.simpleString()})"
        tests.append(f"{kept} <=> {given}")
    return " AND ".join(tests) or "TRUE"


def _refuse_unfit(table: CatalogTable, surrogate: str, today: date, end: date) -> None:
    stored = table.read()
    known = {name.casefold() for name in stored.columns}
    if lacking := [name for name in (surrogate, "valid_from", "valid_to") if name.casefold() not in known]:
        raise InputError(f"{table} has no column {lacking[0]}. Check table_name and surrogate_key.")
    starts, ends = column("valid_from"), column("valid_to")
    odd = stored.where((starts > today) | ((ends >= today) & (ends != end))).select(starts, ends).first()
    if odd is not None:
        raise LoadError(
            f"{table} has a version from {odd[0]} to {odd[1]}, which changes dated {today} would overlap, so it was "
            f"left as it was. Check that eow_date ({end}) is the one that the table uses, and GSS_TIMEZONE."
        )
