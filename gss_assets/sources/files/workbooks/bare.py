"""Workbooks of which only calamine's values are to be had: .xlsb, .ods, and those that no other library opens."""

import io
from dataclasses import replace
from typing import Any

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from gss_assets.model.files import ReadOptions
from gss_assets.sources.files.cells.grid import Grid
from gss_assets.sources.files.limits import check_cells
from gss_assets.sources.files.workbooks.sheets import reporting_damage, sheet_grid

_UNSEEN = (
    "only its stored values could be read, so an error such as #N/A is null and a format's leading zeros are lost. "
    "Save it from Excel as .xlsx to have those checked."
)


class BareWorkbook:
    def __init__(self, name: str, content: bytes) -> None:
        self.name = name
        with reporting_damage(name):
            self._book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        self.sheets = worksheets(self._book)

    def grid(self, sheet: str, options: ReadOptions) -> Grid:
        place = f"{self.name}, sheet {sheet!r}"
        with reporting_damage(self.name):
            cells = self._book.get_sheet_by_name(sheet)
            rows, merged = sheet_values(place, cells), cells.merged_cell_ranges
        return replace(sheet_grid(place, rows, merged or (), options, epoch_1904=False), warnings=[_UNSEEN])


def worksheets(book: CalamineWorkbook) -> dict[str, bool]:
    return {
        sheet.name: sheet.visible == SheetVisibleEnum.Visible
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet
    }


def sheet_values(place: str, cells: CalamineSheet) -> list[list[Any]]:
    last_row, last_column = cells.end or (0, 0)
    check_cells(place, last_row + 1, last_column + 1)
    return cells.to_python(skip_empty_area=False)
