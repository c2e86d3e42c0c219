"""Converts a column part by part, to the values or the error that it would give in one piece."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np
import pyarrow as pa

from gss_assets.sources.files.cells.bad_cells import CELLS_SHOWN, BadCells, CellRule, CellTally, ColumnContext
from gss_assets.sources.files.cells.shelf import Shelf, Shelved

Part = TypeVar("Part", bound=Sized)


@dataclass(frozen=True)
class Values:
    """A converted column."""

    type: pa.DataType
    parts: Iterable[Shelved]

    def __iter__(self) -> Iterator[pa.Array]:
        for load in self.parts:
            # A part without values cannot know that the others have a time zone.
            yield part if (part := load()).type == self.type else pa.nulls(len(part), self.type)


def convert_parts(
    parts: Iterable[Part],
    convert: Callable[[Part, ColumnContext], pa.Array],
    context: ColumnContext,
    *,
    explain: bool = True,
) -> Values:
    """Goes through `parts` again if a later one changes how an earlier one is read.

    Unless it must `explain` a failure, it stops at the first that no later part could undo.
    """
    tally = CellTally()
    while True:
        own = replace(context, warnings=[], tally=tally)
        shelved: list[Shelved] = []
        kind, failure, start = None, None, 0
        for part in parts:
            try:
                values = convert(part, own)
            except BadCells as bad:
                if not explain and bad.check < CellRule.AGREEMENT:
                    raise
                failure = _joined(failure, bad, start)
            else:
                kind = values.type if kind is None or values.null_count < len(values) else kind
                if failure is None:
                    shelved.append(context.shelf.put(values))
            start += len(part)
        if failure and failure.check < CellRule.AGREEMENT:
            raise failure
        # An error sides with the majority, so it needs the counts. A reading needs only which of them are zero.
        if tally.was_known(exactly=failure is not None):
            break
        tally = tally.so_far()
    if failure:
        raise failure
    context.warnings.extend(dict.fromkeys(own.warnings))
    return Values(kind, shelved)


def _joined(earlier: BadCells | None, bad: BadCells, start: int) -> BadCells:
    """The failure of the first check that any part fails, with its cells counted from the top of the column."""
    bad.positions = bad.positions[:CELLS_SHOWN] + start
    if earlier is None or bad.check < earlier.check:
        return bad
    if bad.check == earlier.check:
        earlier.positions = np.concatenate([earlier.positions, bad.positions])[:CELLS_SHOWN]
        earlier.count += bad.count
    return earlier


def nulls(kind: pa.DataType, lengths: Sequence[int]) -> Values:
    return Values(kind, [partial(pa.nulls, length, kind) for length in lengths])


def with_own_shelf(context: ColumnContext) -> ColumnContext:
    """The context for values that are only a step on the way, so that their room is freed with them."""
    return replace(context, shelf=Shelf())


def stream_of_columns(names: Sequence[str], columns: Sequence[Values]) -> pa.RecordBatchReader:
    schema = pa.schema(zip(names, (values.type for values in columns), strict=True))
    batches = (pa.record_batch(list(arrays), schema=schema) for arrays in zip(*columns, strict=True))
    return pa.RecordBatchReader.from_batches(schema, batches)
