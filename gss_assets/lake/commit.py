"""One Delta commit, and what to do when another writer gets in first. A backend writes its rows."""

import json
import os
import re
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import IO

import pyarrow as pa
from deltalake import CommitProperties, DeltaTable, Schema, Transaction, WriterProperties
from deltalake.exceptions import CommitFailedError, DeltaError, DeltaProtocolError
from deltalake.transaction import AddAction, PostCommitHookProperties, RemoveAction, create_table_with_add_actions

from gss_assets.commit_log.stamp import Stamp
from gss_assets.commit_log.trail import Trail
from gss_assets.errors import TransientError
from gss_assets.lake.columns import describe
from gss_assets.lake.failures import is_disk_full, storage_errors
from gss_assets.lake.features import NeedsSpark
from gss_assets.lake.plan import TableChange
from gss_assets.lake.tables import DataFile, Lake, LakeTable
from gss_assets.model.names import SNAPSHOT_COLUMN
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
_ATTEMPTS = 5
_PLAIN_PATH = re.compile(rf"({SNAPSHOT_COLUMN}=[0-9-]+/)?[A-Za-z0-9_.-]+")
# With several writers, deltalake queues a partition's batches without limit, and memory grows with the load.
os.environ.setdefault("DELTARS_MAX_CONCURRENT_WRITERS", "1")


@dataclass
class Commit:
    lake: Lake
    target: str
    table: LakeTable | None
    """The version against which the change was worked out."""
    change: TableChange
    stamp: Stamp | None = None
    may_commit: Callable[["Commit"], None] = lambda _: None
    """Raises when the commit must not happen."""

    @property
    def location(self) -> str:
        return self.lake.location(self.target)

    def guard(self) -> None:
        """A backend calls this at least once before it writes."""
        self.may_commit(self)

    def make(self, write: Callable[["Commit"], None]) -> None:
        """Have `write` try it. A compaction that got in first changed no rows, so it is then tried again."""
        if self.change.operation == "none":
            write = Commit._record_idle_load
        elif self.change.is_empty_snapshot:
            write = Commit._record_empty_snapshot
        with storage_errors(self.location):
            if self.table is None and "://" not in self.location:
                # A release fences only a lake that it can see.
                locate(self.lake.root).mkdir(parents=True, exist_ok=True)
            for _ in range(_ATTEMPTS):
                if self.table is None and self.lake.exists(self.target):
                    break
                try:
                    write(self)
                except DeltaError as error:
                    if self.table is None and self.lake.exists(self.target):
                        break
                    if self.table is None or not isinstance(error, CommitFailedError) or is_disk_full(error):
                        raise
                    newer = self.lake.open(self.target)
                    if newer.version == self.table.version:
                        raise
                    if (newest := next(iter(Trail(newer)), None)) and newest.version > self.table.version:
                        break
                    self.table = newer
                else:
                    if self.table is None and self._withdraw_if_stray():
                        break
                    return
        self.guard()  # a fence is why, if the lock is gone
        raise Overtaken(f"Something else wrote to {self.target} during this load, so nothing was written. Run again.")

    def _withdraw_if_stray(self) -> bool:
        """A creation also succeeds in the log of another table, once that one's first entry has been trimmed."""
        log = locate(self.location) / "_delta_log"
        if not (log / "_last_checkpoint").exists():
            return False
        try:
            created = DeltaTable(self.location, 0, delta_options(self.location))
        except DeltaError:
            return False  # trimmed since
        is_stray = created.metadata().id != self.lake.open(self.target).delta.metadata().id
        if is_stray:
            (log / f"{0:020}.json").unlink()
        return is_stray

    def _record_idle_load(self) -> None:
        assert self.table and self.stamp
        self.guard()
        try:
            commit_no_rows(self.table, replace(self.stamp, kind="idle"))
        except NeedsSpark:
            self.stamp = None  # the table goes unstamped, and its next load reads these rows again

    def _record_empty_snapshot(self) -> None:
        """A file of no rows keeps the date among the partitions, where every engine can find it."""
        import pyarrow.parquet as parquet

        self.guard()
        schema, encoded = self.change.schema_after(self.table), pa.BufferOutputStream()
        parquet.ParquetWriter(encoded, schema.remove(schema.get_field_index(SNAPSHOT_COLUMN))).close()
        with self.new_file() as (path, content):
            content.write(data := encoded.getvalue().to_pybytes())
        self.publish([self.addition(path, len(data), json.dumps({"numRecords": 0}))])

    @contextmanager
    def new_file(self) -> Iterator[tuple[str, IO[bytes]]]:
        """For a writer other than deltalake's: a data file's path within the table, and the file."""
        folder = f"{SNAPSHOT_COLUMN}={day}/" if (day := self.change.snapshot) else ""
        file = locate(self.location) / (path := f"{folder}part-{uuid.uuid4()}.snappy.parquet")
        if "://" not in self.location:
            file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("wb") as content:
            yield path, content

    def addition(self, path: str, size: int, statistics: str) -> AddAction:
        return AddAction(path, size, self._partition, _milliseconds(), True, statistics)

    def publish(self, added: list[AddAction], rewritten: Sequence[DataFile] = ()) -> None:
        """Commit those files. Where the change replaces some rows, but not a snapshot, `rewritten` had them all."""
        change, table = self.change, self.table
        schema = change.schema_after(table)
        self.guard()
        if table is None:
            create_table_with_add_actions(
                self.location,
                Schema.from_arrow(schema),
                added,
                partition_by=change.partition_columns,
                configuration=TABLE_PROPERTIES,
                storage_options=delta_options(self.location),
                commit_properties=self.properties(),
            )
            return
        is_same_schema = describe(schema) == describe(table.schema)
        day_to_replace = None if change.replaces_all else change.snapshot
        if day_to_replace and is_same_schema and takes_own_files(table):
            # deltalake leaves a partition's filter out of the log, which then reads as if every day was replaced.
            rewritten, day_to_replace = [file for file in table.files if file.snapshot == day_to_replace], None
        elif day_to_replace and self.stamp:
            self.stamp = replace(self.stamp, keeps_other_days=True)
        properties = self.properties() if change.operation == "append" else without_retries(self.properties())
        now = _milliseconds()
        removed = [RemoveAction(file.path, True, now, table.sizes[file.path], self._partition) for file in rewritten]
        table.delta.create_write_transaction(
            [*added, *removed],
            "overwrite" if change.replaces_all or day_to_replace else "append",
            table.delta.schema() if is_same_schema else schema,
            table.partition_columns,
            [(SNAPSHOT_COLUMN, "=", str(day_to_replace))] if day_to_replace else None,
            commit_properties=properties,
            post_commithook_properties=KEEP_LOG,
        )

    @property
    def _partition(self) -> dict[str, str | None]:
        return {SNAPSHOT_COLUMN: str(day)} if (day := self.change.snapshot) else {}

    def properties(self) -> CommitProperties:
        return commit_properties(self.table, self.stamp)


def takes_own_files(table: LakeTable) -> bool:
    """Not when the table has a rule or a feature that a writer must honour."""
    schema, settings = table.delta.schema().to_json(), table.delta.metadata().configuration
    has_rules = "delta.invariants" in schema or '"nullable":false' in schema or "delta.appendOnly" in settings
    is_plain = all(file.rows is not None and _PLAIN_PATH.fullmatch(file.path) for file in table.files)
    return is_plain and table.delta.protocol().min_writer_version <= 2 and not has_rules


def commit_properties(table: LakeTable | None, stamp: Stamp | None) -> CommitProperties:
    """With a stamp, the commit fails if another of its node has landed since `table` was opened."""
    return CommitProperties(
        {"userMetadata": stamp.to_text()} if stamp else None,
        # deltalake would put a losing creation on top of the winner.
        max_commit_retries=None if table else 0,
        app_transactions=[Transaction(stamp.app_id, table.version + 1 if table else 0)] if stamp else None,
    )


def without_retries(properties: CommitProperties) -> CommitProperties:
    """For a commit that replaces rows. With retries, it would be put on top of a rival's append."""
    return CommitProperties(properties.custom_metadata, 0, properties.app_transactions)


def commit_no_rows(table: LakeTable, stamp: Stamp) -> None:
    try:
        table.delta.create_write_transaction(
            [],
            "append",
            table.delta.schema(),
            table.partition_columns,
            commit_properties=commit_properties(table, stamp),
            post_commithook_properties=KEEP_LOG,
        )
    except DeltaError as error:
        if isinstance(error, DeltaProtocolError) or "Unsupported table features" in str(error):
            raise NeedsSpark(f"Only Spark can write to it ({error}).") from None
        raise


def _milliseconds() -> int:
    return int(time.time() * 1000)


class Overtaken(TransientError):
    """Another writer changed the table first."""
