"""The job that takes a run back."""

import dagster as dg
from pydantic import Field

from gss_assets.environment import Environment
from gss_assets.errors import GssError
from gss_assets.metadata.asset_keys import assign_asset_keys
from gss_assets.orchestration.results import as_failure


class TakeBack(dg.Config):
    run_id: str = Field(description="The run's id, or the first characters that the UI shows of it.")
    reason: str = Field(description="Why. It is kept in gss_undo.")
    and_later: bool = Field(default=False, description="Also take back what was written to those tables afterwards.")
    only: list[str] = Field(default=[], description="Undo just these datasets of the run.")
    dry_run: bool = Field(default=False, description="Log what would be taken back, and change nothing.")


@dg.op
def gss_undo_run(
    context: dg.OpExecutionContext, config: TakeBack, gss_environment: dg.ResourceParam[Environment]
) -> None:
    from gss_assets.operations import undo
    from gss_assets.operations.undo.report import describe_dataset

    choices = undo.UndoChoices(config.run_id, config.reason, config.and_later, config.dry_run, config.only)
    try:
        report = undo.undo_run(
            gss_environment, gss_environment.store.estate(), choices, f"Dagster run {context.run_id}"
        )
    except GssError as error:
        raise as_failure(error) from None
    context.log.info("\n".join(report.lines()))
    for left in report.left_as_it_is():
        context.log.warning(f"Not taken back: {left}")
    if config.dry_run:
        return
    paths, run = assign_asset_keys(gss_environment.store, report.estate), f"Run {report.undo.execution_id}"
    news = dict.fromkeys(report.stale, f"Stale: it read rows of {run.lower()}, which was undone.")
    news |= {each.node.key: f"{run} was undone. {describe_dataset(each)}" for each in report.datasets}
    for key in news.keys() & paths.keys():
        context.log_event(dg.AssetObservation(dg.AssetKey(paths[key]), news[key], {"reason": report.undo.reason}))


@dg.job(executor_def=dg.in_process_executor)
def gss_undo() -> None:
    """Take back what a run wrote, as `gss undo` does (runbook UNDO-01)."""
    gss_undo_run()
