"""Write mode `snapshot`."""

from dataclasses import replace

import pyarrow as pa

from gss_assets.lake.modes.base import WriteMode
from gss_assets.lake.plan import TableChange, WritePlan
from gss_assets.lake.tables import LakeTable
from gss_assets.model.names import SNAPSHOT_COLUMN
from gss_assets.model.outcome import Counts
from gss_assets.sql.quoting import listed, quote


class Snapshot(WriteMode):
    """Replaces the partition of the run's date, and leaves the other dates."""

    added_columns = (pa.field(SNAPSHOT_COLUMN, pa.date32()),)

    @classmethod
    def columns_taken(cls, source: pa.Schema) -> tuple[pa.Schema, tuple[str, ...]]:
        taken = pa.schema(field for field in source if field.name.casefold() != SNAPSHOT_COLUMN.casefold())
        warning = f"The load's own {SNAPSHOT_COLUMN} gave way to the run's. Rename it to keep it."
        return taken, (warning,) if len(taken) < len(source) else ()

    @classmethod
    def live_rows(cls, plan: WritePlan, table: LakeTable | None) -> str:
        return f"t.{quote(SNAPSHOT_COLUMN)} = DATE '{plan.snapshot_date}'"

    @classmethod
    def writes_rows_as_read(cls, plan: WritePlan) -> bool:
        return True

    def change(self, accepted: str, rows: int) -> TableChange:
        day, schema = self.plan.snapshot_date, pa.schema([*self.schema, *self.added_columns])
        counts = Counts(rows_inserted=rows, rows_deleted=self.table.count(day) if self.table else 0)
        where = f"{quote(SNAPSHOT_COLUMN)} = '{day}'"
        return TableChange("overwrite", accepted, schema, counts, where, snapshot=day, is_empty_snapshot=not rows)

    def rewrite(self, relation: str, schema: pa.Schema, rows: int) -> TableChange:
        own = [field for field in schema if field.name != SNAPSHOT_COLUMN]
        self.session.define("gss_day", f"SELECT {listed(field.name for field in own)} FROM {relation}")
        return replace(self.change("gss_day", rows), schema=pa.schema([*own, *self.added_columns]))

    def staying(self, accepted: str) -> None:
        """A reader sees one date, all of whose rows are this load's."""

    def suits(self, table: LakeTable) -> bool:
        return table.is_snapshot

    def size_before(self, table: LakeTable) -> int | None:
        previous = table.snapshot_as_of(self.plan.snapshot_date)
        return table.count(previous) if previous else None
