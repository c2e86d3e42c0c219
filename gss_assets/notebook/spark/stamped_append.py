"""Appending a batch once, though the notebook die or be released between its commit and its watermark.

The metadata notes where the append will go, and the commit's stamp says which watermark it reached. Every attempt
from one watermark takes the same turn, a Delta transaction number, so the table accepts only one of them.
"""

import logging
from dataclasses import dataclass

from gss_assets.commit_log.stamp import Stamp, stamped_name
from gss_assets.commit_log.trail import Trail
from gss_assets.errors import LoadError
from gss_assets.metadata import appends
from gss_assets.model.history import AppendTurn
from gss_assets.model.outcome import Counts
from gss_assets.model.watermark import Watermark
from gss_assets.notebook.dataset_task import DatasetTask
from gss_assets.notebook.spark.batch import FrameBatch
from gss_assets.notebook.spark.delta_table import CatalogTable
from gss_assets.notebook.spark.frames import name_parts
from gss_assets.notebook.spark.table_log import RecentLog, current_version, table_id

_AGAIN = "Run the notebook again, reading its rows from get_watermark() on."
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class EarlierAppend:
    """An append whose watermark was never stored."""

    turn: AppendTurn
    landed: Stamp | None = None
    """Its commit, if the table holds its rows."""
    is_turn_used: bool = False


def confirm_earlier_append(task: DatasetTask) -> EarlierAppend | None:
    """If an append committed and did not store its watermark, store it now."""
    with task.metadata_store.read() as db:
        turn = appends.unconfirmed(db, task.node)
        if turn is None or not task._may_advance(db):
            return None
    table = CatalogTable(task.spark, name_parts(turn.table))
    if not table.exists():
        return None
    log, node = RecentLog(table, turn.first_version), stamped_name(task.node)
    landed = next((stamp for stamp in Trail(log).loads(node) if stamp.lower == turn.lower), None)
    if landed is not None:
        task._store_watermark(landed.upper, landed.column, turn.watermark_type, may_rewind=False)
        _log.warning("An interrupted run left the rows up to %s in %s, so that is the watermark.", landed.upper, table)
    elif log.is_trimmed:
        raise LoadError(
            f"An append of {task.node} to {table} was interrupted, and the table's log no longer says whether it "
            "committed. Pass the greatest watermark that the table has to update_watermark(), and run again."
        )
    stamps = (Stamp.from_text(commit["userMetadata"]) for commit in log.history())
    return EarlierAppend(turn, landed, any(stamp and stamp.node == node for stamp in stamps))


class StampedAppend:
    def __init__(self, task: DatasetTask, batch: FrameBatch) -> None:
        self._task, self.batch = task, batch
        """The rows that are still to be appended."""
        earlier = confirm_earlier_append(task)
        self._earlier = earlier if earlier and earlier.turn.table.casefold() == batch.table.name.casefold() else None
        if self._earlier and self._earlier.landed:
            self.batch = self._without(self._earlier.landed, self._earlier.turn)

    def write(self) -> Counts:
        task, batch = self._task, self.batch
        with task.metadata_store.read() as db:
            step = task._watermark_step(db, batch.newest, batch.watermark_column)
        if step is None:
            return batch.append()
        lower, upper = step
        turn, estate = AppendTurn(batch.table.name, *self._next_turn(), lower, upper.type), task._estate()
        with task.metadata_store.write() as db:
            task._ensure_may_write(db, estate)
            appends.begin(db, task.node, turn)
        counts = Counts(rows_inserted=batch.size)
        stamp = Stamp(
            stamped_name(task.node),
            task.task_run_id,
            lower=lower,
            upper=upper.text,
            counts=counts,
            column=batch.watermark_column,
        )
        self._commit(stamp, turn)
        return counts

    def _next_turn(self) -> tuple[str, int]:
        table, earlier = self.batch.table, self._earlier
        if not table.exists():
            # Spark gives the commit that creates a table neither a stamp nor a transaction number.
            table.save(self.batch.rows.limit(0), "append")
        identity = table_id(table)
        if earlier and earlier.turn.table_id == identity and not earlier.is_turn_used:
            return identity, earlier.turn.first_version
        return identity, current_version(table) + 1

    def _commit(self, stamp: Stamp, turn: AppendTurn) -> None:
        table = self.batch.table
        transaction = {"txnAppId": f"{stamp.app_id}:{turn.table_id}", "txnVersion": str(turn.first_version)}
        self.batch.append(transaction | {"userMetadata": stamp.to_text()})
        # Delta skips a used transaction number without a word.
        if stamp not in Trail(RecentLog(table, turn.first_version)).loads(stamp.node):
            raise LoadError(
                f"Another run of {self._task.node} appended to {table} first, so this one did not. {_AGAIN}"
            )

    def _without(self, landed: Stamp, turn: AppendTurn) -> FrameBatch:
        """This batch was chosen before the watermark was mended, so it may repeat the one that landed."""
        assert landed.upper is not None
        batch = self.batch
        rest = batch.after(Watermark.of(turn.watermark_type, landed.upper))
        if batch.size - rest.size not in (0, landed.counts.rows_inserted):
            raise LoadError(
                f"An interrupted run left {landed.counts.rows_inserted} rows up to {landed.upper} in {batch.table}, "
                f"and this batch has {batch.size - rest.size} that are no newer. Nothing was appended, and the "
                f"watermark is now {landed.upper}. {_AGAIN}"
            )
        return rest
