"""Write mode `scd2`."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from functools import cached_property

import pyarrow as pa

from gss_assets import settings
from gss_assets.errors import LoadError
from gss_assets.lake.columns import find_column, widened
from gss_assets.lake.modes.effective_dates import EffectiveDates
from gss_assets.lake.modes.keyed import CHANGES, KeyedMode
from gss_assets.lake.modes.versions import FOREVER, VersionTerms
from gss_assets.lake.plan import DELETE_FLAG, STORED, TableChange, WritePlan, count, digest
from gss_assets.lake.tables import LakeTable
from gss_assets.planning.commands import full_refresh_command
from gss_assets.sql.quoting import equal, listed, quote

SURROGATE_KEY = "surrogate_key"
_HISTORY = {SURROGATE_KEY: pa.string(), "valid_from": pa.date32(), "valid_to": pa.date32(), "is_current": pa.bool_()}


def surrogate_key(keys: Iterable[pa.Field], alias: str, valid_from: str) -> str:
    """SQL for the digest of a key and a day, by which a later load finds that version."""
    return digest(keys, alias, f"CAST({valid_from} AS TEXT)")


class Scd2(KeyedMode):
    """Keeps each version of a key, from `valid_from` up to but not including `valid_to`. A day has one version."""

    added_columns = tuple(pa.schema(_HISTORY))

    @classmethod
    def live_rows(cls, plan: WritePlan, table: LakeTable | None) -> str:
        return "t.is_current"

    @property
    def ranking(self) -> list[str]:
        return [*filter(None, [self._effective and quote(self._effective)]), *super().ranking]

    def rows_to_mend(self, accepted: str, newest: str) -> str:
        if self._effective is None:
            return super().rows_to_mend(accepted, newest)
        return f"SELECT * FROM {accepted} t WHERE {self.key_is_in(newest)}"

    def change(self, accepted: str, rows: int) -> TableChange:
        self._refuse_unfit_columns()
        terms = VersionTerms(self, self._ignored())
        # With no rows, a file's columns have no types.
        is_untyped = not rows and self._effective and pa.types.is_string(self.schema.field(self._effective).type)
        dates = EffectiveDates(terms, self._effective) if self._effective and not is_untyped else None
        parts = [self._by_source_dates(terms, dates.versions(accepted))] if dates else self._by_day(terms, accepted)
        if gone := self.rows_to_end():
            # An effective date may be a day ahead of the load's.
            parts.append(self._closing(terms, f"FROM {gone} t", is_empty=f"t.valid_from >= {terms.day}"))
        if terms.since and self.table:
            parts.append(self._leading_versions(terms.since))
        self.session.define(CHANGES, " UNION ALL ".join(parts), keep=True)
        change = self.apply_changes(pa.schema([*self._values, *self.added_columns]), (SURROGATE_KEY,))
        if dates is None:
            if change.operation != "none":
                self._refuse_rewriting_the_past()
            return change
        if dates.takes_the_loads_day or (gone and count(self.session, gone)):
            self._refuse_rewriting_the_past(days_ahead=1)
        return replace(change, warnings=(*change.warnings, *dates.warnings))

    def suits(self, table: LakeTable) -> bool:
        return super().suits(table) and all(name in table.schema.names for name in _HISTORY)

    @cached_property
    def _effective(self) -> str | None:
        name, comparing = self.plan.write.effective_column, self.plan.comparing
        if name is None or (comparing and comparing.keys_only):
            return None
        return find_column(name, self.schema.names, "`effective_column`")

    @cached_property
    def _values(self) -> list[pa.Field]:
        stored = widened(self.table.schema, self.schema) if self.table else self.schema
        return [field for field in stored if field.name not in _HISTORY]

    def _ignored(self) -> list[str]:
        names = [field.name for field in self._values]
        return [find_column(name, names, "part of `ignore`") for name in self.plan.write.ignore]

    def _by_day(self, terms: VersionTerms, accepted: str) -> list[str]:
        """The changes that the load's own date dates."""
        rows = terms.paired(self.one_row_per_key(accepted), with_ends=terms.since is not None)
        changed = f"FROM {rows} WHERE ({self.is_new} OR {self.differs})"
        opens = f"({self.is_new} OR (t.valid_from <> {terms.day} AND {terms.makes_version('s', 't')}))"
        start = f"CASE WHEN {opens} THEN {terms.opening(terms.day)} ELSE t.valid_from END"
        kind = f"CASE WHEN {self.is_older} THEN 'older' WHEN {opens} THEN 'insert' ELSE 'update' END"
        return [
            f"{self._arriving(start, FOREVER, opens, kind)} {changed}",
            self._closing(terms, f"{changed} AND NOT ({self.is_new}) AND {opens} AND NOT {self.is_older}"),
        ]

    def _by_source_dates(self, terms: VersionTerms, versions: str) -> str:
        opens = f"({self.is_new} OR t.valid_from <> s._gss_from)"
        kind = f"CASE WHEN {opens} THEN 'insert' ELSE 'update' END"
        return (
            f"{self._arriving('s._gss_from', 's._gss_to', opens, kind)} FROM {terms.paired(versions)} "
            f"WHERE {opens} OR s._gss_to <> {FOREVER} OR {self.differs}"
        )

    def _arriving(self, start: str, end: str, opens: str, kind: str) -> str:
        """The columns of CHANGES for a row `s`, which either `opens` a version or replaces the values of `t`."""
        values = ", ".join(f"{'s' if f.name in self.schema.names else 't'}.{quote(f.name)}" for f in self._values)
        key = f"CASE WHEN {opens} THEN {self._surrogate_key('s', start)} ELSE t.{SURROGATE_KEY} END"
        return (
            f"SELECT {values}, {key} AS {SURROGATE_KEY}, {start} AS valid_from, {end} AS valid_to, "
            f"({end} = {FOREVER}) AS is_current, FALSE AS {DELETE_FLAG}, {kind} AS _gss_kind"
        )

    def _closing(self, terms: VersionTerms, rows: str, is_empty: str = "FALSE") -> str:
        return (
            f"SELECT {self._stored_values}, t.{SURROGATE_KEY}, t.valid_from, {terms.day}, FALSE, {is_empty}, "
            f"CASE WHEN {is_empty} THEN 'delete' ELSE 'update' END {rows}"
        )

    def _leading_versions(self, since: str) -> str:
        """For keys from before `since` was set. Moving their first version would change a key that facts may hold."""
        keys = listed(self.keys)
        firsts = f"SELECT {keys}, min(valid_from) AS _gss_first FROM {self.stored} GROUP BY {keys}"
        return (
            f"SELECT {self._stored_values}, {self._surrogate_key('t', since)}, {since}, t.valid_from, FALSE, FALSE, "
            f"'insert' FROM {self.stored} t JOIN ({firsts} HAVING min(valid_from) > {since}) f "
            f"ON {equal(self.keys, 't', 'f')} AND t.valid_from = f._gss_first"
        )

    @property
    def _stored_values(self) -> str:
        return listed((field.name for field in self._values), "t")

    def _surrogate_key(self, alias: str, start: str) -> str:
        return surrogate_key(map(self.schema.field, self.keys), alias, start)

    def _refuse_unfit_columns(self) -> None:
        if name := next((name for name in self.schema.names if name.casefold() in _HISTORY), None):
            raise LoadError(f"Write mode scd2 adds a column {name}, and the load has one too. Rename it in a query.")
        for field in map(self.schema.field, self.keys):
            if pa.types.is_floating(field.type) or pa.types.is_nested(field.type):
                raise LoadError(f"Key {field.name} is {field.type}, which gives no stable surrogate key. Cast it.")

    def _refuse_rewriting_the_past(self, days_ahead: int = 0) -> None:
        day = self.plan.snapshot_date
        last_change = "max(CASE WHEN is_current THEN valid_from ELSE valid_to END)"
        newest = self.session.rows(f"SELECT {last_change} FROM {STORED}")[0][0]
        if newest and (newest - day).days > days_ahead:
            remedy = f"Run with --snapshot-date {newest} or later."
            # A schedule in another zone may be a day ahead.
            if newest > settings.today() + timedelta(days=1):
                rebuild = full_refresh_command(self.plan.dataset or "DATASET", discard_history=True)
                remedy = (
                    "That date is in the future. Take that load back with `gss undo` (runbook UNDO-01), or give up "
                    f"its history: {rebuild}"
                )
            raise LoadError(
                f"{self.plan.target} has history up to {newest}, so changes dated {day} would overlap it. {remedy}"
            )
