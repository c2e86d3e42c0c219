"""What a table holds of the columns that a contract masks or excludes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import pyarrow as pa

from gss_assets.commit_log.trail import Trail
from gss_assets.lake.masking import HASH_PATTERN
from gss_assets.lake.tables import LakeTable
from gss_assets.model.column_policy import ColumnPolicy
from gss_assets.model.names import column_id

UNKNOWN_KEY = ""


@dataclass(frozen=True)
class StoredColumns:
    """Every name is a `column_id`."""

    table: LakeTable | None = None
    masks: Mapping[str, str] = field(default_factory=dict)
    """The fingerprint of the key of each column that holds hashes."""
    guarded: tuple[str, ...] = ()
    """What its last load excluded or masked."""

    @classmethod
    def of(cls, table: LakeTable | None, policy: ColumnPolicy) -> "StoredColumns":
        if table is None:
            return cls()
        for entry in Trail(table, past_overwrites=True):
            if (stamp := entry.stamp) and (stamp.is_of_a_load or stamp.kind == "purge"):
                return cls(table, stamp.masks, stamp.guarded)
        hashed = (name for name in table.schema.names if policy.masks(name) and _holds_only_hashes(table, name))
        return cls(table, dict.fromkeys(map(column_id, hashed), UNKNOWN_KEY))

    @property
    def names(self) -> set[str]:
        return set(map(column_id, self.table.schema.names)) if self.table else set()

    def has_values(self, column: str) -> bool:
        return column in self.names and column not in map(column_id, self.table.valueless_columns if self.table else ())

    def in_clear(self, policy: ColumnPolicy) -> Iterator[str]:
        """The table's columns that the policy masks, and that were stored as they came."""
        for name in self.table.schema.names if self.table else ():
            if policy.masks(name) and column_id(name) not in self.masks:
                yield name


def _holds_only_hashes(table: LakeTable, name: str) -> bool:
    import pyarrow.compute as pc

    if table.schema.field(name).type != pa.string():
        return False
    return not any(pc.match_substring_regex(batch[name], HASH_PATTERN).false_count for batch in table.scan())
