"""What calamine leaves out of a worksheet: errors, formulas never calculated, number formats, its true size.

Parsing the XML a second time would cost more than the whole read, so it is searched for just these.
"""

import html
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import IO

import numpy as np

from gss_assets.sources.files.cells.dates import from_serial
from gss_assets.sources.files.cells.grid import CellFault
from gss_assets.sources.files.cells.text_bytes import Bytes, starts_of
from gss_assets.sources.files.limits import check_cells
from gss_assets.sources.files.workbooks.sheets import without_result

_CHUNK = 2**22
_WINDOW = 2**18
_PREFIX = re.compile(rb"<(\w+:)worksheet\b")
_ERROR = re.compile(rb"""t=(?:"e"|'e')[^<>]*(?<!/)>""")
_FORMULA = rb"<f(?:\s[^<>]*)?(?:/>|>[^<]*</f>)\s*"
_NO_RESULT = re.compile(_FORMULA + rb"(?:<v\s*/>|<v></v>|</c>)")
_ZERO_RESULT = re.compile(_FORMULA + rb"<v>0</v>")
_OTHER_RESULT = re.compile(_FORMULA + rb"<v>(?!0?<)")
_WIDE_CELL = re.compile(rb""" r=["']([A-Z]{2,})\d+["'][^<>]*(?<!/)>(?!\s*</c>)""")
_CONTENT_ENDS = (b"</v>", b"</is>", b"</f>")
_REFERENCE = re.compile(rb"""\sr=["']([A-Z]*)(\d+)""")
_CELL_TAG = re.compile(rb"<c(?:[\s/][^<>]*)?>")
_ROW_TAG = re.compile(rb"<row[\s/>]")
_VALUE = re.compile(rb"<v>([^<]+)")
_FORMULA_TEXT = re.compile(rb"<f\b[^<>]*>([^<]*)")

Position = tuple[int, int]


@dataclass(frozen=True)
class WorkbookStyles:
    paddings: Mapping[int, str]
    dates: Iterable[int]
    epoch_1904: bool
    awaits_calculation: bool
    """Programs that cannot calculate set this, and some store 0 as every formula's result."""


@dataclass
class MarkupFindings:
    values: dict[Position, object] = field(default_factory=dict)
    paddings: dict[Position, str] = field(default_factory=dict)
    has_merged_cells: bool = False


def scan_markup(place: str, sheet: IO[bytes], styles: WorkbookStyles) -> MarkupFindings:
    findings = MarkupFindings()
    width = 1
    cells_seen = 0
    for chunk in _chunks(sheet):
        if (last := chunk.last_content()) >= 0:
            height = chunk.position(last)[0] + 1
            cells_seen += chunk.count(b"</v>") + chunk.count(b"</is>")
            width = max(width, cells_seen // max(height, 1), *_wide_columns(chunk))
            check_cells(place, height, width)
        findings.has_merged_cells |= chunk.has(b"<mergeCell ")
        findings.values.update(_faults(chunk, styles))
        findings.values.update(_early_dates(chunk, styles))
        for match in _styled(chunk.xml, styles.paddings, b""):
            findings.paddings[chunk.position(match.start())] = styles.paddings[int(match[1])]
    return findings


@dataclass(frozen=True)
class _Chunk:
    """Whole rows of a worksheet."""

    xml: bytes
    rows_before: int

    def windows(self, length: int) -> Iterator[Bytes]:
        """Pieces that fit the processor's cache. A text of that length is whole in just one."""
        content = np.frombuffer(self.xml, np.uint8)
        return (content[at : at + _WINDOW + length - 1] for at in range(0, len(content), _WINDOW))

    def count(self, text: bytes) -> int:
        """In markup, which repeats a few letters, this is several times faster than the methods of bytes."""
        if not all(letter in self.xml for letter in text):
            return 0
        return sum(int(np.count_nonzero(starts_of(text, window))) for window in self.windows(len(text)))

    def has(self, text: bytes) -> bool:
        return self.count(text) > 0

    def last_content(self) -> int:
        last = -1
        for end in _CONTENT_ENDS:
            last = max(last, self.xml.rfind(end, last + 1))
        return last

    def cell_start(self, inside: int) -> int:
        start = self.xml.rfind(b"<c", 0, inside)
        while start > 0 and not _CELL_TAG.match(self.xml, start):
            start = self.xml.rfind(b"<c", 0, start)
        return max(start, 0)

    def cell(self, inside: int) -> bytes:
        start = self.cell_start(inside)
        return self.xml[start : self.xml.find(b"</c>", start)]

    def position(self, inside: int) -> Position:
        start = self.cell_start(inside)
        if (own := self._reference(start)) and own[1]:
            return int(own[2]) - 1, _column_number(own[1]) - 1
        # References are optional: without one, a cell follows the one before it.
        row_start = max(self.xml.rfind(b"<row", 0, start), 0)
        column = 0
        for tag in _CELL_TAG.finditer(self.xml, row_start, start):
            stated = self._reference(tag.start())
            column = _column_number(stated[1]) if stated else column + 1
        return self.row_at(row_start), column

    def row_at(self, row_start: int) -> int:
        stated = self._reference(row_start)
        return int(stated[2]) - 1 if stated else self._rows.get(row_start, self.rows_before)

    @cached_property
    def _rows(self) -> dict[int, int]:
        """By where each starts. A row without a number follows the one before it."""
        rows, row = {}, self.rows_before - 1
        for tag in _ROW_TAG.finditer(self.xml):
            stated = self._reference(tag.start())
            rows[tag.start()] = row = int(stated[2]) - 1 if stated else row + 1
        return rows

    def _reference(self, tag_start: int) -> re.Match[bytes] | None:
        return _REFERENCE.search(self.xml, tag_start, self.xml.find(b">", tag_start))


def _chunks(sheet: IO[bytes]) -> Iterator[_Chunk]:
    pending = sheet.read(_CHUNK)
    if b"\0" in pending[:4]:
        raise ValueError("a sheet is in UTF-16, which calamine takes for empty")
    prefix = match[1] if (match := _PREFIX.search(pending, 0, 4096)) else b""
    row_end = b"</" + prefix + b"row>"
    rows = 0
    while pending:
        more = sheet.read(max(_CHUNK, len(pending)) if row_end not in pending else _CHUNK)
        whole, end, rest = pending.rpartition(row_end) if more else (pending, b"", b"")
        xml, pending = whole + end, rest + more
        if prefix:
            xml = xml.replace(b"<" + prefix, b"<").replace(b"</" + prefix, b"</")
        yield (chunk := _Chunk(xml, rows))
        if pending and (last := xml.rfind(b"<row")) >= 0:
            rows = chunk.row_at(last) + 1


def _wide_columns(chunk: _Chunk) -> Iterable[int]:
    """The numbers of the columns past Z that have a value."""
    for window in chunk.windows(len('="AA')):
        capitals = window - ord("A") < 26
        if ((window[:-3] == ord("=")) & capitals[2:-1] & capitals[3:]).any():
            return map(_column_number, set(_WIDE_CELL.findall(chunk.xml)))
    return ()


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = number * 26 + letter - ord("A") + 1
    return number


def _faults(chunk: _Chunk, styles: WorkbookStyles) -> Iterator[tuple[Position, CellFault]]:
    has_errors = chunk.has(b'"e"') or chunk.has(b"'e'")
    for match in _ERROR.finditer(chunk.xml) if has_errors else ():
        if value := _VALUE.search(chunk.cell(match.start())):
            yield chunk.position(match.start()), CellFault(value[1].decode(errors="replace"))
    if not chunk.has(b"<f"):
        return
    unfinished = list(_NO_RESULT.finditer(chunk.xml))
    if styles.awaits_calculation and not _OTHER_RESULT.search(chunk.xml):
        unfinished += _ZERO_RESULT.finditer(chunk.xml)
    for match in unfinished:
        cell = chunk.cell(match.start())
        # A formula whose result is empty text was calculated.
        if not (b't="str"' in cell and b"<v" in cell) and (formula := _FORMULA_TEXT.search(cell)):
            text = html.unescape(formula[1].decode(errors="replace"))
            yield chunk.position(match.start()), without_result(text)


def _early_dates(chunk: _Chunk, styles: WorkbookStyles) -> Iterator[tuple[Position, object]]:
    """Calamine gives a date before the epoch as a time of day."""
    if not chunk.has(b">-"):
        return
    for match in _styled(chunk.xml, styles.dates, rb"\s*<v>(-\d+(?:\.\d+)?)<"):
        moment = from_serial(float(match[2]), styles.epoch_1904)
        if moment is not None:
            is_day = float(match[2]).is_integer()
            yield chunk.position(match.start()), moment.date() if is_day else moment


def _styled(xml: bytes, styles: Iterable[int], content: bytes) -> Iterable[re.Match[bytes]]:
    numbers = b"|".join(b"%d" % style for style in styles)
    return re.finditer(rb""" s=["'](%s)["'][^<>]*(?<!/)>%s""" % (numbers, content), xml) if numbers else ()
