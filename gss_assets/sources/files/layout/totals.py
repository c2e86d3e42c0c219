"""Which rows are totals or subtotals of the others."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gss_assets.sources.files.cells.bad_cells import BadCells, ColumnContext
from gss_assets.sources.files.cells.grid import CellKind, Cells, ChosenCells, GridColumn
from gss_assets.sources.files.cells.numbers import plain_numbers
from gss_assets.sources.files.cells.row_set import Mask, RowMarks, RowSet
from gss_assets.sources.files.cells.text_bytes import match_cells, match_holding
from gss_assets.sources.files.cells.whole_column import Values, convert_parts

_TOTAL_WORD = r"(?i)^(?:(?:sub[- ]?|grand? |suma )?total(?:es|s)?|sumas?|sum)"
_TOTAL_ALONE = _TOTAL_WORD + r"(?: general(?:es)?)? ?:?$"
_TOTAL_OF = _TOTAL_WORD + r"(?:[ :]|$)|(?i) total$"
_HALF_A_CENT = 0.005
_SMALL_COUNT = 100


Numbers = NDArray[np.float64]


def find_totals(columns: Sequence[GridColumn], rows: RowSet, context: ColumnContext) -> RowSet:
    """Rows labelled as totals that are emptier than the rest or hold sums, and a last row that adds up the others."""
    labels = [column.where(_says_total, rows) for column in columns]
    labelled, last = RowSet.union(labels), RowSet.only(rows.last)
    last_says_total = any(
        found == last and column.where(lambda cells: match_cells(cells.text, _TOTAL_ALONE), last)
        for column, found in zip(columns, labels, strict=True)
    )
    others = rows - labelled - last
    has_gap = RowSet.union(rows - column.filled for column in columns if others and not others - column.filled)
    totals = labelled & has_gap
    if labelled - totals:
        label_leads = next(found for column, found in zip(columns, labels, strict=True) if column.filled & rows)
        totals |= _holding_sums(columns, rows, labelled, bool(label_leads), context)
    is_candidate = last & (labelled | has_gap) - totals
    if is_candidate and (last_says_total or _adds_up(columns, rows - totals, bool(last & labelled), context)):
        totals |= last
    return totals


def _says_total(cells: Cells) -> Mask:
    return match_holding(cells.text, _TOTAL_OF, b"total", b"sum") & cells.are(CellKind.TEXT)


@dataclass(frozen=True)
class _Amounts:
    """A column's numbers in some rows, with 0 for a cell that has none."""

    cells: ChosenCells
    numbers: Values

    @classmethod
    def of(cls, column: GridColumn, rows: RowSet, context: ColumnContext) -> "_Amounts":
        def convert(cells: Cells, own: ColumnContext) -> pa.Array:
            plain = plain_numbers(cells.without(cells.are(CellKind.ERROR)), own)
            amounts = plain.cast(pa.float64()).fill_null(0).to_numpy()
            return pa.array(np.where(np.isfinite(amounts), amounts, 0.0))

        cells = ChosenCells(column, rows)
        return cls(cells, convert_parts(cells, convert, ColumnContext(context.conventions), explain=False))

    def split(self, labelled: RowSet) -> Iterator[tuple[Numbers, Mask]]:
        """Part by part: the numbers, and which of them are in labelled rows."""
        for (_, start, chosen), numbers in zip(self.cells.column.spans(self.cells.rows), self.numbers, strict=True):
            yield numbers.to_numpy(), labelled.mask(start, start + len(chosen))[chosen]


def _holding_sums(
    columns: Sequence[GridColumn], rows: RowSet, labelled: RowSet, label_leads: bool, context: ColumnContext
) -> RowSet:
    found = np.zeros(len(labelled), bool)
    for column in columns:
        with suppress(BadCells):
            amounts = _Amounts.of(column, rows, context)
            parts = (part.to_numpy() for part in amounts.numbers)
            # Small counts add up by chance.
            if label_leads or any((part % 1).any() or (abs(part) > _SMALL_COUNT).any() for part in parts):
                found |= _subtotals(amounts, labelled)
    marks, passed = RowMarks(), 0
    for window in labelled.windows():
        marks.add_rows(window[found[passed : passed + len(window)]])
        passed += len(window)
    return marks.rows()


def _running_sums(amounts: _Amounts, labelled: RowSet) -> Iterator[tuple[Numbers, Numbers, float, int]]:
    """For each part, the labelled rows' numbers and the others' sum above each; then that sum, and how many it has."""
    total, count = 0.0, 0
    for numbers, is_labelled in amounts.split(labelled):
        parts = np.where(is_labelled, 0, numbers)
        running = np.cumsum(np.concatenate([[total], parts]))[1:]
        total, count = running[-1], count + int(np.count_nonzero(parts))
        yield numbers[is_labelled], running[is_labelled], total, count


def _subtotals(amounts: _Amounts, labelled: RowSet) -> Mask:
    """Which labelled rows add up a stretch of the others. Most must, since Total may be a kind of cover."""
    numbers, sums, totals, counts = zip(*_running_sums(amounts, labelled), strict=True)
    found = np.concatenate([part != 0 for part in numbers])
    if not found.any() or counts[-1] <= 1:
        return np.zeros_like(found)
    stated = np.concatenate([part[part != 0] for part in numbers])
    bounds = np.concatenate([[0], *(each[part != 0] for each, part in zip(sums, numbers, strict=True)), totals[-1:]])
    del numbers, sums
    blocks, plain = np.diff(bounds), np.zeros(len(stated), bool)
    for stretch in (blocks[:-1], blocks[1:], totals[-1]):
        plain |= abs(stretch - stated) < _HALF_A_CENT
    if plain.sum() * 2 <= len(stated) or _are_all_among_others(stated, amounts, labelled):
        return np.zeros_like(found)
    # A total of subtotals reaches back to an earlier one.
    found[found] = plain | np.isin((bounds[1:-1] - stated).round(2), bounds.round(2))
    return found


def _are_all_among_others(stated: Numbers, amounts: _Amounts, labelled: RowSet) -> bool:
    wanted = np.unique(stated)
    seen = np.zeros(len(wanted), bool)
    for numbers, is_labelled in amounts.split(labelled):
        others = numbers[~is_labelled]
        places = np.searchsorted(wanted, others).clip(max=len(wanted) - 1)
        seen[places[wanted[places] == others]] = True
    return bool(seen.all())


def _adds_up(columns: Sequence[GridColumn], counted: RowSet, labelled: bool, context: ColumnContext) -> bool:
    """Whether the last row holds a column's sum and, unless it is labelled, nothing but numbers."""
    last = RowSet.only(counted.last)
    filled = [column for column in columns if column.filled & last]
    if not labelled and any(column.where(_is_wordy, last) for column in filled):
        return False
    found = False
    for column in filled:
        try:
            *_, (stated, _, total, count) = _running_sums(_Amounts.of(column, counted, context), last)
        except BadCells:
            if not labelled:
                return False
            continue
        found |= bool(count > 1 and abs(total - stated[0]) < _HALF_A_CENT)
    return found


def _is_wordy(cells: Cells) -> Mask:
    """Cells that no rule reads as a number. One in the last row spares adding up any column."""
    return cells.are(CellKind.TEXT) & match_cells(cells.text, r"^[A-Za-z]{3}|^\d{4}-\d\d-")
