"""`gss discover`."""

import shlex
from pathlib import Path

import click

from gss_assets.cli.terminal import warn
from gss_assets.errors import plural
from gss_assets.operations.discovery.discover import discover_database
from gss_assets.operations.discovery.drafts import DatasetDraft
from gss_assets.operations.discovery.survey import TableChoice


@click.command()
@click.argument("name")
@click.option("--url-env", required=True, metavar="VAR", help="The variable that holds the database's URL.")
@click.option("--into", required=True, metavar="DIR", type=click.Path(path_type=Path), help="The folder of contracts.")
@click.option("--schema", multiple=True, metavar="S", help="Look only in this schema. Repeatable.")
@click.option("--include", multiple=True, metavar="GLOB", help="Take only the tables that match. Repeatable.")
@click.option("--exclude", multiple=True, metavar="GLOB", help="Leave out the tables that match. Repeatable.")
def discover(
    name: str, url_env: str, into: Path, schema: tuple[str, ...], include: tuple[str, ...], exclude: tuple[str, ...]
) -> None:
    """Write DIR/NAME.yml, with a dataset for each table of a database.

    Running it again adds the new tables, reports the vanished ones, and keeps every edit.
    """
    findings = discover_database(name, url_env, into, TableChoice(schema, include, exclude))
    for table, draft in findings.added.items():
        click.echo(f"+ {table}: {_summary(draft)}")
    if findings.removed:
        click.echo(f"Not added again, since their datasets were removed: {', '.join(findings.removed)}.")
    warn(*findings.warnings)
    if count := len(findings.added):
        added = f"Added {count} {plural(count, 'dataset')} to {findings.path}."
        click.echo(f"{added} Review it, then run `gss apply {shlex.quote(str(into))}`.")
    else:
        click.echo("No new tables, so nothing was changed.")


def _summary(draft: DatasetDraft) -> str:
    write, watermark = draft.keys["write"], draft.keys.get("watermark")
    parts = [f"merged on {', '.join(write['keys'])}" if "keys" in write else "overwritten"]
    parts += [f"watermark {watermark['column']}"] if watermark else []
    parts += [f"without {', '.join(draft.secrets)}"] if draft.secrets else []
    return "; ".join(parts)
