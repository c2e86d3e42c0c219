"""`gss validate`, `diff`, `apply` and `export`."""

from collections.abc import Sequence
from pathlib import Path

import click

from gss_assets.cli.terminal import warn
from gss_assets.contracts.deploy.apply import apply_contracts, find_objections, read_git_commit
from gss_assets.contracts.deploy.diff_text import describe_changes
from gss_assets.contracts.deploy.ownership import load_deployed
from gss_assets.contracts.deploy.proposal import Proposal, propose_changes
from gss_assets.contracts.export.writer import export_contracts
from gss_assets.contracts.parse.folder import Contracts, read_contracts
from gss_assets.contracts.parse.problems import InvalidContracts
from gss_assets.environment import Environment
from gss_assets.errors import plural
from gss_assets.redaction import redact

_folder = click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
_SIGNS = {"added": "+", "changed": "~", "dropped": "-"}


@click.command()
@_folder
@click.option("--metadata", is_flag=True, help="Also accept parents that exist only in the metadata tables.")
@click.pass_obj
def validate(environment: Environment, folder: Path, metadata: bool) -> None:
    """Check a folder of contracts, and report every problem with its file and line. Needs no database."""
    contracts = read_contracts(folder, list_dataflow_entities)
    propose_changes(contracts, load_deployed(environment.store) if metadata else None)
    warn(*contracts.report.warnings)
    named = contracts.named
    counts = {"pipeline": len(named["pipelines"]), "dataset": len(contracts.datasets), "group": len(named["groups"])}
    listed = ", ".join(f"{count} {plural(count, noun)}" for noun, count in counts.items())
    click.echo(f"The contracts are valid: {listed}.")


@click.command()
@_folder
@click.pass_obj
def diff(environment: Environment, folder: Path) -> None:
    """Show what `gss apply` would change. Changes nothing."""
    contracts, deployed = read_contracts(folder, list_dataflow_entities), load_deployed(environment.store)
    proposal = propose_changes(contracts, deployed)
    _show(contracts, proposal, in_full=True)
    warn(*[redact(f"{place}: {objection}") for place, objection in find_objections(contracts, deployed, proposal)])
    click.echo(f"To apply: {proposal.summary}." if proposal.edits else "No changes.")


@click.command()
@_folder
@click.option("--adopt", is_flag=True, help="Take ownership of declared rows that were written some other way.")
@click.option("--replace-all", is_flag=True, help="Go ahead although everything applied before would be deactivated.")
@click.option("--commit", metavar="SHA", help="The commit to record, where DIR is not in a Git checkout.")
@click.pass_obj
def apply(environment: Environment, folder: Path, adopt: bool, replace_all: bool, commit: str | None) -> None:
    """Write a folder of contracts to the metadata tables, in one transaction."""
    contracts = read_contracts(folder, list_dataflow_entities)
    git_sha = commit or read_git_commit(contracts)
    proposal = apply_contracts(environment.store, contracts, git_sha, adopt=adopt, replace_all=replace_all)
    _show(contracts, proposal, in_full=False)
    if matching := len(proposal.change_set.matching):
        left = "already match and are not owned by contracts; --adopt takes ownership"
        click.echo(f"{matching} rows {'were adopted' if adopt else left}.")
    click.echo(f"Applied{f' commit {git_sha}' if git_sha else ''}: {proposal.summary}.")


@click.command()
@_folder
@click.option("--overwrite", is_flag=True, help="Replace the files of an earlier export.")
@click.pass_obj
def export(environment: Environment, folder: Path, overwrite: bool) -> None:
    """Write the metadata tables out as contracts. Applying them changes nothing."""
    deployed = load_deployed(environment.store)
    written, notes = export_contracts(deployed, folder, overwrite=overwrite)
    for path in written:
        click.echo(f"Wrote {path}")
    warn(*[redact(note) for note in notes])
    try:
        proposal = propose_changes(read_contracts(folder, list_dataflow_entities), deployed)
    except InvalidContracts as error:
        warn(*[f"{problem} It is wrong in the metadata too." for problem in error.problems])
    else:
        warn(*[f"Applying the export would change {edit.subject}; `gss diff` shows how." for edit in proposal.edits])


def list_dataflow_entities(staging: str, dataflow_id: str) -> Sequence[str]:
    from gss_assets.sources.dataflow import list_entities

    return list_entities(staging, dataflow_id)


def _show(contracts: Contracts, proposal: Proposal, *, in_full: bool) -> None:
    lines = []
    for subject, verb, changes in proposal.edits:
        notes = ["deactivated, keeping its data and history"] if verb == "dropped" and subject.dataset else []
        notes += ["undoes an edit made by hand"] if any(change.reverts_edit for change in changes) else []
        lines.append(f"{_SIGNS[verb]} {subject}{': ' if notes else ''}{'; '.join(notes)}")
        if verb == "changed" or (in_full and verb == "added"):
            lines += [f"    {line}" for line in describe_changes(changes, unified=True)]
    if lines:
        click.echo(redact("\n".join(lines)))
    warn(*contracts.report.warnings)
