"""Write mode `append`."""

from gss_assets.lake.modes.base import WriteMode
from gss_assets.lake.plan import STORED, TableChange, count
from gss_assets.model.outcome import Counts
from gss_assets.sql.quoting import NOT_DISTINCT, equal, listed


class Append(WriteMode):
    """Adds the load's rows. A backfill replaces its window, and a rewound load adds only what the table lacks."""

    def change(self, accepted: str, rows: int) -> TableChange:
        if self.window:
            return self.replace_window(accepted, rows)
        if self.plan.rereads:
            columns = listed(self.schema.names)
            unseen = f"SELECT {columns} FROM {accepted} EXCEPT ALL SELECT {columns} FROM {STORED}"
            self.session.define(accepted := "gss_unseen", unseen, keep=True)
            rows = count(self.session, accepted)
        return TableChange("append" if rows else "none", accepted, self.schema, Counts(rows_inserted=rows))

    def staying(self, accepted: str) -> str | None:
        if self.window or not self.plan.rereads:
            return self.outside_window() or "TRUE"
        return f"NOT EXISTS (SELECT 1 FROM {accepted} s WHERE {equal(self.schema.names, 's', 't', NOT_DISTINCT)})"
