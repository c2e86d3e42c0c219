"""Write mode `merge`."""

import pyarrow as pa

from gss_assets.errors import LoadError
from gss_assets.lake.columns import widened
from gss_assets.lake.modes.keyed import CHANGES, KeyedMode
from gss_assets.lake.plan import DELETE_FLAG, Session, TableChange, WritePlan, sample
from gss_assets.lake.tables import LakeTable
from gss_assets.model.outcome import Counts
from gss_assets.sql.quoting import listed

SOFT_DELETE_COLUMN = "is_deleted"
_APPLIED = f"(SELECT * FROM {CHANGES} WHERE _gss_kind <> 'older') a"


class Merge(KeyedMode):
    """Inserts new keys, and updates the rows that differ. With `deletes`, it removes or marks those that are gone."""

    def __init__(
        self, session: Session, plan: WritePlan, table: LakeTable | None, schema: pa.Schema, window: str | None
    ) -> None:
        super().__init__(session, plan, table, schema, window)
        self._marks = plan.write.deletes == "soft"
        self.added_columns = (pa.field(SOFT_DELETE_COLUMN, pa.bool_()),) if self._marks else ()
        if self._marks and SOFT_DELETE_COLUMN in map(str.casefold, schema.names):
            raise LoadError(
                f"deletes: soft adds a column {SOFT_DELETE_COLUMN}, and the load has one too. Rename it in a query."
            )

    @classmethod
    def live_rows(cls, plan: WritePlan, table: LakeTable | None) -> str:
        is_marked = plan.write.deletes == "soft" and table and SOFT_DELETE_COLUMN in table.schema.names
        return f"NOT coalesce(t.{SOFT_DELETE_COLUMN}, FALSE)" if is_marked else "TRUE"

    def change(self, accepted: str, rows: int) -> TableChange:
        newest = self.one_row_per_key(accepted)
        if self.table is None and newest == accepted and not self._marks:
            return TableChange("append", accepted, self.schema, Counts(rows_inserted=rows))
        is_stale = f"{self.is_older} AND {self.is_live}"
        kind = f"CASE WHEN {self.is_new} THEN 'insert' WHEN {is_stale} THEN 'older' ELSE 'update' END"
        arriving = (
            f"{self._select('s', kind)} FROM {newest} s LEFT JOIN {self.stored} t ON {self.same_key} "
            f"WHERE {self.is_new} OR {self.differs} OR NOT ({self.is_live})"
        )
        parts = [arriving]
        if gone := self.rows_to_end():
            parts.append(
                f"""{self._select("t", "'update'" if self._marks else "'delete'", is_gone=True)} FROM {gone} t"""
            )
        if self._marks and self.table:
            parts = self._with_first_marks(parts)
        self.session.define(CHANGES, " UNION ALL ".join(parts), keep=True)
        change = self.apply_changes(widened(self.schema, self.added_columns), tuple(self.keys))
        if change.operation == "merge" and (examples := sample(self.session, self.keys, self.repeated_keys(_APPLIED))):
            raise LoadError(
                f"{self.plan.target} already has several rows with the key {examples}, as after appends or a change "
                "of `keys`, so it was left as it was. Restore the keys, or rebuild it with --full-refresh."
            )
        return change

    def _select(self, alias: str, kind: str, *, is_gone: bool = False) -> str:
        """The columns of CHANGES."""
        mark = f", {is_gone} AS {SOFT_DELETE_COLUMN}" if self._marks else ""
        removes = is_gone and not self._marks
        return f"SELECT {listed(self.schema.names, alias)}{mark}, {removes} AS {DELETE_FLAG}, {kind} AS _gss_kind"

    def _with_first_marks(self, parts: list[str]) -> list[str]:
        """Rows from before `deletes: soft` are marked as live, or `WHERE NOT is_deleted` would leave them out."""
        self.session.define("gss_marked", " UNION ALL ".join(parts), keep=True)
        written = "(SELECT * FROM gss_marked WHERE _gss_kind <> 'older')"
        unmarked = f"t.{SOFT_DELETE_COLUMN} IS NULL AND NOT ({self.lacks_key('t')}) AND NOT {self.key_is_in(written)}"
        return [
            "SELECT * FROM gss_marked",
            f"""{self._select("t", "'update'")} FROM {self.stored} t WHERE {unmarked}""",
        ]
