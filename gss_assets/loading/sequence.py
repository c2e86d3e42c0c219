"""A load: recover, fix the bound, read, stage and check, commit. `lifecycle` then confirms it."""

from dataclasses import replace

from gss_assets.lake.fence import intent_of
from gss_assets.lake.plan import WritePlan
from gss_assets.loading.backends.base import Backend
from gss_assets.loading.backfill import keep_stored_day
from gss_assets.loading.checkpoints.as_loaded import AsLoaded
from gss_assets.loading.checkpoints.base import Checkpoint
from gss_assets.loading.checkpoints.file import FileCheckpoint
from gss_assets.loading.checkpoints.inputs import InputsCheckpoint
from gss_assets.loading.checkpoints.watermark import WatermarkCheckpoint
from gss_assets.loading.describing import describe_table
from gss_assets.loading.other_dates import warn_of_other_date
from gss_assets.loading.source_keys import SourceKeys
from gss_assets.loading.staging import StagedWrite
from gss_assets.model.load import WriteSpec
from gss_assets.model.outcome import Outcome
from gss_assets.sources.base import CheckpointKind, Source

_CHECKPOINTS: dict[CheckpointKind, type[Checkpoint]] = {
    "none": Checkpoint,
    "watermark": WatermarkCheckpoint,
    "file": FileCheckpoint,
    "inputs": InputsCheckpoint,
}


def run_load(source: Source, target: str, write: WriteSpec, backend: Backend) -> Outcome:
    """Bring the table `target` up to date with `source`, in one commit, under the lock of the source's work.

    A request for a comparison reads what the table should already hold. Short of a repair, it commits nothing and
    needs no lock.
    """
    work, lake, request = source.work, source.environment.lake, source.work.request
    unfenced = work.fence_earlier_writer() if request.writes else []
    table = lake.find(target)
    kind = AsLoaded if request.comparison else _CHECKPOINTS[source.checkpoint]
    if kept := keep_stored_day(work, lake, table):
        return kept
    # A full refresh stands on nothing that the table holds.
    checkpoint = kind(source, write, None if request.full_refresh else table)
    lost, has_stamped = checkpoint.lost_history(), False
    with source.opened:
        if (outcome := checkpoint.recover()) is None:
            warn_of_other_date(source, table)
            selection = checkpoint.fix_bound()
            plan = checkpoint.adjust(_write_plan(source, target, write))
            keys = SourceKeys(source, backend, plan, table, checkpoint.notes.append)
            staged = StagedWrite(backend, lake, plan, table)
            staged.take(source.read(keys.before_rows(selection)), source.unread_columns)
            source.opened.close()
            outcome = staged.check(keys.after_rows(selection))
            if request.writes:
                stamp = checkpoint.stamp()
                work.trace.input_fingerprint = stamp.fingerprint
                staged.commit(
                    stamp,
                    lambda commit: work.ensure_may_commit(intent_of(commit)),
                    even_if_idle=checkpoint.has_moved() or bool(lost),
                )
            has_stamped = staged.has_stamped
    work.trace.table_stamp = work.task_run_id if has_stamped else checkpoint.newest_stamped_task()
    undescribed = describe_table(work, lake, target, None if has_stamped else table) if request.writes else []
    warnings = (*unfenced, *checkpoint.notes, *lost, *source.warnings(), *outcome.warnings, *undescribed)
    return checkpoint.report(replace(outcome, inputs=source.lineage(), warnings=warnings))


def _write_plan(source: Source, target: str, write: WriteSpec) -> WritePlan:
    work, request = source.work, source.work.request
    plan = WritePlan(
        target,
        write,
        request.snapshot_date,
        request.window,
        starts_over=request.full_refresh,
        is_present_state=source.is_live and request.window is None,
        zone=source.zone,
        dataset=work.node.key.dataset,
        run_id=work.run_id,
        scope=replace(request, full_refresh=False, comparison=None).identity,
        allows_deletes=request.allow_deletes,
    )
    if (load := work.node.load) is None:
        return plan
    return replace(
        plan, checks=load.checks, dialect=load.dialect, date_fix=load.parquet_date_fix, columns=load.column_policy
    )
