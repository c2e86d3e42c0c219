"""Spark DataFrames to and from the lake, for assets written in Python."""

from contextlib import closing
from dataclasses import replace
from datetime import date
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sf

from gss_assets.errors import InputError
from gss_assets.lake.plan import WritePlan
from gss_assets.lake.tables import Lake
from gss_assets.lifecycle.work import Work
from gss_assets.loading.backends.spark.columns import FrameRows, by_position
from gss_assets.loading.backends.spark.workspace import SparkWorkspace, table_frame
from gss_assets.loading.backends.spark.writer import SparkStagedWrite
from gss_assets.loading.cdc import Increment, begin_increment
from gss_assets.loading.lake_load import write_plan
from gss_assets.loading.local.in_memory import greatest_mark, mark_as_scalar, marks_of
from gss_assets.loading.local.landing import land
from gss_assets.loading.recovery import new_stamp
from gss_assets.model.load import WriteSpec, watermark_problem
from gss_assets.model.outcome import Outcome
from gss_assets.model.watermark import Watermark, WatermarkSpec


def read_frame(session: SparkSession, lake: Lake, table: str, as_of: date | None = None) -> DataFrame:
    """With `as_of`, a snapshot table gives its newest snapshot on or before that date."""
    opened = lake.open(table)
    return table_frame(session, opened, opened.visible_snapshot(as_of))


def write_frame(lake: Lake, frame: DataFrame, target: str, write: WriteSpec, snapshot_date: date) -> Outcome:
    spark, plan = SparkWorkspace(lambda: frame.sparkSession), WritePlan(target, write, snapshot_date)
    with closing(SparkStagedWrite(spark, lake, plan, lake.find(target))) as staged, spark.errors():
        staged.stage(spark.rows_of(frame))
        return staged.commit()


def write_frame_increment(
    work: Work, lake: Lake, frame: DataFrame, target: str, write: WriteSpec, spec: WatermarkSpec
) -> Outcome:
    """Commit the rows of `frame` that are above the node's watermark, less its lookback."""
    if problem := watermark_problem(spec, write):
        raise InputError(problem)
    table = lake.find(target)
    increment = begin_increment(work, spec, write, table)
    with closing(SparkWorkspace(lambda: frame.sparkSession, work.raise_if_cancelled)) as spark, spark.errors():
        rows, increment, null_rows = _within_bounds(spark.rows_of(frame), increment)
        plan, stamp = write_plan(work, target, write, increment), new_stamp(work, increment.lower, increment.upper)
        outcome = land(work, lake, plan, table, rows, stamp, staging=partial(SparkStagedWrite, spark))
    return increment.report(outcome, null_rows)


def _within_bounds(rows: FrameRows, increment: Increment) -> tuple[FrameRows, Increment, int | None]:
    spec, null_rows = increment.spec, None
    kind = marks_of(rows.schema.empty_table(), spec).type
    frame, columns = by_position(rows.read())
    marks = columns[rows.schema.names.index(spec.column)]
    if spec.type == "string" or pa.types.is_timestamp(kind):
        marks = marks.cast(spec.type if spec.type == "string" else "timestamp")
    if increment.advances:
        found = frame.agg(sf.max(marks), sf.count_if(marks.isNull())).toArrow()
        null_rows = found[1][0].as_py()
        increment = increment.up_to(greatest_mark(found[0].cast(kind), spec), null_rows)
    wanted = marks.isNotNull()
    if increment.lower:
        wanted &= marks > _literal(increment.lower, kind)
    if increment.upper:
        wanted &= marks <= _literal(increment.upper, kind)
    return replace(rows, read=lambda: frame.where(wanted)), increment, null_rows


def _literal(mark: Watermark, kind: pa.DataType) -> Column:
    scalar: Any = mark_as_scalar(mark, kind)
    if pa.types.is_timestamp(kind):
        return sf.timestamp_micros(sf.lit(scalar.value))
    return sf.lit(str(scalar.as_py())).cast("date") if pa.types.is_date(kind) else sf.lit(scalar.as_py())
