"""Incremental loads of rows that are already in memory, as a hand-written asset returns them."""

from datetime import timedelta
from typing import Any

import pyarrow as pa
import pyarrow.compute as compute

from gss_assets.errors import InputError, LoadError, did_you_mean
from gss_assets.lake.frames import as_stream
from gss_assets.lake.tables import Lake
from gss_assets.lifecycle.work import Work
from gss_assets.loading.cdc import begin_increment
from gss_assets.loading.lake_load import write_plan
from gss_assets.loading.local.landing import land
from gss_assets.loading.recovery import new_stamp
from gss_assets.model.load import WriteSpec, watermark_problem
from gss_assets.model.outcome import Outcome
from gss_assets.model.watermark import Watermark, WatermarkSpec

_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def write_increment(work: Work, lake: Lake, data: Any, target: str, write: WriteSpec, spec: WatermarkSpec) -> Outcome:
    """Commit the rows of `data` that are above the node's watermark, less its lookback."""
    if problem := watermark_problem(spec, write):
        raise InputError(problem)
    rows, table = as_stream(data).read_all(), lake.find(target)
    increment, null_rows = begin_increment(work, spec, write, table), None
    if rows.num_rows:
        marks = marks_of(rows, spec)
        if increment.advances:
            null_rows = marks.null_count
            increment = increment.up_to(greatest_mark(marks, spec), null_rows)
        wanted = compute.is_valid(marks)
        for compare, mark in ((compute.greater, increment.lower), (compute.less_equal, increment.upper)):
            if mark and marks.null_count < len(marks):
                wanted = compute.and_(wanted, compare(marks, mark_as_scalar(mark, marks.type)))
        rows = rows.filter(wanted)
    plan, stamp = write_plan(work, target, write, increment), new_stamp(work, increment.lower, increment.upper)
    return increment.report(land(work, lake, plan, table, as_stream(rows), stamp), null_rows)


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
