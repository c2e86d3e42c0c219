"""Commits a merge by writing again the files that hold a matched row, a batch at a time.

deltalake's own merge holds in memory every file that it cannot rule out, which for a text key is the whole table.
"""

import uuid
from collections.abc import Callable, Iterator
from itertools import chain

import pyarrow as pa
from pyarrow import compute

from gss_assets.lake.columns import describe
from gss_assets.lake.commit import Commit, takes_own_files
from gss_assets.lake.duckdb_session import DuckSession
from gss_assets.lake.file_sizes import fills_a_file, keyed_rows_per_file
from gss_assets.lake.plan import DELETE_FLAG
from gss_assets.lake.subsets import FILE_NUMBER, ROW_NUMBER, SomeFiles, SomeRows
from gss_assets.lake.tables import DataFile
from gss_assets.loading.backends.arrow.new_files import NewFiles
from gss_assets.loading.progress import LoadProgress
from gss_assets.sql.quoting import equal, quote


def takes_merged_files(commit: Commit) -> bool:
    """Not a merge that adds a column, or one on a nested key."""
    change, table = commit.change, commit.table
    if table is None or describe(change.schema_after(table)) != describe(table.schema):
        return False
    has_nested_key = any(pa.types.is_nested(table.schema.field(key).type) for key in change.merge_on)
    return not (has_nested_key or table.partition_columns) and takes_own_files(table)


class MergedFiles:
    """One try at a commit. The rows that stay keep their order, and the change's own rows follow them."""

    def __init__(
        self, commit: Commit, session: DuckSession, progress: LoadProgress, check_cancelled: Callable[[], None]
    ) -> None:
        assert commit.table
        self._commit, self._session, self._progress, self._check_cancelled = commit, session, progress, check_cancelled
        self._change, self._table = commit.change, commit.table

    def attempt(self) -> bool:
        """False, with nothing written, when the keys do not match one stored row each."""
        counts, matched = self._change.counts, self._matched_rows()
        updated = counts.rows_updated or 0
        if sum(map(len, matched.values())) != updated + (counts.rows_deleted or 0):
            return False
        staying = {file: (file.rows or 0) - len(rows) for file, rows in matched.items()}
        own, per_file = updated + (counts.rows_inserted or 0), keyed_rows_per_file(self._table.count())
        files = NewFiles(self._commit, sum(staying.values()) + own, self._progress, self._check_cancelled)
        small = []
        for file in matched:
            # A large file takes no other rows, so its range of keys stays narrow.
            if fills_a_file(2 * staying[file]):
                files.write(self._without(file, matched[file]), staying[file], per_file)
            else:
                small.append(file)
        rest = chain(*(self._without(file, matched[file]) for file in small), self._own_rows(list(matched)))
        files.write(rest, sum(staying[file] for file in small) + own, per_file)
        files.commit(list(matched))
        return True

    def _matched_rows(self) -> dict[DataFile, pa.Array]:
        """Their positions in each file that has any."""
        change, ranges = self._change, self._change.merge_ranges
        files = (SomeRows(self._table, ranges.condition()) if ranges else self._table).files
        stored = SomeFiles(self._table, files)
        self._session.register(keys := _new_name(), lambda: stored.numbered(change.merge_on))
        found = self._session.joined_as_written(
            f"SELECT {FILE_NUMBER}, list({ROW_NUMBER}) FROM {keys} t SEMI JOIN {change.relation} s "
            f"ON {equal(change.merge_on, 't', 's')} GROUP BY 1 ORDER BY 1"
        )
        return {files[number.as_py()]: rows.values for number, rows in zip(*found.columns, strict=True)}

    def _without(self, file: DataFile, positions: pa.Array) -> Iterator[pa.RecordBatch]:
        stays, start = compute.invert(compute.is_in(pa.arange(0, file.rows), positions)), 0
        for batch in SomeFiles(self._table, [file]).scan():
            yield batch.filter(stays[start : start + len(batch)])
            start += len(batch)

    def _own_rows(self, replaced: list[DataFile]) -> Iterator[pa.RecordBatch]:
        """In a column that the load lacks, an updated row keeps its value."""
        change, names = self._change, self._table.schema.names
        rows = f"{change.relation} s"
        if not set(names) <= set(change.schema.names):
            self._session.attach(stored := _new_name(), SomeFiles(self._table, replaced))
            rows += f" LEFT JOIN {stored} t ON {equal(change.merge_on, 's', 't')}"
        columns = ", ".join(f"{'s' if name in change.schema.names else 't'}.{quote(name)}" for name in names)
        yield from self._session.stream(f"SELECT {columns} FROM {rows} WHERE NOT s.{DELETE_FLAG}")


def _new_name() -> str:
    return f"gss_{uuid.uuid4().hex}"
