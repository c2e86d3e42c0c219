"""What every kind of checkpoint does."""

import hashlib
from dataclasses import replace
from itertools import islice

from sqlalchemy import Connection

from gss_assets.commit_log.stamp import Stamp, stamped_name
from gss_assets.commit_log.trail import Trail
from gss_assets.errors import GssError
from gss_assets.lake.columns import describe
from gss_assets.lake.plan import WritePlan
from gss_assets.lake.tables import LakeTable
from gss_assets.loading.table_changes import lost_history_warnings
from gss_assets.metadata.tasks import was_refreshed_after
from gss_assets.model.history import Task
from gss_assets.model.load import WriteSpec
from gss_assets.model.outcome import Outcome
from gss_assets.model.request import RowSelection
from gss_assets.sources.base import Source

# Loads for other dates may have come between a crashed append and its rerun.
APPENDS_SEARCHED = 100


class Checkpoint:
    """The steps of a load that depend on how its source marks progress. This one is for a source that marks none."""

    def __init__(self, source: Source, write: WriteSpec, table: LakeTable | None) -> None:
        self.source, self.write, self.table, self.work = source, write, table, source.work
        self.node, self.trail = stamped_name(self.work.node.key), Trail(table)
        self.notes: list[str] = []
        """Warnings about what was found."""
        self.rereads = False
        """Whether the table may already have some of the rows that will be read."""
        self.is_last_part = True
        """False while the load has rows to read after those of `fix_bound`."""

    def stand_on(self, table: LakeTable) -> None:
        """Go on from the table as this load's last part left it."""
        self.table, self.trail = table, Trail(table)

    @property
    def unfinished_from(self) -> int | None:
        """As the table's newest stamp has it."""
        return next((stamp.unfinished_from for stamp in self.trail.loads()), None)

    def lost_history(self) -> list[str]:
        """Warnings that the table lacks earlier loads, which no read of the source brings back."""
        return lost_history_warnings(self.work, self.table, self.trail)

    def recover(self) -> Outcome | None:
        """The load's outcome, when the table already holds it.

        Only a mode that repeats rows has to look for an earlier attempt's commit; the others are safe to run again.
        """
        table, work = self.table, self.work
        if table is None or work.request.window or not self.write.rules.repeats_rows:
            return None
        stamp = next(filter(self.is_same_load, islice(self.trail.loads(self.node), APPENDS_SEARCHED)), None)
        if stamp is None and self._may_hide_a_crashed_load(table):
            self.add_only_missing_rows("it has changed since the last load, and its log no longer says how")
        if stamp is None or not work.is_unconfirmed(stamp.task_run_id):
            return None
        work.trace.recovered_task_id = stamp.task_run_id
        warning = f"Task {stamp.task_run_id} committed these rows before it failed, so they were not appended again."
        counts = replace(stamp.counts, target_rows_total=table.count())
        return Outcome(counts=counts, output=table.name, columns=describe(table.schema), warnings=(warning,))

    def fix_bound(self) -> RowSelection | None:
        """The rows of the next part. None when there is nothing to read, though the checkpoint may have moved."""
        return self.every_row()

    def every_row(self) -> RowSelection:
        return RowSelection(window=self.work.request.window, window_column=self.write.window_column)

    def adjust(self, plan: WritePlan) -> WritePlan:
        """The plan, with what only the checkpoint knows."""
        # The columns of an undone first load bind nobody.
        return replace(plan, rereads=self.rereads, starts_over=plan.starts_over or self.trail.was_emptied_by_undo)

    def sets_aside(self, error: GssError) -> bool:
        """Whether the load goes on without the part that could not be read or checked."""
        return False

    def accept(self, outcome: Outcome) -> None:
        """Hear what the part's commit will do, before it is stamped."""

    def stamp(self) -> Stamp:
        """What the commit will say about this load."""
        work = self.work
        # A parameter may be a secret, and whoever can read the table can read its log.
        request = hashlib.sha256(work.request.identity.encode()).hexdigest()
        return Stamp(self.node, work.task_run_id, request, work.request.window is not None)

    def has_moved(self) -> bool:
        """Whether the table must be stamped even when no row changes."""
        return False

    def report(self, outcome: Outcome) -> Outcome:
        """The outcome, with the checkpoint that the metadata is to confirm."""
        return outcome

    def newest_stamped_task(self) -> str | None:
        """The task of the node's newest commit, before this load."""
        return next((stamp.task_run_id for _, stamp in self.trail.commits_of(self.node)), None)

    def is_same_load(self, stamp: Stamp) -> bool:
        return stamp.request == self.stamp().request

    def add_only_missing_rows(self, because: str) -> None:
        self.rereads = True
        self.notes.append(f"Only rows that the table lacks were appended, because {because}.")

    def is_as_last_loaded(self, table: LakeTable) -> bool:
        with self.work.store.read() as db:
            return is_as_left_by(db, table, self.work.last_load)

    def _may_hide_a_crashed_load(self, table: LakeTable) -> bool:
        if self.trail.last_load(self.node) or self.trail.ending != "trimmed":
            return False
        was_ours = table.delta.transaction_version(self.stamp().app_id) is not None
        return was_ours and not self.is_as_last_loaded(table)


def is_as_left_by(db: Connection, table: LakeTable, load: Task | None) -> bool:
    """For a table that only grows: whether it has as many rows as that load left, and was not rebuilt since."""
    if load is None or load.counts.target_rows_total != table.count():
        return False
    return load.started is None or not was_refreshed_after(db, load.node, load.started)
