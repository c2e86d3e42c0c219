"""Gathers a driver's rows into Arrow batches that are bounded in bytes as well as in rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from itertools import chain
from operator import length_hint
from typing import Any, TypeVar

import pyarrow as pa

from gss_assets.lake.values import BATCH_ROWS, Convert, to_array

BATCH_BYTES = 8 * 2**20
# A row's size is known only once it is fetched, and the next may be a thousand times the last.
_ROWS_PER_FETCH = 16

_Part = TypeVar("_Part", bound=Sized)


def row_batches(cursor: Any, schema: pa.Schema, converters: Sequence[Convert | None]) -> Iterator[pa.RecordBatch]:
    """The rest of a DB-API cursor's rows."""
    return fetched_batches(cursor.fetchmany, schema, converters)


def fetched_batches(
    fetch: Callable[[int], Sequence[Any]], schema: pa.Schema, converters: Sequence[Convert | None]
) -> Iterator[pa.RecordBatch]:
    """`fetch` gives up to that many more rows, and none at the end."""

    def bytes_in(rows: Sequence[Sequence[Any]]) -> int:
        return sum(map(length_hint, chain.from_iterable(rows))) + 8 * len(schema) * len(rows)

    for parts in _gathered(iter(lambda: fetch(_ROWS_PER_FETCH) or None, None), bytes_in):
        columns = zip(zip(*chain.from_iterable(parts), strict=True), schema, converters, strict=True)
        yield pa.RecordBatch.from_arrays([to_array(*column) for column in columns], schema=schema)


def larger_batches(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Small batches as fewer and larger ones, since each costs the same to check and to write."""
    for parts in _gathered(batches, pa.RecordBatch.get_total_buffer_size):
        yield from pa.Table.from_batches(parts).combine_chunks().to_batches()


def _gathered(parts: Iterable[_Part], bytes_in: Callable[[_Part], int]) -> Iterator[list[_Part]]:
    held, rows, size = [], 0, 0
    for part in parts:
        held.append(part)
        rows, size = rows + len(part), size + bytes_in(part)
        if rows >= BATCH_ROWS or size >= BATCH_BYTES:
            yield held
            held, rows, size = [], 0, 0
    if held:
        yield held
