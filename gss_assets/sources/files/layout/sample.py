"""What some rows of a grid look like, which is how a header, units and notes are told from data."""

from dataclasses import dataclass

import numpy as np

from gss_assets.sources.files.cells.grid import CellKind, Cells, Grid
from gss_assets.sources.files.cells.row_set import Mask, Positions
from gss_assets.sources.files.cells.text_bytes import match_cells
from gss_assets.sources.files.cells.values import DATE_SHAPE, NUMBER_SHAPE, looking_like

SAMPLE_ROWS = 100
_NO_VALUE = r"(?i)^(?:n/?[ad]|s/d|null|none|nan|-+|#(?:n/[ad]|.+[!?]))$"


@dataclass(frozen=True)
class RowSample:
    """Masks of rows by columns."""

    cells: Cells
    """Column after column, so that a pattern is compiled once however wide the grid is."""
    filled: Mask
    numbers: Mask
    dates: Mask
    words: Mask
    """Any other cell, unless it says that there is no value."""

    @classmethod
    def of(cls, grid: Grid, rows: Positions) -> "RowSample":
        cells = Cells.joined([column.take(rows) for column in grid.columns])
        numbers = looking_like(cells, CellKind.NUMBER, NUMBER_SHAPE)
        dates = looking_like(cells, CellKind.DATE, DATE_SHAPE)
        words = cells.are(CellKind.TEXT, CellKind.BOOLEAN) & ~numbers & ~dates & ~match_cells(cells.text, _NO_VALUE)
        return cls(cells, *(mask.reshape(len(grid.columns), -1).T for mask in (cells.filled, numbers, dates, words)))

    @property
    def values(self) -> Mask:
        return self.numbers | self.dates

    def matching(self, pattern: str) -> Mask:
        return self._by_row(match_cells(self.cells.text, pattern))

    def are(self, kind: CellKind) -> Mask:
        return self._by_row(self.cells.are(kind))

    def typed(self, rows: slice) -> Mask:
        """The columns that hold numbers or dates in those rows, but for a stray word."""
        values, words = (self.numbers[rows] | self.dates[rows]).sum(axis=0), self.words[rows].sum(axis=0)
        return np.asarray(values > 9 * words)

    def _by_row(self, flags: Mask) -> Mask:
        return flags.reshape(self.filled.shape[::-1]).T
