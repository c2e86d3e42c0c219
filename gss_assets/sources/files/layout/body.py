"""Which rows under a header are data. A row that seems not to be is an error, never a guess."""

from collections.abc import Mapping
from functools import partial

import pyarrow.compute as pc

from gss_assets.errors import plural
from gss_assets.model.files import ReadOptions
from gss_assets.sources.files.cells.bad_cells import ColumnContext
from gss_assets.sources.files.cells.grid import CellKind, Cells, Grid, column_letters
from gss_assets.sources.files.cells.row_set import Mask, RowSet
from gss_assets.sources.files.cells.text_bytes import to_mask
from gss_assets.sources.files.errors import ConversionError
from gss_assets.sources.files.layout.footer import check_footer
from gss_assets.sources.files.layout.header import Header
from gss_assets.sources.files.layout.sample import SAMPLE_ROWS, RowSample
from gss_assets.sources.files.layout.totals import find_totals

_UNIT = (
    r"(?i)^(?:[(\[]\D.*[)\]]|[$€£%#]|(?:en|in) \w+.*|u\$s|us\$|ars|usd|eur|pesos|miles|units?|unidades|kg|km|m[23²³]?"
    r"|d[ií]as|[dmya]{1,4}[-/][dmya]{2,4}[-/][dmya]{2,4})$"
)


def find_data_rows(grid: Grid, rows: RowSet, header: Header, options: ReadOptions, context: ColumnContext) -> RowSet:
    """Those of `rows`, the grid's filled ones, that hold data. Warnings go to the context."""
    above = rows & RowSet.below(header.first_row)
    if above and options.header_row is None:
        context.warnings.append(
            f"the header is in row {header.first_row + 1}; {_spell_row_count(above)} above it left out, "
            f"from {grid.quote(above.first)}."
        )
    rows = rows.since(header.last_row + 1)
    if options.skip_rows and rows:
        rows = rows.since(int(rows.head(options.skip_rows)[-1]) + 1)
    if options.skip_footer and rows:
        rows &= RowSet.below(int(rows.tail(options.skip_footer)[0]))
    rows = _without_repeated_headers(grid, rows, header, context)
    if len(rows) > 1 and options.header and options.skip_rows is None:
        _refuse_units(grid, rows)
    if rows:
        totals = find_totals(grid.columns, rows, context) if len(rows) > 1 else RowSet()
        context.warnings.extend(check_footer(grid, rows, totals, options))
        rows = _without_totals(grid, rows, totals, options, context)
    if grid.field_counts is not None and rows:
        _refuse_uneven_lines(grid, grid.field_counts, rows, header, options)
        if options.header_row is None:
            context.warnings.extend(_short_header(grid, grid.field_counts, rows, header))
    return rows


def _spell_row_count(rows: RowSet) -> str:
    return f"{len(rows):,} {plural(len(rows), 'row')}"


def _describe(grid: Grid, row: int) -> str:
    return f"{grid.place}: row {row + 1} ({grid.quote(row)})"


def _without_repeated_headers(grid: Grid, rows: RowSet, header: Header, context: ColumnContext) -> RowSet:
    """The rows without copies of the header, which joined exports and printed pages have."""
    if len(header.names) < 2 or not grid.row(header.last_row):
        return rows
    repeats = rows
    for column, name in grid.row(header.last_row).items():
        if not (repeats := grid.columns[column].where(partial(_says, name), repeats)):
            return rows
    context.warnings.append(f"{_spell_row_count(repeats)} repeating the header left out, from row {repeats.first + 1}.")
    return rows - repeats


def _says(text: str, cells: Cells) -> Mask:
    return to_mask(pc.equal(cells.text, text))


def _refuse_units(grid: Grid, rows: RowSet) -> None:
    sample = RowSample.of(grid, rows.head(SAMPLE_ROWS))
    typed = sample.values[1:].any(axis=0) & ~sample.words[1:].any(axis=0)
    words, written = sample.words[0] & typed, sample.filled[0] & ~sample.are(CellKind.ERROR)[0]
    # A row of units leaves the columns of names and codes empty.
    only_over_values = written.any() and not (written & ~typed).any() and not sample.filled[0].all()
    has_unit = (words & sample.matching(_UNIT)[0]).any()
    if not sample.values[0].any() and (only_over_values or words.sum() > 1 or has_unit):
        raise ConversionError(
            f"{_describe(grid, rows.first)} looks like units or a second row of the header. Set `skip_rows: 1` to "
            "leave it out, `header_rows: 2` to join it to the names, or `skip_rows: 0` if it is data."
            + ("" if words.any() else " `null_values` lists the texts that mean no value.")
        )


def _without_totals(grid: Grid, rows: RowSet, totals: RowSet, options: ReadOptions, context: ColumnContext) -> RowSet:
    if options.skip_footer == 0:
        totals -= RowSet.only(rows.last)
    if options.totals == "keep" or not totals:
        return rows
    if options.totals == "drop":
        context.warnings.append(f"{_spell_row_count(totals)} of totals left out, from row {totals.first + 1}.")
        return rows - totals
    footer = f" or `skip_footer: {(options.skip_footer or 0) + 1}`" if totals.first == rows.last else ""
    raise ConversionError(
        f"{_describe(grid, totals.first)} looks like a totals row, which would count its amounts twice. "
        f"Set `totals: drop`{footer} to leave it out, or `totals: keep` if it is data."
    )


def _refuse_uneven_lines(
    grid: Grid, counts: Mapping[int, RowSet], rows: RowSet, header: Header, options: ReadOptions
) -> None:
    """Refuse a line with a field too many or too few, whose values would be under the wrong names."""
    usual = _usual_count(counts, rows)
    expected = _header_count(counts, header) if options.header else usual
    least = max(header.names) + 1 if header.names else usual
    long = RowSet.union(lines for count, lines in counts.items() if count > max(expected, usual))
    spills = rows & RowSet.union([long, *(column.filled for column in grid.columns[expected:])])
    short = rows & RowSet.union(lines for count, lines in counts.items() if count < least)
    if options.ragged and not options.header:
        return
    if spills:
        row, remedy = spills.first, "Put quotes round any value that holds the separator, or set `delimiter`."
    elif short and not options.ragged:
        row, remedy = short.first, "The line is cut or broken. Set `ragged: true` if its last fields are just empty."
    else:
        return
    fields = next(count for count, lines in counts.items() if row in lines)
    raise ConversionError(f"{_describe(grid, row)} has {fields} fields, and the table has {expected}. {remedy}")


def _usual_count(counts: Mapping[int, RowSet], rows: RowSet) -> int:
    return max(sorted(counts), key=lambda count: len(counts[count] & rows))


def _header_count(counts: Mapping[int, RowSet], header: Header) -> int:
    rows = RowSet.below(header.last_row + 1).since(header.first_row)
    return max((count for count, lines in counts.items() if lines & rows), default=0)


def _short_header(grid: Grid, counts: Mapping[int, RowSet], rows: RowSet, header: Header) -> list[str]:
    """A header that has lost a name puts every later one over the wrong values."""
    if not header.names:
        return []
    in_header, usual = _header_count(counts, header), _usual_count(counts, rows)
    unnamed = max(header.names) + 1
    if usual > in_header:
        sign = f"the header has {in_header} fields, and its rows have {usual}"
    elif unnamed < len(grid.columns) and len(grid.columns[unnamed].filled & rows) * 2 > len(rows):
        sign = f"column {column_letters(unnamed)} has values, but the header ends before it"
    else:
        return []
    return [f"{sign}. Check that no name is missing: `header_row` says that the header is right."]
