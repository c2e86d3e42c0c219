"""`gss copy-metadata`."""

import click

from gss_assets.cli.terminal import print_table, warn
from gss_assets.environment import Environment
from gss_assets.errors import InputError
from gss_assets.loading.backends.spark.session import active_session
from gss_assets.metadata.unity import copying
from gss_assets.notebook.spark.metadata_layer import unity_store
from gss_assets.settings import current_settings


@click.command("copy-metadata")
@click.option("--catalog", required=True, help="The catalog that holds the Delta metadata.")
@click.option("--schema", default="metadata", show_default=True, help="Its schema.")
@click.option(
    "--on-conflict",
    type=click.Choice(copying.ON_CONFLICT),
    default="fail",
    show_default=True,
    help="What to do with a row that PostgreSQL has with other values.",
)
@click.option("--dry-run", is_flag=True, help="Do everything, then roll it back.")
@click.pass_obj
def copy_metadata(environment: Environment, catalog: str, schema: str, on_conflict: str, dry_run: bool) -> None:
    """Copy Unity Catalog metadata, history included, into PostgreSQL in one transaction.

    The target is the one that GSS_SPARK_FLOW_POSTGRES_DSN and GSS_SPARK_FLOW_SCHEMA name. The source is only read.
    """
    if current_settings().metadata_dsn is None:
        raise InputError("Set GSS_SPARK_FLOW_POSTGRES_DSN to the PostgreSQL database to copy into.")
    target = environment.connect()
    target.pending_migrations()  # a wrong DSN shows before Spark has to start
    source = unity_store(active_session(), catalog, schema)
    report = copying.copy_metadata(source, target, on_conflict=on_conflict, dry_run=dry_run)
    differing = "Replaced" if on_conflict == "replace" else "Kept"
    print_table(
        ("Table", "In source", "Added", "Already there", differing, "In target"),
        [(copy.table, copy.in_source, copy.added, copy.same, copy.differing, copy.in_target) for copy in report],
    )
    for copy in report:
        if copy.columns_left:
            warn(f"columns of {copy.table} were not copied: {', '.join(copy.columns_left)}.")
    added = sum(copy.added for copy in report)
    outcome = f"Would add {added} rows to" if dry_run else f"Added and verified {added} rows in"
    click.echo(f"{outcome} {target.label}, from {source.label}.")
