"""Makes one Delta commit with deltalake."""

import json
import os
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date

import pyarrow as pa
from deltalake import CommitProperties, Schema, Transaction, WriterProperties, write_deltalake
from deltalake.exceptions import CommitFailedError, DeltaError
from deltalake.transaction import AddAction, PostCommitHookProperties, create_table_with_add_actions

from gss_assets.errors import GssError, TransientError
from gss_assets.lake.changes import schema_after
from gss_assets.lake.failures import is_disk_full, storage_errors
from gss_assets.lake.plan import DELETE_FLAG, TableChange
from gss_assets.lake.stamp import Stamp
from gss_assets.lake.tables import Lake, LakeTable
from gss_assets.model.names import SNAPSHOT_COLUMN
from gss_assets.sql.quoting import equal, quote
from gss_assets.storage import delta_options, locate

# The log holds the stamps that recovery reads, so only `gss maintain` may trim it.
TABLE_PROPERTIES = {"delta.enableExpiredLogCleanup": "false"}
KEEP_LOG = PostCommitHookProperties(cleanup_expired_logs=False)
# A small dictionary gives up early on columns of distinct values, where building one is wasted work.
WRITER = WriterProperties(
    compression="SNAPPY",
    max_row_group_size=122_880,
    dictionary_page_size_limit=2**17,
    write_batch_size=8192,
    statistics_truncate_length=64,
)
# A file is built in memory. `gss maintain` joins them into larger ones.
_FILE_BYTES = 32 * 2**20
_ATTEMPTS = 5
# With several writers, deltalake queues a partition's batches without limit, and memory grows with the load.
os.environ.setdefault("DELTARS_MAX_CONCURRENT_WRITERS", "1")


@dataclass
class Commit:
    lake: Lake
    target: str
    table: LakeTable | None
    """The version against which the change was worked out."""
    change: TableChange
    read: Callable[[], pa.RecordBatchReader]
    """The change's rows. A snapshot's include SnapshotDate."""
    snapshot: date | None = None
    stamp: Stamp | None = None
    guard: Callable[[], None] = lambda: None
    """Raises when the commit must not happen. Called again once the last row has been handed over."""
    check_cancelled: Callable[[], None] = lambda: None

    def make(self) -> None:
        """A compaction that got in first changed no rows, so the same change is then made again."""
        with storage_errors(self.lake.location(self.target)):
            for _ in range(_ATTEMPTS):
                if self.table is None and self.lake.exists(self.target):
                    break
                try:
                    return self._attempt()
                except DeltaError as error:
                    if self.table is None and self.lake.exists(self.target):
                        break
                    if self.table is None or not isinstance(error, CommitFailedError) or is_disk_full(error):
                        raise
                    newer = self.lake.open(self.target)
                    if newer.version == self.table.version:
                        raise
                    if next(newer.commits(), {}).get("version", 0) > self.table.version:
                        break
                    self.table = newer
        raise Overtaken(f"Something else wrote to {self.target} during this load, so nothing was written. Run again.")

    def _attempt(self) -> None:
        if self.snapshot and not self.change.counts.rows_inserted:
            self.guard()
            self._record_empty_snapshot()
            return
        stopped: list[GssError] = []
        rows = self.read()
        self.guard()
        try:
            self._write(pa.RecordBatchReader.from_batches(rows.schema, self._watched(rows, stopped)))
        except Exception:
            # deltalake reports an error raised inside the stream as one of its own.
            if stopped:
                raise stopped[0] from None
            raise

    def _watched(self, rows: pa.RecordBatchReader, stopped: list[GssError]) -> Iterator[pa.RecordBatch]:
        try:
            for batch in rows:
                self.check_cancelled()
                yield batch
            self.guard()
        except GssError as error:
            stopped.append(error)
            raise

    def _write(self, rows: pa.RecordBatchReader) -> None:
        change, table, location = self.change, self.table, self.lake.location(self.target)
        if change.operation == "merge":
            self._merge(rows)
            return
        replaces_all = change.operation == "overwrite" and change.where is None
        changes_schema = table and schema_after(table, change) != table.schema
        write: Callable[..., None] = write_deltalake  # its overloads take only literal modes
        write(
            table.delta if table else location,
            rows,
            mode=change.operation if table else "error",
            predicate=change.where if table else None,
            schema_mode=("overwrite" if changes_schema else None) if replaces_all else "merge",
            partition_by=[SNAPSHOT_COLUMN] if self.snapshot and not table else None,
            configuration=None if table else TABLE_PROPERTIES,
            target_file_size=_FILE_BYTES,
            storage_options=delta_options(location),
            writer_properties=WRITER,
            commit_properties=self._properties(),
            post_commithook_properties=KEEP_LOG,
        )

    def _merge(self, rows: pa.RecordBatchReader) -> None:
        assert self.table is not None
        values = {quote(name): f"s.{quote(name)}" for name in self.change.schema.names}
        merger = self.table.delta.merge(
            rows,
            f"{equal(self.change.merge_on, 's', 't')} AND ({self.change.merge_within})",
            source_alias="s",
            target_alias="t",
            merge_schema=schema_after(self.table, self.change) != self.table.schema,
            writer_properties=WRITER,
            commit_properties=self._properties(),
            post_commithook_properties=KEEP_LOG,
        )
        merger.when_matched_delete(f"s.{DELETE_FLAG}").when_matched_update(values)
        merger.when_not_matched_insert(values).execute()

    def _record_empty_snapshot(self) -> None:
        """A file of no rows keeps the date among the partitions, where every engine can find it."""
        import pyarrow.parquet as parquet

        location, schema = self.lake.location(self.target), schema_after(self.table, self.change)
        content = pa.BufferOutputStream()
        parquet.ParquetWriter(content, schema.remove(schema.get_field_index(SNAPSHOT_COLUMN))).close()
        path = f"{SNAPSHOT_COLUMN}={self.snapshot}/part-{uuid.uuid4()}.parquet"
        file = locate(location) / path
        if "://" not in location:
            file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data := content.getvalue().to_pybytes())
        day, stats = str(self.snapshot), json.dumps({"numRecords": 0})
        added = AddAction(path, len(data), {SNAPSHOT_COLUMN: day}, int(time.time() * 1000), True, stats)
        self.guard()
        if self.table is None:
            create_table_with_add_actions(
                location,
                Schema.from_arrow(schema),
                [added],
                partition_by=[SNAPSHOT_COLUMN],
                configuration=TABLE_PROPERTIES,
                storage_options=delta_options(location),
                commit_properties=self._properties(),
            )
        else:
            self.table.delta.create_write_transaction(
                [added],
                "overwrite",
                schema,
                self.table.partition_columns,
                [(SNAPSHOT_COLUMN, "=", day)],
                commit_properties=self._properties(),
                post_commithook_properties=KEEP_LOG,
            )

    def _properties(self) -> CommitProperties | None:
        if self.stamp is None:
            return None
        fence = Transaction(self.stamp.app_id, self.table.version + 1 if self.table else 0)
        return CommitProperties({"userMetadata": self.stamp.to_text()}, app_transactions=[fence])


class Overtaken(TransientError):
    """Another writer changed the table first."""
