"""What every workbook shares: which sheet to read, merged cells and zero-padded numbers."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Protocol

from gss_assets.errors import GssError, did_you_mean
from gss_assets.model.files import ReadOptions
from gss_assets.sources.files.cells.grid import CellFault, Cells, Grid, GridColumn, cell_name
from gss_assets.sources.files.errors import ConversionError, DamagedWorkbook, UnreadableFile
from gss_assets.sources.files.layout.header import MissingColumns, declared_columns, find_header
from gss_assets.sources.files.layout.tables import read_grid
from gss_assets.sources.files.reading import Reading, declared_schema

Area = tuple[tuple[int, int], tuple[int, int]]
"""The row and column of a range's first cell, then of its last."""

_PADDED = re.compile(r"0(?:[- ]?0)+")


class Workbook(Protocol):
    name: str
    sheets: dict[str, bool]
    """Each worksheet's name, in order, and whether it is visible."""

    def grid(self, sheet: str, options: ReadOptions) -> Grid: ...


def damaged(name: str, cause: object) -> DamagedWorkbook:
    return DamagedWorkbook(f"{name} is corrupt or was not copied whole ({cause}). Save or copy the workbook again.")


@contextmanager
def reporting_damage(name: str) -> Iterator[None]:
    """For a library's own parsing, which fails on bad bytes with errors of every type."""
    try:
        yield
    except (GssError, MemoryError):
        raise
    except BaseException as error:
        # A panic in calamine is not an Exception, and its class cannot be imported.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        raise damaged(name, error) from error


def protected(name: str) -> UnreadableFile:
    return UnreadableFile(f"{name} is password-protected. Save a copy without the password or sensitivity label.")


def read_sheet(book: Workbook, options: ReadOptions) -> Reading:
    sheet, grid = _chosen_sheet(book, options)
    others = [other for other, shown in book.sheets.items() if shown and other != sheet]
    # A sheet that was named is meant. The first one may be a cover that someone added.
    if options.sheet in (None, 0, "0") and others and not _holds_table(grid, options):
        _refuse_table_elsewhere(book, sheet, others, options)
    try:
        rows, warnings = read_grid(grid, options)
    except (MissingColumns, UnreadableFile) as error:
        raise type(error)(f"{error}{_sheet_list(book)}") from None
    if options.sheet is None and others:
        warnings += (f"{grid.place} is the only sheet read.{_sheet_list(book)}",)
    return Reading(rows, warnings)


def _chosen_sheet(book: Workbook, options: ReadOptions) -> tuple[str, Grid]:
    if options.sheet is not None:
        sheet = _named_sheet(book, options.sheet)
        return sheet, book.grid(sheet, options)
    for sheet, shown in book.sheets.items():
        if shown and (grid := book.grid(sheet, options)).filled_rows:
            return sheet, grid
    raise UnreadableFile(f"{book.name} is empty: no visible sheet has any cell. Export it again.{_sheet_list(book)}")


def _sheet_list(book: Workbook) -> str:
    names = ", ".join(f"{sheet!r}{'' if shown else ' (hidden)'}" for sheet, shown in book.sheets.items())
    return f" The sheets are {names}; `sheet` chooses one." if len(book.sheets) > 1 else ""


def _named_sheet(book: Workbook, wanted: int | str) -> str:
    names = list(book.sheets)
    # YAML makes a number of `sheet: 2026`.
    if isinstance(wanted, str) or wanted >= len(names):
        wanted = str(wanted)
        same = [name for name in names if name == wanted]
        if found := same or [name for name in names if name.strip().casefold() == wanted.strip().casefold()]:
            return found[0]
    if not str(wanted).isdecimal() or int(wanted) >= len(names):
        raise ConversionError(
            f"{book.name} has no sheet {wanted!r}.{did_you_mean(str(wanted), names)} "
            f"Set `sheet` to one of {', '.join(map(repr, names))}, or to a position from 0."
        )
    name = names[int(wanted)]
    if not book.sheets[name]:
        raise ConversionError(
            f"{book.name}: sheet {wanted} is {name!r}, which is hidden. Set `sheet` to a name.{_sheet_list(book)}"
        )
    return name


def _holds_table(grid: Grid, options: ReadOptions) -> bool:
    schema = declared_schema(options)
    if not (schema and options.header and grid.filled_rows):
        return sum(bool(column.filled) for column in grid.columns) > 1
    with suppress(MissingColumns):
        return bool(declared_columns(grid.place, find_header(grid, options, schema).names, schema))
    return False


def _refuse_table_elsewhere(book: Workbook, sheet: str, others: Sequence[str], options: ReadOptions) -> None:
    """Another sheet with the right columns may be last year's, so a person chooses."""
    if found := [other for other in others if _holds_table(book.grid(other, options), options)]:
        raise ConversionError(
            f"{book.name}: the table seems to be on sheet {' or '.join(map(repr, found))}, not on {sheet!r}. "
            f"Set `sheet` to the name of the one to read, such as `sheet: {found[0]}`."
        )


def without_result(formula: str) -> CellFault:
    return CellFault(f"={formula}, a formula saved without its result")


def padding_of(number_format: str) -> str | None:
    """The pattern of a format that shows codes, such as 00000 or 00-00000000-0."""
    pattern = re.sub(r'[\\"]', "", number_format.split(";")[0])
    return pattern if _PADDED.fullmatch(pattern) else None


def padded(value: Any, pattern: str) -> Any:
    """A whole number as its format shows it. Any other value is returned as it is."""
    if type(value) not in (int, float) or not 0 <= value < 1e15 or value % 1:
        return value
    digits = str(int(value)).zfill(pattern.count("0"))
    spare = len(digits) - pattern.count("0")
    rest = iter(digits[spare:])
    return digits[:spare] + "".join(next(rest) if mark == "0" else mark for mark in pattern)


def sheet_grid(
    place: str, rows: list[list[Any]], merged: Iterable[Area], options: ReadOptions, *, epoch_1904: bool
) -> Grid:
    """A sheet's values as a grid. `rows` start at A1, are of one length, and hold empty text for a blank."""
    if options.merged != "first":
        for area in merged:
            _repeat_down(rows, area, numbers_too=options.merged == "repeat")
    return Grid(place, list(map(GridColumn.of, Cells.of_rows(rows))), epoch_1904=epoch_1904)


def _repeat_down(rows: list[list[Any]], area: Area, *, numbers_too: bool) -> None:
    (top, left), (bottom, right) = area
    if top >= len(rows) or left >= len(rows[top]):
        return
    value = rows[top][left]
    if type(value) in (int, float) and not numbers_too:
        # A code belongs to every row, but an amount would be counted in each.
        value = CellFault(f"merged with the number in {cell_name(top, left)}: set `merged` to repeat or first")
    for row in rows[top + 1 : bottom + 1]:
        if any(cell != "" for cell in row[:left] + row[right + 1 :]):
            row[left] = value
