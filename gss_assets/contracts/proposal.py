"""From a folder's blocks and what is deployed to the checked changes that an apply would make."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from gss_assets.contracts.cautions import warn_of_surprises
from gss_assets.contracts.changes import Outcome, work_out
from gss_assets.contracts.edges import add_edges, writers_by_table
from gss_assets.contracts.folder import Contracts
from gss_assets.contracts.meaning import RowId, configuration_of
from gss_assets.contracts.ownership import Deployed
from gss_assets.contracts.review import Review
from gss_assets.contracts.rows import DeclaredRows, compile_rows
from gss_assets.contracts.wording import VERBS, Edit, edits_of
from gss_assets.metadata import tables
from gss_assets.metadata.estate import build_estate
from gss_assets.metadata.rows import Row
from gss_assets.model.estate import Estate

_OFFLINE_HINT = " If it exists only in the metadata tables, validate with --metadata."


@dataclass(frozen=True)
class Proposal:
    outcome: Outcome
    before: Estate
    after: Estate

    @cached_property
    def edits(self) -> list[Edit]:
        return edits_of(self.outcome.changes, self.before, self.after)

    @property
    def summary(self) -> str:
        counts = Counter(edit.verb for edit in self.edits)
        return ", ".join(f"{counts[verb]} {verb}" for verb in VERBS) if counts else "no changes"


def propose(contracts: Contracts, deployed: Deployed | None, *, adopt: bool = False) -> Proposal:
    """Raises InvalidContracts with every problem found. Without `deployed`, the folder must stand on its own."""
    hint = "" if deployed else _OFFLINE_HINT
    deployed = deployed or Deployed()
    declared = compile_rows(contracts)
    foreign = {row_id: row for row_id, row in deployed.rows.items() if row_id not in deployed.owned}
    standing = _standing(declared, foreign)
    add_edges(declared, contracts, writers_by_table(standing.nodes.values()), hint, () if adopt else foreign)
    outcome = work_out(declared, deployed, adopt=adopt)
    estate = build_estate(configuration_of(outcome.rows))
    Review(contracts, declared, standing, deployed.estate, estate, hint).run()
    contracts.report.raise_errors()
    warn_of_surprises(contracts, declared, deployed.estate, estate)
    return Proposal(outcome, deployed.estate, estate)


def _standing(declared: DeclaredRows, foreign: dict[RowId, Row]) -> Estate:
    """The declared blocks and the rows that contracts do not own. Targets are left out: naming is not declaring."""
    own = {row_id: row for row_id, (row, _) in declared.items() if row_id.table is not tables.pipeline_dependency_group}
    return build_estate(configuration_of(foreign | own))
