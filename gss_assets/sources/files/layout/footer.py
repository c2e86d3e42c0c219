"""Rows under a table that are not of it: notes, a report's last lines, or another table."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gss_assets.model.files import ReadOptions
from gss_assets.sources.files.cells.grid import CellKind, Grid
from gss_assets.sources.files.cells.row_set import Mask, Positions, RowMarks, RowSet
from gss_assets.sources.files.errors import ConversionError
from gss_assets.sources.files.layout.sample import SAMPLE_ROWS, RowSample

_NOTE = (
    r"(?i)^(?:(?:fuentes?|sources?|notas?|notes?|obs\.?|observaci\S+|aclaraci\S+|referencias?|n\.?b\.?) ?\d? ?:"
    r"|(?:generado|generated|elaborado|prepared|impreso|printed|exportado|exported)[ :]|p[aá]g(?:e|ina|\.) \d"
    r"|\(?\d[\d.,]* (?:rows?|records?|filas?|registros?)\b|\(?\*+\)? ?\w|\(\d\) ?\D|[-=_*]{3,}|# |©"
    r"|(?:fin|end|eof)(?:$| del? | of )|\D{2,40}:$)"
)
_LABELLED = r"^\D{2,40}: "
_NOTE_WORD = r"(?i)^(?:fuentes?|sources?|notas?|notes?|observaciones)$"
_WORDS_IN_A_SENTENCE = 3
_UNDER_A_GAP = 4


class _Finding(NamedTuple):
    row: int
    what: str
    is_sure: bool = True
    is_last: bool = True


def check_footer(grid: Grid, rows: RowSet, totals: RowSet, options: ReadOptions) -> list[str]:
    """Raises when the last of `rows` are not the table's. Returns a warning when they only may not be."""
    if options.skip_footer == 0 or (found := _Footer(grid, rows - totals).find(options.ragged)) is None:
        return []
    count = (options.skip_footer or 0) + len(rows.since(found.row))
    row = f"row {found.row + 1} ({grid.quote(found.row)}) looks like {found.what}"
    remedy = f"Set `skip_footer: {count}` to end the table above it" if found.is_last else "Take it out of the file"
    # With a count already set, an error would leave no way to say that the row is data.
    if options.skip_footer:
        return [f"{row}, and was read as data. {remedy}."]
    if not found.is_sure:
        return [f"{row}, and was read as data. {remedy}; `skip_footer: 0` says that it is data."]
    raise ConversionError(f"{grid.place}: {row}. {remedy}; `skip_footer: 0` says that it is data.")


class _Footer:
    """Judges each row against those above it, among the first rows, the last, and those under an empty one."""

    def __init__(self, grid: Grid, rows: RowSet) -> None:
        apart = _set_apart(grid, rows)
        under_gaps = [rows.head(_UNDER_A_GAP, start) for start in apart.tail(SAMPLE_ROWS).tolist()]
        chosen = np.unique(np.concatenate([rows.head(SAMPLE_ROWS), rows.tail(SAMPLE_ROWS), *under_gaps]))
        self.grid, self.rows, self.apart = grid, chosen, apart.holds(chosen)
        self.sample = sample = RowSample.of(grid, self.rows)
        self.values = sample.values
        self.width = sample.filled.sum(axis=1)
        first = np.arange(len(chosen)), sample.filled.argmax(axis=1)
        self.marked = (sample.matching(_NOTE) & sample.words)[first]
        self.labelled = (sample.matching(_LABELLED)[first] & (self.width == 1)) | sample.matching(_NOTE_WORD)[first]
        # Whoever wrote "no value" in a cell was writing a row.
        self.has_null = np.asarray(sample.are(CellKind.ERROR).any(axis=1))
        self.is_text = np.asarray(~self.values.any(axis=1) & sample.words.any(axis=1) & ~self.has_null)

    def find(self, ragged: bool) -> _Finding | None:
        if len(self.rows) == 1 and self.marked[0] and self.width[0] == 1 < len(self.grid.columns):
            return _Finding(int(self.rows[0]), "a note in an empty table")
        doubt = None
        for at in np.flatnonzero(self.apart | self.marked | self.labelled | self.is_text).tolist():
            found = self._judge(at, ragged) if at else None
            if found and found.is_sure:
                return found
            doubt = doubt or found
        return doubt

    def _judge(self, at: int, ragged: bool) -> _Finding | None:
        sample, row, above = self.sample, int(self.rows[at]), slice(at)
        typed, usual = sample.typed(above), sample.filled[above].mean(axis=0) >= 0.9
        if self.apart[at] and self._heads_a_table(at, typed):
            return _Finding(row, "the start of another table")
        wordy = sample.words[above].any(axis=0) & ~self.values[above].any(axis=0)
        lacking = (usual & ~sample.filled[at:]).sum(axis=1)
        word_for_value = np.asarray((sample.words[at:] & typed).any(axis=1))
        clashes = word_for_value | (self.values[at:] & wordy).any(axis=1)
        is_odd = (lacking > 0) | clashes
        note, doubt = (_Finding(row, "a note under the table", is_sure) for is_sure in (True, False))
        if self._opens_notes(at, is_odd[0]):
            like_data = ~is_odd & ~self.marked[at:]
            # In a table of only text, a long note fills as many cells as a row does.
            if not like_data.any() or (self._has_colon(at) and like_data.sum() <= 2 and self.is_text[at:].all()):
                return note
            if self.marked[at] and is_odd[0]:
                return _Finding(row, "a note inside the table", is_sure=False, is_last=False)
        if not is_odd.all() or self.has_null[at]:
            return None
        is_lone = self.width[at] == 1 and self.is_text[at]
        if self.apart[at]:
            is_sparse = self.width[at] * 2 < usual.sum()
            if is_lone or is_sparse or word_for_value[0] or (clashes[0] and lacking[0]):
                return note
            return doubt if self.is_text[at] or clashes[0] else None
        if not (is_lone and lacking[0] and self.is_text[at:].all()):
            return None
        if at > 1 and (clashes[0] or self._is_sentence(at)):
            return note
        return doubt if clashes[0] or self._is_sentence(at) or (lacking[0] > 1 and not ragged) else None

    def _opens_notes(self, at: int, is_odd: bool) -> bool:
        """Whether the row starts as notes do, and no row above it does."""
        if self.marked[at] and not self.marked[:at].any():
            is_last = at + 1 == len(self.rows)
            ends_text = self.is_text[at] and is_last and (self._has_colon(at) or self.width[at] == 1)
            return bool(
                is_odd or (self.apart[at] and self.is_text[at]) or ends_text or self._first_cell(at).endswith(":")
            )
        return bool(is_odd and self.labelled[at] and not self.labelled[:at].any())

    def _first_cell(self, at: int) -> str:
        return next(iter(self.grid.row(self.rows[at]).values()))

    def _has_colon(self, at: int) -> bool:
        return ":" in self._first_cell(at)

    def _heads_a_table(self, at: int, typed: Mask) -> bool:
        """Whether the row, or one under its title, has names over the columns of numbers and dates."""
        names = at
        while names + 1 < len(self.rows) and self.width[names] == 1 and self.is_text[names]:
            names += 1
        if names + 1 == len(self.rows) or self.width[names] < 2 or not self.is_text[names]:
            return False
        return bool((self.sample.words[names] & typed).any() and self.values[names + 1].any())

    def _is_sentence(self, at: int) -> bool:
        ((column, text),) = self.grid.row(self.rows[at]).items()
        earlier = self.grid.columns[column].take(self.rows[:at]).text.drop_null().to_pylist()
        longest = max((len(each.split()) for each in earlier), default=0)
        return len(text.split()) >= max(_WORDS_IN_A_SENTENCE, longest + 2)


def _set_apart(grid: Grid, rows: RowSet) -> RowSet:
    """The rows with more empty ones above them than most have, since some exports are double-spaced."""
    if len(grid.filled_rows) == grid.filled_rows.last + 1:
        return RowSet()
    sizes: Counter[int] = Counter()
    for _, gaps in _gaps_above(grid, rows):
        sizes.update(dict(zip(*np.unique(gaps, return_counts=True), strict=True)))
    ordered = sorted(sizes)
    usual = ordered[np.searchsorted(np.cumsum([sizes[size] for size in ordered]), (len(rows) - 1) // 2, "right")]
    apart = RowMarks()
    for window, gaps in _gaps_above(grid, rows) if usual < ordered[-1] else ():
        apart.add_rows(window[gaps > usual])
    return apart.rows()


def _gaps_above(grid: Grid, rows: RowSet) -> Iterator[tuple[Positions, Positions]]:
    """Some of the rows at a time, each with how far it is from the last filled one."""
    previous = -1
    for filled in grid.filled_rows.windows():
        chosen = rows.holds(filled)
        yield filled[chosen], np.diff(filled, prepend=previous)[chosen]
        previous = filled[-1]
