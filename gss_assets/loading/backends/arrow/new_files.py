"""Writes data files of a chosen number of rows, and commits them in place of chosen ones."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

import pyarrow as pa
from deltalake.transaction import AddAction

from gss_assets.errors import LoadError
from gss_assets.lake.columns import fit_batch
from gss_assets.lake.commit import Commit
from gss_assets.lake.file_statistics import file_statistics
from gss_assets.lake.tables import DataFile
from gss_assets.loading.backends.arrow.parquet_writer import parquet_writer
from gss_assets.loading.progress import LoadProgress


class NewFiles:
    """Those of one try at a commit. Its guard is asked before the first is written, and again after the last."""

    def __init__(
        self, commit: Commit, expected_rows: int, progress: LoadProgress, check_cancelled: Callable[[], None]
    ) -> None:
        self._commit, self._progress, self._check_cancelled = commit, progress, check_cancelled
        self._schema = commit.change.schema_after(commit.table)
        self._added: list[AddAction] = []
        self._rows, self._expected = 0, expected_rows
        commit.guard()
        progress.expect(expected_rows)

    def write(self, batches: Iterable[pa.RecordBatch], rows: int, rows_per_file: int) -> None:
        """That many rows, in their order, as files of equal size."""
        files = max(round(rows / rows_per_file), 1)
        pieces = _in_files((fit_batch(batch, self._schema, "UTC") for batch in batches), -(-rows // files) or 1)
        for _, group in groupby(pieces, itemgetter(0)):
            self._write_one(map(itemgetter(1), group))

    def commit(self, replaced: list[DataFile]) -> None:
        if self._rows != self._expected:
            raise LoadError(
                f"The files of {self._commit.target} gave {self._rows} rows where its log promised {self._expected}, "
                "so it was left as it was. Rebuild it with --full-refresh."
            )
        self._commit.publish(self._added, replaced)

    def _write_one(self, batches: Iterable[pa.RecordBatch]) -> None:
        footers = list[Any]()
        with self._commit.new_file() as (path, content):
            with parquet_writer(content, self._schema, footers) as writer:
                for batch in self._progress.counted(batches):
                    self._check_cancelled()
                    writer.write_batch(batch)
            size = content.tell()
        self._added.append(self._commit.addition(path, size, file_statistics(footers[0], self._schema)))
        self._rows += footers[0].num_rows


def _in_files(batches: Iterable[pa.RecordBatch], rows_per_file: int) -> Iterator[tuple[int, pa.RecordBatch]]:
    """Each piece with the number of its file."""
    position = 0
    for batch in batches:
        while len(batch):
            number, filled = divmod(position, rows_per_file)
            piece, batch = batch[: rows_per_file - filled], batch[rows_per_file - filled :]
            position += len(piece)
            yield number, piece
