"""A dataset that has `sql` and `incremental`."""

from collections.abc import Mapping
from copy import copy
from datetime import UTC, date, datetime
from functools import cached_property, partial
from typing import Any

import pyarrow as pa

from gss_assets.arrow_values import is_dated
from gss_assets.environment import Environment
from gss_assets.errors import LoadError, QueryFailed
from gss_assets.lake.columns import find_column, spell_type
from gss_assets.lake.input_changes import ChangedFiles, UnknownChanges, short_hash
from gss_assets.lake.subsets import SomeRows
from gss_assets.lake.tables import LakeTable
from gss_assets.lifecycle.work import Work
from gss_assets.model.names import column_id
from gss_assets.model.request import RowSelection
from gss_assets.model.slices import MOST_SLICES, Slices
from gss_assets.sources.base import Readers, Rows, Source
from gss_assets.sources.lake_query import LakeQuery
from gss_assets.sql.quoting import backticked, quote
from gss_assets.sql.references import UnreadableSql
from gss_assets.sql.slicing.conditions import around_slices, in_slices
from gss_assets.sql.slicing.differences import ADDED, REMOVED, RowDifference
from gss_assets.sql.slicing.obstacles import reasons_to_always_rebuild
from gss_assets.sql.slicing.rule import SliceRule, qualifiers
from gss_assets.sql.spark_dialect import to_spark
from gss_assets.sql.tokens import syntax_of

_MOST_ROWS = 2 * MOST_SLICES + 2
_WORTH_PAIRING = range(50_000, 5_000_000)
_LEAVE_ROWS_ALONE = ("sql", "sql_file", "verify", "skip_unchanged", "export")


def query_source(work: Work, environment: Environment, readers: Readers) -> Source:
    return (SlicedQuery if work.load.incremental else LakeQuery)(work, environment, readers)


class SlicedQuery(LakeQuery):
    """A query that can be read for some values of one of its columns, and can tell which of them a change touches."""

    def __init__(self, work: Work, environment: Environment, readers: Readers) -> None:
        super().__init__(work, environment, readers)
        assert work.load.incremental
        self.checkpoint, self.spec, self._dialect = "slices", work.load.incremental, work.load.dialect
        self._stated = {table.lower(): text for table, text in self.spec.inputs.items()}
        self._quote = backticked if self._dialect == "spark" else quote
        self.column = self.spec.by
        """As the query spells it, once that has been read."""

    def read(self, selection: RowSelection) -> Rows:
        if (slices := selection.slices) is None:
            rows = super().read(selection)
        else:
            is_text = any(isinstance(value, str) for value in slices.values)
            # The lake holds more types as text than the query does.
            where = in_slices(f"CAST({quote(slices.column)} AS TEXT)" if is_text else quote(slices.column), slices)
            statement = syntax_of(self._dialect).sub(lambda token: "" if token[0] == ";" else token[0], self.sql)
            where = to_spark(where) if self._dialect == "spark" else where
            tables = [self._narrowed(table, slices) for table in self.tables]
            rows = self.rows_of(f"SELECT * FROM ({statement}\n) gss_result WHERE {where}", tables)
        self.column = next((name for name in rows.schema.names if column_id(name) == column_id(self.spec.by)), "")
        return rows

    def definition(self) -> dict[str, str]:
        """As `Basis.definition`."""
        contract = {key: value for key, value in self.work.load.to_plain().items() if key not in _LEAVE_ROWS_ALONE}
        tokens = (
            token for sql in (self.sql, *self._stated.values()) for token in syntax_of(self._dialect).finditer(sql)
        )
        used = {token["name"].casefold() for token in tokens if token["name"]}
        given = {name.casefold(): value for name, value in self.work.parameters.items()}
        day = given.get("snapshot_date") if "snapshot_date" in used else None
        return {
            "its SQL": short_hash(self.sql.strip()),
            "its contract": short_hash(contract),
            "$snapshot_date": short_hash(day),
            "a parameter": short_hash([(name, given.get(name)) for name in sorted(used)]),
        }

    def reason_to_always_rebuild(self) -> str | None:
        return next(reasons_to_always_rebuild(self.work.load), None)

    def is_listed(self, table: LakeTable) -> bool:
        return table.name.lower() in self._stated

    def refuse_unfit_expressions(self) -> None:
        """Or a slip in one would show only once its table changes."""
        tables = {table.name.lower(): table for table in self.tables}
        for name, text in self._stated.items():
            if name not in tables:
                raise LoadError(f"`incremental` lists {name}, which the query does not read. Remove it from `inputs`.")
            sql = f"SELECT ({text}\n) IS NULL AS v FROM gss.t {self._alias(tables[name])} WHERE FALSE"
            try:
                self._collected(sql, {"gss.t": tables[name]})
            except UnknownChanges as error:
                raise LoadError(f"Correct the expression that `incremental` has for {name}. {error}") from None

    def touched(self, change: ChangedFiles, kind: pa.DataType | None) -> set[Any]:
        """The slices, as values of that type, of the rows that differ. With no type, True if any row does."""
        table = change.added
        texts = [self._stated[table.name.lower()], *self._own_expressions(table)] if kind else []
        values = [f"CAST(({text}\n) AS {spell_type(kind)})" for text in texts if kind] or ["TRUE"]
        words = self.rule.words if self.rule else None
        fields = [field for field in table.schema if words is None or field.name.lower() in words] or [*table.schema]
        maps = [self._quote(field.name) for field in fields if "map<" in spell_type(field.type)]
        difference = RowDifference([self._quote(field.name) for field in fields], maps, values, self._alias(table))
        try:
            found = self._differing(change, difference)
        except UnknownChanges as error:
            raise UnknownChanges(f"the changes in {table.name} could not be read ({error})") from None
        if found is None:
            raise UnknownChanges(f"more than {MOST_SLICES} slices have changed")
        return {_in_utc(value) for value in found}

    @cached_property
    def rule(self) -> SliceRule | None:
        """None for SQL that only the engine can parse."""
        columns = {table.name: table.schema.names for table in self.tables}
        try:
            return SliceRule(self.sql, self._dialect, self.spec, columns)
        except UnreadableSql:
            return None

    def _own_expressions(self, table: LakeTable) -> list[str]:
        """Their slices are recomputed too, so that a stated expression which is slightly off loses nothing."""
        return self.rule.own_expressions(table.name) if self.rule else []

    def _differing(self, change: ChangedFiles, difference: RowDifference) -> set[Any] | None:
        """None when there are too many values."""
        sides = {name: side for name, side in ((REMOVED, change.removed), (ADDED, change.added)) if side.files}
        removed, added = (sum(file.rows or 0 for file in side.files) for side in (change.removed, change.added))
        if min(removed, added) in _WORTH_PAIRING and max(removed, added) in _WORTH_PAIRING and not difference.maps:
            rows = self._collected(difference.by_pairing(removed + added + 1), sides)
            sizes = {side: sum(row[1] for row in rows if row[0] == side) for side in (-1, 0, 1)}
            if (sizes[0] + sizes[-1], sizes[0] + sizes[1]) == (removed, added) and len(rows) < _MOST_ROWS:
                return {value for row in rows if row[0] for value in row[2:]}
        rows = self._collected(difference.by_counting() if len(sides) > 1 else difference.of_all(*sides), sides)
        return {value for row in rows for value in row} if len(rows) < _MOST_ROWS else None

    def _narrowed(self, table: LakeTable, slices: Slices) -> LakeTable:
        """An engine skips no file for a filter on an expression, so it is given ranges of the column itself."""
        cut = self.rule.truncation(table.name) if self.rule and self.is_listed(table) else None
        if cut is None or (reach := cut.reach()) is None:
            return table
        column, days_before, days_after = reach
        field = table.schema.field(find_column(column.name, table.schema.names, "a slice"))
        if pa.types.is_integer(field.type) and cut.of is column and not cut.units:
            is_fit = all(type(value) is int for value in slices.values)
        else:
            is_fit = is_dated(field.type) and all(isinstance(value, date) for value in slices.values)
        condition = around_slices(field.name, slices, days_before, days_after) if is_fit and slices else None
        return SomeRows(table, condition) if condition else table

    def _collected(self, sql: str, tables: Mapping[str, LakeTable]) -> list[tuple[Any, ...]]:
        """No more than _MOST_ROWS. `tables` are by the names that the SQL has for them."""
        renamed = [copy(table) for table in tables.values()]
        for name, table in zip(tables, renamed, strict=True):
            table.name = name
        try:
            found = self.readers.collected(partial(self.rows_of, f"{sql} LIMIT {_MOST_ROWS}", renamed))
        except LoadError as error:
            if type(error) not in (LoadError, QueryFailed):
                raise
            raise UnknownChanges(str(error).splitlines()[0]) from None
        return list(zip(*(column.to_pylist() for column in found.columns), strict=True))

    def _alias(self, table: LakeTable) -> str:
        """An expression may call the table as the query does."""
        used = qualifiers(self._stated.get(table.name.lower(), "1"), self._dialect)
        return self._quote(min(used - set(map(str.lower, table.schema.names)), default="gss_row"))


def _in_utc(value: object) -> object:
    """An engine works in UTC, and may give a timestamp with no zone."""
    return value.replace(tzinfo=value.tzinfo or UTC) if isinstance(value, datetime) else value
