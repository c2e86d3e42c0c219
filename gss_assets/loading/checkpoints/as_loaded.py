"""The checkpoint of a comparison, which reads what the table should already hold and moves nothing."""

from dataclasses import replace

from gss_assets.commit_log.basis import loaded_by
from gss_assets.commit_log.stamp import Stamp
from gss_assets.errors import LoadError
from gss_assets.lake.plan import Comparing, WritePlan
from gss_assets.lake.tables import LakeTable
from gss_assets.loading.checkpoints.base import Checkpoint
from gss_assets.loading.checkpoints.table_watermark import committed_bound
from gss_assets.metadata import watermarks
from gss_assets.metadata.ledger import past_reads
from gss_assets.metadata.tasks import find_task
from gss_assets.model.difference import Unverifiable
from gss_assets.model.file_lineage import file_name_in
from gss_assets.model.load import WriteSpec
from gss_assets.model.outcome import Action, Outcome
from gss_assets.model.request import REPAIR, RowSelection
from gss_assets.model.watermark import Watermark, WatermarkSpec
from gss_assets.sources.base import Source

_LOAD_FIRST = "Run it, and verify again."


class AsLoaded(Checkpoint):
    def __init__(self, source: Source, write: WriteSpec, table: LakeTable | None) -> None:
        super().__init__(source, write, table)
        self._last = next(self.trail.loads(self.node), None)
        self._spec = self.work.node.watermark
        self._keys_only = self.work.request.comparison == "keys" and bool(write.keys)
        self._bound: Watermark | None = None

    def lost_history(self) -> list[str]:
        # After a repair the table is as its last writer left it, so no load would say this.
        return super().lost_history() if self.work.request.writes and not self.work.load.gathers else []

    def recover(self) -> None:
        """Raises Unverifiable unless the source can still give what was loaded."""
        work, table, day = self.work, self.loaded_table(), self.work.request.snapshot_date
        if self.write.rules.copy_per_day and day not in table.snapshot_dates():
            raise Unverifiable(f"It has no snapshot of {day}, and its source cannot be read as of an earlier day.")
        if self.source.checkpoint == "file":
            self._refuse_another_file()
        elif work.load.gathers:
            raise Unverifiable("It gathers the rows of every load, and its source gives only the present ones.")
        elif work.load.source is None and (work.load.inputs or self._spec is None):
            self._refuse_a_later_commit()
        self._bound = self._loaded_up_to(self._spec, table) if self._spec else None

    def loaded_table(self) -> LakeTable:
        if self.table is not None:
            return self.table
        if self.work.last_load is None:
            raise Unverifiable(f"It has never been loaded. {_LOAD_FIRST}")
        raise LoadError(f"Its table {self.work.load.target} is missing. Check GSS_LAKE, or load it again with --force.")

    def fix_bound(self) -> RowSelection:
        columns = self.write.keys if self._keys_only else ()
        # With no bound yet, every row that has a watermark is pending.
        nothing = self._spec is not None and self._bound is None
        return RowSelection(self._spec, upper=self._bound, nothing=nothing, or_null=True, columns=columns)

    def adjust(self, plan: WritePlan) -> WritePlan:
        load, repairs = self.work.load, self.work.request.comparison == REPAIR
        comparing = Comparing(repairs, self._keys_only, is_whole=not load.gathers, rounds_floats=load.source is None)
        # Short of a repair, the checks only tell which rows the table is not meant to have.
        checks = (check for check in plan.checks if repairs or (check.on_failure == "quarantine" and check.judges_rows))
        return replace(
            plan,
            comparing=comparing,
            checks=() if self._keys_only else tuple(checks),
            watermark_column=self._spec.column if self._spec else None,
            scope=self.source.fingerprint() if load.gathers else plan.scope,
        )

    def stamp(self) -> Stamp:
        """Restates the last load's checkpoint, since a repair may replace every commit before it."""
        stamp = replace(self._last or super().stamp(), task_run_id=self.work.task_run_id, kind="rows", format=2)
        # That of a restored table names other input versions than the repair has read.
        stamp = replace(stamp, basis=None)
        return replace(stamp, upper=self._bound.text, column=self._spec.column) if self._spec and self._bound else stamp

    def report(self, outcome: Outcome) -> Outcome:
        if outcome.difference and outcome.difference.total:
            return outcome
        return Outcome(Action.SKIP_UNCHANGED, "There was nothing to repair.", difference=outcome.difference)

    def _loaded_up_to(self, spec: WatermarkSpec, table: LakeTable) -> Watermark | None:
        committed = committed_bound(spec, self._last)
        found_no_rows = self._last and self._last.column and self._last.upper is None
        if (committed or found_no_rows) and self._last and self._last.format > 1:
            return committed
        with self.work.store.read() as db:
            stored = watermarks.current(db, self.work.node.key, spec)
        bound = stored if stored and stored.is_after(committed) else committed
        if bound is None and table.count():
            raise Unverifiable(f"It has no watermark that says how far it was loaded. {_LOAD_FIRST}")
        return bound

    def _refuse_another_file(self) -> None:
        with self.work.store.read() as db:
            reads = past_reads(db, self.work.node.key)
        latest = self.source.lineage()[0]
        name, last = file_name_in(latest), reads[-1].input if reads else latest
        if name != file_name_in(last) and not last.endswith(self.source.content_id()):
            raise Unverifiable(f"Its latest file, {name}, is not the one that was loaded last. {_LOAD_FIRST}")

    def _refuse_a_later_commit(self) -> None:
        """Which input versions it holds is known only from the last load that ended."""
        work = self.work
        newest = next((loaded_by(stamp) for _, stamp in self.trail.commits_of(self.node)), None)
        with work.store.read() as db:
            task = find_task(db, work.estate, newest) if newest else None
        last = work.last_load.started if work.last_load else None
        if task and task.load_mode != REPAIR and task.started and (last is None or task.started > last):
            raise Unverifiable(f"A backfill, or a load that has not ended, wrote to it last. {_LOAD_FIRST}")
