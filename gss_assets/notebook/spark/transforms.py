"""Tidying a DataFrame, and the keys and the default row of a dimension."""

import re
from collections.abc import Iterable
from typing import Any

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from gss_assets.errors import InputError
from gss_assets.model.names import slug
from gss_assets.notebook.session import get_spark
from gss_assets.notebook.spark.frames import column, name_list, require_dataframe
from gss_assets.notebook.spark.unknown_values import UNKNOWN_NUMBER, get_default_value_by_type


def clean_dataset(
    df: DataFrame,
    *,
    normalize_column_names: bool = True,
    trim_strings: bool = True,
    empty_strings_as_null: bool = True,
    drop_empty_rows: bool = True,
    drop_duplicates: bool = False,
    fillna: Any = None,
) -> DataFrame:
    """Apply the steps that are switched on, in the order of the arguments. `fillna` takes the new names."""
    df = require_dataframe(df)
    if normalize_column_names:
        df = df.toDF(*_plain_names(df.columns))
    df = df.select(*(_tidied(field, trim_strings, empty_strings_as_null).alias(field.name) for field in df.schema))
    if drop_empty_rows:
        df = df.where(F.array_contains(F.array(*map(_has_value, df.schema)), True))
    if drop_duplicates:
        df = df.distinct()
    return df if fillna is None else df.fillna(fillna)


def add_hashid(df: DataFrame, columns: Iterable[str] | str, new_col_name: str = "hashid") -> DataFrame:
    """Put first a 64-bit key made from these columns. For a row without nulls it is the key that gss-bi-udfs gives."""
    df, names = require_dataframe(df), name_list(columns)
    if not names:
        raise InputError("add_hashid needs at least one column to make the key from.")
    # A name that is not a column may be the path of a struct's field.
    key = _hash_of(column(name) if name in df.columns else F.col(name) for name in names)
    others = [column(name) for name in df.columns if name.casefold() != new_col_name.casefold()]
    return df.select(key.alias(new_col_name), *others)


def _hash_of(values: Iterable[Column]) -> Column:
    """A 64-bit key of the values. Users' tables hold these: what a row without nulls gives must never change."""
    texts = [value.cast("string") for value in values]
    joined = F.concat_ws("|", *texts)
    # concat_ws skips nulls, so their positions are hashed too. xxhash64 ignores an argument that is null.
    nulls = F.array(*(text.isNull() for text in texts))
    return F.xxhash64(joined, F.when(F.array_contains(nulls, True), nulls))


def get_default_record(spark: SparkSession | None, df: DataFrame) -> DataFrame:
    """One row in the shape of `df`, for a dimension's unknown member: -999, N/A, false and 1900-01-01."""
    values = [_unknown(field.dataType).cast(field.dataType).alias(field.name) for field in require_dataframe(df).schema]
    return get_spark(spark).range(1).select(*values)


def _unknown(kind: T.DataType) -> Column:
    """A type that is too small for -999 gets as many nines as fit."""
    if isinstance(kind, T.ByteType):
        return F.lit(-99)
    if isinstance(kind, T.DecimalType):
        return F.lit(max(UNKNOWN_NUMBER, 1 - 10 ** (kind.precision - kind.scale)))
    return get_default_value_by_type(kind)


def _plain_names(names: Iterable[str]) -> list[str]:
    taken: list[str] = []
    for name in names:
        candidate = plain = re.sub(r"_+", "_", slug(name)).strip("_").lower() or name
        number = 1
        while candidate in taken:
            number += 1
            candidate = f"{plain}_{number}"
        taken.append(candidate)
    return taken


def _tidied(field: T.StructField, trim: bool, empty_as_null: bool) -> Column:
    value = column(field.name)
    if not isinstance(field.dataType, T.StringType):
        return value
    value = F.trim(value) if trim else value
    return F.when(value != "", value) if empty_as_null else value


def _has_value(field: T.StructField) -> Column:
    value = column(field.name)
    is_float = isinstance(field.dataType, T.FloatType | T.DoubleType)
    return value.isNotNull() & ~F.isnan(value) if is_float else value.isNotNull()
