"""A data file's statistics, by which readers skip it. A bound that JSON cannot hold exactly is left out."""

import json
from collections import Counter, defaultdict
from datetime import date, datetime, timedelta
from typing import Any

import pyarrow as pa

from gss_assets.arrow_values import extremes, is_distant

_LONGEST_TEXT, _DIGITS_OF_A_FLOAT = 64, 15
_EPOCH = datetime(1970, 1, 1)


class FileStatistics:
    def __init__(self) -> None:
        self.rows = 0
        self._nulls: Counter[str] = Counter()
        self._ends: dict[str, list[Any]] = defaultdict(list)

    def add(self, batch: pa.RecordBatch) -> None:
        self.rows += len(batch)
        for field, values in zip(batch.schema, batch.columns, strict=True):
            if not pa.types.is_nested(field.type):
                self._nulls[field.name] += values.null_count
            if _has_bounds(field.type):
                self._ends[field.name] += map(_plain, extremes(values))

    def to_json(self) -> str:
        known = {name: ends for name, ends in self._ends.items() if ends and None not in ends}
        least, greatest = ({name: pick(ends) for name, ends in known.items()} for pick in (min, max))
        # Readers take a timestamp's greatest value to be cut to milliseconds.
        return json.dumps(
            {"numRecords": self.rows, "minValues": least, "maxValues": greatest, "nullCount": self._nulls}
        )


def _has_bounds(kind: pa.DataType) -> bool:
    if pa.types.is_decimal(kind):
        return bool(kind.precision <= _DIGITS_OF_A_FLOAT)
    return bool(pa.types.is_integer(kind) or pa.types.is_temporal(kind) or pa.types.is_string(kind))


def _plain(end: pa.Scalar) -> object:
    if pa.types.is_temporal(end.type) and is_distant(end):
        return None
    if pa.types.is_timestamp(end.type):
        return f"{(_EPOCH + timedelta(microseconds=end.value)).isoformat(timespec='milliseconds')}Z"
    if isinstance(value := end.as_py(), str):
        return value if len(value) <= _LONGEST_TEXT else None
    return value.isoformat() if isinstance(value, date) else value if isinstance(value, int) else float(value)
