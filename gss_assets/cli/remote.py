"""`gss remote`."""

from operator import itemgetter

import click

from gss_assets.cli.terminal import json_option, pipeline_option, print_json, print_table
from gss_assets.environment import Environment
from gss_assets.metadata.locks import current_user
from gss_assets.operations.remote_runs import attach_by_hand, forget_by_hand, list_unsettled


@click.group()
def remote() -> None:
    """List, attach or forget Fabric and Databricks runs whose end is not recorded yet."""


@remote.command("list")
@json_option
@click.pass_obj
def list_runs(environment: Environment, as_json: bool) -> None:
    """Show each unsettled run, and what its service says of it now."""
    runs = list_unsettled(environment.store)
    if as_json:
        print_json(runs)
    elif runs:
        shown = itemgetter("dataset", "pipeline_name", "launched_ts", "remote_status", "remote_url")
        print_table(("Dataset", "Pipeline", "Launched", "Now", "Link"), map(shown, runs))
    else:
        click.echo("No remote run is unsettled.")


@remote.command()
@click.argument("dataset")
@click.argument("run_id")
@pipeline_option
@click.pass_obj
def attach(environment: Environment, dataset: str, run_id: str, pipeline: str | None) -> None:
    """Name the run that DATASET's unanswered launch started."""
    run = attach_by_hand(environment.store, dataset, pipeline, run_id)
    click.echo(f"The next attempt at {run.node} attaches to run {run.remote_id}.")


@remote.command()
@click.argument("dataset")
@pipeline_option
@click.option("--reason", required=True, help="What you checked. It is kept with the run.")
@click.pass_obj
def forget(environment: Environment, dataset: str, pipeline: str | None, reason: str) -> None:
    """Stop waiting for DATASET's run. This does not cancel it."""
    run = forget_by_hand(environment.store, dataset, pipeline, reason, current_user())
    click.echo(f"The next attempt at {run.node} launches a new run.")
