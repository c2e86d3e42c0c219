"""A sheet or a text file before it has a header or types: columns of cells, each with its text and its kind."""

import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from enum import IntEnum
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gss_assets.sources.files.cells.row_set import Mask, Positions, RowMarks, RowSet
from gss_assets.sources.files.cells.text_bytes import bytes_of, is_filled, match_cells, text_of, to_mask
from gss_assets.sources.files.secrecy import NOT_SHOWN


class CellKind(IntEnum):
    BLANK = 0
    TEXT = 1
    NUMBER = 2
    """A stored number. Its text has a decimal point, whatever the locale."""
    DATE = 3
    """A stored date or timestamp. Its text is ISO 8601."""
    BOOLEAN = 4
    ERROR = 5
    """The cell has no value, and its text says why."""


class CellFault(NamedTuple):
    """Stands for a cell that has no usable value."""

    text: str


_KINDS: dict[type, CellKind] = {
    str: CellKind.TEXT,
    float: CellKind.NUMBER,
    int: CellKind.NUMBER,
    date: CellKind.DATE,
    datetime: CellKind.DATE,
    bool: CellKind.BOOLEAN,
    time: CellKind.TEXT,
    timedelta: CellKind.TEXT,
    CellFault: CellKind.ERROR,
}
_CODES = {python_type: code for code, python_type in enumerate(_KINDS)}
_STORED_AS = {float: pa.float64(), int: pa.int64(), date: pa.date32(), datetime: pa.timestamp("us"), bool: pa.bool_()}
_PADDING = " \t\r\n\x00\u200b\ufeff"
# In UTF-8, all that is tidied besides ASCII starts with the first of these bytes, or with one from the second on.
_NO_BREAK_LEAD, _ACCENT_LEAD = 0xC2, 0xCC


@dataclass(frozen=True)
class Cells:
    text: pa.Array
    """Null where the cell is blank."""
    kinds: NDArray[np.int8]

    @classmethod
    def of_text(cls, text: pa.Array) -> "Cells":
        return cls.of_tidy_text(_tidy(text))

    @classmethod
    def of_tidy_text(cls, text: pa.Array) -> "Cells":
        return cls(text, is_filled(text).view(np.int8))

    @classmethod
    def of_rows(cls, rows: Sequence[Sequence[Any]]) -> list["Cells"]:
        """The columns of a workbook's Python values. Rows are walked in the order in which they lie in memory."""
        shape = len(rows), len(rows[0]) if rows else 0
        objects = np.fromiter(chain.from_iterable(rows), object, shape[0] * shape[1]).reshape(shape)
        codes = np.frombuffer(bytes(map(_CODES.__getitem__, map(type, chain.from_iterable(rows)))), np.int8)
        return list(map(cls._of_values, objects.T, codes.reshape(shape).T))

    @classmethod
    def _of_values(cls, objects: NDArray[Any], codes: NDArray[np.int8]) -> "Cells":
        kinds = np.zeros(len(codes), np.int8)
        texts, places = [pa.array([], pa.string())], np.zeros(len(codes), np.intp)
        for python_type, code in _CODES.items():
            if len(chosen := np.flatnonzero(codes == code)):
                values, kinds[chosen] = objects[chosen], _KINDS[python_type]
                if python_type is float:
                    values = values.astype(float)
                    kinds[chosen[~np.isfinite(values)]] = CellKind.ERROR
                places[chosen] = np.arange(len(chosen)) + sum(map(len, texts))
                texts.append(_as_text(python_type, values))
        text = pa.concat_arrays(texts).take(places)
        kinds[to_mask(text.is_null())] = CellKind.BLANK
        return cls(text, kinds)

    @classmethod
    def joined(cls, parts: Sequence["Cells"]) -> "Cells":
        return cls(pa.concat_arrays([each.text for each in parts]), np.concatenate([each.kinds for each in parts]))

    def __len__(self) -> int:
        return len(self.kinds)

    def take(self, positions: Positions) -> "Cells":
        return Cells(self.text.take(positions), self.kinds[positions])

    def where(self, chosen: Mask) -> "Cells":
        """The chosen cells. Those of one unbroken run, as under a header, are not copied."""
        run = slice(first := int(chosen.argmax()), first + int(np.count_nonzero(chosen)))
        return Cells(self.text[run], self.kinds[run]) if chosen[run].all() else self.take(np.flatnonzero(chosen))

    def without(self, unwanted: Mask) -> "Cells":
        """The same cells, blank where `unwanted`."""
        if not unwanted.any():
            return self
        return Cells(pc.if_else(unwanted, None, self.text), np.where(unwanted, 0, self.kinds).astype(np.int8))

    def are(self, *kinds: CellKind) -> Mask:
        return np.logical_or.reduce([self.kinds == int(kind) for kind in kinds])  # type: ignore[no-any-return]

    @property
    def filled(self) -> Mask:
        return self.kinds.astype(bool)


@dataclass(frozen=True)
class GridColumn:
    """A column in parts, of which only one need be in memory. A grid's columns are all cut at the same rows."""

    bounds: Sequence[int]
    """The row at which each part starts, and then the number of rows."""
    load: Callable[[int], Cells]
    """Gives a part, by its number."""
    filled: RowSet

    @classmethod
    def of(cls, cells: Cells) -> "GridColumn":
        return cls((0, len(cells)), lambda _: cells, RowMarks().add(0, cells.filled).rows())

    def spans(self, rows: RowSet) -> Iterator[tuple[int, int, Mask]]:
        """The parts that have any of `rows`: each one's number, its first row, and which of its rows those are."""
        for part, start in enumerate(self.bounds[:-1]):
            if (chosen := rows.mask(start, self.bounds[part + 1])).any():
                yield part, start, chosen

    def where(self, test: Callable[[Cells], Mask], rows: RowSet) -> RowSet:
        marks = RowMarks()
        for part, start, chosen in self.spans(rows & self.filled):
            marks.add(start, chosen & test(self.load(part)))
        return marks.rows()

    def take(self, rows: Positions) -> Cells:
        """`rows` are in ascending order."""
        parts = np.searchsorted(self.bounds, rows, "right") - 1
        taken = [
            self.load(part).take(rows[parts == part] - self.bounds[part]) for part in np.unique(parts).tolist() or [0]
        ]
        return Cells.joined(taken)

    def text_at(self, row: int) -> str | None:
        part = bisect_right(self.bounds, row) - 1
        return self.load(part).text[row - self.bounds[part]].as_py()  # type: ignore[no-any-return]


@dataclass(frozen=True)
class ChosenCells:
    """A column's cells in some rows, part by part, as often as they are asked for."""

    column: GridColumn
    rows: RowSet

    def __iter__(self) -> Iterator[Cells]:
        if not self.rows:
            yield self.column.take(np.zeros(0, np.intp))
        for part, _, chosen in self.column.spans(self.rows):
            cells = self.column.load(part)
            yield cells if chosen.all() else cells.where(chosen)


@dataclass(frozen=True)
class Grid:
    place: str
    """The file, and the sheet if any, as messages name them."""
    columns: Sequence[GridColumn]
    """From cell A1, all of one length."""
    field_counts: Mapping[int, RowSet] | None = None
    """For delimited text, the rows that had each number of fields."""
    epoch_1904: bool = False
    warnings: Sequence[str] = ()
    has_secrets: bool = False
    """Whether a row may hold a cell that no message may quote."""

    @property
    def height(self) -> int:
        return self.columns[0].bounds[-1]

    @cached_property
    def filled_rows(self) -> RowSet:
        return RowSet.union(column.filled for column in self.columns)

    def row(self, position: int) -> dict[int, str]:
        """The texts of a row's filled cells, by column."""
        texts = (column.text_at(int(position)) for column in self.columns)
        return {index: text for index, text in enumerate(texts) if text is not None}

    def quote(self, position: int) -> str:
        return f"cells {NOT_SHOWN}" if self.has_secrets else spell_row(self.row(position))


def cell_name(row: int, column: int) -> str:
    """B2 for row 1, column 1."""
    return f"{column_letters(column)}{row + 1}"


def column_letters(column: int) -> str:
    letters = ""
    column += 1
    while column:
        column, letter = divmod(column - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return letters


def excerpt(text: str, limit: int = 60) -> str:
    return repr(text if len(text) <= limit else text[:limit] + "…")


def spell_row(row: Mapping[int, str]) -> str:
    return excerpt(" | ".join(row.values()), 100)


def _as_text(python_type: type, values: NDArray[Any]) -> pa.Array:
    if python_type is str:
        return _tidy(pa.array(values, pa.string()))
    if python_type is CellFault:
        return pa.array([fault.text for fault in values])
    if python_type is time:
        return pa.array([value.isoformat() for value in values])
    if python_type is timedelta:
        return pa.array([_spell_duration(value) for value in values])
    text = pa.array(values, _STORED_AS[python_type]).cast(pa.string())
    return pc.replace_substring(text, ".000000", "") if python_type is datetime else text


def _spell_duration(span: timedelta) -> str:
    minutes, seconds = divmod(round(abs(span.total_seconds())), 60)
    return f"{'-' if span < timedelta() else ''}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"


def _tidy(text: pa.Array) -> pa.Array:
    """Removes the differences that nobody can see: padding, no-break spaces, accents stored apart."""
    content, offsets = bytes_of(text)
    highest = content.max(initial=0)
    if highest >= _ACCENT_LEAD or (highest >= _NO_BREAK_LEAD and (content == _NO_BREAK_LEAD).any()):
        text = pc.replace_substring_regex(text, "[\u00a0\u202f\u2007\u2009]", " ")
        if (apart := match_cells(text, "[\u0300-\u036f]")).any():
            # In pyarrow 14, utf8_normalize composes nothing.
            composed = [unicodedata.normalize("NFC", each) for each in text.filter(pa.array(apart)).to_pylist()]
            text = pc.replace_with_mask(text, apart, pa.array(composed, text.type))
    elif content.min(initial=255) > ord(" ") or not _may_be_padded(content, offsets):
        return text_of(content, offsets, is_filled(text) & (offsets[1:] > offsets[:-1]))
    text = pc.utf8_trim(text, _PADDING)
    return pc.if_else(pc.equal(text, ""), None, text)


def _may_be_padded(content: NDArray[np.uint8], offsets: NDArray[np.int32]) -> bool:
    return any(content.take(edges, mode="clip").min() <= ord(" ") for edges in (offsets[:-1], offsets[1:] - 1))
