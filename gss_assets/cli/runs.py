"""`gss run`."""

import sys
from typing import Any

import click

from gss_assets.cli.terminal import parameter_option, parse_parameters, pipeline_option
from gss_assets.environment import Environment
from gss_assets.model.request import SCOPES
from gss_assets.operations.process import lasting_imports


@click.command()
@click.argument("group")
@click.option("--only", multiple=True, metavar="DATASET", help="Run just these. NAME+ adds its descendants.")
@pipeline_option
@click.option(
    "--snapshot-date", metavar="YYYY-MM-DD", help="By default, today in GSS_TIMEZONE. A..B backfills each day."
)
@click.option("--force", is_flag=True, help="Load fresh datasets too. Dependencies and locks still hold.")
@click.option("--failed", is_flag=True, help="Redo what failed, and its descendants, for the same date.")
@parameter_option
@click.option("--from", "date_from", metavar="YYYY-MM-DD", help="First day of a windowed load.")
@click.option("--to", "date_to", metavar="YYYY-MM-DD", help="Last day of a windowed load.")
@click.option("--scope", type=click.Choice(list(SCOPES)), help="The layers of a windowed load. By default, all.")
@click.option("--full-refresh", is_flag=True, help="Rebuild each table from its source, with the source's columns.")
@click.option("--discard-history", is_flag=True, help="Let --full-refresh drop rows that the source cannot give again.")
@click.option("--allow-deletes", is_flag=True, help="Go on whatever share of a table would be deleted.")
@click.option("--dry-run", is_flag=True, help="Print what would be sent or read, and change nothing.")
@click.pass_obj
def run(environment: Environment, /, group: str, assignments: tuple[str, ...], dry_run: bool, **options: Any) -> None:
    """Run GROUP's Dagster job: its targets and everything they depend on."""
    with lasting_imports():
        from gss_assets.cli.group_run import backfill, dry_run_group, run_and_report
        from gss_assets.operations.selection import RunChoices

    choices = RunChoices(parameters=parse_parameters(assignments), **options)
    if ".." in (choices.snapshot_date or ""):
        is_good = backfill(environment, group, choices, dry_run=dry_run)
    else:
        is_good = (dry_run_group if dry_run else run_and_report)(environment, group, choices)
    if not is_good:
        sys.exit(1)
