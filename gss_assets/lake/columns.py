"""Column names and types that every Delta reader accepts, and how a table's schema may change."""

from collections.abc import Iterable

import pyarrow as pa

from gss_assets.errors import LoadError, did_you_mean
from gss_assets.lake.values import TIMESTAMP, in_zone
from gss_assets.model.names import column_id
from gss_assets.model.names import lake_name as lake_name

ANY_TYPE = {b"gss_any_type": b""}
"""Marks a field that has only nulls, and whose type is a guess."""
_WIDER = {pa.uint8(): pa.int16(), pa.uint16(): pa.int32(), pa.uint32(): pa.int64(), pa.uint64(): pa.decimal128(20, 0)}
_WIDER |= {pa.float16(): pa.float32(), pa.date64(): pa.date32()}
_WIDER |= dict.fromkeys((pa.large_string(), pa.string_view()), pa.string())
_WIDER |= dict.fromkeys((pa.large_binary(), pa.binary_view()), pa.binary())
_SPELLED = {
    pa.bool_(): "boolean",
    pa.int8(): "tinyint",
    pa.int16(): "smallint",
    pa.int32(): "int",
    pa.int64(): "bigint",
    pa.float32(): "float",
    pa.float64(): "double",
    pa.string(): "string",
    pa.binary(): "binary",
    pa.date32(): "date",
    pa.null(): "void",
}


def find_column(name: str, names: Iterable[str], role: str) -> str:
    """The lake's spelling of a column that a contract names."""
    known = {candidate.casefold(): candidate for candidate in names}
    found = known.get(column_id(name))
    if found is None:
        hint = did_you_mean(name, known.values()) or f" The columns are: {', '.join(known.values())}."
        raise LoadError(f"There is no column {name!r}, which the contract names as {role}.{hint}")
    return found


def spell_type(kind: pa.DataType) -> str:
    """As Spark spells it."""
    if pa.types.is_decimal(kind):
        return f"decimal({kind.precision},{kind.scale})"
    if pa.types.is_timestamp(kind):
        return "timestamp" if kind.tz else "timestamp_ntz"
    if pa.types.is_map(kind):
        return f"map<{spell_type(kind.key_type)},{spell_type(kind.item_type)}>"
    if pa.types.is_list(kind):
        return f"array<{spell_type(kind.value_type)}>"
    if pa.types.is_struct(kind):
        return f"struct<{','.join(f'{field.name}:{spell_type(field.type)}' for field in kind)}>"
    return _SPELLED.get(kind, str(kind))


def describe(schema: pa.Schema) -> tuple[tuple[str, str], ...]:
    return tuple((field.name, spell_type(field.type)) for field in schema)


def widened(schema: pa.Schema, fields: Iterable[pa.Field]) -> pa.Schema:
    """The schema, followed by those of the fields that it lacks."""
    names = set(schema.names)
    return pa.schema([*schema, *(field for field in fields if field.name not in names)])


def fit_schema(
    incoming: pa.Schema,
    stored: pa.Schema | None = None,
    table: str = "",
    on_schema_change: str = "add",
    *,
    replaces_table: bool = False,
) -> pa.Schema:
    """The incoming columns, in their order, under the names and types that they will have in the table."""
    if replaces_table and on_schema_change == "replace":
        stored = None
    existing = {field.name.casefold(): field for field in stored or ()}
    fields, problems = [], []
    for name, field in zip(_distinct_names(incoming.names), incoming, strict=True):
        kind, known = _portable(field.type, name), existing.get(name.casefold())
        if known is None:
            fields.append(pa.field(name, pa.string() if pa.types.is_null(kind) else kind))
            if stored is not None and on_schema_change == "fail":
                problems.append(f"column {name} is new, and on_schema_change is `fail`")
        elif replaces_table and _is_exact(kind) and _holds(kind, known.type):
            fields.append(pa.field(known.name, kind))
        elif _may_fit(kind, known.type) or field.metadata == ANY_TYPE:
            fields.append(known)
        else:
            problems.append(f"column {name} is {spell_type(known.type)} there and {spell_type(kind)} in this load")
    if problems:
        remedy = "set `on_schema_change: replace`" if replaces_table else "rebuild the table with --full-refresh"
        raise LoadError(f"{table} was left as it was: {'; '.join(problems)}. Cast or drop it in a query, or {remedy}.")
    return pa.schema(fields)


def fit_batch(batch: pa.RecordBatch, schema: pa.Schema, zone: str) -> pa.RecordBatch:
    """The batch under a schema from `fit_schema`. Zone-less timestamps are read in `zone`."""
    columns = [_fit_values(values, field, zone) for values, field in zip(batch.columns, schema, strict=True)]
    return pa.RecordBatch.from_arrays(columns, schema=schema)


def on_local_clock(batch: pa.RecordBatch, zone: str) -> pa.RecordBatch:
    """The same instants, shown in `zone`, so that their days are the source's days."""
    if zone == "UTC":
        return batch
    local = pa.timestamp("us", zone)
    fields = (field.with_type(local) if pa.types.is_timestamp(field.type) else field for field in batch.schema)
    return fit_batch(batch, pa.schema(fields), zone)


def _fit_values(values: pa.Array, field: pa.Field, zone: str) -> pa.Array:
    if values.type == field.type:
        return values
    if values.null_count == len(values):
        return pa.nulls(len(values), field.type)
    try:
        if pa.types.is_dictionary(values.type):
            values = values.dictionary_decode()
        if isinstance(values.type, pa.BaseExtensionType):
            values = values.storage
        if pa.types.is_timestamp(values.type):
            # Delta holds microseconds, so only nanoseconds are cut.
            values = values.cast(pa.timestamp("us", values.type.tz), safe=values.type.unit != "ns")
            values = in_zone(values, zone) if field.type.tz and not values.type.tz else values
        if pa.types.is_integer(values.type) and pa.types.is_decimal(field.type):
            values = values.cast(pa.decimal128(38, 0))
        return values.cast(field.type)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise LoadError(
            f"Column {field.name} has a value that does not fit its type in the lake, {spell_type(field.type)}: "
            f"{error}. Nothing was written. Cast the column in a query, or rebuild the table with --full-refresh."
        ) from None


def _distinct_names(names: list[str]) -> list[str]:
    seen: dict[str, str] = {}
    for name in names:
        folded = column_id(name)
        if folded in seen:
            raise LoadError(
                f"Columns {seen[folded]!r} and {name!r} would both be {lake_name(name)} in the lake, where case "
                "is ignored and spaces become '_'. Rename one in a query."
            )
        seen[folded] = name
    if not names:
        raise LoadError("The load has no columns. Select at least one.")
    return [lake_name(name) for name in names]


def _portable(kind: pa.DataType, column: str) -> pa.DataType:
    """The type that holds the same values at the lowest Delta protocol."""
    types = pa.types
    if kind in _SPELLED or kind in _WIDER:
        return _WIDER.get(kind, kind)
    if types.is_timestamp(kind):
        return TIMESTAMP
    if types.is_decimal(kind) and 0 <= kind.scale <= kind.precision <= 38:
        return pa.decimal128(kind.precision, kind.scale)
    if types.is_decimal(kind) or types.is_time(kind):
        return pa.string()
    if types.is_fixed_size_binary(kind):
        return pa.binary()
    if types.is_dictionary(kind):
        return _portable(kind.value_type, column)
    if isinstance(kind, pa.BaseExtensionType):
        return _portable(kind.storage_type, column)
    if types.is_map(kind):
        return pa.map_(_inner(kind.key_type, column), _inner(kind.item_type, column))
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        return pa.list_(_inner(kind.value_type, column))
    if types.is_struct(kind):
        return pa.struct([(field.name, _inner(field.type, column)) for field in kind])
    raise unstorable(column, kind)


def unstorable(column: str, kind: object) -> LoadError:
    return LoadError(f"Column {column} is of type {kind}, which Delta tables cannot hold. Cast it to text or a number.")


def _inner(kind: pa.DataType, column: str) -> pa.DataType:
    return pa.string() if pa.types.is_null(kind) else _portable(kind, column)


def _is_exact(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_decimal(kind))


def _holds(wide: pa.DataType, narrow: pa.DataType) -> bool:
    if pa.types.is_integer(wide) and pa.types.is_integer(narrow):
        return bool(wide.bit_width >= narrow.bit_width)
    if pa.types.is_decimal(wide) and pa.types.is_decimal(narrow):
        return bool(wide.scale >= narrow.scale and wide.precision - wide.scale >= narrow.precision - narrow.scale)
    return False


def _may_fit(kind: pa.DataType, stored: pa.DataType) -> bool:
    """Whether values can move from one to the other unchanged. Exact numbers are then judged one by one."""
    return bool(
        spell_type(kind) == spell_type(stored)
        or pa.types.is_null(kind)
        or (_is_exact(kind) and _is_exact(stored))
        or (stored == pa.float64() and (kind == pa.float32() or pa.types.is_integer(kind)))
        or (pa.types.is_timestamp(kind) and pa.types.is_timestamp(stored))
    )
