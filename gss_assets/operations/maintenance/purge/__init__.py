"""Takes columns that were loaded by mistake out of a dataset's tables, their earlier versions and the ledger.

No step depends on what an earlier one found, so a purge that was cut short is finished by running it again.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from gss_assets.commit_log.stamp import Stamp, stamped_name
from gss_assets.environment import Environment
from gss_assets.errors import InputError, did_you_mean
from gss_assets.lake.quality import quarantine_table
from gss_assets.lake.side_tables import AUDIT_TABLE
from gss_assets.metadata import ledger, purging
from gss_assets.model.column_policy import ColumnPolicy
from gss_assets.model.estate import Estate, Node
from gss_assets.model.load import LoadSpec
from gss_assets.model.names import NodeKey, column_id
from gss_assets.operations.maintenance.purge.earlier_versions import erase_earlier_versions
from gss_assets.operations.maintenance.purge.rewriting import AuditRewrite, QuarantineRewrite, Rewrite, TargetRewrite
from gss_assets.operations.operator_locks import OperatorLocks
from gss_assets.planning.graph import reachable


@dataclass(frozen=True)
class Purge:
    environment: Environment
    estate: Estate
    key: NodeKey
    columns: Sequence[str] = ()
    """To remove, besides those that the contract excludes."""

    def plan(self) -> list[Rewrite]:
        """One for each table. Raises InputError for a purge that cannot be done, or that the next load would undo."""
        load, lake = self._load, self.environment.lake
        policy = ColumnPolicy(exclude=(*load.column_policy.exclude, *self.columns), mask=load.column_policy.mask)
        kinds = {
            load.target: TargetRewrite,
            quarantine_table(load.target): QuarantineRewrite,
            AUDIT_TABLE: AuditRewrite,
        }
        rewrites = [kind(table, load, policy) for name, kind in kinds.items() if (table := lake.find(name))]
        if problems := [*self._unfit_columns(rewrites), *(text for each in rewrites for text in each.obstacles())]:
            raise InputError(f"Nothing was purged. {' '.join(dict.fromkeys(problems))}")
        return rewrites

    def carry_out(self, person: str, before_ledger: Callable[[], object] = lambda: None) -> list[str]:
        """Returns the files that may still hold the values."""
        store, lake, left = self.environment.store, self.environment.lake, []
        purge_id = f"purge-{ledger.new_id()}"
        with OperatorLocks(self.environment, self.estate, [self.key], purge_id, person).held() as held:

            def ensure_held() -> None:
                with store.write() as db:
                    held.ensure_held(db, self.key)

            for rewrite in self.plan():
                rewrite.commit(lake, Stamp(stamped_name(self.key), purge_id, kind="purge"), ensure_held)
                left += erase_earlier_versions(self.environment, rewrite.table.name)
            before_ledger()
            purging.erase_messages(store, self.key)
        return left

    def runs_with_samples(self) -> set[str]:
        """The ids of the ledger's runs in which a message or a check may have shown a value."""
        with self.environment.store.read() as db:
            return purging.runs_with_samples(db, self.key)

    def descendants(self) -> list[NodeKey]:
        return sorted(reachable(self.estate.children, [self.key]) - {self.key})

    @property
    def _load(self) -> LoadSpec:
        node: Node = self.estate.nodes[self.key]
        if node.problem or node.load is None:
            raise InputError(f"{self.key} cannot be purged. {node.problem or 'Its own job writes its table.'}")
        return node.load

    def _unfit_columns(self, rewrites: Sequence[Rewrite]) -> Iterator[str]:
        load = self._load
        known = [name for each in rewrites for name in each.table.schema.names]
        for name in self.columns:
            if isinstance(load.source, ColumnPolicy) and not load.source.excludes(name):
                yield f"The next load would bring {name} back. Add it to `exclude`, and run `gss apply` first."
            elif roles := load.roles_of(name):
                yield f"{name} is {roles[0]}. Change the contract first."
            elif column_id(name) not in map(column_id, known):
                yield f"{load.target} has no column {name!r}.{did_you_mean(name, known)} If it is gone, leave it out."
