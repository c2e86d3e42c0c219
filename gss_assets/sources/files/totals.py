"""Which rows are totals or subtotals of the others."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gss_assets.sources.files.bad_cells import BadCells, ColumnContext
from gss_assets.sources.files.grid import CellKind, Cells, Mask, match_cells
from gss_assets.sources.files.numbers import plain_numbers

_TOTAL_WORD = r"(?i)^(?:(?:sub[- ]?|grand? |suma )?total(?:es|s)?|sumas?|sum)"
_TOTAL_ALONE = _TOTAL_WORD + r"(?: general(?:es)?)? ?:?$"
_TOTAL_OF = _TOTAL_WORD + r"(?:[ :]|$)|(?i) total$"
_HALF_A_CENT = 0.005
_SMALL_COUNT = 100


def find_totals(columns: Sequence[Cells], context: ColumnContext) -> Mask:
    """Rows labelled as totals that are emptier than the rest or hold sums, and a last row that adds up the others."""
    labelled = np.zeros(len(columns[0]), bool)
    last_says_total = False
    for cells in columns:
        if cells.are(CellKind.TEXT).any() and (found := match_cells(cells.text, _TOTAL_OF)).any():
            labelled |= found
            last_says_total |= bool(found.sum() == 1 and match_cells(cells.text[-1:], _TOTAL_ALONE)[0])
    has_gap = np.zeros(len(labelled), bool)
    others = ~labelled
    others[-1] = False
    for cells in columns:
        if others.any() and cells.filled[others].all():
            has_gap |= ~cells.filled
    totals = labelled & has_gap
    if (labelled & ~totals).any():
        totals |= _holding_sums(columns, labelled, context)
    if not totals[-1] and (labelled[-1] or has_gap[-1]):
        totals[-1] = last_says_total or _adds_up(columns, ~totals, bool(labelled[-1]), context)
    return totals


def _amounts(cells: Cells, counted: Mask, context: ColumnContext) -> NDArray[np.float64]:
    plain = plain_numbers(cells.without(~counted | cells.are(CellKind.ERROR)), ColumnContext(context.conventions))
    amounts = plain.cast(pa.float64()).fill_null(0).to_numpy()
    return np.where(np.isfinite(amounts), amounts, 0.0)


def _holding_sums(columns: Sequence[Cells], labelled: Mask, context: ColumnContext) -> Mask:
    first = next(cells for cells in columns if cells.filled.any())
    label_leads = match_cells(first.text, _TOTAL_OF).any()
    found = np.zeros(len(labelled), bool)
    for cells in columns:
        with suppress(BadCells):
            amounts = _amounts(cells, cells.filled, context)
            # Small counts add up by chance.
            if label_leads or (amounts % 1).any() or (abs(amounts) > _SMALL_COUNT).any():
                found |= _subtotals(amounts, labelled)
    return found


def _subtotals(amounts: NDArray[np.float64], labelled: Mask) -> Mask:
    """The labelled rows that add up a stretch of the others. Most must, since Total may be a kind of cover."""
    at = np.flatnonzero(labelled & (amounts != 0))
    found = np.zeros(len(labelled), bool)
    parts = np.where(labelled, 0, amounts)
    if not len(at) or np.count_nonzero(parts) <= 1:
        return found
    running = np.cumsum(parts)
    bounds = np.concatenate([[0], running[at], running[-1:]])
    blocks, stated = np.diff(bounds), amounts[at]
    sums = np.array([blocks[:-1], blocks[1:], np.full(len(at), running[-1])])
    plain = (abs(sums - stated) < _HALF_A_CENT).any(axis=0)
    if plain.sum() * 2 > len(at) and not np.isin(stated, parts).all():
        # A total of subtotals reaches back to an earlier one.
        found[at] = plain | np.isin((running[at] - stated).round(2), bounds.round(2))
    return found


def _adds_up(columns: Sequence[Cells], counted: Mask, labelled: bool, context: ColumnContext) -> bool:
    """Whether the last row holds a column's sum and, unless it is labelled, nothing but numbers."""
    found = False
    for cells in (cells for cells in columns if cells.kinds[-1] != CellKind.BLANK):
        try:
            *parts, last = _amounts(cells, counted, context)
        except BadCells:
            if not labelled:
                return False
            continue
        found |= bool(np.count_nonzero(parts) > 1 and abs(sum(parts) - last) < _HALF_A_CENT)
    return found
