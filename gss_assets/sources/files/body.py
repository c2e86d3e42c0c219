"""Which rows under a header are data. A row that seems not to be is an error, never a guess."""

import numpy as np
import pyarrow.compute as pc

from gss_assets.model.files import ReadOptions
from gss_assets.sources.files.bad_cells import ColumnContext
from gss_assets.sources.files.errors import ConversionError
from gss_assets.sources.files.footer import check_footer
from gss_assets.sources.files.grid import CellKind, Grid, Mask, Positions, cell_name, spell_row, to_mask
from gss_assets.sources.files.header import Header
from gss_assets.sources.files.sample import SAMPLE_ROWS, RowSample
from gss_assets.sources.files.totals import find_totals

_UNIT = (
    r"(?i)^(?:[(\[]\D.*[)\]]|[$€£%#]|(?:en|in) \w+.*|u\$s|us\$|ars|usd|eur|pesos|miles|units?|unidades|kg|km|m[23²³]?"
    r"|d[ií]as|[dmya]{1,4}[-/][dmya]{2,4}[-/][dmya]{2,4})$"
)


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
    if len(rows) > 1 and options.header and options.skip_rows is None:
        _refuse_units(grid, rows)
    if len(rows):
        totals = find_totals([cells.take(rows) for cells in grid.columns], context) & (len(rows) > 1)
        context.warnings.extend(check_footer(grid, rows, totals, options))
        rows = _without_totals(grid, rows, totals, options, context)
    if grid.field_counts is not None and len(rows):
        _refuse_uneven_lines(grid, grid.field_counts, rows, header, options)
        if options.header_row is None:
            context.warnings.extend(_short_header(grid, grid.field_counts, rows, header))
    return rows


def _spell_row_count(rows: Positions) -> str:
    return "1 row" if len(rows) == 1 else f"{len(rows):,} rows"


def _describe(grid: Grid, row: int) -> str:
    return f"{grid.place}: row {row + 1} ({spell_row(grid.row(row))})"


def _without_repeated_headers(grid: Grid, rows: Positions, header: Header, context: ColumnContext) -> Positions:
    """The rows without copies of the header, which joined exports and printed pages have."""
    if len(header.names) < 2 or not grid.row(header.last_row):
        return rows
    repeats = rows
    for column, name in grid.row(header.last_row).items():
        repeats = repeats[to_mask(pc.equal(grid.columns[column].text.take(repeats), name))]
        if not len(repeats):
            break
    else:
        context.warnings.append(
            f"{_spell_row_count(repeats)} repeating the header left out, from row {repeats[0] + 1}."
        )
    return np.setdiff1d(rows, repeats, assume_unique=True)


def _refuse_units(grid: Grid, rows: Positions) -> None:
    sample = RowSample.of(grid, rows[:SAMPLE_ROWS])
    typed = sample.values[1:].any(axis=0) & ~sample.words[1:].any(axis=0)
    words, written = sample.words[0] & typed, sample.filled[0] & ~sample.are(CellKind.ERROR)[0]
    # A row of units leaves the columns of names and codes empty.
    only_over_values = written.any() and not (written & ~typed).any() and not sample.filled[0].all()
    has_unit = (words & sample.matching(_UNIT)[0]).any()
    if not sample.values[0].any() and (only_over_values or words.sum() > 1 or has_unit):
        raise ConversionError(
            f"{_describe(grid, rows[0])} looks like units or a second row of the header. Set `skip_rows: 1` to leave "
            "it out, `header_rows: 2` to join it to the names, or `skip_rows: 0` if it is data."
            + ("" if words.any() else " `null_values` lists the texts that mean no value.")
        )


def _without_totals(
    grid: Grid, rows: Positions, totals: Mask, options: ReadOptions, context: ColumnContext
) -> Positions:
    if options.skip_footer == 0:
        totals = totals & (rows != rows[-1])
    if options.totals == "keep" or not totals.any():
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


def _short_header(grid: Grid, counts: Positions, rows: Positions, header: Header) -> list[str]:
    """A header that has lost a name puts every later one over the wrong values."""
    if not header.names:
        return []
    in_header, usual = counts[header.first_row : header.last_row + 1].max(), np.bincount(counts[rows]).argmax()
    unnamed = max(header.names) + 1
    if usual > in_header:
        sign = f"the header has {in_header} fields, and its rows have {usual}"
    elif unnamed < len(grid.columns) and grid.columns[unnamed].filled[rows].mean() > 0.5:
        sign = f"column {cell_name(0, unnamed)[:-1]} has values, but the header ends before it"
    else:
        return []
    return [f"{sign}. Check that no name is missing: `header_row` says that the header is right."]
