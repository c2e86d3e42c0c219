"""Write mode `scd2`."""

from datetime import timedelta

import pyarrow as pa

from gss_assets import settings
from gss_assets.errors import LoadError
from gss_assets.lake.columns import widened
from gss_assets.lake.modes.keyed import CHANGES, KeyedMode
from gss_assets.lake.plan import DELETE_FLAG, STORED, TableChange, WritePlan, digest
from gss_assets.lake.tables import LakeTable
from gss_assets.model.names import END_OF_TIME
from gss_assets.sql.quoting import listed, quote

_SURROGATE_KEY = "surrogate_key"
_HISTORY = {_SURROGATE_KEY: pa.string(), "valid_from": pa.date32(), "valid_to": pa.date32(), "is_current": pa.bool_()}


class Scd2(KeyedMode):
    """Keeps each version of a key, from `valid_from` up to but not including `valid_to`. A day has one version."""

    added_columns = tuple(pa.schema(_HISTORY))

    @classmethod
    def live_rows(cls, plan: WritePlan, table: LakeTable | None) -> str:
        return "t.is_current"

    def change(self, accepted: str, rows: int) -> TableChange:
        newest = self.one_row_per_key(accepted)
        self._refuse_unfit_columns()
        day = f"DATE '{self.plan.snapshot_date}'"
        stored = widened(self.table.schema, self.schema) if self.table else self.schema
        values = [field for field in stored if field.name not in _HISTORY]
        current = f"(SELECT * FROM {self.stored} WHERE is_current) t"
        key = digest(map(self.schema.field, self.keys), "s", f"'{self.plan.snapshot_date}'")
        fresh = ", ".join(f"{'s' if f.name in self.schema.names else 't'}.{quote(f.name)}" for f in values)
        changed = f"FROM {newest} s LEFT JOIN {current} ON {self.same_key} WHERE ({self.is_new} OR {self.differs})"
        closed = f"SELECT {listed((f.name for f in values), 't')}, t.{_SURROGATE_KEY}, t.valid_from, {day}, FALSE"
        parts = [
            f"SELECT {fresh}, {key} AS {_SURROGATE_KEY}, {day} AS valid_from, DATE '{END_OF_TIME}' AS valid_to, "
            f"TRUE AS is_current, FALSE AS {DELETE_FLAG}, CASE WHEN {self.is_older} THEN 'older' "
            f"WHEN t.valid_from = {day} THEN 'update' ELSE 'insert' END AS _gss_kind {changed}",
            f"{closed}, FALSE, 'update' {changed} AND t.valid_from <> {day} AND NOT {self.is_older}",
        ]
        if gone := self.rows_to_end():
            parts.append(
                f"{closed}, t.valid_from = {day}, CASE WHEN t.valid_from = {day} THEN 'delete' ELSE 'update' END "
                f"FROM {gone} t"
            )
        self.session.define(CHANGES, " UNION ALL ".join(parts), keep=True)
        change = self.apply_changes(pa.schema([*values, *self.added_columns]), (_SURROGATE_KEY,))
        if change.operation != "none":
            self._refuse_rewriting_the_past()
        return change

    def suits(self, table: LakeTable) -> bool:
        return super().suits(table) and all(name in table.schema.names for name in _HISTORY)

    def _refuse_unfit_columns(self) -> None:
        if name := next((name for name in self.schema.names if name.casefold() in _HISTORY), None):
            raise LoadError(f"Write mode scd2 adds a column {name}, and the load has one too. Rename it in a query.")
        for field in map(self.schema.field, self.keys):
            if pa.types.is_floating(field.type) or pa.types.is_nested(field.type):
                raise LoadError(f"Key {field.name} is {field.type}, which gives no stable surrogate key. Cast it.")

    def _refuse_rewriting_the_past(self) -> None:
        day = self.plan.snapshot_date
        last_change = "max(CASE WHEN is_current THEN valid_from ELSE valid_to END)"
        newest = self.session.rows(f"SELECT {last_change} FROM {STORED}")[0][0]
        if newest and newest > day:
            remedy = f"Run with --snapshot-date {newest} or later."
            # A schedule in another zone may be a day ahead.
            if newest > settings.today() + timedelta(days=1):
                remedy = (
                    "That date is in the future. Take that load back with `gss undo` (runbook UNDO-01), or give up "
                    f"its history: gss run GROUP --only {self.plan.dataset} --full-refresh --discard-history"
                )
            raise LoadError(
                f"{self.plan.target} has history up to {newest}, so changes dated {day} would overlap it. {remedy}"
            )
