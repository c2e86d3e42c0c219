"""`gss history` and `gss undo`."""

from typing import Any

import click

from gss_assets.cli.terminal import json_option, pipeline_option, print_json, print_table
from gss_assets.environment import Environment
from gss_assets.metadata.locks import current_user
from gss_assets.operations.load_history import load_history
from gss_assets.operations.undo import UndoChoices, undo_run

_SHOWN_LOADS = 50
_COLUMNS = {
    "Run": "run_id",
    "Ended": "end_ts",
    "Status": "status",
    "Load": "load_mode",
    "Version": "version",
    "Inserted": "rows_inserted",
    "Updated": "rows_updated",
    "Deleted": "rows_deleted",
    "Total": "target_rows_total",
    "Watermark": "watermark",
}


@click.command()
@click.argument("dataset")
@pipeline_option
@click.option("--limit", type=click.IntRange(min=1), help=f"By default {_SHOWN_LOADS} loads, or all in JSON.")
@json_option
@click.pass_obj
def history(environment: Environment, dataset: str, pipeline: str | None, limit: int | None, as_json: bool) -> None:
    """Show DATASET's loads, newest first, with the run ids that `gss undo` takes."""
    loads = load_history(environment, dataset, pipeline)
    if as_json:
        print_json(loads[:limit])
    elif not loads:
        click.echo(f"{dataset} has no loads yet.")
    else:
        shown = loads[: limit or _SHOWN_LOADS]
        print_table([*_COLUMNS, "Note"], [[*(load[name] for name in _COLUMNS.values()), _note(load)] for load in shown])
        if len(shown) < len(loads):
            click.echo(f"{len(loads) - len(shown)} older loads are not shown. Raise --limit to see them.", err=True)


def _note(load: dict[str, Any]) -> str:
    undo = load["undo"]
    return " ".join(filter(None, [undo and f"Undone by {undo['person']}: {undo['reason']}", load["error"]]))


@click.command()
@click.argument("run_id")
@click.option("--reason", default="", help="Why. It is kept with your name, and is required unless --dry-run.")
@click.option("--and-later", is_flag=True, help="Also take back whatever was written to those tables afterwards.")
@click.option("--only", multiple=True, metavar="DATASET", help="Undo just this dataset of the run. May be repeated.")
@click.option("--dry-run", is_flag=True, help="Show what would be taken back, and change nothing.")
@click.pass_obj
def undo(environment: Environment, /, **options: Any) -> None:
    """Take back what the run RUN_ID wrote: its tables, watermarks and side rows. A unique prefix of the id will do."""
    report = undo_run(environment, environment.store.estate(), UndoChoices(**options), current_user())
    click.echo("\n".join(report.lines()))
