"""Source values into Arrow, exactly or not at all."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

import pyarrow as pa

from gss_assets.arrow_values import LAST_ZONED_MICROSECOND, extremes, is_dated, is_distant
from gss_assets.errors import LoadError
from gss_assets.model.clock import zone_named

BATCH_ROWS = 32_768
TIMESTAMP = pa.timestamp("us", "UTC")
WALL_TIME = pa.timestamp("us")
UNCONSTRAINED_DECIMAL = pa.decimal128(38, 18)

Convert = Callable[[Any], Any]
"""Gives what Arrow needs for one value that is not null, or raises ValueError."""


class UnfitValue(LoadError):
    """It names the column apart from its text, which shows the value."""

    def __init__(self, message: str, column: str = "", kind: object = None) -> None:
        super().__init__(message)
        self.column, self.kind = column, kind


def misfit(column: str, value: object, kind: object) -> LoadError:
    example = f", as in CAST({column} AS DECIMAL(18,6))" if str(kind) == str(UNCONSTRAINED_DECIMAL) else ""
    return UnfitValue(
        f"Column {column} holds {repr(value)[:80]}, which does not fit {kind}. "
        f"Correct the value, or cast the column in a `query`{example}.",
        column,
        kind,
    )


def refuse_distant_dates(values: pa.Array, column: str, margin_days: int = 0) -> None:
    if is_dated(values.type) and any(is_distant(end, margin_days) for end in extremes(values)):
        raise LoadError(
            f"Column {column} holds infinity or a distant date, which does not fit the years 1 to 9999. Correct the "
            "value, cast the column to text in a query, or name it in parquet_date_fix. See runbook DATE-FIX-01."
        )


def decimal_type(precision: int, scale: int) -> pa.DataType:
    """Text, for declared numbers that no Delta decimal can hold."""
    digits = max(precision, scale) if scale >= 0 else precision - scale
    return pa.decimal128(digits, max(scale, 0)) if 0 < digits <= 38 else pa.string()


def past_scale(scale: int) -> str:
    """A pattern for a number's text that has a digit other than 0 after that many decimal places."""
    return rf"\.\d{{{scale}}}\d*[1-9]"


def exact_decimal(value: str | int | Decimal, kind: pa.DataType) -> Decimal:
    """The number at the type's scale. Works on its digits, since Decimal arithmetic would round at 28."""
    sign, digits, exponent = Decimal(value).as_tuple()
    if not isinstance(exponent, int) or (any(digits) and abs(exponent) > 1000):
        raise ValueError(value)
    shift, number = exponent + kind.scale, int("".join(map(str, digits)))
    unscaled, lost = divmod(number * 10 ** max(shift, 0), 10 ** max(-shift, 0)) if number else (0, 0)
    if lost or unscaled >= 10**kind.precision:
        raise ValueError(value)
    return Decimal(f"{'-' * sign}{unscaled}E-{kind.scale}")


def to_array(values: Sequence[Any], field: pa.Field, convert: Convert | None) -> pa.Array:
    converted = values
    if convert is not None:
        converted = []
        for value in values:
            try:
                converted.append(None if value is None else convert(value))
            except (ValueError, ArithmeticError):
                raise misfit(field.name, value, field.type) from None
    return pa.array(converted, field.type)


def in_zone(wall_times: pa.Array, zone: str) -> pa.Array:
    """The instants that zone-less timestamps mean. Like Java and Python, it uses the offset before a clock change."""
    if zone == "UTC":
        return wall_times.cast(TIMESTAMP)
    import pyarrow.compute as compute

    if any(abs(end.value) > LAST_ZONED_MICROSECOND for end in extremes(wall_times)):
        far = compute.greater(compute.abs(wall_times.cast(pa.int64())), LAST_ZONED_MICROSECOND)
        return compute.if_else(far, wall_times.cast(TIMESTAMP), in_zone(compute.if_else(far, None, wall_times), zone))
    instants = compute.assume_timezone(wall_times, zone, ambiguous="earliest", nonexistent="latest")
    skipped = compute.not_equal(compute.local_timestamp(instants), wall_times)
    if compute.any(skipped).as_py():
        day = pa.scalar(86_400_000_000, pa.duration("us"))
        before = compute.assume_timezone(
            compute.subtract(wall_times, day), zone, ambiguous="earliest", nonexistent="latest"
        )
        instants = compute.if_else(skipped, compute.add(before, day), instants)
    # Arrow knows no clock change after 2037, and Python no year after 9999.
    years = compute.year(wall_times)
    is_far = compute.and_(compute.greater(years, 2037), compute.less_equal(years, 9999))
    if compute.any(is_far).as_py():
        far = compute.unique(wall_times.filter(is_far))
        offsets = pa.array(map(zone_named(zone).utcoffset, far.to_pylist()), pa.duration("us"))
        in_utc = compute.subtract(wall_times, offsets.take(compute.index_in(wall_times, far)))
        return compute.if_else(is_far, in_utc.cast(TIMESTAMP), instants.cast(TIMESTAMP))
    return instants.cast(TIMESTAMP)
