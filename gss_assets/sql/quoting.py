"""Names and values as standard SQL, which DuckDB, deltalake, PostgreSQL and SQLite all read."""

from collections.abc import Iterable

NOT_DISTINCT = "IS NOT DISTINCT FROM"


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def backticked(*parts: str) -> str:
    """A dotted name as Spark quotes it."""
    return ".".join("`" + part.replace("`", "``") + "`" for part in parts)


def literal(value: object) -> str:
    if isinstance(value, bool | int | float):
        return repr(value)
    return "'" + str(value).replace("'", "''") + "'"


def listed(names: Iterable[str], alias: str = "") -> str:
    return ", ".join(f"{alias}.{quote(name)}" if alias else quote(name) for name in names)


def equal(names: Iterable[str], left: str, right: str, operator: str = "=") -> str:
    return " AND ".join(f"({left}.{quote(name)} {operator} {right}.{quote(name)})" for name in names) or "TRUE"
