"""Whether the row that was taken for the header, with no schema to confirm it, is the first row of data."""

import numpy as np
import pyarrow.compute as pc

from gss_assets.sources.files.cells.grid import Grid
from gss_assets.sources.files.cells.row_set import Mask, Positions
from gss_assets.sources.files.cells.text_bytes import to_mask
from gss_assets.sources.files.errors import ConversionError
from gss_assets.sources.files.layout.sample import RowSample

_COUNT = r"^(?:0|[1-9]\d{0,3})$"
_YEAR = r"^(?:19|20)\d\d$"
_SHORTEST_SERIES = 3


def check_header(grid: Grid, rows: Positions) -> list[str]:
    """Raises when the first of `rows` looks like the others. Returns a warning when it only may."""
    sample, names, below = RowSample.of(grid, rows), grid.row(rows[0]), slice(1, None)
    row = f"row {rows[0] + 1} ({grid.quote(rows[0])})"
    remedy = "Set `header: false` if the file has no header, or `header_row` to the header's row."
    doubt = [f"{row} was taken for the header, but may be data. {remedy}"]
    if len(rows) == 1:
        return doubt if sample.values.any() else []
    labels = sample.words[0] & sample.typed(below)
    alike = _like_most_below(sample.numbers, sample) | _like_most_below(sample.dates, sample)
    if not alike.any():
        return doubt if not labels.any() and _recurs(grid, rows) else []
    # Years, months, ageing buckets and a data frame's own numbers do head columns of numbers.
    if sample.matching(_COUNT)[0][alike].all():
        if labels.any():
            return []
        counts = [int(names[column]) for column in np.flatnonzero(alike).tolist()]
        steps, years = np.diff(counts), sample.matching(_YEAR)[:, alike]
        if years[0].all() and years[below].mean() < 0.5:
            return [] if len(steps) and np.isin(steps, (-1, 0, 1)).all() else doubt
        is_series = len(counts) >= _SHORTEST_SERIES and (steps > 0).all()
        has_fractions = sample.matching(r"\d[.,]\d")[below, alike].mean() > 0.5
        if (is_series and sample.words[0].any()) or has_fractions:
            return doubt
    elif labels.sum() > alike.sum():
        return doubt
    raise ConversionError(f"{grid.place}: {row} looks like data, not column names. {remedy}")


def _like_most_below(kind: Mask, sample: RowSample) -> Mask:
    """The columns whose first cell is of that kind, as are the next or most of the others."""
    others = (sample.values | sample.words)[1:].sum(axis=0)
    return np.asarray(kind[0] & (kind[1] | (kind[1:].sum(axis=0) * 2 > others)))


def _recurs(grid: Grid, rows: Positions) -> bool:
    """Whether a name is also a value of its column, other than in a copy of the whole header."""
    names = grid.row(rows[0])
    same = np.array([to_mask(pc.equal(grid.columns[at].take(rows).text, name)) for at, name in names.items()])
    return bool((same.any(axis=0) & ~same.all(axis=0)).any())
