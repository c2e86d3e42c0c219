"""Parts of a table's version, which a backend reads as it would the whole."""

from collections.abc import Iterator, Sequence
from datetime import date
from functools import cached_property
from urllib.parse import unquote

import pyarrow as pa

from gss_assets.lake.failures import storage_errors
from gss_assets.lake.tables import DataFile, LakeTable
from gss_assets.lake.values import BATCH_ROWS
from gss_assets.model.slices import Slices
from gss_assets.sql.slicing.conditions import around_slices
from gss_assets.storage import locate

FILE_NUMBER, ROW_NUMBER = "_gss_file", "_gss_row"


class SomeRows(LakeTable):
    def __init__(self, table: LakeTable, condition: str) -> None:
        """The condition is in SQL that DuckDB and deltalake both read."""
        super().__init__(table.name, table.location, table.delta)
        self.condition, self._whole = condition, table

    @cached_property
    def files(self) -> list[DataFile]:
        """Without those that the log shows to have none of the rows."""
        every, needed = (self.delta.file_uris(file_pruning_predicate=each) for each in (None, self.condition))
        needless = set(map(_file_name, every)) - set(map(_file_name, needed))
        return [file for file in self._whole.files if _file_name(file.path) not in needless]

    def visible_snapshot(self, as_of: date | None) -> date | None:
        return self._whole.visible_snapshot(as_of)


def near_slices(table: LakeTable, column: str, slices: Slices) -> LakeTable:
    """A part of the table that has all its rows of those slices."""
    kind = table.schema.field(column).type
    near = around_slices(column, slices) if pa.types.is_temporal(kind) or pa.types.is_integer(kind) else None
    return SomeRows(table, near) if near and slices else table


class SomeFiles(LakeTable):
    """Read as plain Parquet, so not for deletion vectors or column mapping."""

    def __init__(self, table: LakeTable, files: Sequence[DataFile]) -> None:
        super().__init__(table.name, table.location, table.delta)
        self.files = list(files)

    def visible_snapshot(self, as_of: date | None) -> None:
        """They were chosen from one."""

    def scan(self, snapshot: date | None = None) -> pa.RecordBatchReader:
        batches = (batch for file in self.files for batch in self._batches(file, self.schema))
        return pa.RecordBatchReader.from_batches(self.schema, batches)

    def numbered(self, names: Sequence[str]) -> pa.RecordBatchReader:
        """Those columns, then the place of each row's file in `files`, and its own place in that file."""
        wanted = pa.schema(map(self.schema.field, names))
        schema = pa.schema([*wanted, (FILE_NUMBER, pa.int64()), (ROW_NUMBER, pa.int64())])

        def batches() -> Iterator[pa.RecordBatch]:
            for file, number in zip(self.files, pa.arange(0, len(self.files)), strict=True):
                end = 0
                for batch in self._batches(file, wanted):
                    places = pa.repeat(number, len(batch)), pa.arange(end, end := end + len(batch))
                    yield pa.RecordBatch.from_arrays([*batch.columns, *places], schema=schema)

        return pa.RecordBatchReader.from_batches(schema, batches())

    def _batches(self, file: DataFile, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        from pyarrow import parquet

        constants = self.partition_values[file.path] if self.partition_columns else {}
        wanted = [name.casefold() for name in schema.names]
        with storage_errors(self.location), (locate(self.location) / unquote(file.path)).open("rb") as content:
            # Buffering ahead would hold the whole file, and each thread keeps the memory that it frees.
            reader = parquet.ParquetFile(content, coerce_int96_timestamp_unit="us", pre_buffer=False)
            names = [name for name in reader.schema_arrow.names if name.casefold() in wanted]
            for batch in reader.iter_batches(BATCH_ROWS, columns=names, use_threads=False):
                given = {name.casefold(): batch[name] for name in batch.schema.names}
                given |= {name.casefold(): pa.repeat(value, len(batch)) for name, value in constants.items()}
                columns = (given[name] if name in given else pa.nulls(len(batch)) for name in wanted)
                yield pa.RecordBatch.from_arrays(list(map(_cast, columns, schema.types)), schema=schema)


def _file_name(path: str) -> str:
    return path.rpartition("/")[2]


def _cast(values: pa.Array, kind: pa.DataType) -> pa.Array:
    return values if values.type == kind else values.cast(kind)
