"""What the writers share: checking a DataFrame, fixing its rows, and naming its columns and its table."""

from __future__ import annotations

import re
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from gss_assets.errors import InputError, did_you_mean
from gss_assets.sql.quoting import backticked

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame

_NAME_PART = re.compile(r"`((?:[^`]|``)+)`|([^.`]+)")


def require_dataframe(df: DataFrame | None, argument: str = "df") -> DataFrame:
    # Not isinstance: before Spark 4, Spark Connect's DataFrame is an unrelated class.
    if df is None or not hasattr(df, "sparkSession"):
        hint = " A loader gives None when it finds no file." if df is None else ""
        raise InputError(f"{argument} must be a Spark DataFrame, not {type(df).__name__}.{hint}")
    return df


@contextmanager
def frozen_rows(df: DataFrame) -> Iterator[DataFrame]:
    """The rows as they are now. Otherwise a live source could give the checks and the write different rows."""
    from pyspark.errors import PySparkNotImplementedError

    with ExitStack() as kept:
        try:
            rows = df.localCheckpoint()
        except PySparkNotImplementedError:  # Spark Connect 3.5
            rows = kept.enter_context(_cached(df))
        yield rows


@contextmanager
def _cached(df: DataFrame) -> Iterator[DataFrame]:
    """Through a view, since the server would plan a bare query anew, uuid() and all, each time it is used."""
    spark, view = df.sparkSession, f"gss_rows_{uuid.uuid4().hex}"
    # The filter makes the plan unlike any that the caller has cached, which must stay cached.
    df.where(f"'{view}' IS NOT NULL").createTempView(view)
    try:
        spark.sql(f"CACHE TABLE {view}")
        yield spark.table(view)
    finally:
        spark.catalog.dropTempView(view)


def column(name: str) -> Column:
    """The column of exactly this name, dots and all."""
    from pyspark.sql.functions import col

    return col(backticked(name))


def name_list(names: Iterable[str] | str | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def find_column(df: DataFrame, name: str, role: str) -> str:
    """The DataFrame's own spelling of a name."""
    found = {known.casefold(): known for known in df.columns}.get(name.casefold())
    if found is None:
        hint = did_you_mean(name, df.columns) or f" Its columns are: {', '.join(df.columns)}."
        raise InputError(f"The DataFrame has no column {name!r}, which is named as {role}.{hint}")
    return found


def name_parts(table: str) -> list[str]:
    """The parts of a dotted name, any of which may be in backticks."""
    matches = list(_NAME_PART.finditer(table))
    if not matches or ".".join(match[0] for match in matches) != table:
        raise InputError(
            f"{table!r} is not a table name. Write catalog.schema.table, with backticks if a part has dots."
        )
    return [match[1].replace("``", "`") if match[1] else match[2].strip() for match in matches]
