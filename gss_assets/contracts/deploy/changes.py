"""What applying the declared rows would change."""

from dataclasses import dataclass, field

from gss_assets.contracts.deploy.ownership import DeployedState, OwnedRow
from gss_assets.contracts.parse.problems import Place
from gss_assets.contracts.validate.declared_rows import DeclaredRows
from gss_assets.contracts.validate.row_comparison import RowId, is_same_row
from gss_assets.metadata import additions, tables
from gss_assets.metadata.configuration import content_of
from gss_assets.metadata.rows import Row
from gss_assets.model.names import NodeKey
from gss_assets.model.pipeline import REMOTE_ENGINES

# These rows only tie others together, so they have no history to keep.
_LINKS = (
    tables.pipeline_dependency,
    tables.pipeline_dependency_group,
    tables.dataset_execution_policy,
    additions.setting,
)
_DETAILS = {tables.dataset_config: additions.dataset, additions.pipeline: tables.pipeline_execution_config}


@dataclass(frozen=True)
class RowChange:
    row_id: RowId
    before: Row | None
    after: Row | None
    place: Place | None = None
    """None when no contract declares the row any more."""
    needs_adoption: bool = False
    reverts_edit: bool = False


@dataclass
class ChangeSet:
    rows: dict[RowId, Row]
    """Every row of the configuration afterwards."""
    changes: list[RowChange] = field(default_factory=list)
    owned: dict[RowId, OwnedRow] = field(default_factory=dict)
    matching: list[RowId] = field(default_factory=list)
    """Declared rows that contracts do not own yet, and that are already as declared."""


def plan_changes(declared: DeclaredRows, deployed: DeployedState, *, adopt: bool = False) -> ChangeSet:
    change_set = ChangeSet(dict(deployed.rows))
    for row_id, (row, place) in declared.items():
        before = deployed.rows.get(row_id)
        standing = before or _implied_row(row_id, deployed)
        foreign = standing is not None and row_id not in deployed.owned
        if foreign and is_same_row(row_id, standing, row):
            change_set.matching.append(row_id)
            if not adopt:
                continue
        change_set.owned[row_id] = OwnedRow(row)
        if not is_same_row(row_id, before, row):
            _add_change(
                change_set,
                RowChange(row_id, before, row, place, foreign and not adopt, deployed.edited_by_hand(row_id)),
            )
    names = {row_id.key[1] for row_id in declared if row_id.table is additions.dataset and _ingests(row_id, deployed)}
    for row_id in sorted(deployed.owned.keys() - declared.keys()):
        if (before := deployed.rows.get(row_id)) is not None:
            after = _row_after_drop(row_id, before, declared, names)
            if after is not None:
                change_set.owned[row_id] = OwnedRow(after, dropped=True)
            if not is_same_row(row_id, before, after):
                _add_change(change_set, RowChange(row_id, before, after, reverts_edit=deployed.edited_by_hand(row_id)))
    return change_set


def _add_change(change_set: ChangeSet, change: RowChange) -> None:
    change_set.changes.append(change)
    if change.after is None:
        del change_set.rows[change.row_id]
    else:
        change_set.rows[change.row_id] = change.after


def _implied_row(row_id: RowId, deployed: DeployedState) -> Row | None:
    """The row that a remote dataset would have: in gss-bi-udfs one exists, enabled, once any row names it."""
    node = deployed.estate.nodes.get(NodeKey(*row_id.key)) if row_id.table is additions.dataset else None
    return row_id.key_columns if node and node.engine in REMOTE_ENGINES else None


def _ingests(dataset: RowId, deployed: DeployedState) -> bool:
    return deployed.estate.ingestion_of(NodeKey(*dataset.key)) is not None


def _row_after_drop(row_id: RowId, row: Row, declared: DeclaredRows, ingesting: set[str]) -> Row | None:
    table = row_id.table
    if table in _DETAILS:
        return None if RowId(_DETAILS[table].name, row_id.key) in declared else content_of(row)
    # An inactive ingestion row would disable the dataset that has merely stopped using it.
    if table in _LINKS or (table is tables.bronze_ingestion_config and row_id.key[0] in ingesting):
        return None
    return content_of(row) | {"is_active": False}
