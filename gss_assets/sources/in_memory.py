"""Incremental loads of rows that are already in memory, as a hand-written asset returns them."""

from datetime import timedelta
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as compute

from gss_assets.environment import Environment
from gss_assets.errors import LoadError, did_you_mean
from gss_assets.lake.frames import as_stream
from gss_assets.lifecycle.work import Work
from gss_assets.model.request import RowSelection
from gss_assets.model.watermark import Watermark, WatermarkSpec
from gss_assets.sources.base import Readers, Rows, Source

_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


class HandedRows(Source):
    """Rows that a hand-written asset returned, of which those above its watermark are loaded."""

    checkpoint = "watermark"

    def __init__(self, work: Work, environment: Environment, readers: Readers, data: Any) -> None:
        super().__init__(work, environment, readers)
        self.rows = readers.rows_of(data)

    def lineage(self) -> tuple[str, ...]:
        return ()


class RowsInMemory(HandedRows):
    """A table of pyarrow or pandas. An empty one need not have the watermark column, or its type."""

    def extent(self, watermark: WatermarkSpec, lower: Watermark | None) -> tuple[Watermark | None, int]:
        if not self._table.num_rows:
            return None, 0
        marks = marks_of(self._table, watermark)
        return greatest_mark(marks, watermark), marks.null_count

    def read(self, selection: RowSelection) -> Rows:
        rows = self._table
        if rows.num_rows and selection.watermark:
            marks = marks_of(rows, selection.watermark)
            wanted = compute.is_valid(marks)
            for compare, mark in ((compute.greater, selection.lower), (compute.less_equal, selection.upper)):
                if mark and marks.null_count < len(marks):
                    wanted = compute.and_(wanted, compare(marks, mark_as_scalar(mark, marks.type)))
            rows = rows.filter(wanted)
        return self.readers.rows_of(rows)

    @cached_property
    def _table(self) -> pa.Table:
        return as_stream(self.rows).read_all()


def marks_of(rows: pa.Table, spec: WatermarkSpec) -> pa.ChunkedArray:
    if spec.column not in rows.column_names:
        raise LoadError(
            f"The data has no watermark column {spec.column!r}.{did_you_mean(spec.column, rows.column_names)}"
        )
    marks = rows[spec.column]
    if spec.type == "string":
        return marks.cast(pa.string())
    if pa.types.is_string(marks.type) or pa.types.is_large_string(marks.type):
        raise LoadError(f"Watermark column {spec.column} is text, which does not sort as a {spec.type}. Convert it.")
    if pa.types.is_timestamp(marks.type) and marks.type.tz:
        return marks.cast(pa.timestamp(marks.type.unit, "UTC"))
    return marks


def greatest_mark(marks: pa.ChunkedArray, spec: WatermarkSpec) -> Watermark | None:
    greatest = compute.max(marks) if marks.null_count < len(marks) else None
    if greatest is None:
        return None
    # As text, because Python's datetime would drop nanoseconds.
    return Watermark.of(
        spec.type, (greatest.cast(pa.string()) if pa.types.is_timestamp(marks.type) else greatest).as_py()
    )


def mark_as_scalar(mark: Watermark, kind: pa.DataType) -> pa.Scalar:
    if pa.types.is_timestamp(kind):
        since, fraction = Watermark.of("timestamp", mark.text).order
        scale = _PER_SECOND[kind.unit]
        return pa.scalar(since // timedelta(seconds=1) * scale + int(fraction * scale), kind)
    if mark.type == "rowversion":
        return pa.scalar(bytes.fromhex(mark.text[2:]), kind)
    return pa.scalar(mark.text[:10] if pa.types.is_date(kind) else mark.text).cast(kind)
