"""The writers of `gss_assets.io` that belong to no task: no lock, watermark or ledger. Each returns its counts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from gss_assets.errors import InputError
from gss_assets.model.outcome import Counts
from gss_assets.notebook import arguments
from gss_assets.notebook.session import get_spark
from gss_assets.notebook.spark.delta_table import CatalogTable
from gss_assets.notebook.spark.frames import find_column, frozen_rows, name_list, name_parts, require_dataframe

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

    from gss_assets.notebook.spark.batch import FrameBatch


def write_append(df: DataFrame, target_table: str) -> dict[str, int]:
    """Append to the table, which gains any new column."""
    with _batch(None, df, target_table) as batch:
        return _as_result(batch, batch.append())


def write_overwrite(df: DataFrame, target_table: str) -> dict[str, int]:
    """Replace the table's rows and its schema."""
    with _batch(None, df, target_table) as batch:
        return _as_result(batch, batch.overwrite())


def write_merge(
    spark: SparkSession | None,
    df: DataFrame,
    target_table: str,
    merge_keys: Iterable[str] | str,
    update_columns: Iterable[str] | str | None = None,
    insert_only: bool = False,
    mismatch_action: str = "error",
    create_target_if_missing: bool = True,
) -> dict[str, int]:
    """Update or insert by `merge_keys`. A null key, or one key on rows that differ, is refused."""
    action = arguments.choice(mismatch_action or "error", "mismatch_action", arguments.MISMATCH_ACTIONS)
    keys = [find_column(require_dataframe(df), key, "a merge key") for key in name_list(merge_keys)]
    if not keys:
        raise InputError("merge_keys is required: name the columns that identify a row.")
    with _batch(spark, df, target_table, keys) as batch:
        merge = batch.checked_merge(update_columns, insert_only, action, create_target_if_missing)
        return _as_result(batch, merge())


@contextmanager
def _batch(spark: SparkSession | None, df: DataFrame, table: str, keys: Iterable[str] = ()) -> Iterator[FrameBatch]:
    from gss_assets.notebook.spark.batch import FrameBatch  # it loads Spark

    session = get_spark(spark or require_dataframe(df).sparkSession)
    target = CatalogTable(session, name_parts(arguments.required(table, "target_table")))
    with frozen_rows(df) as rows:
        yield FrameBatch(rows, target, list(keys))


def _as_result(batch: FrameBatch, counts: Counts) -> dict[str, int]:
    changes = {name: getattr(counts, name) or 0 for name in ("rows_inserted", "rows_updated", "rows_deleted")}
    # As in gss-bi-udfs, a write that changed nothing counts the rows that it was given.
    return {"rows_in": batch.size, "rows_out": sum(changes.values()) or batch.size} | changes
