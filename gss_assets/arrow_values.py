"""The leaves of a nested Arrow column, and the range of its dates. The lake and the file readers share them."""

from collections.abc import Iterator
from datetime import date

import pyarrow as pa

FIRST_GREGORIAN_DAY = date(1582, 10, 15)
# Before this, Spark's old and new calendars also disagree on time zones.
FIRST_SAFE_TIMESTAMP_DAY = date(1900, 1, 1)
_FIRST_DAY, END_DAY = (date.min - date(1970, 1, 1)).days, (date.max - date(1970, 1, 1)).days + 1
LAST_ZONED_MICROSECOND = 9 * 10**17
"""About the year 30000, beyond which zone arithmetic overflows."""
UNITS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def leaves(values: pa.Array) -> Iterator[pa.Array]:
    """The plain values of a column, however deeply they are nested."""
    kind = values.type
    if pa.types.is_map(kind):
        yield from leaves(values.cast(pa.list_(pa.struct([kind.key_field, kind.item_field]))))
    elif pa.types.is_struct(kind):
        # StructArray.flatten aborts the process on a member of type null.
        present = values.drop_null()
        for position in range(kind.num_fields):
            yield from leaves(present.field(position))
    elif pa.types.is_nested(kind):
        yield from leaves(values.flatten())
    else:
        yield values


def extremes(values: pa.Array) -> list[pa.Scalar]:
    """The least value and the greatest, unless all are null."""
    import pyarrow.compute as compute

    return [end for end in compute.min_max(values).values() if end.is_valid]


def is_dated(kind: pa.DataType) -> bool:
    """Whether it is a date or a timestamp, as a table can hold them."""
    return bool(pa.types.is_date32(kind) or pa.types.is_timestamp(kind))


def units_per_day(kind: pa.DataType) -> int:
    return 1 if kind == pa.date32() else 86_400 * UNITS_PER_SECOND[kind.unit]


def infinity_of(kind: pa.DataType) -> int:
    """The count of days or microseconds that stands for infinity, as in DuckDB. Its negative is -infinity."""
    return int(2 ** (kind.bit_width - 1) - 1)


def is_distant(moment: pa.Scalar, margin_days: int = 0) -> bool:
    """Whether a date or timestamp is outside the years 1 to 9999."""
    return not _FIRST_DAY - margin_days <= moment.value // units_per_day(moment.type) < END_DAY + margin_days
