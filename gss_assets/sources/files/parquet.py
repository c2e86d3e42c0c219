"""Parquet files and folders of them, with ancient dates as their writer meant them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from upath import UPath

from gss_assets.arrow_values import extremes, is_distant
from gss_assets.model.columns import Column
from gss_assets.model.files import ReadOptions
from gss_assets.model.locales import conventions
from gss_assets.sources.files.bad_cells import BadCells, ColumnContext, WrongType
from gss_assets.sources.files.calendars import is_legacy, rebase
from gss_assets.sources.files.errors import ConversionError, UnreadableFile
from gss_assets.sources.files.grid import CellKind, Cells, match_cells, to_mask
from gss_assets.sources.files.header import declared_columns
from gss_assets.sources.files.tables import describe_bad_cells, without_null_values
from gss_assets.sources.files.values import arrow_type, convert_cells

_SPELLED_MARGIN_DAYS = 20_000 * 365
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def read_parquet(name: str, content: bytes) -> pa.Table:
    if content.endswith(b"PARE"):
        raise UnreadableFile(f"{name} is an encrypted Parquet file. Export it without encryption.")
    try:
        # Nanoseconds, the default for INT96, wrap round outside the years 1677 to 2262.
        file = pq.ParquetFile(pa.BufferReader(content), coerce_int96_timestamp_unit="us")
        table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise UnreadableFile(f"{name} is corrupt or was not copied whole ({error}). Export it again.") from error
    footer = file.metadata.metadata or {}

    is_int96 = iter([file.schema.column(at).physical_type == "INT96" for at in range(len(file.schema))])
    columns = []
    for label, column in zip(table.column_names, table.columns, strict=True):
        try:
            columns.append(_as_meant(column, [next(is_int96) for _ in _leaf_types(column.type)], footer))
        except pa.ArrowInvalid as error:
            raise ConversionError(
                f"{name}: column {label!r} holds a value that is no {column.type} ({error}). Export it again."
            ) from error
    return pa.table(columns, names=table.column_names)


def _as_meant(column: pa.ChunkedArray, int96_leaves: list[bool], footer: Mapping[bytes, bytes]) -> pa.ChunkedArray:
    def repair(values: pa.Array, int96: bool) -> pa.Array:
        if int96 and values.type.tz is None:
            values = values.cast(pa.timestamp("us", "UTC"))
        return rebase(values, footer) if is_legacy(footer, int96=int96) else values

    kinds = list(_leaf_types(column.type))
    # Nothing else checks that text is UTF-8, or a time within its day.
    if not any(map(pa.types.is_decimal, kinds)):
        column.validate(full=True)
    is_dated = any(pa.types.is_date32(kind) or pa.types.is_timestamp(kind) for kind in kinds)
    if not (any(int96_leaves) or (is_dated and is_legacy(footer, int96=False))):
        return column
    chunks = column.chunks or [pa.array([], column.type)]
    return pa.chunked_array([_map_leaves(each, iter(int96_leaves), repair) for each in chunks])


def _leaf_types(kind: pa.DataType) -> Iterator[pa.DataType]:
    kind = getattr(kind, "storage_type", kind)
    if not kind.num_fields:
        yield kind
    for at in range(kind.num_fields):
        yield from _leaf_types(kind.field(at).type)


def _map_leaves(values: pa.Array, flags: Iterator[bool], change: Callable[[pa.Array, bool], pa.Array]) -> pa.Array:
    """Applies `change` to each leaf of a nested column, with that leaf's flag."""
    if not values.type.num_fields:
        return change(values, next(flags))
    if pa.types.is_struct(values.type):
        children = [_map_leaves(child, flags, change) for child in values.flatten()]
        return pa.StructArray.from_arrays(children, [field.name for field in values.type], mask=values.is_null())
    if pa.types.is_fixed_size_list(values.type):
        values = values.cast(pa.list_(values.type.value_type))
    elif hasattr(values, "sizes"):
        values = pa.array(values.to_pylist(), pa.list_(values.type.value_type))
    # A null offset marks a null row. pyarrow 14 takes no mask for a map.
    nulls = np.append(to_mask(values.is_null()), False)
    offsets, inner = pa.array(values.offsets.to_numpy(), mask=nulls), _map_leaves(values.values, flags, change)
    if pa.types.is_map(values.type):
        return pa.MapArray.from_arrays(offsets, inner.field(0), inner.field(1))
    return type(values).from_arrays(offsets, inner)


def join_parts(folder: UPath, parts: Sequence[tuple[UPath, pa.Table]]) -> pa.Table:
    """One table from a folder's files. Subfolders named key=value become text columns."""
    tables = []
    for path, table in parts:
        for key, equals, value in (step.partition("=") for step in path.parts[len(folder.parts) : -1]):
            if equals and key not in table.column_names:
                text = pa.scalar(None if value == _NULL_PARTITION else unquote(value), pa.string())
                table = table.append_column(key, pa.repeat(text, len(table)))
        tables.append(table)
    try:
        return pa.concat_tables(tables, promote_options="default")
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise UnreadableFile(f"The files of {folder.name} disagree on a type ({error}). Export it again.") from error


def with_schema(place: str, table: pa.Table, schema: Sequence[Column], options: ReadOptions) -> pa.Table:
    positions = declared_columns(place, dict(enumerate(table.column_names)), schema)
    return with_types(place, table.select(positions), schema, options)


def with_types(place: str, table: pa.Table, schema: Sequence[Column], options: ReadOptions) -> pa.Table:
    """Gives a typed table's columns, in order, the schema's names and types, under the rules for cells."""
    arrays, failures = {}, []
    for column, values in zip(schema, table.columns, strict=True):
        if pa.types.is_large_string(values.type):
            values = values.cast(pa.string())
        same = values.type == arrow_type(column) or (column.type == "timestamp" and pa.types.is_timestamp(values.type))
        if same and not options.null_values and not (column.required and values.null_count):
            arrays[column.name] = values
            continue
        cells = without_null_values(_as_cells(place, column, values), options)
        try:
            odd = cells.are(CellKind.NUMBER) & match_cells(cells.text, "inf|nan")
            if column.type != "string" and odd.any():
                raise WrongType(odd, "is not a number")
            arrays[column.name] = convert_cells(cells, column, ColumnContext(conventions(options.locale)))
        except BadCells as bad:
            failures.append(
                describe_bad_cells(column.name, column, cells, bad, (f"row {at + 1}" for at in bad.positions))
            )
    if failures:
        raise ConversionError("\n".join([f"{place} has values that cannot be read.", *failures]))
    return pa.table(arrays)


def refuse_unspellable(place: str, name: str, values: pa.ChunkedArray) -> None:
    """Arrow spells a date that is tens of thousands of years away as another date, or as an apology."""
    kind = values.type.value_type if pa.types.is_dictionary(values.type) else values.type
    is_dated = pa.types.is_date32(kind) or pa.types.is_timestamp(kind)
    if is_dated and any(is_distant(end, _SPELLED_MARGIN_DAYS) for end in extremes(values.cast(kind))):
        raise ConversionError(
            f"{place}: column {name!r} holds a date over 20,000 years away, which cannot be written out. Its writer "
            "may have mixed seconds and milliseconds. Correct it, or leave the column out of `schema`."
        )


def _as_cells(place: str, column: Column, values: pa.ChunkedArray) -> Cells:
    refuse_unspellable(place, column.name, values)
    try:
        cells = Cells.of_text(values.cast(pa.string()).combine_chunks())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise ConversionError(
            f"{place}: column {column.name!r} holds {values.type}, which cannot become {column.spelled_type}."
        ) from error
    exact = pa.types.is_integer(values.type) or pa.types.is_decimal(values.type)
    if pa.types.is_floating(values.type) or (exact and column.type != "string"):
        return Cells(cells.text, (cells.kinds * CellKind.NUMBER).astype(np.int8))
    return cells
