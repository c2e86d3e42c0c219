"""What is wrong with some cells of one column, and how a column settles a value that has two readings."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from gss_assets.model.locales import Conventions
from gss_assets.sources.files.grid import Mask


class BadCells(Exception):
    def __init__(self, cells: Mask | Sequence[int], reason: str, remedy: str) -> None:
        super().__init__(reason)
        self.positions = np.flatnonzero(cells) if isinstance(cells, np.ndarray) else np.array(cells, np.intp)
        self.reason = reason
        self.remedy = remedy


class WrongType(BadCells):
    """The cells are not of this type at all, so inference may try another."""

    def __init__(self, cells: Mask | Sequence[int], reason: str) -> None:
        remedy = "Correct the cells, declare the column as string in `schema`, or list the text in `null_values`."
        super().__init__(cells, reason, remedy)


@dataclass(frozen=True)
class ColumnContext:
    """What a column's cells are read with, and where its warnings go."""

    conventions: Conventions = field(default_factory=Conventions)
    epoch_1904: bool = False
    from_workbook: bool = False
    warnings: list[str] = field(default_factory=list)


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
        if only_first.any() and only_second.any():
            first = bool(only_first.sum() >= only_second.sum()) if locale is None else locale
            raise BadCells(
                only_second if first else only_first,
                f"is written with {self._name(not first)}, and other cells of the column with {self._name(first)}",
                "Write the whole column one way.",
            )
        if only_first.any() or only_second.any():
            first = bool(only_first.any())
            if either.any() and locale not in (None, first):
                context.warnings.append(f"was read with {self._name(first)}, as its cells show, against `locale`.")
            return first
        if either.any() and locale is None:
            raise BadCells(
                either,
                f"can be read with {self.first} or with {self.second}",
                f"Set `locale` to say which: {self.example}.",
            )
        return bool(locale)

    def _name(self, first: bool) -> str:
        return self.first if first else self.second
