"""A data file's statistics, by which readers skip it. A bound that JSON cannot hold exactly is left out."""

import json
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

import pyarrow as pa

_LONGEST_TEXT, _DIGITS_OF_A_FLOAT = 64, 15
_EPOCH = datetime(1970, 1, 1)


def file_statistics(footer: Any, schema: pa.Schema) -> str:
    """As the log has them, from the `FileMetaData` of a Parquet file of that schema."""
    groups = [footer.row_group(number) for number in range(footer.num_row_groups)]
    nulls, least, greatest = {}, {}, {}
    for position, column in enumerate(footer.schema):
        chunks = [group.column(position).statistics for group in groups]
        is_nested = column.name != column.path
        if is_nested or not all(chunk is not None and chunk.has_null_count for chunk in chunks):
            continue
        nulls[column.name] = sum(chunk.null_count for chunk in chunks)
        if ends := _bounds([chunk for chunk in chunks if chunk.num_values], schema.field(column.name).type):
            least[column.name], greatest[column.name] = ends
    return json.dumps({"numRecords": footer.num_rows, "minValues": least, "maxValues": greatest, "nullCount": nulls})


def _bounds(chunks: list[Any], kind: pa.DataType) -> tuple[object, object] | None:
    if not (chunks and all(chunk.has_min_max for chunk in chunks)):
        return None
    ends = [end for chunk in chunks for end in (chunk.min_raw, chunk.max_raw)]
    if pa.types.is_decimal(kind) and isinstance(ends[0], bytes):
        ends = [int.from_bytes(end, "big", signed=True) for end in ends]
    both = _plain(min(ends), kind), _plain(max(ends), kind)
    return None if None in both else both


def _plain(stored: Any, kind: pa.DataType) -> object:
    # Raised by a date outside the years 1 to 9999, and by bytes that are not text.
    with suppress(OverflowError, UnicodeDecodeError):
        if pa.types.is_timestamp(kind):
            # Readers take a timestamp's greatest value to be cut to milliseconds.
            return f"{(_EPOCH + timedelta(microseconds=stored)).isoformat(timespec='milliseconds')}Z"
        if pa.types.is_date(kind):
            return (_EPOCH + timedelta(days=stored)).date().isoformat()
        if pa.types.is_string(kind):
            return text if len(text := stored.decode()) <= _LONGEST_TEXT else None
    if pa.types.is_decimal(kind) and abs(stored) < 10**_DIGITS_OF_A_FLOAT:
        return stored / 10**kind.scale
    return stored if pa.types.is_integer(kind) else None
