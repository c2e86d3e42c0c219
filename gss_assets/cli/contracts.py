"""`gss validate`, `diff`, `apply` and `export`."""

from collections.abc import Sequence
from pathlib import Path

import click

from gss_assets.contracts.deploy import apply_contracts, git_commit, objections, summary
from gss_assets.contracts.folder import Contracts, read_contracts
from gss_assets.contracts.ownership import deployed_in
from gss_assets.contracts.proposal import Proposal, propose
from gss_assets.contracts.wording import by_subject, details, verb
from gss_assets.metadata.store import open_store
from gss_assets.redaction import redact

_folder = click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
_SIGNS = {"add": "+", "change": "~", "deactivate": "-"}


@click.command()
@_folder
@click.option("--metadata", is_flag=True, help="Also accept parents that exist only in the metadata tables.")
def validate(folder: Path, metadata: bool) -> None:
    """Check a folder of contracts, and report every problem with its file and line. Needs no database."""
    contracts = read_contracts(folder, _list_entities)
    propose(contracts, deployed_in(open_store()) if metadata else None)
    _warn(contracts.report.warnings)
    counts = f"{len(contracts.named['pipelines'])} pipelines, {len(contracts.datasets)} datasets"
    click.echo(f"The contracts are valid: {counts}, {len(contracts.named['groups'])} groups.")


@click.command()
@_folder
def diff(folder: Path) -> None:
    """Show what `gss apply` would change. Changes nothing."""
    contracts, deployed = read_contracts(folder, _list_entities), deployed_in(open_store())
    proposal = propose(contracts, deployed)
    _show(contracts, proposal, in_full=True)
    _warn([redact(f"{place}: {objection}") for place, objection in objections(contracts, deployed, proposal)])
    click.echo(f"Applying would leave {summary(proposal)}." if proposal.outcome.changes else "No changes.")


@click.command()
@_folder
@click.option("--adopt", is_flag=True, help="Take ownership of declared rows that were written some other way.")
@click.option("--replace-all", is_flag=True, help="Go ahead although everything applied before would be deactivated.")
@click.option("--commit", metavar="SHA", help="The commit to record, where DIR is not in a Git checkout.")
def apply(folder: Path, adopt: bool, replace_all: bool, commit: str | None) -> None:
    """Write a folder of contracts to the metadata tables, in one transaction."""
    contracts = read_contracts(folder, _list_entities)
    git_sha = commit or git_commit(folder)
    proposal = apply_contracts(open_store(), contracts, git_sha, adopt=adopt, replace_all=replace_all)
    _show(contracts, proposal, in_full=False)
    if matching := len(proposal.outcome.matching):
        left = "already match and are not owned by contracts; --adopt takes ownership"
        click.echo(f"{matching} rows {'were adopted' if adopt else left}.")
    click.echo(f"Applied{f' commit {git_sha}' if git_sha else ''}: {summary(proposal)}.")


def _list_entities(staging: str, dataflow_id: str) -> Sequence[str]:
    from gss_assets.sources.dataflow import list_entities

    return list_entities(staging, dataflow_id)


def _show(contracts: Contracts, proposal: Proposal, *, in_full: bool) -> None:
    lines = []
    for subject, changes in by_subject(proposal.outcome.changes, proposal.estate).items():
        action = verb(changes)
        notes = ["deactivated; its data and history stay"] if action == "deactivate" else []
        notes += ["undoes an edit made by hand"] if any(change.reverts_edit for change in changes) else []
        lines.append(f"{_SIGNS[action]} {subject}{': ' if notes else ''}{'; '.join(notes)}")
        if action == "change" or (in_full and action == "add"):
            lines += [f"    {line}" for line in details(changes)]
    if lines:
        click.echo(redact("\n".join(lines)))
    _warn(contracts.report.warnings)


def _warn(warnings: Sequence[str]) -> None:
    for warning in warnings:
        click.echo(f"Warning: {warning}", err=True)
