"""`PipelineContext`: a notebook's task, with the methods that write its DataFrames."""

from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from gss_assets.errors import LockHeld
from gss_assets.metadata import appends
from gss_assets.notebook.dataset_task import DatasetTask

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from gss_assets.notebook.spark.task_writer import TaskWriter


class PipelineContext(DatasetTask):
    """Records one notebook's work on a node, holding the node's lock while its task is open.

    Args:
        pipeline_name, dataset: The node.
        task_name: The task to open. Without it, only a run starts.
        load_mode, date_from, date_to, scope, watermark_policy: A backfill, which moves no watermark.
        run_id: A run to join. By default the context opens one, and closes it.
        auto_start: Whether to start at once, rather than at `start()` or `with`.
        metadata_*: Where the metadata is, as for `create_metadata_store`.

    Example:
        with PipelineContext(pipeline_name="silver/sales", task_name="sales", dataset="sales") as ctx:
            since = ctx.get_watermark()
            ...
            ctx.update_watermark(newest)
    """

    _task_writer: "TaskWriter | None" = None

    def get_watermark(self, include_metadata: bool = False) -> Any:
        """The watermark as a Python value, or None; with `include_metadata`, its column and type too.

        If `write_output` was interrupted after its commit, this is the watermark that the commit reached.
        """
        self._start_if_owed()
        with self.metadata_store.read() as db:
            is_in_doubt = appends.unconfirmed(db, self.node) is not None
        if is_in_doubt:
            from gss_assets.notebook.spark.stamped_append import confirm_earlier_append  # it loads Spark

            with suppress(LockHeld):  # this context only reads, and the append's own task is still at work
                confirm_earlier_append(self)
        return super().get_watermark(include_metadata)

    def write_output(
        self, df: "DataFrame", output_table: str | None = None, *, window_column: str | None = None
    ) -> None:
        """Append to the table. A backfill replaces its window's rows instead, told by `window_column`."""
        self._writer().append(df, output_table, window_column)

    def write_overwrite(
        self, df: "DataFrame", output_table: str | None = None, *, window_column: str | None = None
    ) -> None:
        """Replace the table. A backfill replaces only its window's rows, told by `window_column`."""
        self._writer().overwrite(df, output_table, window_column)

    def write_merge(
        self,
        df: "DataFrame",
        target_table: str | None = None,
        update_columns: Iterable[str] | None = None,
        insert_only: bool = False,
        key_type_mismatch_action: str = "error",
        create_target_if_missing: bool = True,
    ) -> None:
        """Update or insert by the dataset's `merge_keys`."""
        self._writer().merge(
            df, target_table, update_columns, insert_only, key_type_mismatch_action, create_target_if_missing
        )

    def _writer(self) -> "TaskWriter":
        from gss_assets.notebook.spark.task_writer import TaskWriter  # it loads Spark

        self._start_if_owed()
        if self._task_writer is None or self._task_writer.task_run_id != self.task_run_id:
            self._task_writer = TaskWriter(self)
        return self._task_writer
