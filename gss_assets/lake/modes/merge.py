"""Write mode `merge`."""

from gss_assets.errors import LoadError
from gss_assets.lake.modes.keyed import CHANGES, KeyedMode
from gss_assets.lake.plan import DELETE_FLAG, STORED, TableChange, sample
from gss_assets.model.outcome import Counts


class Merge(KeyedMode):
    """Inserts new keys, and updates the rows that differ."""

    def change(self, accepted: str, rows: int) -> TableChange:
        newest = self.one_row_per_key(accepted)
        if self.table is None and newest == accepted:
            return TableChange("append", accepted, self.schema, Counts(rows_inserted=rows))
        self.session.define(
            CHANGES,
            f"SELECT s.*, FALSE AS {DELETE_FLAG}, "
            f"CASE WHEN {self.is_new} THEN 'insert' WHEN {self.is_older} THEN 'older' ELSE 'update' END AS _gss_kind "
            f"FROM {newest} s LEFT JOIN {STORED} t ON {self.same_key} WHERE {self.is_new} OR {self.differs}",
            keep=True,
        )
        change = self.apply_changes(self.schema, tuple(self.keys))
        if change.operation == "merge" and (examples := sample(self.session, self.keys, self.repeated_keys(CHANGES))):
            raise LoadError(
                f"{self.plan.target} already has several rows with the key {examples}, as after appends or a change "
                "of `keys`, so it was left as it was. Restore the keys, or rebuild it with --full-refresh."
            )
        return change
