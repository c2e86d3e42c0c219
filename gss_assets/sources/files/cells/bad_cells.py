"""What is wrong with some cells of one column, and how a column settles a value that has two readings."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto

import numpy as np

from gss_assets.model.locales import Conventions
from gss_assets.sources.files.cells.row_set import Mask
from gss_assets.sources.files.cells.shelf import Shelf

CELLS_SHOWN = 5


class CellRule(IntEnum):
    """What cells are checked for, in order. A column is reported for the first check that any of its cells fails."""

    VALUE = auto()
    PRESENCE = auto()
    TYPE = auto()
    AGREEMENT = auto()
    """From here on, the other cells of the column have a say."""
    ZONE = auto()
    DIGITS = auto()
    WHOLENESS = auto()
    SIZE = auto()


class BadCells(Exception):
    def __init__(self, cells: Mask | Sequence[int], check: CellRule, reason: str, remedy: str) -> None:
        super().__init__(reason)
        self.positions = np.flatnonzero(cells) if isinstance(cells, np.ndarray) else np.array(cells, np.intp)
        self.count = len(self.positions)
        self.check = check
        self.reason = reason
        self.remedy = remedy


class WrongType(BadCells):
    """The cells are not of this type at all, so inference may try another."""

    def __init__(self, cells: Mask | Sequence[int], reason: str, check: CellRule = CellRule.TYPE) -> None:
        remedy = "Correct the cells, declare the column as string in `schema`, or list the text in `null_values`."
        super().__init__(cells, check, reason, remedy)


class CellTally:
    """How many cells of a whole column are of some sort, for a rule that sees one part at a time."""

    def __init__(self, known: Mapping[str, int] | None = None) -> None:
        self._known = known or {}
        self._first_answers: dict[str, int] = {}
        self.counted: Counter[str] = Counter()

    def count(self, sort: str, cells: Mask) -> int:
        """Adds a part's cells. Until the column has been gone through once, the answer is the count so far."""
        self.counted[sort] += int(np.count_nonzero(cells))
        answer = max(self.counted[sort], self._known.get(sort, 0))
        self._first_answers.setdefault(sort, answer)
        return answer

    def was_known(self, *, exactly: bool) -> bool:
        """Whether every part was told the final counts, or at least which of them are zero."""
        answers = self._first_answers.items()
        return all(answer >= self.counted[sort] or (answer and not exactly) for sort, answer in answers)

    def so_far(self) -> "CellTally":
        """For going through the column again."""
        return CellTally(Counter(self._known) | self.counted)


@dataclass(frozen=True)
class ColumnContext:
    """What a column's cells are read with, and where its warnings go."""

    conventions: Conventions = field(default_factory=Conventions)
    epoch_1904: bool = False
    from_workbook: bool = False
    warnings: list[str] = field(default_factory=list)
    tally: CellTally = field(default_factory=CellTally)
    shelf: Shelf = field(default_factory=Shelf)
    is_secret: bool = False


@dataclass(frozen=True)
class Ambiguity:
    """Two ways to write one kind of value, such as day first and month first."""

    first: str
    second: str
    example: str

    def settle(
        self, only_first: Mask, only_second: Mask, either: Mask, locale: bool | None, context: ColumnContext
    ) -> bool:
        """Whether the column is written the first way. Its own cells decide; failing that, the locale."""
        firsts, seconds = context.tally.count(self.first, only_first), context.tally.count(self.second, only_second)
        if firsts and seconds:
            first = firsts >= seconds if locale is None else locale
            raise BadCells(
                only_second if first else only_first,
                CellRule.AGREEMENT,
                f"is written with {self._name(not first)}, and other cells of the column with {self._name(first)}",
                "Write the whole column one way.",
            )
        if firsts or seconds:
            first = bool(firsts)
            if either.any() and locale not in (None, first):
                context.warnings.append(f"was read with {self._name(first)}, as its cells show, against `locale`.")
            return first
        if either.any() and locale is None:
            raise BadCells(
                either,
                CellRule.AGREEMENT,
                f"can be read with {self.first} or with {self.second}",
                f"Set `locale` to say which: {self.example}.",
            )
        return bool(locale)

    def _name(self, first: bool) -> str:
        return self.first if first else self.second
