"""Parquet files and folders of them, with ancient dates as their writer meant them."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import BinaryIO
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from upath import UPath

from gss_assets.arrow_values import is_dated
from gss_assets.sources.files.cells.text_bytes import to_mask
from gss_assets.sources.files.errors import ConversionError, UnreadableFile
from gss_assets.sources.files.formats import parquet_parts
from gss_assets.sources.files.parquet.calendars import is_legacy, rebase
from gss_assets.sources.files.secrecy import NOT_SHOWN, Secrecy

_BATCH_BYTES = 2**23
_BATCH_ROWS = 2**16
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class ParquetPart:
    name: str
    opened: Callable[[], BinaryIO]
    partition: Mapping[str, str | None] = field(default_factory=dict)


def parts_of(folder: UPath) -> list[ParquetPart]:
    """Subfolders named key=value become text columns."""
    parts = []
    for path in parquet_parts(folder):
        partition: dict[str, str | None] = {}
        for key, equals, value in (step.partition("=") for step in path.parts[len(folder.parts) : -1]):
            if equals:
                partition.setdefault(key, None if value == _NULL_PARTITION else unquote(value))
        parts.append(ParquetPart(f"{folder.name}/{path.name}", partial(_open, path), partition))
    return parts


def _open(path: UPath) -> BinaryIO:
    return path.open("rb")


class ParquetRows:
    """One table from some files. Only their footers are read until the rows are asked for."""

    def __init__(self, name: str, parts: Sequence[ParquetPart], secrecy: Secrecy) -> None:
        self._parts, self._secrecy = parts, secrecy
        schemas = []
        for part in parts:
            with _opened(part) as file:
                stored = self._table(part, file, file.schema_arrow.empty_table()).schema
            # Not even its type can fail a load.
            schemas.append(
                pa.schema(each.with_type(pa.string()) if secrecy.excludes(each.name) else each for each in stored)
            )
        try:
            self.schema = schemas[0] if len(schemas) == 1 else pa.unify_schemas(schemas)
        except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
            raise UnreadableFile(f"The files of {name} disagree on a type ({error}). Export it again.") from error

    def read(self, wanted: Iterable[str] | None = None) -> pa.RecordBatchReader:
        """Columns that are not `wanted`, or are excluded, are not read and come as nulls."""
        names = {name for name in (self.schema.names if wanted is None else wanted) if not self._secrecy.excludes(name)}
        return pa.RecordBatchReader.from_batches(self.schema, self._batches(names))

    def _batches(self, wanted: set[str]) -> Iterator[pa.RecordBatch]:
        for part in self._parts:
            with _opened(part) as file:
                leaves = [at for at, name in enumerate(_leaf_owners(file)) if name in wanted]
                groups = range(file.num_row_groups)
                for batch in file.reader.iter_batches(_batch_rows(file), groups, leaves, use_threads=False):
                    table = self._table(part, file, pa.Table.from_batches([batch]), wanted)
                    yield from self._in_full(table, batch.num_rows).to_batches()

    def _table(
        self, part: ParquetPart, file: pq.ParquetFile, stored: pa.Table, wanted: set[str] | None = None
    ) -> pa.Table:
        footer, names, columns = file.metadata.metadata or {}, stored.column_names, []
        owners = _leaf_owners(file)
        is_int96 = (
            file.schema.column(at).physical_type == "INT96"
            for at, name in enumerate(owners)
            if wanted is None or name in wanted
        )
        for label, column in zip(names, stored.columns, strict=True):
            try:
                columns.append(_as_meant(column, [next(is_int96) for _ in _leaf_types(column.type)], footer))
            except pa.ArrowInvalid as error:
                cause = NOT_SHOWN if self._secrecy.hides(label, [*owners, *part.partition]) else error
                raise ConversionError(
                    f"{part.name}: column {label!r} holds a value that is no {column.type} ({cause}). Export it again."
                ) from None
        for key, value in part.partition.items():
            if key not in owners and (wanted is None or key in wanted):
                names.append(key)
                columns.append(pa.repeat(pa.scalar(value, pa.string()), len(stored)))
        return pa.table(columns, names=names)

    def _in_full(self, table: pa.Table, rows: int) -> pa.Table:
        if table.schema == self.schema:
            return table
        found = {
            name: column
            for name, column in zip(table.column_names, table.columns, strict=True)
            if column.type != pa.null()
        }
        columns = [found[each.name] if each.name in found else pa.nulls(rows, each.type) for each in self.schema]
        return pa.table(columns, schema=self.schema)


@contextmanager
def _opened(part: ParquetPart) -> Iterator[pq.ParquetFile]:
    with part.opened() as content:
        content.seek(max(content.seek(0, os.SEEK_END) - 4, 0))
        if content.read() == b"PARE":
            raise UnreadableFile(f"{part.name} is an encrypted Parquet file. Export it without encryption.")
        try:
            # Nanoseconds, the default for INT96, wrap round outside the years 1677 to 2262.
            yield pq.ParquetFile(content, coerce_int96_timestamp_unit="us", pre_buffer=False, buffer_size=2**18)
        except (pa.ArrowException, OSError) as error:
            raise UnreadableFile(
                f"{part.name} is corrupt or was not copied whole ({error}). Export it again."
            ) from error


def _leaf_owners(file: pq.ParquetFile) -> list[str]:
    """The name of the column that each stored column belongs to."""
    return [each.name for each in file.schema_arrow for _ in _leaf_types(each.type)]


def _batch_rows(file: pq.ParquetFile) -> int:
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    widest = max((group.total_byte_size // group.num_rows for group in groups if group.num_rows), default=0)
    # A value that is stored in a few bits still takes some bytes in memory.
    return int(np.clip(_BATCH_BYTES // (widest + 8 * len(file.schema) + 1), 1, _BATCH_ROWS))


def _as_meant(column: pa.ChunkedArray, int96_leaves: list[bool], footer: Mapping[bytes, bytes]) -> pa.ChunkedArray:
    def repair(values: pa.Array, int96: bool) -> pa.Array:
        if int96 and values.type.tz is None:
            values = values.cast(pa.timestamp("us", "UTC"))
        return rebase(values, footer) if is_legacy(footer, int96=int96) else values

    kinds = list(_leaf_types(column.type))
    # Nothing else checks that text is UTF-8, or a time within its day.
    if not any(map(pa.types.is_decimal, kinds)):
        column.validate(full=True)
    if not (any(int96_leaves) or (any(map(is_dated, kinds)) and is_legacy(footer, int96=False))):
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
