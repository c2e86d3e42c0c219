"""How a load tells what its table already holds, so that a rerun repeats nothing and an idle one can skip."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice

from gss_assets.lake.columns import describe
from gss_assets.lake.plan import WritePlan
from gss_assets.lake.stamp import Stamp
from gss_assets.lake.tables import LakeTable
from gss_assets.model.load import WriteSpec
from gss_assets.model.outcome import Action, Outcome
from gss_assets.model.request import RowSelection
from gss_assets.sources.base import Source

# Loads for other dates may have come between a crashed append and its rerun.
_APPENDS_SEARCHED = 100


class Checkpoint:
    """The steps of a load that depend on how its source marks progress. This one is for a source that marks none."""

    def __init__(self, source: Source, write: WriteSpec, table: LakeTable | None) -> None:
        self.source, self.write, self.table, self.work = source, write, table, source.work

    def recover(self) -> Outcome | None:
        """The load's outcome, when the table already holds it.

        Only a mode that repeats rows has to look for an earlier attempt's commit; the others are safe to run again.
        """
        table, work = self.table, self.work
        if table is None or work.request.window or not self.write.rules.repeats_rows:
            return None
        stamp = next(filter(self.is_same_load, islice(self.stamps(), _APPENDS_SEARCHED)), None)
        if stamp is None or not work.is_unconfirmed(stamp.task_run_id):
            return None
        work.trace.recovered_task_id = stamp.task_run_id
        warning = f"Task {stamp.task_run_id} committed these rows before it failed, so they were not appended again."
        return Outcome(counts=stamp.counts, output=table.name, columns=describe(table.schema), warnings=(warning,))

    def fix_bound(self) -> RowSelection:
        """The rows to read."""
        return RowSelection(window=self.work.request.window, window_column=self.write.window_column)

    def adjust(self, plan: WritePlan) -> WritePlan:
        """The plan, with what only the checkpoint knows."""
        return plan

    def stamp(self) -> Stamp:
        """What the commit will say about this load."""
        work, key = self.work, self.work.node.key
        # A parameter may be a secret, and whoever can read the table can read its log.
        request = hashlib.sha256(work.request.identity.encode()).hexdigest()
        return Stamp(f"{key.pipeline}::{key.dataset}", work.task_run_id, request, work.request.window is not None)

    def report(self, outcome: Outcome) -> Outcome:
        """The outcome, with the checkpoint that the metadata is to confirm."""
        return outcome

    def stamps(self) -> Iterator[Stamp]:
        """Those of the node's earlier loads, newest first."""
        return self.table.stamps(self.stamp().node) if self.table else iter(())

    def is_same_load(self, stamp: Stamp) -> bool:
        return stamp.request == self.stamp().request


class FileCheckpoint(Checkpoint):
    """Knows a file by its content, so that it is appended once."""

    def recover(self) -> Outcome | None:
        if recovered := super().recover():
            return recovered
        if self.table is None or self.work.request.window or not self.write.rules.repeats_rows:
            return None
        stamp, last = next(self.stamps(), None), self.work.last_load
        if (stamp.fingerprint if stamp else last and last.input_fingerprint) != self.source.fingerprint():
            return None
        return Outcome(Action.SKIP_UNCHANGED, "This file was appended by the last load.")

    def adjust(self, plan: WritePlan) -> WritePlan:
        return replace(plan, scope=self.source.fingerprint()) if self.write.rules.repeats_rows else plan

    def stamp(self) -> Stamp:
        return replace(super().stamp(), fingerprint=self.source.fingerprint())

    def report(self, outcome: Outcome) -> Outcome:
        return replace(outcome, input_fingerprint=self.source.fingerprint())

    def is_same_load(self, stamp: Stamp) -> bool:
        return stamp.fingerprint == self.source.fingerprint()


class InputsCheckpoint(Checkpoint):
    """Knows a query by its text, its parameters and its inputs' Delta versions, and skips while none changes."""

    def recover(self) -> Outcome | None:
        fingerprint, last = self._fingerprint, self.work.last_load
        if recovered := super().recover():
            return recovered
        if self.table is None or self.work.request.window or last is None or last.input_fingerprint != fingerprint:
            return None
        # A later load may have committed and then failed.
        stamp = next(self.stamps(), None)
        if stamp and stamp.task_run_id != last.task_run_id and self.work.is_unconfirmed(stamp.task_run_id):
            return None
        return Outcome(Action.SKIP_UNCHANGED, "The query and its inputs are those of the last load.")

    def report(self, outcome: Outcome) -> Outcome:
        return replace(outcome, input_fingerprint=self._fingerprint)

    @cached_property
    def _fingerprint(self) -> str:
        """Taken before the read, so that it never stands for newer inputs than were read."""
        return self.source.fingerprint()
