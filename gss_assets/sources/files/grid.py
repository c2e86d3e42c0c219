"""A sheet or a text file before it has a header or types: columns of cells, each with its text and its kind."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from enum import IntEnum
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Positions = NDArray[np.intp]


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
_PADDING = " \t\r\n\x00\u200b\ufeff"


@dataclass(frozen=True)
class Cells:
    text: pa.Array
    """Null where the cell is blank."""
    kinds: NDArray[np.int8]

    @classmethod
    def of_text(cls, text: pa.Array) -> "Cells":
        tidy = _tidy(text)
        return cls(tidy, to_mask(tidy.is_valid()).astype(np.int8))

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
        text = pa.nulls(len(codes), pa.string())
        for python_type, code in _CODES.items():
            if (chosen := codes == code).any():
                kinds[chosen] = _KINDS[python_type]
                text = pc.replace_with_mask(text, chosen, _as_text(python_type, objects[chosen].tolist()))
        if (numbers := codes == _CODES[float]).any():
            kinds[np.flatnonzero(numbers)[~np.isfinite(objects[numbers].astype(float))]] = CellKind.ERROR
        kinds[to_mask(text.is_null())] = CellKind.BLANK
        return cls(text, kinds)

    def __len__(self) -> int:
        return len(self.kinds)

    def take(self, positions: Positions) -> "Cells":
        return Cells(self.text.take(positions), self.kinds[positions])

    def without(self, unwanted: Mask) -> "Cells":
        """The same cells, blank where `unwanted`."""
        return Cells(pc.if_else(unwanted, None, self.text), np.where(unwanted, 0, self.kinds).astype(np.int8))

    def are(self, *kinds: CellKind) -> Mask:
        return np.logical_or.reduce([self.kinds == int(kind) for kind in kinds])  # type: ignore[no-any-return]

    @property
    def filled(self) -> Mask:
        return self.kinds.astype(bool)


@dataclass(frozen=True)
class Grid:
    place: str
    """The file, and the sheet if any, as messages name them."""
    columns: Sequence[Cells]
    """From cell A1, all of one length."""
    field_counts: Positions | None = None
    """For delimited text, how many fields each row had."""
    epoch_1904: bool = False
    warnings: Sequence[str] = ()

    def filled_rows(self) -> Positions:
        return np.flatnonzero(np.logical_or.reduce([cells.filled for cells in self.columns]))

    def row(self, position: int) -> dict[int, str]:
        """The texts of a row's filled cells, by column."""
        return {
            index: cells.text[position].as_py() for index, cells in enumerate(self.columns) if cells.kinds[position]
        }


def cell_name(row: int, column: int) -> str:
    """B2 for row 1, column 1."""
    letters = ""
    column += 1
    while column:
        column, letter = divmod(column - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{row + 1}"


def excerpt(text: str, limit: int = 60) -> str:
    return repr(text if len(text) <= limit else text[:limit] + "…")


def spell_row(row: Mapping[int, str]) -> str:
    return excerpt(" | ".join(row.values()), 100)


def to_mask(flags: pa.Array) -> Mask:
    known = flags.fill_null(False) if flags.null_count else flags
    return known.to_numpy(zero_copy_only=False)  # type: ignore[no-any-return]


def match_cells(text: pa.Array, pattern: str) -> Mask:
    return to_mask(pc.match_substring_regex(text, pattern))


def _as_text(python_type: type, values: list[Any]) -> pa.Array:
    if python_type is str:
        return _tidy(pa.array(values, pa.string()))
    if python_type is CellFault:
        return pa.array([fault.text for fault in values])
    if python_type is time:
        return pa.array([value.isoformat() for value in values])
    if python_type is timedelta:
        return pa.array([_spell_duration(value) for value in values])
    text = pa.array(values).cast(pa.string())
    return pc.replace_substring(text, ".000000", "") if python_type is datetime else text


def _spell_duration(span: timedelta) -> str:
    minutes, seconds = divmod(round(abs(span.total_seconds())), 60)
    return f"{'-' if span < timedelta() else ''}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"


def _tidy(text: pa.Array) -> pa.Array:
    """Removes the differences that nobody can see: padding, no-break spaces, accents stored apart."""
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.replace_substring_regex(text, "[\u00a0\u202f\u2007\u2009]", " ")
        if (apart := match_cells(text, "[\u0300-\u036f]")).any():
            # In pyarrow 14, utf8_normalize composes nothing.
            composed = [unicodedata.normalize("NFC", each) for each in text.filter(pa.array(apart)).to_pylist()]
            text = pc.replace_with_mask(text, apart, pa.array(composed, text.type))
    text = pc.utf8_trim(text, _PADDING)
    return pc.if_else(pc.equal(text, ""), None, text)
