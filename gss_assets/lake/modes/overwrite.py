"""Write mode `overwrite`."""

from gss_assets.lake.modes.base import WriteMode
from gss_assets.lake.plan import TableChange
from gss_assets.model.outcome import Counts


class Overwrite(WriteMode):
    """Replaces the table, or a window of it."""

    def change(self, accepted: str, rows: int) -> TableChange:
        if self.window:
            return self.replace_window(accepted, rows)
        counts = Counts(rows_inserted=rows, rows_deleted=self.table.count() if self.table else 0)
        return TableChange("overwrite", accepted, self.schema, counts)

    def staying(self, accepted: str) -> str | None:
        return self.outside_window()
