"""The checkpoint of a dataset that reads the latest file of a folder."""

from dataclasses import replace
from datetime import datetime
from functools import cached_property

from gss_assets.commit_log.stamp import Stamp
from gss_assets.errors import listed_names
from gss_assets.lake.plan import WritePlan
from gss_assets.lake.tables import LakeTable
from gss_assets.loading.checkpoints.base import Checkpoint
from gss_assets.metadata.ledger import PastRead, past_reads
from gss_assets.metadata.tasks import unconfirmed_reads, was_refreshed_after
from gss_assets.model.file_lineage import file_name_in
from gss_assets.model.history import Task
from gss_assets.model.outcome import Action, Outcome

_LOAD_ONE = "To load one, give it a name that sorts last, and run again."


class FileCheckpoint(Checkpoint):
    """Knows a file by its content, so that it is appended once, whatever its name and whatever came after it."""

    def lost_history(self) -> list[str]:
        # `recover` names the appended files that are gone, once the source is open.
        return [] if self.write.rules.repeats_rows else super().lost_history()

    def recover(self) -> Outcome | None:
        rules, table = self.write.rules, self.table
        if self.work.request.window:
            return None
        if rules.increments and not self.write.ends_absent_rows:
            self._note_unread_files()
        if rules.repeats_rows and not self.work.request.full_refresh:
            self._note_lost_files(table, self.work.load.target)
        if table is None or not rules.repeats_rows:
            self._note_an_older_file()
            return None
        if recovered := super().recover():
            return recovered
        if self._is_appended(table):
            return Outcome(Action.SKIP_UNCHANGED, "This file has been appended already.")
        if any(entry.stamp and self.is_same_load(entry.stamp) for entry in self.trail):
            self.add_only_missing_rows("a backfill has already loaded part of this file")
        elif self._reads_of_it(table) and self.trail.ending != "created" and not self.rereads:
            self.add_only_missing_rows("this file was appended once, and the log no longer says whether it stayed")
        elif not self.rereads and self._may_hold_a_crashed_load_of_it():
            self.add_only_missing_rows("a load of this file failed, and the log no longer says whether it committed")
        return None

    def adjust(self, plan: WritePlan) -> WritePlan:
        plan = super().adjust(plan)
        return replace(plan, scope=self.source.fingerprint()) if self.write.rules.repeats_rows else plan

    def stamp(self) -> Stamp:
        source = self.source
        read = next(iter(source.lineage()), None)
        return replace(super().stamp(), fingerprint=source.fingerprint(), content=source.content_id(), input=read)

    def has_moved(self) -> bool:
        return self.write.rules.repeats_rows and self.work.request.window is None

    def report(self, outcome: Outcome) -> Outcome:
        return replace(outcome, input_fingerprint=self.source.fingerprint())

    def is_same_load(self, stamp: Stamp) -> bool:
        return stamp.content == self.source.content_id() or stamp.fingerprint == self.source.fingerprint()

    def _is_appended(self, table: LakeTable) -> bool:
        # Any node's stamp counts, since a dataset may have been renamed.
        if any(map(self.is_same_load, self.trail.loads())):
            return True
        reads = self._reads_of_it(table)
        if {read.task_run_id for read in reads} & {stamp.task_run_id for stamp in self.trail.loads()}:
            return True
        if not (trimmed := [read for read in reads if self._may_be_trimmed_away(read, table)]):
            return False
        with self.work.store.read() as db:
            return not was_refreshed_after(db, self.work.node.key, trimmed[-1].started)

    def _may_be_trimmed_away(self, read: PastRead, table: LakeTable) -> bool:
        """Whether the table may hold that load without its stamp. What is older than the log only the ledger knows."""
        return self._is_older_than_the_log(read.ended) and read.rows_after <= table.count()

    def _may_hold_a_crashed_load_of_it(self) -> bool:
        if self.trail.ending != "trimmed":
            return False
        with self.work.store.read() as db:
            failed = unconfirmed_reads(db, self.work.node.key, self.source.fingerprint())
        return any(task.started and self._is_older_than_the_log(task.started) for task in failed)

    def _is_older_than_the_log(self, moment: datetime) -> bool:
        return self.trail.ending == "trimmed" and all(moment < entry.moment for entry in self.trail)

    def _reads_of_it(self, table: LakeTable) -> list[PastRead]:
        content = self.source.content_id()
        return [read for read in self._reads if read.output == table.name and read.input.endswith(content)]

    def _note_unread_files(self) -> None:
        # A file whose load was undone was left out on purpose.
        reads = self._reads_even_undone
        last = reads[-1] if reads else None
        if last is None and not self.write.rules.repeats_rows:
            return
        inputs, since = [read.input for read in reads], last and last.started
        if unread := self.source.passed_over(inputs, since):
            unread = self.source.passed_over([*(s.input for s in self.trail.loads() if s.input), *inputs], since)
        if unread:
            self.notes.append(f"Only the latest file is read; these never were: {listed_names(unread)}. {_LOAD_ONE}")

    def _note_lost_files(self, table: LakeTable | None, target: str) -> None:
        """Those appended after the newest load that the table still holds."""
        reads = [read for read in self._reads if read.output == target]
        content, stamps, last = self.source.content_id(), list(self.trail.loads()), self.work.last_load
        # Two files may have as many rows, so the size decides only where no stamp can.
        can_go_by_stamps = stamps and last and last.table_stamp
        if not reads or (table and not can_go_by_stamps and self.is_as_last_loaded(table)):
            return
        held = {stamp.task_run_id for stamp in stamps}
        lost, lacks_last_load = [], False
        for read in reversed(reads):
            is_known = read.task_run_id in held or any(s.content and read.input.endswith(s.content) for s in stamps)
            if is_known or (table and self._may_be_trimmed_away(read, table)):
                break
            lacks_last_load = True
            lost += [] if read.input.endswith(content) else [file_name_in(read.input)]
        if lacks_last_load and not lost and _rows_before(last) > (table.count() if table else 0):
            lost = ["a file whose load failed after its commit"]
        if lost:
            self.notes.append(
                f"The target was restored or replaced, and may lack the rows of {listed_names(lost[::-1])}. {_LOAD_ONE}"
            )

    def _note_an_older_file(self) -> None:
        content, reads = self.source.content_id(), self._reads
        if self.table and reads and not reads[-1].input.endswith(content) and self._reads_of_it(self.table):
            self.notes.append(
                f"This file was loaded before {file_name_in(reads[-1].input)}, so the table went back to its "
                "rows. If the later file was moved by mistake, put it back and run again."
            )

    @cached_property
    def _reads(self) -> list[PastRead]:
        return [read for read in self._reads_even_undone if not read.undone_by]

    @cached_property
    def _reads_even_undone(self) -> list[PastRead]:
        with self.work.store.read() as db:
            return past_reads(db, self.work.node.key, with_undone=True)


def _rows_before(load: Task | None) -> int:
    return (load.counts.target_rows_total or 0) - (load.counts.rows_inserted or 0) if load else 0
