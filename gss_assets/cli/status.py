"""`gss status` and `gss why`."""

import click

from gss_assets.cli.terminal import json_option, pipeline_option, print_json, print_table
from gss_assets.environment import Environment
from gss_assets.operations.status import node_statuses
from gss_assets.operations.why import explain_node


@click.command()
@json_option
@click.pass_obj
def status(environment: Environment, as_json: bool) -> None:
    """Show each node's newest task."""
    rows = node_statuses(environment.store)
    if as_json:
        print_json(rows)
    elif not rows:
        click.echo("The metadata has no datasets yet. Add some with `gss apply DIR`.")
    else:
        shown = ("dataset", "pipeline_name", "status", "decision", "rows_out", "end_ts", "watermark")
        notes = [(row["problem"] or row["error"]) if row["active"] else "inactive" for row in rows]
        print_table(
            ("Dataset", "Pipeline", "Status", "Decision", "Rows", "Ended", "Watermark", "Note"),
            [(*(row[name] for name in shown), note) for row, note in zip(rows, notes, strict=True)],
        )


@click.command()
@click.argument("dataset")
@pipeline_option
@click.pass_obj
def why(environment: Environment, dataset: str, pipeline: str | None) -> None:
    """Explain why DATASET would run, skip or be blocked, and when it is next due."""
    click.echo("\n".join(explain_node(environment.store, dataset, pipeline)))
