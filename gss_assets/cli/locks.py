"""`gss locks`."""

from datetime import timedelta
from functools import cache
from typing import Any

import click

from gss_assets.cli.terminal import json_option, pipeline_option, print_json, print_table, warn
from gss_assets.environment import Environment
from gss_assets.metadata.locks import current_user
from gss_assets.model.clock import now, spell_duration
from gss_assets.operations.holds import list_holds, release_by_hand


@click.group()
def locks() -> None:
    """List or release locks. Nothing releases one by time (runbook LOCK-01)."""


@locks.command("list")
@json_option
@click.pass_obj
def list_locks(environment: Environment, as_json: bool) -> None:
    """Show who holds what, with the evidence that they are alive."""
    holds = list_holds(environment.store, cache(_dagster_status))
    if as_json:
        print_json(holds)
    elif holds:
        headers = ("Dataset", "Pipeline", "Run id", "Kind", "Age", "Heartbeat", "Dagster run", "Remote run", "")
        print_table(headers, map(_row, holds))
    else:
        click.echo("No lock is held.")


@locks.command()
@click.argument("dataset")
@pipeline_option
@click.option("--run-id", required=True, help="The owner's run id, so that a newer lock is never released by mistake.")
@click.option("--reason", required=True, help="What you checked. It is kept in the lock history.")
@click.pass_obj
def release(environment: Environment, dataset: str, pipeline: str | None, run_id: str, reason: str) -> None:
    """Release DATASET's lock and close its orphaned task."""
    holder = release_by_hand(environment.store, dataset, pipeline, run_id, reason, current_user())
    click.echo(f"Released {holder.node}, which run {holder.run_id} held.")
    if holder.execution_id:
        from gss_assets.orchestration.instance import open_instance
        from gss_assets.orchestration.run_cleanup import end_dead_run

        with open_instance() as instance:
            end_dead_run(instance, holder)


def _dagster_status(run_id: str) -> str | None:
    from gss_assets.orchestration.instance import DagsterUnavailable, open_instance

    try:
        with open_instance() as instance:
            run = instance.get_run_by_id(run_id)
    except DagsterUnavailable as outage:
        # The locks are in the metadata, and an outage is when they are most wanted.
        warn(str(outage))
        return None
    return run.status.value if run else None


def _row(hold: dict[str, Any]) -> tuple[object, ...]:
    age = None if hold["age_seconds"] is None else spell_duration(timedelta(seconds=hold["age_seconds"]))
    heartbeat = hold["heartbeat_ts"] and f"{spell_duration(now() - hold['heartbeat_ts'])} ago"
    return (
        *(hold[name] for name in ("dataset", "pipeline_name", "run_id", "kind")),
        age,
        f"stopped, {heartbeat}" if hold["heartbeat_stopped"] else heartbeat,
        hold["dagster_run_status"],
        hold["remote_status"],
        "ZOMBIE (LOCK-01)" if hold["zombie"] else None,
    )
