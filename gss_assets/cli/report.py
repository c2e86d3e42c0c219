"""`gss report`."""

from pathlib import Path

import click

from gss_assets.cli.terminal import warn
from gss_assets.environment import Environment
from gss_assets.operations.report.page import write_report
from gss_assets.operations.report.period import DEFAULT_DAYS, LONGEST_DAYS
from gss_assets.settings import current_settings


@click.command()
@click.argument("path", metavar="FILE.html", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--days",
    type=click.IntRange(1, LONGEST_DAYS),
    default=DEFAULT_DAYS,
    show_default=True,
    help="How many days to cover, today included.",
)
@click.option(
    "--contracts",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Contracts to compare with what is deployed. By default, GSS_CONTRACTS_DIR.",
)
@click.option("--all-tables", is_flag=True, help="Look for drift in the lake's tables even when there are many.")
@click.pass_obj
def report(environment: Environment, path: Path, days: int, contracts: Path | None, all_tables: bool) -> None:
    """Write the ledger as one self-contained page, for operations, quality and governance."""
    contracts = contracts or current_settings().contracts_dir
    written = write_report(environment, path, days, contracts_dir=contracts, all_tables=all_tables)
    for gap in written.gaps:
        warn(f"part of the report is missing. {gap}")
    found = ", ".join(f"{each.label.lower()}: {each.count}" for each in written.headlines if each.count)
    click.echo(f"Wrote {path}{f' ({found})' if found else ''}.")
