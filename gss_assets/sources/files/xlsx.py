"""Workbooks in .xlsx and .xlsm. Calamine reads the values."""

import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from gss_assets.model.files import ReadOptions
from gss_assets.sources.files.errors import UnreadableFile
from gss_assets.sources.files.grid import Grid
from gss_assets.sources.files.limits import check_cells, check_size
from gss_assets.sources.files.sheets import damaged, padded, padding_of, sheet_grid
from gss_assets.sources.files.xlsx_markup import MarkupFindings, WorkbookStyles, scan_markup

_WORKBOOK = "xl/workbook.xml"
_BUILT_IN_DATES = ("14", "15", "16", "17", "22")
_LITERALS = re.compile(r'"[^"]*"|\[[^\]]*\]|\\.')
_TRUE = ("1", "true")


class XlsxWorkbook:
    def __init__(self, name: str, content: bytes) -> None:
        self.name = name
        with self._reporting_damage():
            self._archive = zipfile.ZipFile(io.BytesIO(content))
            check_size(name, sum(entry.file_size for entry in self._archive.infolist()))
            self._parts = {part.replace("\\", "/").lower(): part for part in self._archive.namelist()}
            if _WORKBOOK not in self._parts:
                raise UnreadableFile(f"{name} is a zip archive but not an .xlsx workbook. Save it as .xlsx.")
            # Calamine trusts no declared size. Python does, and fails on a part that is larger than it says.
            for entry in self._archive.infolist():
                if "sharedstrings" in entry.filename.lower():
                    self._archive.read(entry)
            workbook = self._xml(_WORKBOOK)
            self._sheet_parts = self._find_sheet_parts(workbook)
            self._styles = self._read_styles(workbook)
            self._book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        self.sheets = {
            sheet.name: sheet.visible == SheetVisibleEnum.Visible
            for sheet in self._book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet
        }

    def grid(self, sheet: str, options: ReadOptions) -> Grid:
        place = f"{self.name}, sheet {sheet!r}"
        with self._reporting_damage():
            with self._archive.open(self._parts[self._sheet_parts[sheet]]) as markup:
                findings = scan_markup(place, markup, self._styles)
            cells = self._book.get_sheet_by_name(sheet)
            last_row, last_column = cells.end or (0, 0)
            check_cells(place, last_row + 1, last_column + 1)
            rows: list[list[Any]] = cells.to_python(skip_empty_area=False)
        _apply_findings(findings, rows)
        merged = cells.merged_cell_ranges if findings.has_merged_cells else None
        return sheet_grid(place, rows, merged or (), options, epoch_1904=self._styles.epoch_1904)

    @contextmanager
    def _reporting_damage(self) -> Iterator[None]:
        try:
            yield
        except UnreadableFile:
            raise
        except (
            CalamineError,
            zipfile.BadZipFile,
            zlib.error,
            ElementTree.ParseError,
            EOFError,
            LookupError,
            RuntimeError,
            ValueError,
        ) as error:
            raise damaged(self.name, error) from error

    def _xml(self, part: str) -> ElementTree.Element:
        return ElementTree.fromstring(self._archive.read(self._parts[part]))

    def _find_sheet_parts(self, workbook: ElementTree.Element) -> dict[str, str]:
        targets = {link.get("Id"): link.get("Target", "") for link in self._xml("xl/_rels/workbook.xml.rels")}
        return {
            sheet.attrib["name"]: posixpath.normpath(posixpath.join("/xl", targets[link])).lstrip("/").lower()
            for sheet in workbook.iterfind("{*}sheets/{*}sheet")
            for key, link in sheet.attrib.items()
            if key.endswith("}id") and link in targets
        }

    def _read_styles(self, workbook: ElementTree.Element) -> WorkbookStyles:
        paddings, dates = {}, []
        if "xl/styles.xml" in self._parts:
            styles = self._xml("xl/styles.xml")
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
