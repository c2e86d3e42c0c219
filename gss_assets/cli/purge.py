"""`gss purge`."""

import sys

import click

from gss_assets.cli.terminal import pipeline_option, print_table, warn
from gss_assets.environment import Environment
from gss_assets.metadata.locks import current_user
from gss_assets.operations.maintenance.purge import Purge
from gss_assets.orchestration.instance import open_instance
from gss_assets.orchestration.purged_runs import delete_runs, runs_to_delete


@click.command()
@click.argument("dataset")
@pipeline_option
@click.option("--column", "columns", multiple=True, help="Remove this column, where there is no `exclude` to name it.")
@click.option("--keep-runs", is_flag=True, help="Leave Dagster's runs, and any samples that they show.")
@click.option("--yes", is_flag=True, help="Do it. It cannot be undone. Without this, nothing is changed.")
@click.pass_obj
def purge(
    environment: Environment, dataset: str, pipeline: str | None, columns: tuple[str, ...], keep_runs: bool, yes: bool
) -> None:
    """Remove DATASET's excluded columns and hash its masked ones, in every row, side table and earlier version."""
    estate = environment.store.estate()
    task = Purge(environment, estate, key := estate.find(dataset, pipeline), columns)
    rewrites = task.plan()
    warn(*(doubt for each in rewrites for doubt in each.doubts()))
    rows = [(each.table.name, ", ".join(each.removed), ", ".join(each.hashed)) for each in rewrites]
    print_table(["Table to rewrite", "Columns to remove", "Columns to hash"], rows)
    with open_instance() as instance:

        def runs() -> list[str]:
            return [] if keep_runs else runs_to_delete(instance, environment, key, task.runs_with_samples())

        click.echo(
            f"With them go their earlier versions, the dataset's errors and warnings, and {len(runs())} Dagster run(s)."
        )
        if descendants := task.descendants():
            click.echo(
                f"These were built on it, and may need a purge or a rebuild: {', '.join(map(str, descendants))}."
            )
        if not yes:
            click.echo("Nothing was changed. Add --yes to do it; it cannot be undone.")
            return
        left = task.carry_out(current_user(), lambda: delete_runs(instance, environment, key, runs()))
    if left:
        click.echo(
            "These files may still hold the values. A clone, another format or a load under way may need them; "
            "once nothing does, purge again or delete them:\n" + "\n".join(left)
        )
        sys.exit(1)
    click.echo("Purged.")
