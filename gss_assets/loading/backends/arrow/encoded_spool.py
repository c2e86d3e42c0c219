"""A spool that holds the table's next files, so that a load encodes its rows while it is still reading.

They wait in the staging folder: until the commit, the lake is as untouched as with any other spool.
"""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from deltalake.transaction import AddAction

from gss_assets.lake.commit import WRITER, Commit, takes_own_files
from gss_assets.lake.failures import storage_errors
from gss_assets.lake.file_statistics import file_statistics
from gss_assets.lake.staging_folder import staging_folder, unnamed_file
from gss_assets.lake.tables import LakeTable
from gss_assets.loading.backends.arrow.commit import FILE_BYTES
from gss_assets.loading.backends.arrow.parquet_writer import parquet_writer
from gss_assets.loading.progress import LoadProgress

# A row group ends at the first of these. It waits in memory, where each batch has an overhead.
GROUP_ROWS, _GROUP_BYTES, _GROUP_BATCHES = WRITER.max_row_group_size or 0, 32 * 2**20, 1024
_BATCH_ROWS, _COPIES_AT_ONCE, _COPY_BYTES = 8192, 3, 2**20


def row_groups(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    group, rows, size = [], 0, 0
    for batch in batches:
        for start in range(0, len(batch), GROUP_ROWS):
            # A copy, since a function may fill the same memory again for its next batch.
            group.append(piece := pa.concat_batches([batch.slice(start, GROUP_ROWS)]))
            rows, size = rows + len(piece), size + piece.get_total_buffer_size()
            if rows >= GROUP_ROWS or size >= _GROUP_BYTES or len(group) >= _GROUP_BATCHES:
                yield pa.Table.from_batches(group)
                group, rows, size = [], 0, 0
    if group:
        yield pa.Table.from_batches(group)


def is_worth_encoding(schema: pa.Schema, table: LakeTable | None) -> bool:
    """Whether files of that schema are likely to suit the table. Only deltalake gives nested columns statistics."""
    if any(map(pa.types.is_nested, schema.types)):
        return False
    return table is None or (set(schema) <= set(table.schema) and takes_own_files(table))


@dataclass(frozen=True)
class _EncodedFile:
    start: int
    size: int
    rows: int
    statistics: str


class EncodedSpool:
    """Parquet files, end to end in one file that has no name."""

    def __init__(self, schema: pa.Schema) -> None:
        self.schema = schema
        self.rows = 0
        self._folder = staging_folder()
        self._file = unnamed_file(self._folder)
        self._sink = pa.OSFile(os.dup(self._file.fileno()), "w")
        self._files: list[_EncodedFile] = []
        self._writer: Any = None

    def fill(self, groups: Iterable[pa.Table]) -> None:
        """The source stays on the caller's thread, while another encodes the group before."""
        with ThreadPoolExecutor(1) as encoder:
            encoding: Future[None] | None = None
            for group in groups:
                if encoding:
                    encoding.result()
                encoding = encoder.submit(self._encode, group)
                self.rows += len(group)
            if encoding:
                encoding.result()
            self._end_file()

    def read(self) -> pa.RecordBatchReader:
        from pyarrow import parquet

        files = (parquet.ParquetFile(pa.BufferReader(self._content(file))) for file in self._files)
        # By row group, whose size in memory is bounded however wide its rows are.
        groups = (file.read_row_group(number) for file in files for number in range(file.num_row_groups))
        batches = (batch for group in groups for batch in group.cast(self.schema).to_batches(_BATCH_ROWS))
        return pa.RecordBatchReader.from_batches(self.schema, batches)

    def suits(self, commit: Commit) -> bool:
        """Whether its files are all that the commit of its rows has to write."""
        change, table = commit.change, commit.table
        if change.operation == "merge" or change.layout or (change.where and not change.snapshot):
            return False
        if table is None:
            return True
        is_alike = change.schema_after(table) == table.schema and set(change.schema) <= set(table.schema)
        return is_alike and table.partition_columns == change.partition_columns and takes_own_files(table)

    def publish(self, commit: Commit, progress: LoadProgress, check_cancelled: Callable[[], None]) -> None:
        """One try at a commit that it `suits`."""

        def copy(file: _EncodedFile) -> AddAction:
            check_cancelled()
            with self._opened(file) as encoded, commit.new_file() as (path, content):
                shutil.copyfileobj(encoded, content, _COPY_BYTES)
            return commit.addition(path, file.size, file.statistics)

        commit.guard()
        progress.expect(self.rows)
        added = []
        with ThreadPoolExecutor(_COPIES_AT_ONCE) as copiers:
            for file, addition in zip(self._files, copiers.map(copy, self._files), strict=True):
                added.append(addition)
                progress.add(file.rows)
        commit.publish(added)

    def close(self) -> None:
        if self._writer is not None:
            # The load has failed. A writer that met a full disk fails again here, which must not hide why.
            with suppress(OSError, RuntimeError):
                self._writer.close()
        self._sink.close()
        self._file.close()

    def _encode(self, group: pa.Table) -> None:
        with storage_errors(self._folder):
            if self._writer is None:
                # A footer counts from its own file's start, and so does this wrapper.
                self._encoded, self._footers = pa.PythonFile(self._sink, "w"), list[Any]()
                self._writer = parquet_writer(self._encoded, self.schema, self._footers)
            self._writer.write_table(group)
        if self._encoded.tell() >= FILE_BYTES:
            self._end_file()

    def _end_file(self) -> None:
        if self._writer is None:
            return
        with storage_errors(self._folder):
            self._writer.close()
        size, (footer,), self._writer = self._encoded.tell(), self._footers, None
        start = sum(file.size for file in self._files)
        self._files.append(_EncodedFile(start, size, footer.num_rows, file_statistics(footer, self.schema)))

    @contextmanager
    def _opened(self, file: _EncodedFile) -> Iterator[pa.NativeFile]:
        with pa.OSFile(os.dup(self._file.fileno()), "r") as whole:
            yield whole.get_stream(file.start, file.size)

    def _content(self, file: _EncodedFile) -> pa.Buffer:
        with self._opened(file) as encoded:
            return encoded.read_buffer(file.size)
