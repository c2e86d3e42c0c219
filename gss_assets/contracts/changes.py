"""What applying the declared rows would change."""

from dataclasses import dataclass, field

from gss_assets.contracts.meaning import RowId, same
from gss_assets.contracts.ownership import Applied, Deployed
from gss_assets.contracts.problems import Place
from gss_assets.contracts.rows import DeclaredRows
from gss_assets.metadata import additions, tables
from gss_assets.metadata.configuration import content_of
from gss_assets.metadata.rows import Row
from gss_assets.model.names import NodeKey
from gss_assets.model.pipeline import REMOTE_ENGINES

# These rows only tie others together, so they have no history to keep.
_LINKS = (tables.pipeline_dependency, tables.pipeline_dependency_group, tables.dataset_execution_policy)
_DETAILS = {tables.dataset_config: additions.dataset, additions.pipeline: tables.pipeline_execution_config}


@dataclass(frozen=True)
class Change:
    row_id: RowId
    before: Row | None
    after: Row | None
    place: Place | None = None
    """None when no contract declares the row any more."""
    needs_adoption: bool = False
    reverts_edit: bool = False


@dataclass
class Outcome:
    rows: dict[RowId, Row]
    """Every row of the configuration afterwards."""
    changes: list[Change] = field(default_factory=list)
    owned: dict[RowId, Applied] = field(default_factory=dict)
    matching: list[RowId] = field(default_factory=list)
    """Declared rows that contracts do not own yet, and that are already as declared."""


def work_out(declared: DeclaredRows, deployed: Deployed, *, adopt: bool = False) -> Outcome:
    outcome = Outcome(dict(deployed.rows))
    for row_id, (row, place) in declared.items():
        before = deployed.rows.get(row_id)
        standing = before or _implied_row(row_id, deployed)
        foreign = standing is not None and row_id not in deployed.owned
        if foreign and same(row_id, standing, row):
            outcome.matching.append(row_id)
            if not adopt:
                continue
        outcome.owned[row_id] = Applied(row)
        if not same(row_id, before, row):
            _change(outcome, Change(row_id, before, row, place, foreign and not adopt, deployed.edited_by_hand(row_id)))
    names = {row_id.key[1] for row_id in declared if row_id.table is additions.dataset and _ingests(row_id, deployed)}
    for row_id in sorted(deployed.owned.keys() - declared.keys()):
        if (before := deployed.rows.get(row_id)) is not None:
            after = _when_dropped(row_id, before, declared, names)
            if after is not None:
                outcome.owned[row_id] = Applied(after, dropped=True)
            if not same(row_id, before, after):
                _change(outcome, Change(row_id, before, after, reverts_edit=deployed.edited_by_hand(row_id)))
    return outcome


def _change(outcome: Outcome, change: Change) -> None:
    outcome.changes.append(change)
    if change.after is None:
        del outcome.rows[change.row_id]
    else:
        outcome.rows[change.row_id] = change.after


def _implied_row(row_id: RowId, deployed: Deployed) -> Row | None:
    """gss-bi-udfs has no table of datasets: one exists, enabled, as soon as any row names it."""
    node = deployed.estate.nodes.get(NodeKey(*row_id.key)) if row_id.table is additions.dataset else None
    return row_id.key_columns if node and node.engine in REMOTE_ENGINES else None


def _ingests(dataset: RowId, deployed: Deployed) -> bool:
    return deployed.estate.ingestion_of(NodeKey(*dataset.key)) is not None


def _when_dropped(row_id: RowId, row: Row, declared: DeclaredRows, ingesting: set[str]) -> Row | None:
    table = row_id.table
    if table in _DETAILS:
        return None if RowId(_DETAILS[table].name, row_id.key) in declared else content_of(row)
    # An inactive ingestion row would disable the dataset that has merely stopped using it.
    if table in _LINKS or (table is tables.bronze_ingestion_config and row_id.key[0] in ingesting):
        return None
    return content_of(row) | {"is_active": False}
