"""Workbooks in .xlsx and .xlsm. Calamine reads the values."""

import io
import posixpath
import re
import zipfile
from typing import Any
from xml.etree import ElementTree

from python_calamine import CalamineWorkbook

from gss_assets.collector import collector_paused
from gss_assets.model.files import ReadOptions
from gss_assets.sources.files.cells.grid import Grid
from gss_assets.sources.files.workbooks.bare import sheet_values, worksheets
from gss_assets.sources.files.workbooks.sheets import padded, padding_of, reporting_damage, sheet_grid
from gss_assets.sources.files.workbooks.xlsx_markup import MarkupFindings, WorkbookStyles, scan_markup

_WORKBOOK, _STYLES = "xl/workbook.xml", "xl/styles.xml"
_BUILT_IN_DATES = ("14", "15", "16", "17", "22")
_LITERALS = re.compile(r'"[^"]*"|\[[^\]]*\]|\\.')
_TRUE = ("1", "true")


class XlsxWorkbook:
    def __init__(self, name: str, content: bytes) -> None:
        self.name = name
        with reporting_damage(self.name):
            self._archive = zipfile.ZipFile(io.BytesIO(content))
            self._parts = {part.replace("\\", "/").lower(): part for part in self._archive.namelist()}
            main = next((part for _, kind, part in self._links("") if kind == "officeDocument"), _WORKBOOK)
            workbook, links = self._xml(main), self._links(main)
            self._sheet_parts = _sheet_parts(workbook, {link: part for link, _, part in links})
            styles = next((part for _, kind, part in links if kind == "styles"), _STYLES)
            self._styles = self._read_styles(workbook, styles)
            self._book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        self.sheets = worksheets(self._book)

    @collector_paused()
    def grid(self, sheet: str, options: ReadOptions) -> Grid:
        place = f"{self.name}, sheet {sheet!r}"
        with reporting_damage(self.name):
            with self._archive.open(self._parts[self._sheet_parts[sheet]]) as markup:
                findings = scan_markup(place, markup, self._styles)
            cells = self._book.get_sheet_by_name(sheet)
            rows = sheet_values(place, cells)
            merged = cells.merged_cell_ranges if findings.has_merged_cells else None
        _apply_findings(findings, rows)
        return sheet_grid(place, rows, merged or (), options, epoch_1904=self._styles.epoch_1904)

    def _xml(self, part: str) -> ElementTree.Element:
        return ElementTree.fromstring(self._archive.read(self._parts[part]))

    def _links(self, part: str) -> list[tuple[str, str, str]]:
        """The id, the kind and the part of each thing that a part refers to."""
        folder, name = posixpath.split(part)
        return [
            (
                link.get("Id", ""),
                link.get("Type", "").rpartition("/")[2],
                posixpath.normpath(posixpath.join(f"/{folder}", link.get("Target", ""))).lstrip("/").lower(),
            )
            for link in self._xml(posixpath.join(folder, "_rels", f"{name}.rels"))
        ]

    def _read_styles(self, workbook: ElementTree.Element, part: str) -> WorkbookStyles:
        paddings, dates = {}, []
        if part in self._parts:
            styles = self._xml(part)
            codes = {each.get("numFmtId"): each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/*")}
            for number, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
                code = codes.get(style.get("numFmtId"), "")
                if pattern := padding_of(code):
                    paddings[number] = pattern
                elif style.get("numFmtId") in _BUILT_IN_DATES or re.search("[dDyY]", _LITERALS.sub("", code)):
                    dates.append(number)
        return WorkbookStyles(
            paddings,
            dates,
            epoch_1904=any(each.get("date1904") in _TRUE for each in workbook.iterfind("{*}workbookPr")),
            awaits_calculation=any(each.get("fullCalcOnLoad") in _TRUE for each in workbook.iterfind("{*}calcPr")),
        )


def _sheet_parts(workbook: ElementTree.Element, linked: dict[str, str]) -> dict[str, str]:
    return {
        sheet.attrib["name"]: linked[link]
        for sheet in workbook.iterfind("{*}sheets/{*}sheet")
        for key, link in sheet.attrib.items()
        if key.endswith("}id") and link in linked
    }


def _apply_findings(findings: MarkupFindings, rows: list[list[Any]]) -> None:
    for (row, column), pattern in findings.paddings.items():
        if row < len(rows) and column < len(rows[row]):
            rows[row][column] = padded(rows[row][column], pattern)
    if not findings.values:
        return
    # A formula without a result may lie outside what calamine takes for the sheet.
    width = max(len(rows[0]) if rows else 0, *(column + 1 for _, column in findings.values))
    rows += [[] for _ in range(max(findings.values)[0] + 1 - len(rows))]
    for cells in rows:
        cells += [""] * (width - len(cells))
    for (row, column), value in findings.values.items():
        rows[row][column] = value
