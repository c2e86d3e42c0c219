"""Spark DataFrames to and from the lake, for assets written in Python."""

from datetime import date
from functools import cached_property
from typing import Any

import pyarrow as pa
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sf

from gss_assets.lake.tables import Lake
from gss_assets.loading.backends.spark.columns import FrameRows, by_position
from gss_assets.loading.backends.spark.tables import table_frame
from gss_assets.model.request import RowSelection
from gss_assets.model.watermark import Watermark, WatermarkSpec
from gss_assets.sources.base import Rows
from gss_assets.sources.marked_rows import HandedRows, greatest_mark, mark_as_scalar, marks_of


def read_frame(session: SparkSession, lake: Lake, table: str, as_of: date | None = None) -> DataFrame:
    """With `as_of`, a snapshot table gives its newest snapshot on or before that date."""
    opened = lake.open(table)
    return table_frame(session, opened, opened.visible_snapshot(as_of))


class RowsOnSpark(HandedRows):
    """A Spark DataFrame that a function or a hand-written asset returned."""

    def extent(self, watermark: WatermarkSpec, lower: Watermark | None) -> tuple[Watermark | None, int]:
        frame, marks, kind = self._marked
        found = frame.agg(sf.max(marks), sf.count_if(marks.isNull())).toArrow()
        return greatest_mark(found[0].cast(kind), watermark), found[1][0].as_py()

    def read(self, selection: RowSelection) -> Rows:
        frame, marks, kind = self._marked
        wanted = marks.isNotNull() & sf.lit(not selection.nothing)
        if selection.lower:
            wanted &= marks > _literal(selection.lower, kind)
        if selection.upper:
            wanted &= marks <= _literal(selection.upper, kind)
        if selection.or_null:
            wanted |= marks.isNull()
        return FrameRows(self._rows.schema, lambda: frame.where(wanted))

    @cached_property
    def _rows(self) -> Rows:
        return self.readers.rows_of(self.data)

    @cached_property
    def _marked(self) -> tuple[DataFrame, Column, pa.DataType]:
        """The frame, computed once; its watermark column, as it sorts; and that column's type."""
        rows, spec = self._rows, self.work.node.watermark
        assert spec and isinstance(rows, FrameRows)
        kind = marks_of(rows.schema.empty_table(), spec).type
        frame, columns = by_position(rows.read())
        marks = columns[rows.schema.names.index(spec.column)]
        if spec.type == "string" or pa.types.is_timestamp(kind):
            marks = marks.cast(spec.type if spec.type == "string" else "timestamp")
        return frame, marks, kind


def _literal(mark: Watermark, kind: pa.DataType) -> Column:
    scalar: Any = mark_as_scalar(mark, kind)
    if pa.types.is_timestamp(kind):
        return sf.timestamp_micros(sf.lit(scalar.value))
    return sf.lit(str(scalar.as_py())).cast("date") if pa.types.is_date(kind) else sf.lit(scalar.as_py())
