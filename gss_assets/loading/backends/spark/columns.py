"""Spark's columns under the lake's names and types."""

from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa
from pyspark.errors import PySparkTypeError
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sf
from pyspark.sql.pandas.types import from_arrow_type, to_arrow_type
from pyspark.sql.types import DataType, DecimalType, IntegralType, StructField, StructType, TimestampNTZType

from gss_assets.errors import LoadError
from gss_assets.lake.columns import spell_type, unstorable
from gss_assets.lake.values import misfit


@dataclass(frozen=True)
class FrameRows:
    """A load's rows on the executors. It stands where the local engine has a stream of batches."""

    schema: pa.Schema
    read: Callable[[], DataFrame]
    """Reads the source, once, and gives a frame that never goes back to it."""


def arrow_schema(frame: DataFrame) -> pa.Schema:
    return pa.schema(map(_arrow_field, frame.schema))


def _arrow_field(field: StructField) -> pa.Field:
    try:
        return pa.field(field.name, to_arrow_type(field.dataType, timezone="UTC"))
    except PySparkTypeError:
        raise unstorable(field.name, field.dataType.simpleString()) from None


def spark_type(kind: pa.DataType) -> DataType:
    return from_arrow_type(kind, prefer_timestamp_ntz=True)


def spark_schema(schema: pa.Schema) -> StructType:
    return StructType([StructField(field.name, spark_type(field.type)) for field in schema])


def by_position(frame: DataFrame) -> tuple[DataFrame, list[Column]]:
    """The frame with its columns renamed, since a source's names may repeat or hold dots and backticks."""
    names = [f"c{position}" for position in range(len(frame.columns))]
    return frame.toDF(*names), [sf.col(name) for name in names]


def in_zone(wall_time: Column, zone: str) -> Column:
    """The instant that a zone-less timestamp means. The session must be in UTC."""
    return sf.to_utc_timestamp(wall_time.cast("timestamp"), zone)


def fit_frame(frame: DataFrame, positions: list[int], schema: pa.Schema, zone: str) -> DataFrame:
    """The columns at `positions`, under a schema from `fit_schema`. A number that would change is an error."""
    frame, columns = by_position(frame)
    kinds, fitted, suspects = [field.dataType for field in frame.schema], [], []
    for position, field in zip(positions, schema, strict=True):
        column, have, want = columns[position], kinds[position], spark_type(field.type)
        if isinstance(have, TimestampNTZType) and field.type.tz:
            column = in_zone(column, zone)
        elif have != want and isinstance(have, IntegralType | DecimalType):
            suspects.append((field, column, ~column.try_cast(want).try_cast(have).eqNullSafe(column)))
        fitted.append(column.cast(want).alias(field.name))
    refuse_misfits(frame, suspects, " If its type has changed, rebuild the table with --full-refresh.")
    return frame.select(*fitted)


def refuse_misfits(frame: DataFrame, suspects: list[tuple[pa.Field, Column, Column]], advice: str = "") -> None:
    """Each suspect is a field, the source's values for it, and the condition under which one does not fit."""
    if not suspects:
        return
    examples = frame.agg(*(sf.max(sf.when(unfit, values.cast("string"))) for _, values, unfit in suspects)).collect()[0]
    for (field, _, _), example in zip(suspects, examples, strict=True):
        if example is not None:
            raise LoadError(f"{misfit(field.name, example, spell_type(field.type))}{advice}")
