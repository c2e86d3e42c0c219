"""How each of DuckDB's types reaches the lake: exactly, as its text, or as an error that names the column."""

from typing import TYPE_CHECKING, Any

import pyarrow as pa

from gss_assets.arrow_values import extremes, leaves, units_per_day
from gss_assets.errors import LoadError
from gss_assets.lake.values import TIMESTAMP, WALL_TIME, refuse_distant_dates
from gss_assets.model.files import DateFix
from gss_assets.sql.quoting import quote

if TYPE_CHECKING:
    from duckdb.sqltypes import DuckDBPyType

# As Arrow, these lose a sign or an offset, come as DuckDB's own bytes, or have no place in Delta.
_AS_TEXT = {"uhugeint", "bignum", "bit", "time with time zone", "interval", "type"}
# Their text does not tell 1 from '1'.
_REFUSED = {"union", "variant"}
_NESTED = {"list", "array", "map", "struct", "tuple"}
SPELLED_BY_DUCKDB = {b"gss_spelled_by_duckdb": b""}
"""Marks a field that is, or holds, the text of a value of another type."""


def stored_as(kind: "DuckDBPyType", column: str) -> str | None:
    """The type to cast a column to before it leaves DuckDB. None when it needs no cast."""
    if kind.id in _AS_TEXT:
        return "VARCHAR"
    members = _members(kind)
    if kind.id in _REFUSED or (kind.id in _NESTED and not members):
        what = f"a {kind.id.upper()}" if kind.id in _REFUSED else "an empty STRUCT"
        raise LoadError(f"Column {column} holds {what}, which the lake has no type for. Cast it to JSON or VARCHAR.")
    # pyarrow aborts the process on a map whose keys are of type NULL.
    casts = ["VARCHAR" if member.id == "null" else stored_as(member, column) for _, member in members]
    if not any(casts):
        return None
    kinds = [cast or str(member) for cast, (_, member) in zip(casts, members, strict=True)]
    if kind.id in ("list", "array"):
        return f"{kinds[0]}[]"
    if kind.id == "struct":
        kinds = [f"{quote(name)} {spelled}" for (name, _), spelled in zip(members, kinds, strict=True)]
    return f"{kind.id.upper()}({', '.join(kinds)})"


def result_field(name: str, kind: "DuckDBPyType", exported: pa.DataType) -> pa.Field:
    # DuckDB sums integers as HUGEINT, which would arrive as a decimal.
    if kind.id == "hugeint":
        return pa.field(name, pa.int64())
    return pa.field(name, exported, metadata=SPELLED_BY_DUCKDB if _becomes_text(kind) else None)


def exact_values(values: pa.Array, field: pa.Field, date_fix: DateFix | None) -> pa.Array:
    """A result's column under its `result_field`. Refuses a value that the lake would change without a record."""
    if date_fix and date_fix.covers(field.name) and values.type in (pa.date32(), TIMESTAMP, WALL_TIME):
        return values
    if values.type != field.type:
        try:
            return values.cast(field.type)
        except pa.ArrowInvalid:
            raise _too_large(field.name, "bigint") from None
    for leaf in leaves(values):
        _refuse_inexact(leaf, field.name)
    return values


def _members(kind: "DuckDBPyType") -> list[tuple[str, Any]]:
    """An array's children end with its size."""
    return kind.children[: 1 if kind.id == "array" else None] if kind.id in _NESTED else []


def _becomes_text(kind: "DuckDBPyType") -> bool:
    return kind.id in _AS_TEXT or any(_becomes_text(member) for _, member in _members(kind))


def _refuse_inexact(values: pa.Array, column: str) -> None:
    kind = values.type
    if kind == pa.decimal128(38, 0) and not all(-(10**38) < end.as_py() < 10**38 for end in extremes(values)):
        raise _too_large(column, "38 digits")
    if pa.types.is_time(kind) and any(end.value >= units_per_day(kind) for end in extremes(values)):
        raise LoadError(f"Column {column} holds the time 24:00:00. Cast it to VARCHAR.")
    if pa.types.is_timestamp(kind) and kind.unit == "ns":
        try:
            values.cast(pa.timestamp("us", kind.tz))
        except pa.ArrowInvalid:
            raise LoadError(
                f"Column {column} holds nanoseconds or infinity, and the lake's timestamps are in microseconds. "
                "Cast it to TIMESTAMP to round it, or to VARCHAR to keep it."
            ) from None
    # deltalake panics on infinite dates. A source's last local time of 9999 is in the next year in UTC.
    refuse_distant_dates(values, column, margin_days=1)


def _too_large(column: str, room: str) -> LoadError:
    return LoadError(
        f"Column {column} holds a whole number too large for {room}, as a sum can be. "
        "Cast it to DECIMAL(38,0), or to VARCHAR if it has more digits than that."
    )
