"""One batch of rows, and the three ways of putting it in a table."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from decimal import Decimal
from functools import cached_property, partial

from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as F

from gss_assets.errors import InputError, LoadError
from gss_assets.model.outcome import Counts
from gss_assets.model.request import Window
from gss_assets.model.watermark import Watermark
from gss_assets.notebook.dataset_task import as_value
from gss_assets.notebook.spark.delta_table import CatalogTable, insert_clause, pair_columns
from gss_assets.notebook.spark.frames import find_column, name_list
from gss_assets.notebook.spark.keys import compare_key_types, one_row_per_key
from gss_assets.sql.quoting import backticked

_BY_WINDOW = "Pass window_column, the date column whose days the window covers, or use write_merge."


@dataclass(frozen=True)
class FrameBatch:
    rows: DataFrame
    table: CatalogTable
    keys: Sequence[str]
    watermark_column: str | None = None
    watermark_type: str | None = None
    window: Window | None = None

    @property
    def size(self) -> int:
        return int(self._summary[0])

    @property
    def newest(self) -> object:
        """The greatest watermark; None when no row has one."""
        return self._summary[1]

    def order(self, alias: str = "") -> str | None:
        """SQL for a row's place in watermark order. As text, 9 would come after 10."""
        if self.watermark_column is None:
            return None
        value = alias + backticked(self.watermark_column)
        is_text = dict(self.rows.dtypes)[self.watermark_column] == "string"
        is_number = self.watermark_type in ("long", "double", "decimal")
        return f"CAST({value} AS DECIMAL(38, 12))" if is_text and is_number else value

    @cached_property
    def _summary(self) -> Row:
        newest: Column = F.lit(None)
        if self.watermark_column is not None:
            newest = F.expr(f"max_by({backticked(self.watermark_column)}, {self.order()})")
        return self.rows.agg(F.count("*"), newest).collect()[0]

    def after(self, mark: Watermark) -> "FrameBatch":
        """The rows whose watermark is greater."""
        order = self.order()
        if order is None:
            return self
        bound = Decimal(mark.text) if mark.type == "decimal" else as_value(mark)
        return replace(self, rows=self.rows.where(F.expr(order) > F.lit(bound)))

    def append(self, options: Mapping[str, str] | None = None) -> Counts:
        self.table.save(self.rows, "append", {"mergeSchema": "true", **(options or {})})
        return Counts(rows_inserted=self.size)

    def overwrite(self) -> Counts:
        self.table.save(self.rows, "overwrite", {"overwriteSchema": "true"})
        return Counts(rows_inserted=self.size)

    def replace_window(self, condition: str) -> Counts:
        self.table.save(self.rows, "overwrite", {"replaceWhere": condition, "mergeSchema": "true"})
        return Counts(rows_inserted=self.size)

    def checked_merge(
        self, update_columns: Iterable[str] | str | None, insert_only: bool, mismatch_action: str, may_create: bool
    ) -> Callable[[], Counts]:
        """Refuse a merge that would lose or double rows, or return the commit that makes it."""
        updated, order = [] if insert_only else self._columns_to_update(update_columns), self.order()
        rows = one_row_per_key(self.rows, self.keys, None if order is None else F.expr(order), str(self.table))
        if self.table.exists():
            compare_key_types(rows, self.table.read(), self.keys, mismatch_action, str(self.table))
            return partial(self._merge, rows, updated)
        if not may_create:
            raise InputError(f"There is no table {self.table}. Create it, or pass create_target_if_missing=True.")
        return replace(self, rows=rows).append

    def _merge(self, rows: DataFrame, updated: Sequence[str]) -> Counts:
        """`rows` are the batch's, one for each key."""
        self.table.add_columns_of(rows)
        # A backfill can bring a version older than the table's.
        guard = (
            f" AND NOT coalesce({self.order('s.')} < {self.order('t.')}, FALSE)" if self.window and self.order() else ""
        )
        update = [f"WHEN MATCHED{guard} THEN UPDATE SET {pair_columns(updated, '=', ', ')}"] if updated else []
        return self.table.merge(rows, pair_columns(self.keys, "=", " AND "), [*update, insert_clause(rows.columns)])

    def _columns_to_update(self, named: Iterable[str] | str | None) -> list[str]:
        names = self.rows.columns if named is None else name_list(named)
        return [
            found for name in names if (found := find_column(self.rows, name, "a column to update")) not in self.keys
        ]

    def window_condition(self, window_column: str) -> str:
        """SQL for the window's days, which must hold every row of the batch."""
        assert self.window is not None
        name = find_column(self.rows, window_column, "window_column")
        if (kind := dict(self.rows.dtypes)[name]) not in ("date", "timestamp", "timestamp_ntz"):
            raise InputError(f"window_column {name} is {kind}. Cast it to a date or a timestamp.")
        first, last = self.window.date_from, self.window.date_to
        condition = f"{backticked(name)} >= '{first}' AND {backticked(name)} < '{last + timedelta(days=1)}'"
        if outside := self.rows.where(f"NOT coalesce({condition}, FALSE)").count():
            raise LoadError(
                f"{outside} rows have a {name} that is null or outside {first} to {last}, so {self.table} was left "
                "as it was. Filter the batch to the window."
            )
        return condition

    def refuse_doubling(self) -> None:
        stored = self.table.read()
        known = {name.casefold() for name in stored.columns}
        marks = [*self.keys, *name_list(self.watermark_column)]
        marks = marks or [name for name, kind in self.rows.dtypes if "map<" not in kind]
        same = pair_columns((name for name in marks if name.casefold() in known), "<=>", " AND ") or "FALSE"
        if not self.rows.alias("s").join(stored.alias("t"), F.expr(same), "left_semi").isEmpty():
            raise LoadError(
                f"{self.table} already has rows of this backfill, which appending would double. {_BY_WINDOW}"
            )

    def refuse_wiping(self) -> None:
        if not self.table.read().isEmpty():
            raise LoadError(
                f"Overwriting {self.table} with a backfill would lose the rows outside its window. {_BY_WINDOW}"
            )
