"""Which rows under a header are data. A row that seems not to be is an error, never a guess."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gss_assets.model.files import ReadOptions
from gss_assets.sources.files.bad_cells import BadCells, ColumnContext
from gss_assets.sources.files.errors import ConversionError
from gss_assets.sources.files.grid import CellKind, Cells, Grid, Mask, Positions, match_cells, spell_row, to_mask
from gss_assets.sources.files.header import SAMPLE_ROWS, Header, RowSample
from gss_assets.sources.files.numbers import plain_numbers

_TOTAL_WORD = r"(?i)^(?:(?:sub[- ]?|grand? |suma )?total(?:es|s)?|sumas?|sum)"
_TOTAL_ALONE = _TOTAL_WORD + r"(?: general(?:es)?)? ?:?$"
_TOTAL_OF = _TOTAL_WORD + r"(?:[ :]|$)|(?i) total$"
_UNIT = re.compile(
    r"[(\[]\D.*[)\]]|[$€£%#]|(?:en|in) \w+.*|u\$s|us\$|ars|usd|eur|pesos|miles|units?|unidades|kg|km|m[23²³]?|d[ií]as"
    r"|[dmya]{1,4}[-/][dmya]{2,4}[-/][dmya]{2,4}",
    re.IGNORECASE,
)
_HALF_A_CENT = 0.005
_SMALL_COUNT = 100
_FOOTNOTE = re.compile(r"(?:fuente|source|notas?|notes?) ?:|(?:generado|generated) |\(?\*+\)? ?\w", re.IGNORECASE)
_NO_VALUE = re.compile(r"n/?[ad]|s/d|null|none|nan|-+|#.+", re.IGNORECASE)


def find_data_rows(
    grid: Grid, rows: Positions, header: Header, options: ReadOptions, context: ColumnContext
) -> Positions:
    """Those of `rows`, the grid's filled ones, that hold data. Warnings go to the context."""
    above = rows[rows < header.first_row]
    if len(above) and options.header_row is None:
        context.warnings.append(
            f"the header is in row {header.first_row + 1}; {_spell_row_count(above)} above it left out, "
            f"from {spell_row(grid.row(above[0]))}."
        )
    rows = rows[rows > header.last_row][options.skip_rows or 0 :]
    rows = rows[: max(len(rows) - (options.skip_footer or 0), 0)]
    rows = _without_repeated_headers(grid, rows, header, context)
    if len(rows) > 1:
        if options.header and options.skip_rows is None:
            _refuse_units(grid, rows)
        if options.skip_footer is None:
            _refuse_footnotes(grid, rows)
        if options.totals != "keep":
            rows = _without_totals(grid, rows, options, context)
    if grid.field_counts is not None and len(rows):
        _refuse_uneven_lines(grid, grid.field_counts, rows, header, options)
    return rows


def _spell_row_count(rows: Positions) -> str:
    return "1 row" if len(rows) == 1 else f"{len(rows):,} rows"


def _describe(grid: Grid, row: int) -> str:
    return f"{grid.place}: row {row + 1} ({spell_row(grid.row(row))})"


def _without_repeated_headers(grid: Grid, rows: Positions, header: Header, context: ColumnContext) -> Positions:
    """The rows without copies of the header, which joined exports and printed pages have."""
    if len(header.names) < 2:
        return rows
    repeats = rows
    for column, name in grid.row(header.last_row).items():
        repeats = repeats[to_mask(pc.equal(grid.columns[column].text.take(repeats), name))]
    if len(repeats):
        context.warnings.append(
            f"{_spell_row_count(repeats)} repeating the header left out, from row {repeats[0] + 1}."
        )
    return np.setdiff1d(rows, repeats, assume_unique=True)


def _refuse_units(grid: Grid, rows: Positions) -> None:
    sample = RowSample.of(grid, rows[:SAMPLE_ROWS])
    typed = sample.values[1:].any(axis=0) & (sample.values[1:] == sample.filled[1:]).all(axis=0)
    words = [text for column, text in grid.row(rows[0]).items() if typed[column] and not _NO_VALUE.fullmatch(text)]
    # A row of units leaves the columns of names and codes empty.
    only_over_values = sample.filled[0].any() and not (sample.filled[0] & ~typed).any() and not sample.filled[0].all()
    if not sample.values[0].any() and (only_over_values or len(words) > 1 or any(map(_UNIT.fullmatch, words))):
        raise ConversionError(
            f"{_describe(grid, rows[0])} looks like units or a second row of the header. Set `skip_rows: 1` to leave "
            "it out, `header_rows: 2` to join it to the names, or `skip_rows: 0` if it is data."
        )


def _refuse_footnotes(grid: Grid, rows: Positions) -> None:
    tail = rows[-SAMPLE_ROWS:]
    sample = RowSample.of(grid, tail)
    lone = (sample.filled.sum(axis=1) == 1) & ~sample.values.any(axis=1)
    notes = int(np.argmin(lone[::-1]))
    if not notes or lone[:-notes].any():
        return
    if tail[-notes] > tail[-notes - 1] + 1 or any(map(_FOOTNOTE.match, grid.row(tail[-notes]).values())):
        raise ConversionError(
            f"{_describe(grid, tail[-notes])} looks like a note under the table. "
            f"Set `skip_footer: {notes}` to leave it out, or `skip_footer: 0` if it is data."
        )


def _without_totals(grid: Grid, rows: Positions, options: ReadOptions, context: ColumnContext) -> Positions:
    totals = _find_totals([cells.take(rows) for cells in grid.columns], context)
    if options.skip_footer == 0:
        totals[-1] = False
    if not totals.any():
        return rows
    found = rows[totals]
    if options.totals == "drop":
        context.warnings.append(f"{_spell_row_count(found)} of totals left out, from row {found[0] + 1}.")
        return rows[~totals]
    footer = f" or `skip_footer: {(options.skip_footer or 0) + 1}`" if found[0] == rows[-1] else ""
    raise ConversionError(
        f"{_describe(grid, found[0])} looks like a totals row, which would count its amounts twice. "
        f"Set `totals: drop`{footer} to leave it out, or `totals: keep` if it is data."
    )


def _find_totals(columns: Sequence[Cells], context: ColumnContext) -> Mask:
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


def _refuse_uneven_lines(grid: Grid, counts: Positions, rows: Positions, header: Header, options: ReadOptions) -> None:
    """Refuse a line with a field too many or too few, whose values would be under the wrong names."""
    fields = counts[rows]
    usual = int(np.bincount(fields).argmax())
    expected = int(counts[header.first_row : header.last_row + 1].max()) if options.header else usual
    spills = (fields > max(expected, usual)) | np.logical_or.reduce(
        [np.zeros(len(rows), bool), *(cells.filled[rows] for cells in grid.columns[expected:])]
    )
    short = fields < (max(header.names) + 1 if header.names else usual)
    if options.ragged and not options.header:
        return
    if spills.any():
        row, remedy = rows[spills][0], "Put quotes round any value that holds the separator, or set `delimiter`."
    elif short.any() and not options.ragged:
        row, remedy = rows[short][0], "The line is cut or broken. Set `ragged: true` if its last fields are just empty."
    else:
        return
    raise ConversionError(f"{_describe(grid, row)} has {counts[row]} fields, and the table has {expected}. {remedy}")
