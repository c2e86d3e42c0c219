"""Commits a change as files that each hold one range of a column.

deltalake's own writer deals rows out to its threads and cuts files by a guess at their size, so its ranges overlap.
"""

import re
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from operator import itemgetter

import pyarrow as pa
from deltalake import CommitProperties, Schema
from deltalake.transaction import AddAction, RemoveAction, create_table_with_add_actions
from pyarrow import compute, parquet

from gss_assets.errors import LoadError
from gss_assets.lake.columns import describe, fit_batch
from gss_assets.lake.commit import KEEP_LOG, TABLE_PROPERTIES, WRITER, Commit
from gss_assets.lake.duckdb_session import DuckSession
from gss_assets.lake.file_statistics import FileStatistics
from gss_assets.lake.subsets import SomeFiles, near_slices
from gss_assets.lake.tables import DataFile, LakeTable
from gss_assets.sql.quoting import listed, quote
from gss_assets.storage import delta_options, is_remote, locate

_PLAIN_NAME = re.compile(r"[A-Za-z0-9_.-]+")


def takes_ordered_files(commit: Commit) -> bool:
    """Not when the table has a rule or a feature that a writer must honour."""
    change, table = commit.change, commit.table
    if change.layout is None or table is None:
        return change.layout is not None
    if change.where and (change.layout.slices is None or describe(change.schema) != describe(table.schema)):
        return False
    schema, settings = table.delta.schema().to_json(), table.delta.metadata().configuration
    has_rules = "delta.invariants" in schema or '"nullable":false' in schema or "delta.appendOnly" in settings
    is_plain = all(file.rows is not None and _PLAIN_NAME.fullmatch(file.path) for file in table.files)
    return is_plain and table.delta.protocol().min_writer_version <= 2 and not (has_rules or table.partition_columns)


class OrderedFiles:
    """One try at a commit. The files that have a replaced row are written again, with the change's rows."""

    def __init__(self, commit: Commit, session: DuckSession, check_cancelled: Callable[[], None]) -> None:
        assert commit.change.layout
        self._commit, self._session, self._check_cancelled = commit, session, check_cancelled
        self._change, self._layout, self._folder = commit.change, commit.change.layout, locate(commit.location)

    def attempt(self) -> None:
        change, table, columns = self._change, self._commit.table, listed(self._change.schema.names)
        query, expected = f"SELECT {columns} FROM {change.relation}", change.counts.rows_inserted or 0
        replaced: list[DataFile] = []
        if table and change.where:
            replaced = self._files_with_slices(table)
            query += f" UNION ALL SELECT {columns} FROM {self._attached(table, replaced)} WHERE NOT {change.where}"
            expected += sum(file.rows or 0 for file in replaced) - (change.counts.rows_deleted or 0)
        elif table:
            # A repair counts only the rows that it mends.
            expected += table.count() - (change.counts.rows_deleted or 0)
        self._commit.guard()
        if not is_remote(self._commit.location):
            self._folder.mkdir(parents=True, exist_ok=True)
        rows = self._session.stream(f"SELECT * FROM ({query}) ORDER BY {quote(self._layout.column)}")
        files = max(round(expected / self._layout.rows_per_file), 1)
        pieces = _in_files((fit_batch(batch, change.schema, "UTC") for batch in rows), -(-expected // files) or 1)
        written = [self._write(map(itemgetter(1), group)) for _, group in groupby(pieces, itemgetter(0))]
        if (found := sum(count for _, count in written)) != expected:
            raise LoadError(
                f"The files of {self._commit.target} gave {found} rows where its log promised {expected}, so it was "
                "left as it was. Rebuild it with --full-refresh."
            )
        self._commit.guard()
        self._publish([added for added, _ in written], replaced)

    def _files_with_slices(self, table: LakeTable) -> list[DataFile]:
        assert self._layout.slices is not None
        column = self._layout.column
        files, kind = near_slices(table, column, self._layout.slices).files, table.schema.field(column).type
        stored = f"SELECT DISTINCT {quote(column)} FROM {self._attached(table, files)} WHERE {self._change.where}"
        wanted = self._session.stream(stored).read_all()[0].cast(kind)

        def has_any(file: DataFile) -> bool:
            with (self._folder / file.path).open("rb") as content:
                values = parquet.ParquetFile(content, coerce_int96_timestamp_unit="us").read([column])[0]
            return bool(compute.any(compute.is_in(values.cast(kind), wanted)).as_py())

        return list(filter(has_any, files))

    def _attached(self, table: LakeTable, files: list[DataFile]) -> str:
        self._session.attach(name := f"gss_{uuid.uuid4().hex}", SomeFiles(table, files))
        return name

    def _write(self, batches: Iterable[pa.RecordBatch]) -> tuple[AddAction, int]:
        name, schema, statistics = f"part-{uuid.uuid4()}.snappy.parquet", self._change.schema, FileStatistics()
        with (self._folder / name).open("wb") as content:
            with parquet.ParquetWriter(
                content, schema, dictionary_pagesize_limit=WRITER.dictionary_page_size_limit, store_schema=False
            ) as writer:
                for batch in batches:
                    self._check_cancelled()
                    writer.write_batch(batch)
                    statistics.add(batch)
            size = content.tell()
        return AddAction(name, size, {}, _milliseconds(), True, statistics.to_json()), statistics.rows

    def _publish(self, added: list[AddAction], replaced: list[DataFile]) -> None:
        change, table, location = self._change, self._commit.table, self._commit.location
        fenced = self._commit.properties()
        # With retries, it would be put on top of a rival's append.
        properties = CommitProperties(fenced.custom_metadata, 0, fenced.app_transactions)
        if table is None:
            create_table_with_add_actions(
                location,
                Schema.from_arrow(change.schema),
                added,
                configuration=TABLE_PROPERTIES,
                storage_options=delta_options(location),
                commit_properties=properties,
            )
            return
        removed = [RemoveAction(file.path, True, _milliseconds(), table.sizes[file.path], {}) for file in replaced]
        table.delta.create_write_transaction(
            [*added, *removed],
            "append" if change.where else "overwrite",
            table.delta.schema() if describe(change.schema) == describe(table.schema) else change.schema,
            commit_properties=properties,
            post_commithook_properties=KEEP_LOG,
        )


def _in_files(batches: Iterable[pa.RecordBatch], rows_per_file: int) -> Iterator[tuple[int, pa.RecordBatch]]:
    """Each piece with the number of its file."""
    position = 0
    for batch in batches:
        while len(batch):
            number, filled = divmod(position, rows_per_file)
            piece, batch = batch[: rows_per_file - filled], batch[rows_per_file - filled :]
            position += len(piece)
            yield number, piece


def _milliseconds() -> int:
    return int(time.time() * 1000)
