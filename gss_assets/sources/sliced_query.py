"""A dataset that has `sql` and `incremental`."""

import json
from copy import copy
from datetime import date
from functools import cached_property, partial
from typing import Any

import pyarrow as pa

from gss_assets.environment import Environment
from gss_assets.errors import LoadError
from gss_assets.lake.columns import find_column, spell_type
from gss_assets.lake.input_changes import ChangedFiles, UnknownChanges, hashed
from gss_assets.lake.subsets import SomeRows
from gss_assets.lake.tables import LakeTable
from gss_assets.lifecycle.work import Work
from gss_assets.model.names import column_id
from gss_assets.model.request import RowSelection
from gss_assets.model.slices import Slices
from gss_assets.sources.base import Readers, Rows, Source
from gss_assets.sources.lake_query import LakeQuery
from gss_assets.sql.quoting import backticked, quote
from gss_assets.sql.references import UnreadableSql
from gss_assets.sql.slicing.conditions import around_slices, in_slices
from gss_assets.sql.slicing.rule import SliceRule
from gss_assets.sql.spark_dialect import to_spark
from gss_assets.sql.tokens import syntax_of

# Beyond this, matching a list of values costs deltalake more than most rebuilds.
MOST_SLICES = 20_000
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
            "its SQL": hashed(self.sql),
            "its contract": hashed(json.dumps(contract, sort_keys=True, default=str)),
            "$snapshot_date": hashed(day),
            "a parameter": hashed([(name, given.get(name)) for name in sorted(used)]),
        }

    def is_listed(self, table: LakeTable) -> bool:
        return table.name.lower() in self._stated

    def refuse_unfit_expressions(self) -> None:
        """Or a slip in one would show only once its table changes."""
        tables = {table.name.lower(): table for table in self.tables}
        for name, text in self._stated.items():
            if name not in tables:
                raise LoadError(f"`incremental` lists {name}, which the query does not read. Remove it from `inputs`.")
            try:
                self._collected(
                    f"SELECT ({text}\n) IS NULL AS v FROM gss.t {self._alias(name)} WHERE FALSE", t=tables[name]
                )
            except UnknownChanges as error:
                raise LoadError(f"Correct the expression that `incremental` has for {name}. {error}") from None

    def touched(self, change: ChangedFiles, kind: pa.DataType | None) -> set[Any]:
        """The slices, as values of that type, of the rows that differ. With no type, True if any row does."""
        table, sides = change.added, {"removed": change.removed, "added": change.added}
        sides = {name: side for name, side in sides.items() if side.files}
        texts = [self._stated[table.name.lower()], *self._own_expressions(table)] if kind else []
        values = [f"CAST(({text}\n) AS {spell_type(kind)})" for text in texts if kind] or ["TRUE"]
        listed = ", ".join(f"{value} AS v{n}" for n, value in enumerate(values))
        rows = self._differing_rows(table) if len(sides) > 1 else f"gss.{next(iter(sides))}"
        sql = f"SELECT DISTINCT {listed} FROM {rows} {self._alias(table.name)} LIMIT {MOST_SLICES + 1}"
        try:
            found = self._collected(sql, **sides)
        except UnknownChanges as error:
            raise UnknownChanges(f"the changes in {table.name} could not be read ({error})") from None
        if len(found) > MOST_SLICES:
            raise UnknownChanges(f"more than {MOST_SLICES} slices have changed")
        return {value for column in found.columns for value in column.cast(kind or pa.bool_()).to_pylist()}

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

    def _differing_rows(self, table: LakeTable) -> str:
        """Those that one side has more often than the other, in the columns that the query may read."""
        words = self.rule.words if self.rule else None
        fields = [field for field in table.schema if words is None or field.name.lower() in words] or [*table.schema]
        names = [self._quote(field.name) for field in fields]
        # Spark cannot group by a map.
        maps = {name for name, field in zip(names, fields, strict=True) if "map<" in spell_type(field.type)}
        kept = ", ".join(f"any_value({name}) AS {name}" if name in maps else name for name in names)
        keys = ", ".join(f"to_json(gss_both.{name})" if name in maps else name for name in names)
        sides = (
            f"SELECT {', '.join(names)}, {n} AS _gss_n FROM gss.{side}" for side, n in (("removed", -1), ("added", 1))
        )
        return f"(SELECT {kept} FROM ({' UNION ALL '.join(sides)}) gss_both GROUP BY {keys} HAVING sum(_gss_n) <> 0)"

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
            is_moment = pa.types.is_date(field.type) or pa.types.is_timestamp(field.type)
            is_fit = is_moment and all(isinstance(value, date) for value in slices.values)
        condition = around_slices(field.name, slices, days_before, days_after) if is_fit and slices else None
        return SomeRows(table, condition) if condition else table

    def _collected(self, sql: str, **tables: LakeTable) -> pa.Table:
        renamed = [copy(table) for table in tables.values()]
        for name, table in zip(tables, renamed, strict=True):
            table.name = f"gss.{name}"
        try:
            return self.readers.collected(partial(self.rows_of, sql, renamed))
        except LoadError as error:
            if type(error) is not LoadError:
                raise
            raise UnknownChanges(str(error).splitlines()[0]) from None

    def _alias(self, table: str) -> str:
        return self._quote(table.rpartition(".")[2])
