"""Which of a table's values a preview may not show. It is pasted into pull requests, which many can read."""

from dataclasses import dataclass

from gss_assets.contracts.deploy.proposal import Proposal
from gss_assets.lake.scratch import ScratchLake
from gss_assets.lake.stored_columns import StoredColumns
from gss_assets.lake.tables import Lake
from gss_assets.model.estate import Estate
from gss_assets.model.load import LoadSpec
from gss_assets.model.names import NodeKey, column_id
from gss_assets.planning.graph import reachable


@dataclass(frozen=True)
class HiddenValues:
    columns: frozenset[str]
    """The `column_id` of each that the dataset or an ancestor masks or excludes, before the change or after it."""
    in_rows: NodeKey | None
    """An ancestor whose table has, or would have, such a column in clear. A query may have given it any name."""
    in_messages: NodeKey | None
    """The dataset, itself or an ancestor, from which the previewed load reads such a column in clear."""

    def hides(self, column: str) -> bool:
        return column_id(column) in self.columns


def hidden_values(lake: ScratchLake, proposal: Proposal, key: NodeKey) -> HiddenValues:
    """What may not be shown of a dataset. Call it once its parents have been built in `lake`."""
    before, after = proposal.before, proposal.after
    lineage = sorted(reachable(before.parents, [key]) | reachable(after.parents, [key]))
    loads = {each: _old_and_new(before, after, each) for each in lineage}
    unmasked = [each for each, (old, new) in loads.items() if new and _guarded(old) - _guarded(new)]
    ancestors = [each for each in lineage if each != key]
    stored = [each for each in ancestors if each in unmasked or _is_in_clear(lake.real, loads[each])]
    read = [each for each in stored if _is_in_clear(lake, loads[each])]
    columns = frozenset(name for pair in loads.values() for load in pair for name in _guarded(load))
    return HiddenValues(columns, next(iter(stored), None), next(iter(unmasked + read), None))


def _old_and_new(before: Estate, after: Estate, key: NodeKey) -> tuple[LoadSpec | None, LoadSpec | None]:
    """Its load before and after the change. A dataset that was renamed is known by its target."""
    old, new = _load_of(before, key), _load_of(after, key)
    if old is None and new:
        writers = (node.load for node in before.nodes.values() if node.active and node.target_table == new.target)
        old = next(writers, None)
    return old, new


def _load_of(estate: Estate, key: NodeKey) -> LoadSpec | None:
    return estate.nodes[key].load if key in estate.nodes else None


def _guarded(load: LoadSpec | None) -> set[str]:
    return {column_id(name) for _, name in load.column_policy.named} if load else set()


def _is_in_clear(lake: Lake, loads: tuple[LoadSpec | None, ...]) -> bool:
    """Whether their tables hold a guarded column in clear, as before a first masked load or before a purge."""
    policies = [load.column_policy for load in loads if load and load.column_policy.named]
    targets = {load.target for load in loads if load and policies}
    return any(
        any(map(policy.excludes, table.schema.names)) or any(StoredColumns.of(table, policy).in_clear(policy))
        for table in filter(None, map(lake.find, targets))
        for policy in policies
    )
