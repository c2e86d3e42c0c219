"""Workbooks in .xlsx that calamine, or our search of their markup, cannot follow. openpyxl reads them, slowly."""

import io
import warnings
from datetime import datetime, time
from typing import Any

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from openpyxl.utils.escape import unescape

from gss_assets.model.files import ReadOptions
from gss_assets.sources.files.cells.grid import CellFault, Grid
from gss_assets.sources.files.limits import check_cells
from gss_assets.sources.files.workbooks.sheets import padded, padding_of, reporting_damage, sheet_grid, without_result


class UnusualXlsxWorkbook:
    def __init__(self, name: str, content: bytes) -> None:
        self.name = name
        with reporting_damage(name), warnings.catch_warnings():
            # They are about what it could not save again.
            warnings.filterwarnings("ignore", module="openpyxl")
            results, formulas = (ExcelReader(io.BytesIO(content), data_only=only) for only in (True, False))
            results.read()
            formulas.read()
        self._results, self._formulas = results.wb, formulas.wb
        charts = {chart.title for chart in self._results.chartsheets}
        # A sheet that openpyxl drops for want of its part stays listed, or the next would be read in its place.
        listed = (sheet for sheet in results.parser.sheets if sheet.id and sheet.name not in charts)
        self.sheets = {sheet.name: sheet.state in ("visible", None) for sheet in listed}

    def grid(self, sheet: str, options: ReadOptions) -> Grid:
        place = f"{self.name}, sheet {sheet!r}"
        with reporting_damage(self.name):
            values, results = self._values(sheet), self._results[sheet]
        height, width = (max((position[axis] for position in values), default=0) for axis in (0, 1))
        check_cells(place, height, width)
        rows = [[values.get((row + 1, column + 1), "") for column in range(width)] for row in range(height)]
        areas = [area.bounds for area in results.merged_cells.ranges]
        merged = [((top - 1, left - 1), (bottom - 1, right - 1)) for left, top, right, bottom in areas]
        return sheet_grid(place, rows, merged, options, epoch_1904=self._results.epoch == CALENDAR_MAC_1904)

    def _values(self, sheet: str) -> dict[tuple[int, int], Any]:
        """By row and column, from 1. openpyxl's public iterators would create every cell up to the last styled one."""
        results, written = self._results[sheet]._cells, self._formulas[sheet]._cells
        values = {position: _value(cell) for position, cell in results.items() if cell.value is not None}
        formulas = {position: cell.value for position, cell in written.items() if cell.data_type == "f"}
        calculation = self._formulas.calculation
        only_zeros = calculation and calculation.fullCalcOnLoad and all(values.get(at, 0) == 0 for at in formulas)
        for position, formula in formulas.items():
            # A formula whose result is empty text was calculated.
            if only_zeros if position in values else results[position].data_type != "str":
                values[position] = without_result(str(getattr(formula, "text", formula)).removeprefix("="))
        return values


def _value(cell: Any) -> Any:
    value = cell.value
    if cell.data_type == "e":
        return CellFault(value)
    if isinstance(value, datetime):
        return value.date() if value.time() == time() else value
    if type(value) not in (int, float):
        return unescape(value) if isinstance(value, str) else value
    pattern = padding_of(cell.number_format)
    return padded(float(value), pattern) if pattern else float(value)
