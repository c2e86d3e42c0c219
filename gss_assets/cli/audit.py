"""`gss audit`."""

import sys
from dataclasses import asdict
from pathlib import Path

import click

from gss_assets.cli.terminal import json_option, print_json
from gss_assets.environment import Environment
from gss_assets.operations.audit import audit as find_drift

_A_CENTURY = 36_500


@click.command()
@click.argument("folder", metavar="[DIR]", type=click.Path(path_type=Path), required=False)
@click.option(
    "--days", type=click.IntRange(1, _A_CENTURY), default=7, show_default=True, help="Longest time without a success."
)
@json_option
@click.pass_obj
def audit(environment: Environment, folder: Path | None, days: int, as_json: bool) -> None:
    """Find drift between the contracts in DIR, the metadata and the lake. Exits with 1 when there is any."""
    findings = find_drift(environment, folder, days=days)
    if as_json:
        print_json([asdict(finding) for finding in findings])
    else:
        for finding in findings:
            click.echo(f"{finding.kind} (runbook {finding.runbook}): {finding.message}")
        unchecked = "" if folder else " Give DIR to compare the contracts too."
        click.echo(f"{len(findings) or 'No'} finding{'' if len(findings) == 1 else 's'}.{unchecked}")
    sys.exit(1 if findings else 0)
