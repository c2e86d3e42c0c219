"""The job that writes the report."""

from pathlib import Path

import dagster as dg
from pydantic import Field

from gss_assets.environment import Environment
from gss_assets.errors import GssError
from gss_assets.operations.report.period import DEFAULT_DAYS
from gss_assets.orchestration.results import as_failure
from gss_assets.settings import current_settings


class ReportOptions(dg.Config):
    path: str = Field("report.html", description="The file to write, on the run's machine. Relative to GSS_HOME.")
    days: int = Field(DEFAULT_DAYS, description="How many days to cover, today included.")
    all_tables: bool = Field(False, description="Look for drift in the lake's tables even when there are many.")


@dg.op
def gss_write_report(
    context: dg.OpExecutionContext, config: ReportOptions, gss_environment: dg.ResourceParam[Environment]
) -> None:
    from gss_assets.operations.report.page import write_report

    settings = current_settings()
    path = settings.home / Path(config.path).expanduser()
    try:
        written = write_report(
            gss_environment, path, config.days, contracts_dir=settings.contracts_dir, all_tables=config.all_tables
        )
    except GssError as error:
        raise as_failure(error) from None
    for gap in written.gaps:
        context.log.warning(f"Part of the report is missing. {gap}")
    context.log.info(f"Wrote {path}.")
    counts = {headline.label: headline.count for headline in written.headlines if headline.count is not None}
    context.add_output_metadata({"path": dg.MetadataValue.path(path), **counts})


@dg.job(executor_def=dg.in_process_executor)
def gss_report() -> None:
    """Write the ledger as one page, as `gss report` does."""
    gss_write_report()
