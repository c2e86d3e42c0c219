"""From a folder's blocks and what is deployed to the checked changes that an apply would make."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from gss_assets.contracts.deploy.changes import ChangeSet, plan_changes
from gss_assets.contracts.deploy.diff_text import VERBS, BlockEdit, group_into_edits
from gss_assets.contracts.deploy.ownership import DeployedState
from gss_assets.contracts.parse.folder import Contracts
from gss_assets.contracts.validate.declared_rows import DeclaredRows, compile_rows
from gss_assets.contracts.validate.edges import add_edges, writers_by_table
from gss_assets.contracts.validate.estate_checks import EstateChecks
from gss_assets.contracts.validate.estate_warnings import warn_of_surprises
from gss_assets.contracts.validate.row_comparison import RowId, configuration_of
from gss_assets.metadata import tables
from gss_assets.metadata.estate import build_estate
from gss_assets.metadata.rows import Row
from gss_assets.model.estate import Estate

_OFFLINE_HINT = " If it exists only in the metadata tables, validate with --metadata."


@dataclass(frozen=True)
class Proposal:
    change_set: ChangeSet
    before: Estate
    after: Estate

    @cached_property
    def edits(self) -> list[BlockEdit]:
        return group_into_edits(self.change_set.changes, self.before, self.after)

    @property
    def summary(self) -> str:
        counts = Counter(edit.verb for edit in self.edits)
        return ", ".join(f"{counts[verb]} {verb}" for verb in VERBS) if counts else "no changes"


def propose_changes(contracts: Contracts, deployed: DeployedState | None, *, adopt: bool = False) -> Proposal:
    """What an apply would change, or InvalidContracts. Without `deployed`, the folder must stand on its own."""
    hint = "" if deployed else _OFFLINE_HINT
    deployed = deployed or DeployedState()
    declared = compile_rows(contracts)
    foreign = {row_id: row for row_id, row in deployed.rows.items() if row_id not in deployed.owned}
    standing = _build_referable_estate(declared, foreign)
    add_edges(declared, contracts, writers_by_table(standing.nodes.values()), hint, () if adopt else foreign)
    change_set = plan_changes(declared, deployed, adopt=adopt)
    estate = build_estate(configuration_of(change_set.rows))
    EstateChecks(contracts, declared, standing, deployed.estate, estate, hint).run()
    contracts.report.raise_errors()
    warn_of_surprises(contracts, declared, deployed.estate, estate)
    return Proposal(change_set, deployed.estate, estate)


def _build_referable_estate(declared: DeclaredRows, foreign: dict[RowId, Row]) -> Estate:
    """The declared blocks and the rows that contracts do not own. Targets are left out: naming is not declaring."""
    own = {row_id: row for row_id, (row, _) in declared.items() if row_id.table is not tables.pipeline_dependency_group}
    return build_estate(configuration_of(foreign | own))
