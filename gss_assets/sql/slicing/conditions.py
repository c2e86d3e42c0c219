"""Conditions that select slices, in SQL that DuckDB and deltalake both read, and sqlglot translates for Spark."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import pairwise

from gss_assets.model.slices import Slices, SliceValue
from gss_assets.sql.quoting import literal, quote

_MOST_RANGES = 8


def in_slices(column: str, slices: Slices) -> str:
    """The condition that a row is of one of the slices. It is never null. `column` is SQL."""
    values = ", ".join(map(_spelled, slices.values))
    terms = [f"({column} IS NOT NULL AND {column} IN ({values}))"] if values else []
    return _either(terms, column, slices)


def around_slices(column: str, slices: Slices, days_before: int = 0, days_after: int = 1) -> str | None:
    """A few ranges that hold every slice, by which files can be skipped. The slices are dates or integers."""
    name, values = quote(column), slices.values
    if all(isinstance(value, int) for value in values):
        ranges = _ranges([value for value in values if isinstance(value, int)])
        terms = [f"({name} >= {first} AND {name} <= {last})" for first, last in ranges]
    else:
        ranges = _ranges([value.toordinal() for value in values if isinstance(value, date)])
        if not ranges or ranges[0][0] <= days_before or ranges[-1][1] + days_after > date.max.toordinal():
            return None
        day, before, after = date.fromordinal, timedelta(days_before), timedelta(days_after)
        terms = [f"({name} >= '{day(first) - before}' AND {name} < '{day(last) + after}')" for first, last in ranges]
    return _either(terms, name, slices)


def _ranges(points: Sequence[int]) -> list[tuple[int, int]]:
    """Parted at the widest gaps."""
    gaps = sorted((pair for pair in pairwise(points) if pair[1] - pair[0] > 1), key=lambda pair: pair[0] - pair[1])
    ends = [*points[:1], *(end for gap in sorted(gaps[: _MOST_RANGES - 1]) for end in gap), *points[-1:]]
    return list(zip(ends[::2], ends[1::2], strict=True))


def _either(terms: list[str], column: str, slices: Slices) -> str:
    """Any of the terms, or the null slice if there is one."""
    if slices.has_null:
        terms = [*terms, f"{column} IS NULL"]
    return f"({' OR '.join(terms)})" if terms else "FALSE"


def _spelled(value: SliceValue) -> str:
    if isinstance(value, Decimal):
        places = len(f"{value:f}".partition(".")[2])
        return f"CAST('{value:f}' AS DECIMAL(38, {places}))"
    if isinstance(value, datetime):
        return f"CAST('{value.isoformat()}' AS TIMESTAMPTZ)"
    if isinstance(value, str) and "{" in value:
        # Or it might be taken for a placeholder, such as {date_from}.
        return "(" + literal(value).replace("{", "{' || '") + ")"
    return f"CAST('{value}' AS DATE)" if isinstance(value, date) else literal(value)
