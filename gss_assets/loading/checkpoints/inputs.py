"""The checkpoint of a query with `skip_unchanged`."""

from dataclasses import replace
from functools import cached_property

from gss_assets.commit_log.stamp import Stamp
from gss_assets.lake.tables import LakeTable
from gss_assets.loading.checkpoints.base import Checkpoint
from gss_assets.model.history import Task
from gss_assets.model.outcome import Action, Outcome


class InputsCheckpoint(Checkpoint):
    """Knows a query by its text, its parameters and its inputs' Delta versions, and skips while none changes."""

    def recover(self) -> Outcome | None:
        fingerprint, table, last = self._fingerprint, self.table, self.work.last_load
        if recovered := super().recover():
            return recovered
        if table is None or self.work.request.window or not self._holds_the_result(table, last):
            return None
        # Where a rerun is harmless, only a confirmed load is stood on.
        if last is None or (last.input_fingerprint != fingerprint and not self.write.rules.repeats_rows):
            return None
        return Outcome(Action.SKIP_UNCHANGED, "The query and its inputs are those of the last load.")

    def stamp(self) -> Stamp:
        return replace(super().stamp(), fingerprint=self._fingerprint)

    def has_moved(self) -> bool:
        return self.work.request.window is None

    def report(self, outcome: Outcome) -> Outcome:
        return replace(outcome, input_fingerprint=self._fingerprint)

    def is_same_load(self, stamp: Stamp) -> bool:
        return stamp.fingerprint == self._fingerprint if stamp.fingerprint else super().is_same_load(stamp)

    def _holds_the_result(self, table: LakeTable, last: Task | None) -> bool:
        """Whether the table is as a load of these same inputs left it."""
        stamp, repeats = next(self.trail.loads(self.node), None), self.write.rules.repeats_rows
        is_last = last is not None and last.input_fingerprint == self._fingerprint
        if stamp is None:
            return is_last and repeats and self.trail.ending == "trimmed" and self.is_as_last_loaded(table)
        if not repeats and self.trail.since_last_load(self.node):
            return False
        if stamp.fingerprint is None and is_last and last is not None:
            return stamp.task_run_id == last.task_run_id or (repeats and self.is_as_last_loaded(table))
        return stamp.fingerprint == self._fingerprint

    @cached_property
    def _fingerprint(self) -> str:
        """Taken before the read, so that it never stands for newer inputs than were read."""
        return self.source.fingerprint()
