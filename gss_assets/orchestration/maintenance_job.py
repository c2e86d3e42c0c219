"""`gss maintain` as a job, and its schedule."""

from datetime import timedelta

import dagster as dg
from pydantic import Field

from gss_assets.environment import Environment
from gss_assets.errors import GssError
from gss_assets.orchestration.results import as_failure
from gss_assets.redaction import redact
from gss_assets.settings import current_settings


class MaintainOptions(dg.Config):
    tables: list[str] = Field(default=[], description="By default, every table that gss-assets wrote.")
    retain_hours: int = Field(default=168, ge=1, le=100_000, description="Keep replaced files this long.")
    prune_days: int | None = Field(
        default=None, description="Remove the ledger's history past this age. By default, GSS_PRUNE_DAYS, or none."
    )
    dry_run: bool = Field(default=False, description="Count what would be removed, and change nothing.")


@dg.op
def gss_maintain_estate(
    context: dg.OpExecutionContext, config: MaintainOptions, gss_environment: dg.ResourceParam[Environment]
) -> None:
    from gss_assets.operations import maintenance  # it loads the lake's libraries
    from gss_assets.operations.maintenance.ledger_age import prune_history

    retention, dry_run = timedelta(hours=config.retain_hours), config.dry_run
    try:
        names = maintenance.named_tables(gss_environment.lake, config.tables)
        days = current_settings().prune_days if config.prune_days is None else config.prune_days
        if days is None:
            context.log.info("The ledger was not pruned. To prune it, give `prune_days` or set GSS_PRUNE_DAYS.")
        else:
            person = f"Dagster run {context.run_id}"
            context.log.info(prune_history(gss_environment.store, days, retention, person, dry_run=dry_run))
        if not dry_run:
            maintenance.remove_old_spills(retention)
        done = maintenance.maintain_lake(gss_environment, names, retention, dry_run=dry_run)
    except GssError as error:
        raise as_failure(error) from None
    verb = "would be" if dry_run else "were"
    for each in done:
        counts = f"{each.files_before} file(s), now {each.files_after}; {each.removed} old one(s) {verb} removed."
        told = filter(None, (None if each.removed is None else counts, each.note, each.error))
        (context.log.error if each.error else context.log.info)(redact(" ".join((f"{each.table}:", *told))))
    if failures := [f"{each.table}: {each.error}" for each in done if each.error]:
        raise dg.Failure(redact("\n".join([f"{len(failures)} of {len(done)} tables were not maintained.", *failures])))
    context.add_output_metadata({"tables": len(done), "old_files": sum(each.removed or 0 for each in done)})


@dg.job(executor_def=dg.in_process_executor)
def gss_maintain() -> None:
    """Compact the lake's tables, remove their old files and prune the ledger, as `gss maintain` does."""
    gss_maintain_estate()


def maintenance_schedule() -> dg.ScheduleDefinition:
    """Weekly upkeep. It deletes files, so it waits for a person to start it."""
    return dg.ScheduleDefinition(
        name="gss_maintain_weekly",
        job=gss_maintain,
        cron_schedule="0 1 * * 0",
        execution_timezone=current_settings().timezone.key,
        default_status=dg.DefaultScheduleStatus.STOPPED,
    )
