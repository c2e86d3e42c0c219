"""Rows into a table, in three steps: stage them, work out the change, and commit it."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import replace

import pyarrow as pa

from gss_assets.commit_log.stamp import Stamp
from gss_assets.lake.changes import plan_commit, window_condition, written_in_another_mode
from gss_assets.lake.columns import ANY_TYPE, describe, find_column, fit_schema
from gss_assets.lake.commit import Commit, Overtaken
from gss_assets.lake.comparison import comparing
from gss_assets.lake.modes.base import mode_of
from gss_assets.lake.plan import INCOMING, TableChange, WritePlan, count
from gss_assets.lake.record_columns import is_from_records, with_known_columns
from gss_assets.lake.side_tables import SideRows, audited_rows, quarantined_rows
from gss_assets.lake.tables import Lake, LakeTable
from gss_assets.loading.backends.base import DATE_FIX_AUDIT, Backend, Fitting
from gss_assets.loading.column_guard import ColumnGuard
from gss_assets.model.names import SOURCE_FILE
from gss_assets.model.outcome import Counts, Outcome
from gss_assets.sources.base import Rows

MayCommit = Callable[[Commit], None]
_SIDE_TABLE_ATTEMPTS = 5


class StagedWrite:
    """One write against one version of a table. Call `take`, `check` and `commit`; until then the lake is untouched."""

    def __init__(self, backend: Backend, lake: Lake, plan: WritePlan, table: LakeTable | None) -> None:
        self._backend, self._lake, self._plan, self._table = backend, lake, plan, table
        self._side_rows: list[SideRows] = []
        self._details: dict[str, int] = {}
        self._columns = ColumnGuard(lake, plan, table)
        self._has_no_columns = self.has_stamped = False

    def take(self, rows: Rows, unread_columns: Sequence[str] = ()) -> None:
        """Read every row."""
        plan, table = self._plan, self._table
        keys_only = plan.comparing and plan.comparing.keys_only
        are_records = is_from_records(rows.schema)
        shows_columns = rows.schema.names != ([SOURCE_FILE] if plan.files else [])
        self._has_no_columns = table is None and not shows_columns
        if self._has_no_columns:
            return
        if shows_columns and not keys_only:
            self._columns.check_names(rows.schema.names, unread_columns)
        rows = self._columns.apply(rows)
        if are_records and isinstance(rows, pa.RecordBatchReader):
            # Only now, or a masked key that was renamed would seem to be still there.
            rows = with_known_columns(rows, table, plan.write, None, starts_over=plan.starts_over, policy=plan.columns)
        incoming, self._warnings = mode_of(plan.write).columns_taken(rows.schema)
        if keys_only:
            names = dict(zip(fit_schema(incoming).names, incoming, strict=True))
            incoming = pa.schema(names[find_column(key, names, "a key")] for key in plan.write.keys)
        stored = None if plan.starts_over else table and _settled_schema(table, plan, incoming)
        self._stored = stored = stored and self._columns.retyped(stored, incoming)
        allowed = plan.write.on_schema_change
        self._schema = schema = fit_schema(incoming, stored, plan.target, allowed, replaces_table=plan.replaces_table)
        self._window = window_condition(plan, schema)
        fitting = Fitting(incoming.names, schema, plan.zone, is_written_as_read=_needs_no_query(plan), table=table)
        self._taken = self._take(rows, fitting, self._window)

    def check(self, other_keys: str | None = None) -> Outcome:
        """Run the checks and work out the change. Returns what `commit` will have done."""
        if self._has_no_columns:
            warning = f"There are no records to take columns from, so {self._plan.target} has not been made yet."
            self._outcome = Outcome(counts=Counts(rows_in=0, rows_out=0), warnings=(warning,))
            return self._outcome
        self._backend.progress.begin("Checking")
        plan, table, session = replace(self._plan, other_keys=other_keys), self._table, self._backend.session
        stored, schema, warnings = self._stored, self._schema, self._warnings
        # A retyped table has no rows, and only an overwrite can change a type.
        is_retyped = table is not None and stored != table.schema and not plan.replaces_table
        kept = None if plan.starts_over or is_retyped else table
        mode = mode_of(plan.write)(session, plan, kept, schema, self._window)
        change = plan_commit(self._lake, comparing(mode, self._lake) if plan.comparing else mode, self._taken)
        self._change = change = change if table is kept else _over_whole_table(change, table, plan)
        if change.quarantined:
            self._side_rows.append(side := quarantined_rows(plan, change.quarantined, schema))
            self._details["rows_quarantined"] = found = count(session, change.quarantined)
            warnings += (f"{found} rows were quarantined in {side.table}.",)
        self._outcome = Outcome(
            counts=change.counts,
            output=plan.target,
            columns=describe(change.schema_after(table)),
            checks=change.checks,
            warnings=(*self._columns.warnings, *warnings, *change.warnings),
            details=self._details,
            is_snapshot=change.snapshot is not None,
            difference=change.difference,
        )
        return self._outcome

    def commit(
        self, stamp: Stamp | None = None, may_commit: MayCommit = lambda _: None, *, even_if_idle: bool = False
    ) -> Outcome:
        """Side tables go first: a crash in between then loses nothing, and the rerun finds their rows there."""
        if self._has_no_columns:
            return self._outcome
        for side in self._side_rows:
            self._commit_side_rows(
                side, stamp and self._columns.noted_in(Stamp(stamp.node, stamp.task_run_id)), may_commit
            )
        if self._change.operation != "none" or even_if_idle:
            stamp = stamp and self._columns.noted_in(replace(stamp, counts=self._change.counts))
            commit = Commit(self._lake, self._plan.target, self._table, self._change, stamp, may_commit)
            commit.make(self._write)
            self.has_stamped = commit.stamp is not None
        return self._outcome

    def _write(self, commit: Commit) -> None:
        self._backend.progress.begin(f"Writing {commit.target}")
        self._backend.write(commit)

    def _take(self, rows: Rows, fitting: Fitting, window: str | None) -> int:
        """Make the rows, or those of the window, the relation INCOMING. Returns how many it has."""
        session, fix = self._backend.session, self._plan.date_fix
        if fix and self._plan.comparing and self._plan.comparing.keys_only:
            fix = fix.among(fitting.columns)
        if fix and fix.enabled:
            names = dict(zip(fit_schema(rows.schema).names, rows.schema.names, strict=True))
            keys = [names[find_column(key, names, "a key")] for key in self._plan.write.keys]
            fitting = replace(fitting, date_fix=fix, keys=keys)
        taken, dates_fixed = self._backend.take("gss_read" if window else INCOMING, rows, fitting)
        if fitting.date_fix:
            self._details["dates_fixed"] = dates_fixed
        if dates_fixed:
            self._side_rows.append(audited_rows(self._plan, DATE_FIX_AUDIT))
        if window is None:
            return taken
        session.define(INCOMING, f"SELECT * FROM gss_read WHERE {window}")
        return count(session, INCOMING)

    def _commit_side_rows(self, side: SideRows, stamp: Stamp | None, may_commit: MayCommit) -> None:
        session = self._backend.session
        for attempts_left in reversed(range(_SIDE_TABLE_ATTEMPTS)):
            stored, name = self._lake.find(side.table), f"gss_{uuid.uuid4().hex}"
            schema = fit_schema(side.stored_schema, stored and stored.schema, side.table)
            side.define_unrecorded(session, self._plan, stored, name)
            change = TableChange("append", name, schema, Counts(rows_inserted=count(session, name)))
            try:
                if change.counts.rows_inserted:
                    Commit(self._lake, side.table, stored, change, stamp, may_commit).make(self._write)
                return
            except Overtaken:
                if not attempts_left:
                    raise


def _needs_no_query(plan: WritePlan) -> bool:
    is_judged = plan.comparing or any(check.judges_rows for check in plan.checks)
    return not (is_judged or plan.window) and mode_of(plan.write).writes_rows_as_read(plan)


def _over_whole_table(change: TableChange, table: LakeTable | None, plan: WritePlan) -> TableChange:
    """A change that was worked out for an empty lake, in place of all that the table has."""
    assert table is not None
    if table.is_snapshot != bool(change.snapshot):
        raise written_in_another_mode(plan, table)
    return replace(change, operation="overwrite", where=None, counts=replace(change.counts, rows_deleted=table.count()))


def _settled_schema(table: LakeTable, plan: WritePlan, incoming: pa.Schema) -> pa.Schema:
    """A column that came with no value and no type was stored as text. It takes the type of its first values."""
    if table.is_snapshot or plan.write.rules.copy_per_day or plan.window:
        return table.schema
    kinds = {field.name.casefold(): field.type for field in fit_schema(incoming)}
    guessed = {field.name for field in incoming if field.metadata == ANY_TYPE}
    fields = []
    for field in table.schema:
        kind = kinds.get(field.name.casefold(), field.type)
        is_open = field.type == pa.string() != kind and field.name not in guessed
        if is_open and (table.count() == 0 or (plan.replaces_table and field.name in table.valueless_columns)):
            field = field.with_type(kind)
        fields.append(field)
    return pa.schema(fields)
