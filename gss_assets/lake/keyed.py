"""The rows that a merge or a type 2 history really changes."""

from dataclasses import replace
from datetime import date
from itertools import chain

import pyarrow as pa

from gss_assets.errors import LoadError
from gss_assets.lake.columns import find_column
from gss_assets.lake.plan import DELETE_FLAG, INCOMING, STORED, Session, TableChange, WritePlan, count, digest, sample
from gss_assets.model.outcome import Counts
from gss_assets.sql.quoting import equal, listed, quote

SURROGATE_KEY = "surrogate_key"
HISTORY_FIELDS = (
    pa.field(SURROGATE_KEY, pa.string()),
    pa.field("valid_from", pa.date32()),
    pa.field("valid_to", pa.date32()),
    pa.field("is_current", pa.bool_()),
)
END_OF_TIME = date(9999, 12, 31)
_SAME = "IS NOT DISTINCT FROM"
_CHANGES = "gss_changes"
_MOST_GAPS = 15


class Keyed:
    """Compares a load with STORED, which has every column of the load."""

    def __init__(self, session: Session, plan: WritePlan, schema: pa.Schema) -> None:
        self._session, self._plan, self._schema = session, plan, schema
        self.keys = [find_column(key, schema.names, "a key") for key in plan.write.keys]
        order = plan.write.order_by or plan.watermark_column
        self._order = order and quote(find_column(order, schema.names, "the order of rows"))
        self._match = equal(self.keys, "s", "t")
        self._is_new = f"t.{quote(self.keys[0])} IS NULL"
        self._differs = f"NOT ({equal((name for name in schema.names if name not in self.keys), 's', 't', _SAME)})"
        # A backfill or a lookback can bring a version older than the table's.
        self._is_older = f"coalesce(s.{self._order} < t.{self._order}, FALSE)" if self._order else "FALSE"

    def one_row_per_key(self, rows: str) -> str:
        session, keys, columns = self._session, listed(self.keys), listed(self._schema.names)
        keyless = f"{rows} WHERE {' OR '.join(f'{quote(key)} IS NULL' for key in self.keys)}"
        if found := count(session, keyless):
            raise LoadError(
                f"{found} rows have a null key ({sample(session, self.keys, keyless)}), so {self._plan.target} was "
                f"left as it was. Filter them out, or add the check {{not_null: [{', '.join(self.keys)}], "
                "on_failure: quarantine}."
            )
        if not count(session, self._repeated(rows)):
            return rows
        remedy = "Set write.order_by to the column that says which is newest, or make the key unique."
        if self._order:
            rank = f"rank() OVER (PARTITION BY {keys} ORDER BY {self._order} DESC NULLS LAST) AS _gss_rank"
            newest = f"SELECT DISTINCT {columns} FROM (SELECT *, {rank} FROM {rows}) r WHERE _gss_rank = 1"
            session.define(rows := "gss_newest", newest, keep=True)
            remedy = f"They differ, yet have the same {self._order}. Set write.order_by to a column that settles it."
        if examples := sample(session, self.keys, self._repeated(rows)):
            raise LoadError(
                f"Several rows have the key {examples}, so {self._plan.target} was left as it was. {remedy}"
            )
        return rows

    def merge(self, rows: str) -> TableChange:
        self._session.define(
            _CHANGES,
            f"SELECT s.*, FALSE AS {DELETE_FLAG}, "
            f"CASE WHEN {self._is_new} THEN 'insert' WHEN {self._is_older} THEN 'older' ELSE 'update' END AS _gss_kind "
            f"FROM {rows} s LEFT JOIN {STORED} t ON {self._match} WHERE {self._is_new} OR {self._differs}",
            keep=True,
        )
        change = self._change(self._schema, tuple(self.keys))
        if change.operation == "merge" and (examples := sample(self._session, self.keys, self._repeated(_CHANGES))):
            raise LoadError(
                f"{self._plan.target} already has several rows with the key {examples}, as after appends or a change "
                "of `keys`, so it was left as it was. Load into a new target, or restore the keys."
            )
        return change

    def history(self, rows: str, stored: pa.Schema) -> TableChange:
        """Versions last from `valid_from` up to, but not including, `valid_to`. A key has one version a day."""
        self._refuse_unfit_columns()
        session, day = self._session, f"DATE '{self._plan.snapshot_date}'"
        history = [field.name for field in HISTORY_FIELDS]
        values = [field for field in stored if field.name not in history]
        current = f"(SELECT * FROM {STORED} WHERE is_current) t"
        key = digest(map(self._schema.field, self.keys), "s", f"'{self._plan.snapshot_date}'")
        fresh = ", ".join(f"{'s' if f.name in self._schema.names else 't'}.{quote(f.name)}" for f in values)
        changed = f"FROM {rows} s LEFT JOIN {current} ON {self._match} WHERE ({self._is_new} OR {self._differs})"
        closed = f"SELECT {listed((f.name for f in values), 't')}, t.{SURROGATE_KEY}, t.valid_from, {day}, FALSE"
        parts = [
            f"SELECT {fresh}, {key} AS {SURROGATE_KEY}, {day} AS valid_from, DATE '{END_OF_TIME}' AS valid_to, "
            f"TRUE AS is_current, FALSE AS {DELETE_FLAG}, CASE WHEN {self._is_older} THEN 'older' "
            f"WHEN t.valid_from = {day} THEN 'update' ELSE 'insert' END AS _gss_kind {changed}",
            f"{closed}, FALSE, 'update' {changed} AND t.valid_from <> {day} AND NOT {self._is_older}",
        ]
        if not self._plan.is_partial:
            # A quarantined row is still in the source, so its key is not closed.
            parts.append(
                f"{closed}, t.valid_from = {day}, CASE WHEN t.valid_from = {day} THEN 'delete' ELSE 'update' END "
                f"FROM {current} WHERE NOT EXISTS (SELECT 1 FROM {INCOMING} s WHERE {self._match})"
            )
        session.define(_CHANGES, " UNION ALL ".join(parts), keep=True)
        change = self._change(pa.schema([*values, *HISTORY_FIELDS]), (SURROGATE_KEY,))
        if change.operation != "none":
            self._refuse_rewriting_the_past()
        return change

    def _repeated(self, rows: str) -> str:
        keys = listed(self.keys)
        return f"(SELECT {keys} FROM {rows} GROUP BY {keys} HAVING count(*) > 1) r"

    def _change(self, schema: pa.Schema, merge_on: tuple[str, ...]) -> TableChange:
        found = dict(self._session.rows(f"SELECT _gss_kind, count(*) FROM {_CHANGES} GROUP BY _gss_kind"))
        inserted, updated, deleted, older = (found.get(kind, 0) for kind in ("insert", "update", "delete", "older"))
        counts = Counts(rows_inserted=inserted, rows_updated=updated, rows_deleted=deleted)
        warnings = (f"{older} rows were not applied: the table has a newer {self._order} for their key.",)
        change = TableChange("append" if inserted else "none", "gss_applied", schema, counts, warnings=warnings[:older])
        columns = schema.names
        if updated or deleted:
            change = replace(change, operation="merge", merge_on=merge_on, merge_within=self._key_ranges())
            columns = [*columns, DELETE_FLAG]
        self._session.define(change.relation, f"SELECT {listed(columns)} FROM {_CHANGES} WHERE _gss_kind <> 'older'")
        return change

    def _key_ranges(self) -> str:
        """A few ranges that cover the changed keys, split at their widest gaps."""
        key = next((quote(key) for key in self.keys if pa.types.is_integer(self._schema.field(key).type)), None)
        if key is None:
            return "TRUE"
        keys = f"(SELECT DISTINCT {key} AS k FROM {_CHANGES} WHERE _gss_kind <> 'insert') d"
        steps = f"(SELECT lag(k) OVER (ORDER BY k) AS p, k FROM {keys}) s WHERE p IS NOT NULL"
        gaps = self._session.rows(f"SELECT p, k FROM {steps} ORDER BY k / 2 - p / 2 DESC LIMIT {_MOST_GAPS}")
        ends = sorted(chain(*gaps, *self._session.rows(f"SELECT min(k), max(k) FROM {keys}")))
        ranges = zip(ends[::2], ends[1::2], strict=True)
        return " OR ".join(f"(t.{key} >= {first} AND t.{key} <= {last})" for first, last in ranges)

    def _refuse_unfit_columns(self) -> None:
        for name in self._schema.names:
            if name.casefold() in (field.name for field in HISTORY_FIELDS):
                raise LoadError(
                    f"Write mode scd2 adds a column {name}, and the load has one too. Rename it in a query."
                )
        for field in map(self._schema.field, self.keys):
            if pa.types.is_floating(field.type) or pa.types.is_nested(field.type):
                raise LoadError(f"Key {field.name} is {field.type}, which gives no stable surrogate key. Cast it.")

    def _refuse_rewriting_the_past(self) -> None:
        day = self._plan.snapshot_date
        last_change = "max(CASE WHEN is_current THEN valid_from ELSE valid_to END)"
        newest = self._session.rows(f"SELECT {last_change} FROM {STORED}")[0][0]
        if newest and newest > day:
            raise LoadError(
                f"{self._plan.target} has history up to {newest}, so changes dated {day} would overlap it. "
                f"Run with --snapshot-date {newest} or later."
            )
