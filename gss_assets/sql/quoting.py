"""Names and values as standard SQL, which DuckDB, deltalake, PostgreSQL and SQLite all read."""

import math
from collections.abc import Iterable, Sequence

NOT_DISTINCT = "IS NOT DISTINCT FROM"
_LONGEST_CHAIN = 16


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def backticked(*parts: str) -> str:
    """A dotted name as Spark quotes it."""
    return ".".join("`" + part.replace("`", "``") + "`" for part in parts)


def literal(value: object) -> str:
    if isinstance(value, float) and not math.isfinite(value):
        return f"CAST('{value}' AS DOUBLE)"
    if isinstance(value, bool | int | float):
        return repr(value)
    return "'" + str(value).replace("'", "''") + "'"


def listed(names: Iterable[str], alias: str = "") -> str:
    return ", ".join(f"{alias}.{quote(name)}" if alias else quote(name) for name in names)


def chained(operator: str, terms: Iterable[str]) -> str:
    """The terms joined by an associative operator, in brackets that keep the tree shallow: parsers limit its depth."""
    terms = list(terms)
    while len(terms) > _LONGEST_CHAIN:
        starts = range(0, len(terms), _LONGEST_CHAIN)
        terms = [f"({chained(operator, terms[start : start + _LONGEST_CHAIN])})" for start in starts]
    return f" {operator} ".join(terms)


def equal(names: Iterable[str], left: str, right: str, operator: str = "=") -> str:
    return chained("AND", (f"({left}.{quote(name)} {operator} {right}.{quote(name)})" for name in names)) or "TRUE"


def has_match(alias: str, rows: str, keys: Sequence[str]) -> str:
    """The condition that the relation `rows` has the key of the row `alias`."""
    # Under their own names, a struct among those rows' columns could hide `alias`.
    renamed = ", ".join(f"{quote(key)} AS _gss_{number}" for number, key in enumerate(keys))
    same = chained("AND", (f"({alias}.{quote(key)} = m._gss_{number})" for number, key in enumerate(keys)))
    return f"EXISTS (SELECT 1 FROM (SELECT {renamed} FROM {rows} r) m WHERE {same})"
