"""`gss status`, `gss why` and `gss audit`."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from gss_assets.cli.terminal import json_option, pipeline_option, print_json, print_table
from gss_assets.environment import Environment
from gss_assets.errors import plural
from gss_assets.operations.status import node_statuses
from gss_assets.operations.why import explain_node

_A_CENTURY = 36_500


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
        print_table(
            ("Dataset", "Pipeline", "Status", "Decision", "Rows", "Ended", "Watermark", "Note"),
            [(*(row[name] for name in shown), _note(row)) for row in rows],
        )


def _note(row: dict[str, Any]) -> str:
    if not row["active"]:
        return "inactive"
    notes = (row["problem"] or row["error"], row["undo"], *(f"Warning: {warning}" for warning in row["warnings"]))
    return " ".join(filter(None, notes))


@click.command()
@click.argument("dataset")
@pipeline_option
@click.pass_obj
def why(environment: Environment, dataset: str, pipeline: str | None) -> None:
    """Explain why DATASET would run, skip or be blocked, and when it is next due."""
    click.echo("\n".join(explain_node(environment.store, dataset, pipeline)))


@click.command()
@click.argument("folder", metavar="[DIR]", type=click.Path(path_type=Path), required=False)
@click.option(
    "--days", type=click.IntRange(1, _A_CENTURY), default=7, show_default=True, help="Longest time without a success."
)
@json_option
@click.pass_obj
def audit(environment: Environment, folder: Path | None, days: int, as_json: bool) -> None:
    """Find drift between the contracts in DIR, the metadata and the lake. Exits with 1 when there is any."""
    from gss_assets.operations.audit import audit as find_drift

    findings = find_drift(environment, folder, days=days)
    if as_json:
        print_json([asdict(finding) for finding in findings])
    else:
        for finding in findings:
            click.echo(f"{finding.kind} (runbook {finding.runbook}): {finding.message}")
        unchecked = "" if folder else " Give DIR to compare the contracts too."
        click.echo(f"{len(findings) or 'No'} {plural(len(findings), 'finding')}.{unchecked}")
    sys.exit(1 if findings else 0)
