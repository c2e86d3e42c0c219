"""A load: recover, fix the bound, read, stage and check, commit. `lifecycle` then confirms it."""

from collections.abc import Callable
from dataclasses import replace
from pkgutil import resolve_name

from gss_assets.commit_log.stamp import Stamp
from gss_assets.commit_log.trail import Trail
from gss_assets.errors import GssError
from gss_assets.lake.commit import Commit, Overtaken
from gss_assets.lake.fence import intent_of
from gss_assets.lake.plan import TableChange, WritePlan
from gss_assets.lake.tables import LakeTable
from gss_assets.loading.backends.base import Backend
from gss_assets.loading.backfill import keep_stored_day
from gss_assets.loading.checkpoints.base import Checkpoint
from gss_assets.loading.compacting import keep_compact
from gss_assets.loading.describing import describe_table
from gss_assets.loading.other_dates import warn_of_other_date
from gss_assets.loading.parts import joined_outcome, visible_rows
from gss_assets.loading.source_keys import SourceKeys
from gss_assets.loading.staging import StagedWrite
from gss_assets.model.load import WriteSpec
from gss_assets.model.outcome import Counts, Outcome
from gss_assets.sources.base import CheckpointKind, Source

_AS_LOADED = "as_loaded:AsLoaded"
# For a load, and for a comparison. By name, since some import the file readers or the SQL parser.
_CHECKPOINTS: dict[CheckpointKind, tuple[str, str]] = {
    "none": ("base:Checkpoint", _AS_LOADED),
    "watermark": ("watermark:WatermarkCheckpoint", _AS_LOADED),
    "file": ("file:FileCheckpoint", _AS_LOADED),
    "files": ("file_set:FileSetCheckpoint", "file_set_as_loaded:FileSetAsLoaded"),
    "inputs": ("inputs:InputsCheckpoint", _AS_LOADED),
    "slices": ("slices:SlicesCheckpoint", _AS_LOADED),
}


def run_load(
    new_source: Callable[[Backend], Source], target: str, write: WriteSpec, new_backend: Callable[[], Backend]
) -> Outcome:
    """Bring the table `target` up to date with a source, under the lock of the source's work.

    That takes one commit, unless the checkpoint divides the load into parts. Each part has a backend of its own, which
    frees its staging before the next. A request for a comparison reads what the table should already hold. Short of a
    repair, it commits nothing and needs no lock.
    """
    with new_backend().opened() as backend:
        load = _Load(new_source(backend), target, write)
        if kept := load.begin(backend):
            return kept
    try:
        while not load.checkpoint.is_last_part:
            with new_backend().opened() as backend:
                load.go_on(backend)
    except GssError as error:
        load.account_for_earlier_parts(error)
        raise
    return load.end()


class _Load:
    def __init__(self, source: Source, target: str, write: WriteSpec) -> None:
        self._source, self._target, self._write = source, target, write
        self._work, self._lake = source.work, source.environment.lake
        request = self._work.request
        self._warnings = self._work.fence_earlier_writer() if request.writes else []
        self._table = self._lake.find(target)
        self._parts: list[Outcome] = []
        self._commits = 0
        self._last_stamp: Stamp | None = None
        self._written: dict[str, LakeTable | None] = {}
        name = _CHECKPOINTS[source.checkpoint][bool(request.comparison)]
        kind: type[Checkpoint] = resolve_name(f"gss_assets.loading.checkpoints.{name}")
        # A full refresh stands on nothing that the table holds.
        self.checkpoint = kind(source, write, None if request.full_refresh else self._table)

    def begin(self, backend: Backend) -> Outcome | None:
        """Load the first part. Returns the outcome of a backfill that leaves its day alone."""
        if kept := keep_stored_day(self._work, self._lake, self._table):
            return kept
        self._lost = self.checkpoint.lost_history()
        with self._source.opened:
            if recovered := self.checkpoint.recover():
                self._parts.append(recovered)
            else:
                warn_of_other_date(self._source, self._table)
                self._load_part(backend)
        return None

    def go_on(self, backend: Backend) -> None:
        self._work.raise_if_cancelled()
        self._source.readers = backend
        if self._commits:
            self._table = self._table_as_left()
            self.checkpoint.stand_on(self._table)
        with self._source.opened:
            self._load_part(backend)

    def end(self) -> Outcome:
        work, checkpoint = self._work, self.checkpoint
        work.trace.table_stamp = work.task_run_id if self._commits else checkpoint.newest_stamped_task()
        unchanged = None if self._commits else self._table
        undescribed = describe_table(work, self._lake, self._target, unchanged) if work.request.writes else []
        for table in self._written.values():
            if not (work.request.comparison or work.stop.is_set()):
                keep_compact(self._lake, table, work.log)
        outcome, source = joined_outcome(self._parts), self._source
        warnings = (*self._warnings, *checkpoint.notes, *self._lost, *source.warnings(), *outcome.warnings)
        warnings = tuple(dict.fromkeys((*warnings, *undescribed)))
        return checkpoint.report(replace(outcome, inputs=source.lineage(), warnings=warnings))

    def account_for_earlier_parts(self, error: GssError) -> None:
        if self._commits:
            self._work.trace.counts = counts = joined_outcome(self._parts).counts
            error.args = (
                f"{error} That is of this part alone: the {self._commits} before it, with {counts.rows_in or 0} rows, "
                "are committed, and the next load goes on from there.",
            )

    def _load_part(self, backend: Backend) -> None:
        source, checkpoint, work = self._source, self.checkpoint, self._work
        if (selection := checkpoint.fix_bound()) is None:
            self._move_checkpoint_alone(backend)
            return
        plan = checkpoint.adjust(self._write_plan())
        keys = SourceKeys(source, backend, plan, self._table, checkpoint.notes.append)
        staged = StagedWrite(backend, self._lake, plan, self._table)
        try:
            wanted = keys.before_rows(selection)
            backend.progress.begin("Reading")
            staged.take(source.read(wanted), source.unread_columns)
            source.opened.close()
            outcome = staged.check(keys.after_rows(selection))
        except GssError as error:
            if not checkpoint.sets_aside(error):
                raise
            return
        checkpoint.accept(outcome)
        if work.request.writes:
            stamp = self._stamp(backend, plan)
            work.trace.input_fingerprint = stamp.fingerprint
            staged.commit(stamp, self._may_commit, even_if_idle=self._needs_stamp())
        self._commits += staged.has_stamped
        warnings, details = (*source.warnings(), *outcome.warnings), {**outcome.details, **backend.details()}
        self._parts.append(replace(outcome, warnings=warnings, details=details))
        if not checkpoint.is_last_part:
            work.log(f"Part {len(self._parts)} is done, with {outcome.counts.rows_in} rows.")

    def _move_checkpoint_alone(self, backend: Backend) -> None:
        table = self.checkpoint.table
        if table and self._work.request.writes and self._needs_stamp():
            no_rows = TableChange("none", "", table.schema, Counts())
            stamp = self._stamp(backend, self._write_plan())
            commit = Commit(self._lake, self._target, table, no_rows, stamp, self._may_commit)
            commit.make(backend.write)
            self._commits += commit.stamp is not None

    def _needs_stamp(self) -> bool:
        checkpoint = self.checkpoint
        ends_a_load = checkpoint.unfinished_from is not None and not self._work.request.comparison
        return checkpoint.has_moved() or bool(self._lost) or ends_a_load

    def _stamp(self, backend: Backend, plan: WritePlan) -> Stamp:
        checkpoint, stamp = self.checkpoint, replace(self.checkpoint.stamp(), is_keyed=bool(self._write.keys))
        if plan.comparing:
            return stamp
        size = None if checkpoint.is_last_part else plan.size_before_load
        if size is None and not checkpoint.is_last_part:
            size = visible_rows(backend.session, plan, checkpoint.table)
        return replace(stamp, unfinished_from=size)

    def _may_commit(self, commit: Commit) -> None:
        self._work.ensure_may_commit(intent_of(commit))
        self._written[commit.target] = commit.table
        if commit.target == self._target:
            self._last_stamp = commit.stamp

    def _table_as_left(self) -> LakeTable:
        """The next part stands on the last one, so that must still be in effect."""
        table = self._lake.find(self._target)
        newest = next(Trail(table).loads(self.checkpoint.node), None)
        if table is None or newest is None or replace(self._last_stamp or newest, kind=newest.kind) != newest:
            self._commits = 0
            raise Overtaken(f"Something else restored or replaced {self._target} during this load. Run again.")
        return table

    def _write_plan(self) -> WritePlan:
        source, work, request = self._source, self._work, self._work.request
        plan = WritePlan(
            self._target,
            self._write,
            request.snapshot_date,
            request.window,
            starts_over=request.full_refresh and not self._commits,
            is_present_state=source.is_live and request.window is None,
            zone=source.zone,
            dataset=work.node.key.dataset,
            run_id=work.run_id,
            scope=replace(request, full_refresh=False, comparison=None).identity,
            allows_deletes=request.allow_deletes,
            is_last_part=self.checkpoint.is_last_part,
            size_before_load=self.checkpoint.unfinished_from,
        )
        if (load := work.node.load) is None:
            return plan
        return replace(
            plan,
            checks=load.checks,
            dialect=load.dialect,
            date_fix=load.parquet_date_fix,
            columns=load.column_policy,
            sliced_by=load.incremental.by if load.incremental else None,
        )
