"""`gss watermark`."""

import click

from gss_assets.cli.terminal import json_option, pipeline_option, print_json, print_table, warn
from gss_assets.environment import Environment
from gss_assets.errors import InputError
from gss_assets.operations.watermarks import list_watermarks, set_watermark


@click.group()
def watermark() -> None:
    """Show or set watermarks."""


@watermark.command()
@json_option
@click.pass_obj
def show(environment: Environment, as_json: bool) -> None:
    """Show the confirmed watermark of each CDC dataset."""
    store = environment.store
    rows = list_watermarks(store, store.estate())
    if as_json:
        print_json(rows)
    elif rows:
        shown = ("dataset", "pipeline_name", "watermark_column", "watermark_type", "last_watermark", "updated_ts")
        headers = ("Dataset", "Pipeline", "Column", "Type", "Watermark", "Updated")
        print_table(headers, [[row[name] for name in shown] for row in rows])
    else:
        click.echo("No dataset has a watermark.")


@watermark.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("dataset")
@click.argument("value", required=False)
@pipeline_option
@click.option("--clear", is_flag=True, help="Remove the watermark, so that the next load reads everything.")
@click.option("--reason", required=True, help="Why. It is kept with the old and new values.")
@click.pass_obj
def set_value(
    environment: Environment, dataset: str, value: str | None, pipeline: str | None, clear: bool, reason: str
) -> None:
    """Set DATASET's watermark to VALUE. The next load reads the rows above it."""
    if clear == (value is not None):
        raise InputError("Give either a VALUE or --clear.")
    key, old, warning = set_watermark(environment.store, dataset, pipeline, value, reason)
    click.echo(f"The watermark of {key} was {old or 'not set'}, and is now {value or 'not set'}.")
    if warning:
        warn(warning)
    from gss_assets.orchestration.instance import DagsterUnavailable, open_instance
    from gss_assets.orchestration.operator_jobs import watermark_event

    try:
        if event := watermark_event(environment.store, key, old, value, reason):
            with open_instance() as instance:
                instance.report_runless_asset_event(event)
    except DagsterUnavailable as outage:
        warn(f"The asset will show the old watermark until its next load. {outage}")
