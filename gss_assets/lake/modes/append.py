"""Write mode `append`."""

from dataclasses import replace

import pyarrow as pa

from gss_assets.lake.modes.base import WriteMode
from gss_assets.lake.plan import INCOMING, STORED, TableChange, WritePlan, count
from gss_assets.lake.tables import LakeTable
from gss_assets.model.outcome import Counts
from gss_assets.sql.quoting import NOT_DISTINCT, equal, listed, quote


class Append(WriteMode):
    """Adds the load's rows, or when it rereads, those that the table lacks. A window or a file replaces its own."""

    @classmethod
    def live_rows(cls, plan: WritePlan, table: LakeTable | None) -> str:
        return plan.files.among(plan.files.read, "t") if plan.files and plan.comparing else "TRUE"

    @classmethod
    def writes_rows_as_read(cls, plan: WritePlan) -> bool:
        return not (plan.rereads or (plan.files and plan.files.replaced))

    def rows_to_check(self, rows: int) -> tuple[str, int]:
        if self.window or not (self.plan.rereads and self.table and rows):
            return INCOMING, rows
        # In the table's order, where the columns that it gained later come last.
        names = [name for name in self.table.schema.names if name in self.schema.names]
        session, loaded = self.session, listed(self.schema.names)
        filled = " ".join(f"WHEN {quote(name)} IS NOT NULL THEN {n}" for n, name in reversed([*enumerate(names, 1)]))
        session.define("gss_unseen", _without(INCOMING, STORED, loaded), keep=True)
        left_over = _without(STORED, INCOMING, loaded)
        session.define("gss_unmatched", f"SELECT *, CASE {filled} ELSE 0 END AS _gss_filled FROM ({left_over}) u")
        unseen, rows = "gss_unseen", count(session, "gss_unseen")
        lengths = session.rows("SELECT DISTINCT _gss_filled FROM gss_unmatched") if rows and names else []
        for (length,) in sorted(lengths, reverse=True):
            if 0 < length < len(self.schema):
                unseen = self._without_older_forms(unseen, names[:length])
        return unseen, count(session, unseen)

    def change(self, accepted: str, rows: int) -> TableChange:
        if self.window:
            return self.replace_window(accepted, rows)
        if (files := self.plan.files) and files.replaced and self.table:
            return self.replace_rows(files.among({*files.read, *files.replaced}), accepted, rows)
        return TableChange("append" if rows else "none", accepted, self.schema, Counts(rows_inserted=rows))

    def staying(self, accepted: str) -> str:
        if files := self.plan.files:
            return f"NOT {files.among(files.replaced, 't')}"
        return self.outside_window() or "TRUE"

    def rewrite(self, relation: str, schema: pa.Schema, rows: int) -> TableChange:
        files = self.plan.files
        return replace(super().rewrite(relation, schema, rows), where=files.among(files.read) if files else None)

    def _without_older_forms(self, rows: str, names: list[str]) -> str:
        """Leave out one row for each that was stored with only these columns, before the source had the others."""
        columns, name = listed(names), f"gss_unseen_{len(names)}"
        numbered = f"SELECT *, row_number() OVER (PARTITION BY {columns} ORDER BY {columns}) AS _gss_n FROM {rows}"
        stored = (
            f"SELECT {columns}, count(*) AS _gss_n FROM gss_unmatched "
            f"WHERE _gss_filled = {len(names)} GROUP BY {columns}"
        )
        self.session.define(
            name,
            f"SELECT {listed(self.schema.names, 's')} FROM ({numbered}) s LEFT JOIN ({stored}) t "
            f"ON {equal(names, 's', 't', NOT_DISTINCT)} WHERE s._gss_n > coalesce(t._gss_n, 0)",
            keep=True,
        )
        return name


def _without(rows: str, others: str, columns: str) -> str:
    return f"SELECT {columns} FROM {rows} EXCEPT ALL SELECT {columns} FROM {others}"
