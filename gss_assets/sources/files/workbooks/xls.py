"""Workbooks in the older .xls. xlrd reads them, since calamine tells nothing of their errors and number formats."""

import io
from datetime import datetime, time, timedelta
from typing import Any

import xlrd

from gss_assets.model.files import ReadOptions
from gss_assets.sources.files.cells.dates import from_serial
from gss_assets.sources.files.cells.grid import CellFault, Grid
from gss_assets.sources.files.errors import DamagedWorkbook
from gss_assets.sources.files.limits import check_cells
from gss_assets.sources.files.workbooks.sheets import padded, padding_of, protected, reporting_damage, sheet_grid

# An encrypted .xlsx is stored in the same container as an .xls, under this name.
_ENCRYPTED_STREAM = "EncryptedPackage".encode("utf-16-le")


class XlsWorkbook:
    def __init__(self, name: str, content: bytes) -> None:
        self.name = name
        try:
            with reporting_damage(name):
                self._book = xlrd.open_workbook(file_contents=content, formatting_info=True, logfile=io.StringIO())
        except DamagedWorkbook as error:
            if _ENCRYPTED_STREAM in content or "encrypted" in str(error.__cause__):
                raise protected(name) from error
            raise
        self.sheets = {sheet.name: sheet.visibility == 0 for sheet in self._book.sheets()}
        formats = self._book.format_map
        self._paddings = {
            number: pattern
            for number, style in enumerate(self._book.xf_list)
            if style.format_key in formats and (pattern := padding_of(formats[style.format_key].format_str or ""))
        }

    def grid(self, sheet: str, options: ReadOptions) -> Grid:
        place = f"{self.name}, sheet {sheet!r}"
        cells = self._book.sheet_by_name(sheet)
        check_cells(place, cells.nrows, cells.ncols)
        rows = [[self._value(cell) for cell in row] for row in cells.get_rows()]
        merged = [((top, left), (bottom - 1, right - 1)) for top, bottom, left, right in cells.merged_cells]
        return sheet_grid(place, rows, merged, options, epoch_1904=bool(self._book.datemode))

    def _value(self, cell: Any) -> Any:
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return CellFault(xlrd.error_text_from_code.get(cell.value, "#ERROR"))
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return bool(cell.value)
        if cell.ctype == xlrd.XL_CELL_DATE:
            if 0 <= cell.value < 1:
                return timedelta(days=cell.value)
            moment: datetime | None = from_serial(cell.value, bool(self._book.datemode))
            return cell.value if moment is None else moment.date() if moment.time() == time() else moment
        pattern = self._paddings.get(cell.xf_index)
        return padded(cell.value, pattern) if pattern else cell.value
