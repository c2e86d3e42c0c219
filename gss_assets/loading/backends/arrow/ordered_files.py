"""Commits a change as files that each hold one range of a column.

deltalake's own writer deals rows out to its threads and cuts files by a guess at their size, so its ranges overlap.
"""

import uuid
from collections.abc import Callable

from pyarrow import compute, parquet

from gss_assets.lake.columns import describe
from gss_assets.lake.commit import Commit, takes_own_files
from gss_assets.lake.duckdb_session import DuckSession
from gss_assets.lake.subsets import SomeFiles, near_slices
from gss_assets.lake.tables import DataFile, LakeTable
from gss_assets.loading.backends.arrow.new_files import NewFiles
from gss_assets.loading.progress import LoadProgress
from gss_assets.sql.quoting import listed, quote
from gss_assets.storage import locate


def takes_ordered_files(commit: Commit) -> bool:
    change, table = commit.change, commit.table
    if change.layout is None or table is None:
        return change.layout is not None
    if change.where and (change.layout.slices is None or describe(change.schema) != describe(table.schema)):
        return False
    return not table.partition_columns and takes_own_files(table)


class OrderedFiles:
    """One try at a commit. The files that have a replaced row are written again, with the change's rows."""

    def __init__(
        self, commit: Commit, session: DuckSession, progress: LoadProgress, check_cancelled: Callable[[], None]
    ) -> None:
        assert commit.change.layout
        self._commit, self._session, self._progress, self._check_cancelled = commit, session, progress, check_cancelled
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
        files = NewFiles(self._commit, expected, self._progress, self._check_cancelled)
        rows = self._session.stream(f"SELECT * FROM ({query}) ORDER BY {quote(self._layout.column)}")
        files.write(rows, expected, self._layout.rows_per_file)
        files.commit(replaced)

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
