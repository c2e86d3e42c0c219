"""Write mode `overwrite`."""

from dataclasses import replace

import pyarrow as pa

from gss_assets.errors import LoadError
from gss_assets.lake.columns import find_column, spell_type
from gss_assets.lake.modes.base import WriteMode
from gss_assets.lake.plan import FileLayout, TableChange, WritePlan
from gss_assets.model.outcome import Counts
from gss_assets.sql.quoting import quote
from gss_assets.sql.slicing.conditions import in_slices


class Overwrite(WriteMode):
    """Replaces the table, a window of it, or some of its slices."""

    @classmethod
    def writes_rows_as_read(cls, plan: WritePlan) -> bool:
        return plan.sliced_by is None

    def change(self, accepted: str, rows: int) -> TableChange:
        before = self.table.count() if self.table else 0
        if where := self.window or self._in_slices():
            change = self.replace_rows(where, accepted, rows)
        else:
            change = TableChange("overwrite", accepted, self.schema, Counts(rows_inserted=rows, rows_deleted=before))
        return self._laid_out(change, before + rows - (change.counts.rows_deleted or 0))

    def rewrite(self, relation: str, schema: pa.Schema, rows: int) -> TableChange:
        return self._laid_out(super().rewrite(relation, schema, rows), rows)

    def staying(self, accepted: str) -> str | None:
        return f"NOT {where}" if (where := self._in_slices()) else self.outside_window()

    def _in_slices(self) -> str | None:
        return None if self.plan.slices is None else in_slices(quote(self._sliced_by()), self.plan.slices)

    def _laid_out(self, change: TableChange, table_rows: int) -> TableChange:
        if self.plan.sliced_by is None:
            return change
        return replace(change, layout=FileLayout(self._sliced_by(), FileLayout.rows_for(table_rows), self.plan.slices))

    def _sliced_by(self) -> str:
        field = self.schema.field(find_column(self.plan.sliced_by or "", self.schema.names, "`by` in `incremental`"))
        if pa.types.is_floating(field.type) or pa.types.is_nested(field.type) or pa.types.is_binary(field.type):
            raise LoadError(
                f"`by` names {field.name}, which is {spell_type(field.type)}, so its slices cannot be told apart "
                "exactly. Cast it to a date, a timestamp, an integer, a decimal or text."
            )
        name: str = field.name
        return name
