"""Rows held on disk between reading them and committing them."""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

import pyarrow as pa

from gss_assets.arrow_values import leaves
from gss_assets.lake.columns import fit_batch, on_local_clock
from gss_assets.lake.failures import storage_errors
from gss_assets.lake.side_tables import AUDIT_SCHEMA
from gss_assets.lake.staging_folder import staging_folder, unnamed_file
from gss_assets.lake.values import refuse_distant_dates
from gss_assets.loading.backends.arrow.encoded_spool import EncodedSpool, row_groups
from gss_assets.loading.backends.base import Fitting
from gss_assets.loading.progress import LoadProgress
from gss_assets.model.files import DateFix

Read = Callable[[], pa.RecordBatchReader]
# deltalake panics on a date past the year 262000.
_WRITABLE_MARGIN_DAYS = 250_000 * 365
# With fewer row groups, there is nothing to read while one is encoded.
LONG_GROUPS = 2


class Spool:
    """Written once, read any number of times. The file has no name, so even a killed process leaves nothing."""

    def __init__(self, schema: pa.Schema) -> None:
        self.schema = schema
        self.rows = 0
        self._folder = staging_folder()
        self._file = unnamed_file(self._folder)
        with storage_errors(self._folder):
            self._sink = pa.OSFile(os.dup(self._file.fileno()), "w")
            self._writer = pa.ipc.new_stream(self._sink, schema)

    def add(self, batch: pa.RecordBatch) -> None:
        with storage_errors(self._folder):
            self._writer.write_batch(batch)
        self.rows += batch.num_rows

    def read(self) -> pa.RecordBatchReader:
        if not self._sink.closed:
            with storage_errors(self._folder):
                self._writer.close()
                self._sink.close()
        file = pa.OSFile(os.dup(self._file.fileno()), "r")
        return pa.ipc.open_stream(file.get_stream(0, os.fstat(self._file.fileno()).st_size))

    def close(self) -> None:
        self._sink.close()
        self._file.close()


class Spools:
    """One load's spools, each of which `register` makes a relation of a session."""

    def __init__(
        self, register: Callable[[str, Read], None], progress: LoadProgress, check_cancelled: Callable[[], None]
    ) -> None:
        self._register, self._progress, self._check_cancelled = register, progress, check_cancelled
        self.by_name: dict[str, Spool | EncodedSpool] = {}

    def add(self, name: str, schema: pa.Schema, batches: Iterable[pa.RecordBatch] = ()) -> Spool:
        spool = self.by_name[name] = Spool(schema)
        self._register(name, spool.read)
        for batch in self._until_cancelled(batches):
            spool.add(batch)
        return spool

    def take(
        self, name: str, rows: pa.RecordBatchReader, fitting: Fitting, encodes: Callable[[], bool] | None = None
    ) -> tuple[int, int]:
        """As `Backend.take`. `encodes` is asked whether rows that fill several row groups should wait as Parquet."""
        read = self._progress.counted(rows)
        fixed = self._with_fixed_dates(read, fitting, fitting.date_fix) if fitting.date_fix else read
        fitted = (fit_batch(batch.select(fitting.columns), fitting.schema, fitting.zone) for batch in fixed)
        batches = map(_with_writable_dates, fitted)
        if encodes:
            self._add_encoded_if_long(name, fitting.schema, batches, encodes)
        else:
            self.add(name, fitting.schema, batches)
        return self.by_name[name].rows, self.by_name[fitting.audit].rows if fitting.date_fix else 0

    def close(self) -> None:
        for spool in self.by_name.values():
            spool.close()

    def _add_encoded_if_long(
        self, name: str, schema: pa.Schema, batches: Iterable[pa.RecordBatch], encodes: Callable[[], bool]
    ) -> None:
        groups = row_groups(self._until_cancelled(batches))
        is_long = len(first := [*islice(groups, LONG_GROUPS)]) == LONG_GROUPS
        groups = chain(iter(first), groups)
        del first  # so that they are freed once passed
        if is_long and encodes():
            spool = self.by_name[name] = EncodedSpool(schema)
            self._register(name, spool.read)
            spool.fill(groups)
        else:
            self.add(name, schema, (batch for group in groups for batch in group.to_batches()))

    def _until_cancelled(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            self._check_cancelled()
            yield batch

    def _with_fixed_dates(
        self, rows: Iterable[pa.RecordBatch], fitting: Fitting, fix: DateFix
    ) -> Iterator[pa.RecordBatch]:
        from gss_assets.lake.date_fix import fix_dates

        audit, first_row = self.add(fitting.audit, AUDIT_SCHEMA), 0
        for batch in rows:
            fixed, changed = fix_dates(on_local_clock(batch, fitting.zone), fix, keys=fitting.keys, first_row=first_row)
            first_row += batch.num_rows
            for part in changed.to_batches():
                audit.add(part)
            yield fixed


def _with_writable_dates(batch: pa.RecordBatch) -> pa.RecordBatch:
    for field, values in zip(batch.schema, batch.columns, strict=True):
        for leaf in leaves(values) if "date32" in str(field.type) else ():
            if leaf.type == pa.date32():
                refuse_distant_dates(leaf, field.name, _WRITABLE_MARGIN_DAYS)
    return batch
