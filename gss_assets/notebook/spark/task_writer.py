"""`PipelineContext`'s writers: check the lock, commit the rows, then record the watermark, counts and lineage."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from threading import Lock

from pyspark.sql import DataFrame

from gss_assets.errors import InputError
from gss_assets.metadata import ledger, watermarks
from gss_assets.metadata.rows import find_row, update_rows
from gss_assets.metadata.tables import task_run
from gss_assets.model.outcome import Counts
from gss_assets.model.request import WINDOWED, Window
from gss_assets.notebook import arguments
from gss_assets.notebook.dataset_task import DatasetTask, as_watermark
from gss_assets.notebook.spark.batch import FrameBatch
from gss_assets.notebook.spark.delta_table import CatalogTable
from gss_assets.notebook.spark.frames import find_column, frozen_rows, name_parts, require_dataframe
from gss_assets.notebook.spark.stamped_append import StampedAppend


class TaskWriter:
    """The writes of one task, whose counts add up."""

    def __init__(self, context: DatasetTask) -> None:
        self._context = context
        self.task_run_id = context.task_run_id
        self._totals = Counter(rows_in=0, rows_out=0, rows_inserted=0, rows_updated=0, rows_deleted=0)
        self._watermark_in: dict[str, str | None] = {}
        self._written: set[str] = set()
        self._source: str | None = None
        # A task has one watermark, so its threads' writes must not overlap.
        self._one_at_a_time = Lock()

    def append(self, df: DataFrame, table: str | None, window_column: str | None) -> None:
        with self._batch(df, table) as batch:
            if batch.window is None:
                stamped = StampedAppend(self._context, batch)
                self._commit(stamped.batch, stamped.write)
            elif window_column:
                replace_window = partial(batch.replace_window, batch.window_condition(window_column))
                # Only the task's first write clears the window: a later one would take away the first one's rows.
                self._commit(batch, batch.append if str(batch.table) in self._written else replace_window)
            else:
                if batch.table.exists():
                    batch.refuse_doubling()
                self._commit(batch, batch.append)

    def overwrite(self, df: DataFrame, table: str | None, window_column: str | None) -> None:
        with self._batch(df, table) as batch:
            if batch.window and window_column:
                self._commit(batch, partial(batch.replace_window, batch.window_condition(window_column)))
                return
            if batch.window and batch.table.exists():
                batch.refuse_wiping()
            # The table then holds nothing newer than the batch, so the next load must start from there.
            self._commit(batch, batch.overwrite, may_rewind=True)

    def merge(
        self,
        df: DataFrame,
        table: str | None,
        update_columns: Iterable[str] | str | None,
        insert_only: bool,
        mismatch_action: str,
        may_create: bool,
    ) -> None:
        action = arguments.choice(mismatch_action, "key_type_mismatch_action", arguments.MISMATCH_ACTIONS)
        with self._batch(df, table, needs_keys=True) as batch:
            self._commit(batch, batch.checked_merge(update_columns, insert_only, action, may_create))

    @contextmanager
    def _batch(self, df: DataFrame, table: str | None, *, needs_keys: bool = False) -> Iterator[FrameBatch]:
        context, df = self._context, require_dataframe(df)
        config = context.get_dataset_config()
        name = arguments.optional(table) or config.get("target_table") or context.dataset
        if name is None:
            raise InputError("Name the table to write to, or give the context a dataset that has a target_table.")
        keys = config.get("merge_keys") or ()
        if needs_keys and not keys:
            raise InputError(f"{context.node} has no merge keys. Call set_dataset_config(merge_keys=[...]) first.")
        known = {column.casefold() for column in df.columns}
        keys = [find_column(df, key, "a merge key") for key in keys if needs_keys or key.casefold() in known]
        mark = config.get("watermark_column") and find_column(df, config["watermark_column"], "the watermark")
        self._source = config.get("source_table")
        target = CatalogTable(context.spark, name_parts(name))
        with frozen_rows(df) as rows, self._one_at_a_time if mark else nullcontext():
            yield FrameBatch(rows, target, keys, mark or None, config.get("watermark_type"), self._window())

    def _window(self) -> Window | None:
        context = self._context
        asked = {"load_mode": context.load_mode, "date_from": context.date_from, "date_to": context.date_to}
        if context.load_mode != WINDOWED and self.task_run_id is not None:
            # A task may have its window from the step that launched it, or from the notebook that opened it.
            with context.metadata_store.read() as db:
                asked = find_row(db, task_run, task_run_id=self.task_run_id) or asked
        if asked["load_mode"] != WINDOWED:
            return None
        return arguments.window(WINDOWED, asked["date_from"], asked["date_to"], None, None)

    def _commit(self, batch: FrameBatch, write: Callable[[], Counts], *, may_rewind: bool = False) -> None:
        context, newest = self._context, batch.newest
        estate = context._estate()
        with context.metadata_store.write() as db:
            context._ensure_may_write(db, estate)
            if newest is not None:
                # Rows whose watermark could not be stored afterwards would be loaded again.
                as_watermark(context._watermark_spec(db, batch.watermark_column, None, newest), newest)
            if not self._watermark_in:
                self._watermark_in["watermark_in"] = watermarks.read_state(db, context.node).get("last_watermark")
        counts = write()
        self._written.add(str(batch.table))
        context._store_watermark(newest, batch.watermark_column, None, may_rewind=may_rewind)
        self._record(batch, counts)

    def _record(self, batch: FrameBatch, counts: Counts) -> None:
        context = self._context
        self._totals.update(ledger.count_columns(replace(counts, rows_in=batch.size, rows_out=batch.size)))
        metrics = {**self._totals, **self._watermark_in, "target_rows_total": int(batch.table.read().count())}
        with context.metadata_store.write() as db:
            if self.task_run_id is not None:
                metrics["watermark_out"] = watermarks.read_state(db, context.node).get("last_watermark")
                update_rows(db, task_run, {"task_run_id": self.task_run_id}, metrics)
            task_name = context.task_name or ledger.task_name(context.node)
            ledger.record_lineage(db, context.run_id, task_name, [self._source or "unknown"], str(batch.table))
