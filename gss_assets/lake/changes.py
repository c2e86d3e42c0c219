"""Works out, for any write mode, what a load changes in its table. Nothing is written here."""

from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta

import pyarrow as pa

from gss_assets.errors import LoadError
from gss_assets.lake.columns import find_column, spell_type
from gss_assets.lake.keyed import HISTORY_FIELDS, Keyed
from gss_assets.lake.plan import INCOMING, STORED, Session, TableChange, WritePlan, count
from gss_assets.lake.quality import Screening, enforce, judge_size, screen_rows
from gss_assets.lake.tables import Lake, LakeTable
from gss_assets.model.checks import CheckResult
from gss_assets.model.clock import zone_named
from gss_assets.model.names import SNAPSHOT_COLUMN
from gss_assets.model.outcome import Counts
from gss_assets.sql.quoting import equal, listed, quote


def window_condition(plan: WritePlan, schema: pa.Schema) -> str | None:
    """Selects the window's rows, in SQL that DuckDB and deltalake both read. None without a window column."""
    if plan.window is None or plan.write.window_column is None:
        return None
    field = schema.field(find_column(plan.write.window_column, schema.names, "window_column"))
    column, first, last = quote(field.name), plan.window.date_from, plan.window.date_to
    if pa.types.is_date(field.type):
        return f"{column} >= '{first}' AND {column} <= '{last}'"
    if not pa.types.is_timestamp(field.type):
        raise LoadError(f"window_column {field.name} is {spell_type(field.type)}. Name a date or timestamp column.")
    before_end = f" AND {column} < '{_midnight(last + timedelta(days=1), plan.zone)}'" if last < date.max else ""
    return f"{column} >= '{_midnight(first, plan.zone)}'{before_end}"


def work_out(
    session: Session, lake: Lake, plan: WritePlan, table: LakeTable | None, schema: pa.Schema, rows: int
) -> TableChange:
    """The commit that loads INCOMING into `table`. Raises ChecksFailed when a check refuses it.

    INCOMING has `rows` rows under `schema`. For a backfill it holds only the window's rows, and for a snapshot
    it has no SnapshotDate.
    """
    return _Load(session, lake, plan, table, schema).change(rows)


def schema_after(table: LakeTable | None, change: TableChange) -> pa.Schema:
    if table is None or (change.operation == "overwrite" and change.where is None):
        return change.schema
    return table.schema if change.operation == "none" else _widened(table.schema, change.schema)


class _Load:
    def __init__(
        self, session: Session, lake: Lake, plan: WritePlan, table: LakeTable | None, schema: pa.Schema
    ) -> None:
        self._session, self._lake, self._plan, self._table, self._schema = session, lake, plan, table, schema
        self._mode = plan.write.mode
        self._keyed = Keyed(session, plan, schema) if plan.write.keys else None
        self._window = window_condition(plan, schema)
        self._refuse_reserved_names()
        self._refuse_unfit_table()
        own = _widened(schema, pa.schema(HISTORY_FIELDS)) if self._mode == "scd2" else schema
        self._stored = _widened(table.schema, own) if table else own
        self._define_stored()

    def change(self, rows: int) -> TableChange:
        plan = self._plan
        screening = screen_rows(self._session, self._lake, plan, self._schema, rows, lambda: self._staying(INCOMING))
        by_label = {result.label: result for result in (*screening.results, *self._judge_size(screening))}
        results = tuple(by_label[check.label] for check in plan.checks)
        enforce(plan.target, results)
        change = self._keyed_change(self._keyed, screening) if self._keyed else self._plain_change(screening)
        if self._table is None and change.operation == "none":
            change = replace(change, operation="append")
        inserted, updated = change.counts.rows_inserted or 0, change.counts.rows_updated or 0
        deleted = change.counts.rows_deleted or 0
        total = (self._table.count() if self._table else 0) + inserted - deleted
        return replace(
            change,
            counts=Counts(rows, inserted + updated, inserted, updated, deleted, total),
            quarantined=screening.quarantined,
            checks=results,
            warnings=change.warnings + self._missing_columns(),
        )

    def _keyed_change(self, keyed: Keyed, screening: Screening) -> TableChange:
        rows = keyed.one_row_per_key(screening.accepted)
        if self._mode == "scd2":
            return keyed.history(rows, self._stored)
        if self._table is None and rows == screening.accepted:
            return TableChange("append", rows, self._schema, Counts(rows_inserted=screening.accepted_rows))
        return keyed.merge(rows)

    def _plain_change(self, screening: Screening) -> TableChange:
        table, relation, rows, day = self._table, screening.accepted, screening.accepted_rows, self._plan.snapshot_date
        if self._mode == "snapshot":
            where = f"{quote(SNAPSHOT_COLUMN)} = '{day}'"
            counts = Counts(rows_inserted=rows, rows_deleted=table.count(day) if table else 0)
            return TableChange("overwrite", relation, self._schema, counts, where)
        if self._window:
            replaced = count(self._session, f"{STORED} WHERE {self._window}")
            counts = Counts(rows_inserted=rows, rows_deleted=replaced)
            return TableChange(
                "overwrite" if rows or replaced else "none", relation, self._schema, counts, self._window
            )
        if self._mode == "overwrite":
            counts = Counts(rows_inserted=rows, rows_deleted=table.count() if table else 0)
            return TableChange("overwrite", relation, self._schema, counts)
        if self._plan.rereads:
            columns = listed(self._schema.names)
            unseen = f"SELECT {columns} FROM {relation} EXCEPT ALL SELECT {columns} FROM {STORED}"
            self._session.define(relation := "gss_unseen", unseen, keep=True)
            rows = count(self._session, relation)
        return TableChange("append" if rows else "none", relation, self._schema, Counts(rows_inserted=rows))

    def _staying(self, replacing: str) -> str | None:
        """The rows that readers see now and will still see after `replacing` is loaded."""
        if self._table is None:
            return None
        if self._keyed:
            has_key = "EXISTS (SELECT 1 FROM {} s WHERE {})".format
            match = equal(self._keyed.keys, "s", "t")
            condition = f"NOT {has_key(replacing, match)}"
            if self._mode == "scd2":
                condition += " AND is_current" + ("" if self._plan.is_partial else f" AND {has_key(INCOMING, match)}")
        elif self._window:
            condition = f"NOT coalesce({self._window}, FALSE)"
        elif self._mode == "append":
            same = equal(self._schema.names, "s", "t", "IS NOT DISTINCT FROM")
            condition = f"NOT EXISTS (SELECT 1 FROM {replacing} s WHERE {same})" if self._plan.rereads else "TRUE"
        else:
            return None
        return f"(SELECT * FROM {STORED} t WHERE {condition}) k"

    def _judge_size(self, screening: Screening) -> list[CheckResult]:
        checks = [check for check in self._plan.checks if not check.judges_rows]
        if not checks:
            return []
        after = screening.accepted_rows
        if self._keyed:
            after = count(self._session, f"(SELECT DISTINCT {listed(self._keyed.keys)} FROM {screening.accepted}) d")
        if staying := self._staying(screening.accepted):
            after += count(self._session, staying)
        before = self._size_before()
        return [judge_size(check, before, after) for check in checks]

    def _size_before(self) -> int | None:
        if self._table is None:
            return None
        if self._mode == "snapshot":
            previous = self._table.snapshot_as_of(self._plan.snapshot_date)
            return self._table.count(previous) if previous else None
        return count(self._session, f"{STORED} WHERE is_current") if self._mode == "scd2" else self._table.count()

    def _define_stored(self) -> None:
        """The table as it stands, with nulls for the columns that it does not have yet."""
        table, loaded = self._table, self._schema.names
        have = table.schema.names if table else []
        history = {field.name: spell_type(field.type) for field in HISTORY_FIELDS}
        columns = []
        for name in self._stored.names:
            null = f"n.{quote(name)}" if name in loaded else f"CAST(NULL AS {history.get(name)})"
            columns.append(f"t.{quote(name)}" if name in have else f"{null} AS {quote(name)}")
        rows = f"(SELECT * FROM {INCOMING} WHERE FALSE) n"
        if table:
            self._session.attach("gss_table", table)
            rows = "gss_table t" + ("" if set(loaded) <= set(have) else f" LEFT JOIN {rows} ON TRUE")
        self._session.define(STORED, f"SELECT {', '.join(columns)} FROM {rows}")

    def _refuse_reserved_names(self) -> None:
        """Keys and checks add working columns, for which a load's own would be mistaken."""
        taken = [name for name in self._schema.names if name.casefold().startswith("_gss_")]
        if taken and (self._keyed or self._plan.checks):
            raise LoadError(f"Column {taken[0]} starts with _gss_, which is reserved. Rename it in a query.")

    def _refuse_unfit_table(self) -> None:
        plan, table = self._plan, self._table
        if plan.window and not self._keyed and (self._mode == "snapshot" or not self._window):
            raise LoadError(
                f"A windowed load of {plan.target} would lose or double rows. It needs write mode merge, or "
                "append or overwrite with `window_column`."
            )
        if table is None:
            return
        has_history = all(field.name in table.schema.names for field in HISTORY_FIELDS)
        if table.is_snapshot != (self._mode == "snapshot") or (self._mode == "scd2" and not has_history):
            raise LoadError(
                f"{plan.target} was written in another mode, and write mode {self._mode} would damage it. "
                f"Restore the mode, name a new target, or remove {table.location} to start again."
            )

    def _missing_columns(self) -> tuple[str, ...]:
        if self._table is None or (self._mode == "overwrite" and not self._window):
            return ()
        added = {"snapshot": [SNAPSHOT_COLUMN], "scd2": [field.name for field in HISTORY_FIELDS]}.get(self._mode, [])
        missing = [name for name in self._table.schema.names if name not in (*self._schema.names, *added)]
        return (f"The load has no column {', '.join(missing)}; new rows are null there.",) if missing else ()


def _widened(schema: pa.Schema, other: pa.Schema) -> pa.Schema:
    return pa.schema([*schema, *(field for field in other if field.name not in schema.names)])


def _midnight(day: date, zone: str) -> str:
    # The first day cannot be shifted to UTC, and nothing precedes it.
    return datetime.combine(day, time(), zone_named(zone) if day > date.min else UTC).astimezone(UTC).isoformat()
