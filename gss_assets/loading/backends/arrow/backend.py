"""Reads rows as Arrow, stages them on disk, queries them with DuckDB and commits them with deltalake."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import date
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa

from gss_assets.environment import Environment
from gss_assets.errors import LoadError
from gss_assets.lake.columns import fit_batch
from gss_assets.lake.commit import Commit
from gss_assets.lake.duckdb_session import DuckSession
from gss_assets.lake.file_sizes import fills_a_file
from gss_assets.lake.frames import as_stream, to_pandas
from gss_assets.lake.plan import DELETE_FLAG, TableChange
from gss_assets.lake.query import run_query
from gss_assets.lake.tables import LakeTable
from gss_assets.loading.backends.arrow.commit import write_rows
from gss_assets.loading.backends.arrow.encoded_spool import EncodedSpool, is_worth_encoding
from gss_assets.loading.backends.arrow.spool import Spools
from gss_assets.loading.backends.base import Fitting, Supervision
from gss_assets.loading.progress import LoadProgress
from gss_assets.model.files import DateFix, FileSource
from gss_assets.model.load import Partitioning
from gss_assets.model.names import SNAPSHOT_COLUMN
from gss_assets.model.request import RowSelection
from gss_assets.sources.base import Rows, TableForm
from gss_assets.sources.databases.database import Database
from gss_assets.sql.duckdb_dialect import to_duckdb

if TYPE_CHECKING:
    from gss_assets.sources.files.reader import FileData


class ArrowBackend:
    """A `Backend` whose memory does not grow with a load that has no keys or checks."""

    def __init__(self, supervision: Supervision) -> None:
        self._check_cancelled = supervision.check_cancelled
        # A session of its own, which users' SQL cannot see the load's relations in.
        self._queries = DuckSession(self._check_cancelled)
        self.session = DuckSession(self._check_cancelled, supervision.sql_memory_mb)
        self.progress = LoadProgress(supervision.log)
        self._spools = Spools(self.session.register, self.progress, self._check_cancelled)

    @contextmanager
    def opened(self) -> Iterator[Self]:
        with (
            self.progress.shown(self._check_cancelled),
            closing(self._queries),
            closing(self._spools),
            closing(self.session),
        ):
            yield self

    def rows_of(self, data: Any) -> pa.RecordBatchReader:
        return as_stream(data)

    def database_rows(
        self, database: Database, selection: RowSelection, split: Partitioning | None
    ) -> pa.RecordBatchReader:
        return database.read(selection)

    def query_rows(
        self,
        sql: str,
        dialect: str,
        tables: list[LakeTable],
        as_of: date,
        parameters: Mapping[str, Any],
        date_fix: DateFix | None,
    ) -> pa.RecordBatchReader:
        return run_query(self._queries, to_duckdb(sql, dialect), tables, as_of, parameters, date_fix=date_fix)

    def collected(self, query: Callable[[], Rows]) -> pa.Table:
        rows: pa.RecordBatchReader = query()
        return rows.read_all()

    def file_data(self, environment: Environment, source: FileSource) -> "FileData":
        from gss_assets.sources.files.reader import read_source

        return read_source(environment, source)

    def table_as(self, form: TableForm, table: LakeTable, as_of: date, function: str) -> Any:
        if form == "spark":
            raise LoadError(f"{function} takes Spark DataFrames. Set the pipeline's engine to spark.")
        return to_pandas(table.read(as_of)) if form == "pandas" else table.read(as_of)

    def take(self, name: str, rows: Rows, fitting: Fitting) -> tuple[int, int]:
        encodes = partial(is_worth_encoding, fitting.schema, fitting.table) if fitting.is_written_as_read else None
        return self._spools.take(name, rows, fitting, encodes)

    def details(self) -> dict[str, int]:
        return {}

    def write(self, commit: Commit) -> None:
        if commit.change.layout:
            from gss_assets.loading.backends.arrow.ordered_files import OrderedFiles, takes_ordered_files

            if takes_ordered_files(commit):
                OrderedFiles(commit, self.session, self.progress, self._check_cancelled).attempt()
                return
        if commit.change.operation == "merge" and commit.table and fills_a_file(commit.table.count()):
            from gss_assets.loading.backends.arrow.merged_files import MergedFiles, takes_merged_files

            merge = MergedFiles(commit, self.session, self.progress, self._check_cancelled)
            if takes_merged_files(commit) and merge.attempt():
                return
        spool = self._spools.by_name.get(commit.change.relation)
        if isinstance(spool, EncodedSpool) and spool.suits(commit):
            spool.publish(commit, self.progress, self._check_cancelled)
        else:
            write_rows(commit, self._rows_to_write(commit.change), self._check_cancelled)

    def _rows_to_write(self, change: TableChange) -> pa.RecordBatchReader:
        schema = change.schema.append(pa.field(DELETE_FLAG, pa.bool_())) if change.merge_on else change.schema
        spooled, computed = self._spools.by_name, f"{change.relation}_out"
        if (spool := spooled.get(change.relation) or spooled.get(computed)) is None:
            own = schema.remove(schema.get_field_index(SNAPSHOT_COLUMN)) if change.snapshot else schema
            rows = self.session.stream(f"SELECT * FROM {change.relation}")
            spool = self._spools.add(computed, own, (fit_batch(batch, own, "UTC") for batch in rows))
        self.progress.expect(spool.rows)
        batches = self.progress.counted(spool.read())
        if (day := change.snapshot) is None:
            return pa.RecordBatchReader.from_batches(spool.schema, batches)
        return pa.RecordBatchReader.from_batches(schema, (_dated(batch, day) for batch in batches))


def _dated(batch: pa.RecordBatch, day: date) -> pa.RecordBatch:
    # Built from bytes, because pyarrow imports pandas to convert a Python value.
    days = (day - date(1970, 1, 1)).days.to_bytes(4, "little", signed=True) * batch.num_rows
    return batch.append_column(
        SNAPSHOT_COLUMN, pa.Array.from_buffers(pa.date32(), len(batch), [None, pa.py_buffer(days)])
    )
