"""Applies contracts: one transaction, one apply at a time."""

import subprocess
from collections import defaultdict
from pathlib import Path

from sqlalchemy import Connection, Table, func, select

from gss_assets.contracts.deploy.changes import ChangeSet, RowChange
from gss_assets.contracts.deploy.diff_text import describe_changes
from gss_assets.contracts.deploy.ownership import DeployedState, read_deployed, record_owned
from gss_assets.contracts.deploy.proposal import Proposal, propose_changes
from gss_assets.contracts.parse.folder import SUFFIXES, Contracts
from gss_assets.contracts.parse.problems import Place
from gss_assets.contracts.validate.row_comparison import RowId, configuration_of
from gss_assets.metadata import additions, tables
from gss_assets.metadata.asset_keys import assign_asset_keys
from gss_assets.metadata.configuration import as_deployed
from gss_assets.metadata.contract_places import ContractPlace, record_places
from gss_assets.metadata.estate import build_estate
from gss_assets.metadata.ledger import new_id
from gss_assets.metadata.locks import current_user
from gss_assets.metadata.rows import Row, delete_rows, update_rows
from gss_assets.metadata.schedule_edits import note_edits
from gss_assets.metadata.store import MetadataStore
from gss_assets.model.clock import now
from gss_assets.model.names import NodeKey


def apply_contracts(
    store: MetadataStore, contracts: Contracts, git_sha: str | None, *, adopt: bool = False, replace_all: bool = False
) -> Proposal:
    with store.write() as db:
        if db.dialect.name == "postgresql":
            db.execute(select(func.pg_advisory_xact_lock(func.hashtext(f"gss-assets.apply.{store.schema}"))))
        deployed = read_deployed(db)
        proposal = propose_changes(contracts, deployed, adopt=adopt)
        for place, objection in find_objections(contracts, deployed, proposal, replace_all=replace_all):
            contracts.report.error(place, objection)
        contracts.report.raise_errors()
        change_set = proposal.change_set
        note_edits(db, build_estate(deployed.configuration))
        _write_changes(db, change_set.changes)
        note_edits(db, proposal.after)
        record_owned(db, deployed.owned, change_set.owned)
        record_places(db, _places(contracts))
        adopted = change_set.owned.keys() - deployed.owned.keys()
        if change_set.changes or adopted or git_sha not in (None, deployed.configuration.git_sha):
            _record_deployment(db, proposal, git_sha)
    assign_asset_keys(store, proposal.after)
    return proposal


def _places(contracts: Contracts) -> dict[NodeKey, ContractPlace]:
    folder = str(contracts.folder.resolve())
    return {
        block.key: ContractPlace(folder, Path(place.file).relative_to(contracts.folder).as_posix(), place.line)
        for place, block in contracts.dataset_blocks()
    }


def find_objections(
    contracts: Contracts, deployed: DeployedState, proposal: Proposal, *, replace_all: bool = False
) -> list[tuple[Place, str]]:
    """What valid contracts may do only with a flag."""
    foreign = {edit.subject: [change for change in edit.changes if change.needs_adoption] for edit in proposal.edits}
    folder = Place(str(contracts.folder))
    found = [
        (
            changes[0].place or folder,
            f"Contracts do not own {subject}, and this would change it ({'; '.join(describe_changes(changes))}). "
            "Apply with --adopt to take ownership, or make the contract agree with the metadata.",
        )
        for subject, changes in foreign.items()
        if changes
    ]
    if not replace_all and _drops_everything(deployed, proposal.change_set):
        message = "This folder declares none of the pipelines and datasets applied before, so all would be deactivated."
        found.append((folder, f"{message} Check that it is the right folder; if so, apply with --replace-all."))
    return found


def _drops_everything(deployed: DeployedState, change_set: ChangeSet) -> bool:
    main = (additions.dataset, tables.pipeline_execution_config)
    live = [row_id for row_id, applied in deployed.owned.items() if row_id.table in main and not applied.dropped]
    return bool(live) and all(row_id not in change_set.owned or change_set.owned[row_id].dropped for row_id in live)


def read_git_commit(contracts: Contracts) -> str | None:
    """The commit that the folder is at, with -dirty when its contracts or their SQL files differ from that commit."""
    folder = contracts.folder
    files = [(folder / name).resolve() for name in contracts.sql_files.texts]
    patterns = [f":(icase)*{suffix}" for suffix in SUFFIXES]
    try:
        sha, top = _git(folder, "rev-parse", "HEAD"), Path(_git(folder, "rev-parse", "--show-toplevel")).resolve()
        if not all(file.is_relative_to(top) for file in files):
            return f"{sha}-dirty"
        patterns += [f":(top,literal,icase){file.relative_to(top).as_posix()}" for file in files]
        return f"{sha}-dirty" if _git(folder, "status", "--porcelain", "--ignored", "--", *patterns) else sha
    except (OSError, subprocess.CalledProcessError):
        return None


def _git(folder: Path, *arguments: str) -> str:
    command = ["git", "--no-optional-locks", "-C", str(folder), *arguments]
    return subprocess.run(command, capture_output=True, check=True, text=True, errors="replace").stdout.strip()


def _write_changes(db: Connection, changes: list[RowChange]) -> None:
    layouts = {table: as_deployed(db, table) for table in {change.row_id.table for change in changes}}
    added: dict[Table, list[Row]] = defaultdict(list)
    for change in changes:
        table, key = layouts[change.row_id.table], change.row_id.key_columns
        if change.after is None:
            delete_rows(db, table, **key)
        elif change.before is None:
            added[table].append(_all_columns(change.row_id, change.after, now()))
        else:
            update_rows(db, table, key, _all_columns(change.row_id, change.after, change.before.get("created_ts")))
    for table, rows in added.items():
        db.execute(table.insert(), rows)


def _all_columns(row_id: RowId, row: Row, created: object) -> Row:
    dated = row | {"created_ts": created, "updated_ts": now()}
    return {column.key: dated.get(column.key) for column in row_id.table.c}


def _record_deployment(db: Connection, proposal: Proposal, git_sha: str | None) -> None:
    record = {
        "deployment_id": new_id(),
        "git_sha": git_sha,
        "content_hash": configuration_of(proposal.change_set.rows).content_hash,
        "applied_by": current_user(),
        "summary": proposal.summary,
        "applied_ts": now(),
    }
    db.execute(additions.deployment.insert(), record)
