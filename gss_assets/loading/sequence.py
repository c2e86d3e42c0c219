"""A load: recover, fix the bound, read, stage and check, commit. `lifecycle` then confirms it."""

from dataclasses import replace

from gss_assets.lake.plan import WritePlan
from gss_assets.loading.backends.base import Backend
from gss_assets.loading.checkpoints import Checkpoint, FileCheckpoint, InputsCheckpoint
from gss_assets.loading.staging import StagedWrite
from gss_assets.loading.watermark_checkpoint import WatermarkCheckpoint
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
    """Bring the table `target` up to date with `source`, in one commit, under the lock of the source's work."""
    work, lake = source.work, source.environment.lake
    table = lake.find(target)
    checkpoint = _CHECKPOINTS[source.checkpoint](source, write, table)
    with source.opened:
        if (outcome := checkpoint.recover()) is None:
            selection = checkpoint.fix_bound()
            staged = StagedWrite(backend, lake, checkpoint.adjust(_write_plan(source, target, write)), table)
            staged.stage(source.read(selection))
            source.opened.close()
            outcome = staged.commit(checkpoint.stamp(), work.ensure_may_commit)
    outcome = replace(outcome, inputs=source.lineage(), warnings=(*source.warnings(), *outcome.warnings))
    return checkpoint.report(outcome)


def _write_plan(source: Source, target: str, write: WriteSpec) -> WritePlan:
    work, request = source.work, source.work.request
    plan = WritePlan(
        target,
        write,
        request.snapshot_date,
        request.window,
        zone=source.zone,
        dataset=work.node.key.dataset,
        run_id=work.run_id,
        scope=request.identity,
    )
    load = work.node.load
    return replace(plan, checks=load.checks, dialect=load.dialect, date_fix=load.parquet_date_fix) if load else plan
