"""Sets of row numbers at one bit a row, so that a rule can speak of all the rows of a file of any size."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Positions = NDArray[np.intp]

_WINDOW_ROWS = 2**16


@dataclass(frozen=True, repr=False)
class RowSet:
    bits: int = 0

    @classmethod
    def below(cls, stop: int) -> "RowSet":
        return cls((1 << max(stop, 0)) - 1)

    @classmethod
    def only(cls, row: int) -> "RowSet":
        return cls(1 << row)

    @classmethod
    def union(cls, sets: Iterable["RowSet"]) -> "RowSet":
        bits = 0
        for each in sets:
            bits |= each.bits
        return cls(bits)

    def __and__(self, other: "RowSet") -> "RowSet":
        return RowSet(self.bits & other.bits)

    def __or__(self, other: "RowSet") -> "RowSet":
        return RowSet(self.bits | other.bits)

    def __sub__(self, other: "RowSet") -> "RowSet":
        return RowSet(self.bits ^ (self.bits & other.bits))

    def __bool__(self) -> bool:
        return bool(self.bits)

    def __len__(self) -> int:
        return self.bits.bit_count()

    def __contains__(self, row: int) -> bool:
        return bool(self.bits >> row & 1)

    @property
    def first(self) -> int:
        return (self.bits & -self.bits).bit_length() - 1

    @property
    def last(self) -> int:
        return self.bits.bit_length() - 1

    def since(self, row: int) -> "RowSet":
        return RowSet(self.bits >> row << row)

    def mask(self, start: int, stop: int) -> Mask:
        packed = np.frombuffer(self._bytes[start // 8 : stop // 8 + 1] or b"\0", np.uint8)
        return np.unpackbits(packed, count=stop - start + start % 8, bitorder="little")[start % 8 :].view(bool)

    def holds(self, rows: Positions) -> Mask:
        packed = np.frombuffer(self._bytes, np.uint8).take(rows >> 3, mode="clip")
        return np.asarray((packed >> (rows & 7).astype(np.uint8) & 1).view(bool) & (rows <= self.last))

    def windows(self, start: int = 0, *, backwards: bool = False) -> Iterator[Positions]:
        """The rows from `start` on, some at a time. No window is empty."""
        end = self.last + 1
        for at in range(start, end, _WINDOW_ROWS)[:: -1 if backwards else 1]:
            if len(rows := np.flatnonzero(self.mask(at, min(at + _WINDOW_ROWS, end)))):
                yield rows + at

    def head(self, count: int, start: int = 0) -> Positions:
        found = np.zeros(0, np.intp)
        for rows in self.windows(start):
            if len(found := np.concatenate([found, rows])) >= count:
                break
        return found[:count]

    def at(self, places: Positions) -> Positions:
        """The rows that are at those places in the set, counted from 0."""
        found, passed = [np.zeros(0, np.intp)], 0
        for rows in self.windows():
            found.append(rows[places[(passed <= places) & (places < passed + len(rows))] - passed])
            passed += len(rows)
        return np.concatenate(found)

    def tail(self, count: int) -> Positions:
        found = np.zeros(0, np.intp)
        for rows in self.windows(backwards=True):
            if len(found := np.concatenate([rows, found])) >= count:
                break
        return found[max(len(found) - count, 0) :]

    @cached_property
    def _bytes(self) -> bytes:
        return self.bits.to_bytes(self.bits.bit_length() // 8 + 1, "little")


class RowMarks:
    """Gathers a set from masks, given from the top down."""

    def __init__(self) -> None:
        self._packed = bytearray()

    def add(self, start: int, mask: Mask) -> "RowMarks":
        if mask.any():
            packed = np.packbits(np.concatenate([np.zeros(start % 8, bool), mask]), bitorder="little")
            if len(self._packed) > start // 8:
                packed[0] |= self._packed.pop()
            self._packed += bytes(start // 8 - len(self._packed)) + packed.tobytes()
        return self

    def add_rows(self, rows: Positions) -> "RowMarks":
        return self.add(int(rows[0]), np.bincount(rows - rows[0]) > 0) if len(rows) else self

    def rows(self) -> RowSet:
        return RowSet(int.from_bytes(self._packed, "little"))
