"""`gss verify`."""

import sys
from typing import Any

import click

from gss_assets.cli.terminal import json_option, pipeline_option, print_json, print_table
from gss_assets.environment import Environment
from gss_assets.loading.engine import engine_named
from gss_assets.model.estate import Estate
from gss_assets.operations.selection import select_datasets
from gss_assets.operations.verify import Verification, Verifier
from gss_assets.planning.commands import command, undo_command
from gss_assets.planning.graph import reachable


@click.command()
@click.argument("datasets", nargs=-1)
@click.option("--group", help="The datasets of this group.")
@pipeline_option
@click.option("--keys-only", is_flag=True, help="Find missing and extra keys, but not changed values. It costs less.")
@click.option("--repair", is_flag=True, help="Commit the difference, as a load that `gss undo` can take back.")
@click.option("--allow-deletes", is_flag=True, help="Let a repair go on whatever share of a table it would delete.")
@json_option
@click.pass_obj
def verify(
    environment: Environment,
    /,
    datasets: tuple[str, ...],
    group: str | None,
    pipeline: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Compare the tables of DATASETS, or of all, with their sources. Exits with 1 if a difference remains."""
    estate = environment.store.estate()
    nodes = select_datasets(estate, datasets, group, pipeline)
    results = list(Verifier(environment, estate, engine_named, **options).verify(nodes))
    if as_json:
        print_json([result.to_plain() for result in results])
    else:
        _print_results(estate, results)
    if any(result.is_fault for result in results):
        sys.exit(1)


def _print_results(estate: Estate, results: list[Verification]) -> None:
    counts = ("missing", "extra", "changed", "quarantined")
    print_table(
        ("Dataset", "Pipeline", "Status", *map(str.capitalize, counts)),
        [
            (each.node.dataset, each.node.pipeline, each.status)
            + (() if each.status == "unverifiable" else tuple(getattr(each.difference, name) for name in counts))
            for each in results
        ],
    )
    if noted := [each for each in results if each.status != "equal"]:
        click.echo()
    for each in noted:
        click.echo(f"{each.node}: {each.summary}")
    if differing := [each.node for each in results if each.status == "differs" and not each.failed]:
        click.echo(f"\nTo mend a table (runbook VERIFY-01): {command('verify', differing[0], '--repair')}")
    if repaired := [each for each in results if each.run_id]:
        mended = {each.node for each in repaired}
        built_on = reachable(estate.children, [child for key in mended for child in estate.children[key]])
        if stale := ", ".join(key.dataset for key in sorted(built_on)):
            click.echo(f"\nThese were built from the rows as they were, so run their groups with --force: {stale}.")
        click.echo(f"To take the repair back: {undo_command(str(repaired[0].run_id), 'why')}")
