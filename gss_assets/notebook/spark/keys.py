"""The checks that keep a MERGE from losing or doubling rows."""

import logging
from collections.abc import Sequence

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from gss_assets.errors import InputError, LoadError
from gss_assets.notebook.spark.frames import column, find_column

_log = logging.getLogger(__name__)


def one_row_per_key(rows: DataFrame, keys: Sequence[str], order: Column | None, table: str) -> DataFrame:
    """The rows without copies, the greatest `order` winning. Any other repeated key is refused, as is a null."""
    if not _first_bad_key(rows, keys, table):
        return rows
    if order is not None:
        newest_first = Window.partitionBy(*map(column, keys)).orderBy(order.desc_nulls_last())
        rows = rows.withColumn("_gss_rank", F.rank().over(newest_first)).where("_gss_rank = 1").drop("_gss_rank")
    # As JSON, because Spark cannot compare maps.
    whole = F.to_json(F.struct(*(_exact(rows, name) for name in rows.columns)))
    rows = rows.withColumn("_gss_whole", whole).dropDuplicates(["_gss_whole"]).drop("_gss_whole")
    if repeated := _first_bad_key(rows, keys, table):
        tie = "" if order is None else " and the same watermark"
        raise LoadError(
            f"Rows that differ have the key {repeated}{tie}, so {table} was left as it was. "
            "Keep one row for each key, or add a column to the key."
        )
    return rows


def compare_key_types(rows: DataFrame, stored: DataFrame, keys: Sequence[str], action: str, table: str) -> None:
    """Raise, warn or do nothing, as `action` says, when a key's type differs from the table's."""
    given, kept = dict(rows.dtypes), dict(stored.dtypes)
    types = {key: (given[key], kept[find_column(stored, key, f"a key of {table}")]) for key in keys}
    differing = [f"{key} is {ours} here and {theirs} there" for key, (ours, theirs) in types.items() if ours != theirs]
    if not differing or action == "ignore":
        return
    message = f"The keys' types differ from those of {table}, so rows may not match: {'; '.join(differing)}. Cast them."
    if action == "error":
        raise InputError(message)
    _log.warning("%s", message)


def _exact(rows: DataFrame, name: str) -> Column:
    """JSON would cut a timestamp to milliseconds."""
    is_time = dict(rows.dtypes)[name].startswith("timestamp")
    return column(name).cast("string").alias(name) if is_time else column(name)


def _first_bad_key(rows: DataFrame, keys: Sequence[str], table: str) -> str | None:
    """A repeated key, spelled out. Raises for a null one."""
    has_null = F.array_contains(F.array(*(column(key).isNull() for key in keys)), True)
    counted = rows.groupBy(*map(column, keys)).agg(F.count("*").alias("_gss_rows"))
    bad = counted.where(has_null | (F.col("_gss_rows") > 1)).orderBy(has_null.desc()).first()
    if bad is None:
        return None
    spelled = ", ".join(f"{key}={value!r}" for key, value in zip(keys, bad, strict=False))
    if any(value is None for value in bad):
        raise LoadError(
            f"A row has a null key ({spelled}), which would match nothing and be inserted again by every load, so "
            f"{table} was left as it was. Filter such rows out, or give them a key."
        )
    return spelled
