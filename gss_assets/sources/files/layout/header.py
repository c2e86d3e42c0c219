"""Which row of a grid holds the column names, and which columns they name."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gss_assets.errors import did_you_mean
from gss_assets.model.columns import Column, name_key
from gss_assets.model.files import ReadOptions
from gss_assets.sources.files.cells.grid import Grid, column_letters, excerpt, spell_row
from gss_assets.sources.files.cells.row_set import Positions
from gss_assets.sources.files.errors import ConversionError
from gss_assets.sources.files.layout.header_doubts import check_header
from gss_assets.sources.files.layout.sample import SAMPLE_ROWS, RowSample
from gss_assets.sources.files.secrecy import NOT_SHOWN

_NOTE = re.compile(r"#\s*\w.*:|# \w+ \w|.*:$")


class MissingColumns(ConversionError):
    """The grid lacks columns of the schema, so the table may be on another sheet."""


class Header(NamedTuple):
    first_row: int
    last_row: int
    """-1 when there is no header."""
    names: Mapping[int, str]
    """By column. Columns without a name are left out."""
    warnings: Sequence[str] = ()


def find_header(grid: Grid, options: ReadOptions, schema: Sequence[Column]) -> Header:
    if not options.header:
        return Header(-1, -1, {})
    if options.header_row is not None:
        if options.header_row - 1 not in grid.filled_rows:
            raise MissingColumns(f"{grid.place}: `header_row` is {options.header_row}, and that row is empty.")
        return _header_at(grid, options.header_row - 1, options.header_rows)
    top = grid.filled_rows.head(SAMPLE_ROWS)
    if schema:
        return _best_match(grid, top, options.header_rows, schema)
    sample = RowSample.of(grid, top)
    at = _first_table_row(grid, top, sample)
    if options.header_rows > 1:
        return _header_at(grid, _top_of_header(grid, top, sample, at, options.header_rows), options.header_rows)
    return _header_at(grid, int(top[at]), 1)._replace(warnings=check_header(grid, top[at:]))


def _best_match(grid: Grid, top: Positions, depth: int, schema: Sequence[Column]) -> Header:
    wanted = {name_key(column.name) for column in schema}
    best, best_score = _header_at(grid, int(top[0]), depth), (-1, 0)
    for row in top:
        header = _header_at(grid, int(row), depth)
        score = (len(wanted & {name_key(name) for name in header.names.values()}), len(header.names))
        if score > best_score and (score[0] > best_score[0] or len(wanted) == 1 == score[0] == best_score[1]):
            best, best_score = header, score
        # With one column wanted, a lone cell of that name may be the title.
        if best_score[0] == len(wanted) and best_score[1] > 1:
            break
    return best


def _first_table_row(grid: Grid, top: Positions, sample: RowSample) -> int:
    """Passes over titles, notes and group names: rows that are narrower than the table under them."""
    widths = sample.filled.sum(axis=1)
    labels = np.asarray(~sample.values.any(axis=1))
    usual_width = np.sort(widths)[len(widths) * 3 // 4]
    at = int(np.argmax(widths * 2 > usual_width))
    while at + 1 < len(top):
        texts = list(grid.row(top[at]).values())
        apart = top[at + 1] > top[at] + 1
        typed_below = sample.values[at + 2 :].any()
        narrower = widths[at] < widths[at + 1] and labels[at + 1] and (apart or typed_below)
        repeats = len(set(texts)) < len(texts) and labels[at + 1] and widths[at] <= widths[at + 1] and typed_below
        note = _NOTE.match(texts[0]) and not texts[-1].endswith(":") and widths[at] <= 2 and labels[at + 1 :].any()
        if not (narrower or repeats or note or (usual_width == 1 and apart and labels[at + 1] and typed_below)):
            break
        at += 1
    return at


def _top_of_header(grid: Grid, top: Positions, sample: RowSample, at: int, depth: int) -> int:
    """A header of several rows ends at the last row of names before the values."""
    last = at
    while (
        last + 1 < min(len(top), at + depth) and not sample.values[last + 1].any() and sample.values[last + 2 :].any()
    ):
        last += 1
    return max(int(top[last]) - depth + 1, int(top[0]))


def _header_at(grid: Grid, first: int, depth: int) -> Header:
    last = min(first + depth, grid.height) - 1
    rows = [grid.row(position) for position in range(first, last + 1)]
    names = {}
    groups = [""] * len(rows)
    for column in sorted(set().union(*rows)):
        # A group's name is written once, over the first of its columns.
        opens = next(level for level, row in enumerate(rows) if column in row)
        groups[opens:] = [row.get(column, "") for row in rows[opens:]]
        names[column] = " ".join(" ".join(dict.fromkeys(groups)).split())
    return Header(first, last, names)


def declared_columns(
    place: str, names: Mapping[int, str], schema: Sequence[Column], *, may_be_secret: bool = False
) -> list[int]:
    """The position of each of the schema's columns. An exact name wins over one that differs in spelling."""
    keys = {position: name_key(name) for position, name in names.items()}
    positions, missing = [], []
    for column in schema:
        key = name_key(column.name)
        found = [at for at, name in names.items() if name.casefold() == column.name.casefold()]
        found = found or [at for at in names if keys[at] == key]
        if len(found) > 1:
            raise ConversionError(_repeated(place, excerpt(column.name), found))
        positions += found
        missing += [] if found else [column.name]
    if missing:
        unmatched = set(names.values()) - {names[at] for at in positions}
        others = f"{NOT_SHOWN}." if may_be_secret else f"{spell_row(names)}.{did_you_mean(missing[0], unmatched)}"
        raise MissingColumns(
            f"{place} has no column {', '.join(map(repr, missing))}. Its columns are {others} "
            "Correct the header or `schema`; `header_row` and `header_rows` say where the names are, and "
            "`header: false` that there are none."
        )
    if len(set(positions)) < len(positions):
        twice = names[Counter(positions).most_common(1)[0][0]]
        raise ConversionError(f"{place}: two columns of `schema` match {twice!r}. Spell them as the header does.")
    return positions


def refuse_repeated_names(place: str, names: Mapping[int, str], *, may_be_secret: bool) -> None:
    name, count = Counter(name.casefold() for name in names.values()).most_common(1)[0]
    if count > 1:
        shown = "alike" if may_be_secret else excerpt(name)
        raise ConversionError(_repeated(place, shown, [at for at in names if names[at].casefold() == name]))


def _repeated(place: str, name: str, positions: Sequence[int]) -> str:
    letters = " and ".join(column_letters(position) for position in positions)
    return (
        f"{place}: columns {letters} are both named {name}. Rename one, "
        "or set `header_rows: 2` if the header takes two rows."
    )
