"""`gss init`."""

import click

from gss_assets.cli.terminal import warn
from gss_assets.environment import Environment
from gss_assets.metadata.asset_keys import assign_asset_keys
from gss_assets.operations.adoption import adoption_warnings


@click.command()
@click.pass_obj
def init(environment: Environment) -> None:
    """Create or upgrade the metadata tables. Existing tables and rows are left as they are."""
    store = environment.connect()
    for migration in store.migrate():
        click.echo(f"Applied migration {migration.number}: {migration.description}.")
    estate = store.estate()
    assign_asset_keys(store, estate)
    click.echo(f"The metadata in {store.label} is up to date: {len(estate.nodes)} nodes, {len(estate.groups)} groups.")
    warn(*adoption_warnings(store, estate))
