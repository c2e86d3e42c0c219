"""Arrow into Delta, in two steps: stage the rows and work out the change, then commit it."""

import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import date
from functools import partial
from typing import Any

import pyarrow as pa

from gss_assets.lake.changes import schema_after, window_condition, work_out
from gss_assets.lake.columns import ANY_TYPE, describe, find_column, fit_batch, fit_schema, on_local_clock
from gss_assets.lake.commit import Commit, Overtaken
from gss_assets.lake.duckdb_session import DuckSession
from gss_assets.lake.frames import as_stream
from gss_assets.lake.plan import DELETE_FLAG, INCOMING, TableChange, WritePlan, count
from gss_assets.lake.side_tables import SideRows, audited_rows, quarantined_rows
from gss_assets.lake.spool import Spool
from gss_assets.lake.stamp import Stamp
from gss_assets.lake.tables import Lake, LakeTable
from gss_assets.model.files import DateFix
from gss_assets.model.load import WriteSpec
from gss_assets.model.names import SNAPSHOT_COLUMN
from gss_assets.model.outcome import Counts, Outcome

AUDIT = "gss_audit"
_SIDE_TABLE_ATTEMPTS = 5


def write_table(lake: Lake, data: Any, target: str, write: WriteSpec, snapshot_date: date) -> Outcome:
    """Commit in-memory data, of any kind that `as_stream` takes."""
    with closing(StagedWrite(lake, WritePlan(target, write, snapshot_date), lake.find(target))) as staged:
        staged.stage(as_stream(data))
        return staged.commit()


class StagedWrite:
    """Call `stage`, then `commit`, and always `close`. Until `commit`, the lake is untouched."""

    def __init__(
        self, lake: Lake, plan: WritePlan, table: LakeTable | None, check_cancelled: Callable[[], None] = lambda: None
    ) -> None:
        self._lake, self._plan, self._table, self._check_cancelled = lake, plan, table, check_cancelled
        self._open = ExitStack()
        self._session = DuckSession(check_cancelled)
        self._spools: dict[str, Spool] = {}
        self._side_rows: list[SideRows] = []
        self._warnings: list[str] = []
        self._details: dict[str, int] = {}

    def stage(self, rows: pa.RecordBatchReader, date_fix: DateFix | None = None) -> Outcome:
        """Read every row and run the checks. Returns what `commit` will have done."""
        plan, table = self._plan, self._table
        write = plan.write
        if plan.window and write.mode == "overwrite":
            # The rows outside the window stay, so their types must too.
            write = WriteSpec(mode="append", on_schema_change="fail" if write.on_schema_change == "fail" else "add")
        incoming = self._without_snapshot_column(rows.schema)
        stored = table and _settled_schema(table, plan, incoming)
        retyped = table is not None and stored != table.schema
        schema = fit_schema(incoming, stored, write, plan.target)
        window, fix = window_condition(plan, schema), date_fix if date_fix and date_fix.enabled else None
        read = self._take("gss_read" if window else INCOMING, rows, incoming.names, schema, fix)
        if window:
            self._session.define(INCOMING, f"SELECT * FROM gss_read WHERE {window}")
            read = count(self._session, INCOMING)
        if retyped and write.mode != "overwrite":
            # The table has no rows, and only an overwrite can change a type.
            change = replace(work_out(self._session, self._lake, plan, None, schema, read), operation="overwrite")
        else:
            change = work_out(self._session, self._lake, plan, table, schema, read)
        if change.quarantined:
            self._side_rows.append(side := quarantined_rows(plan, change.quarantined, schema))
            self._details["rows_quarantined"] = found = count(self._session, change.quarantined)
            self._warnings.append(f"{found} rows were quarantined in {side.table}.")
        self._change = change
        if plan.write.mode == "snapshot":
            self._change = replace(change, schema=schema.append(pa.field(SNAPSHOT_COLUMN, pa.date32())))
        self._outcome = Outcome(
            counts=change.counts,
            output=plan.target,
            columns=describe(schema_after(table, self._change)),
            checks=change.checks,
            warnings=(*self._warnings, *change.warnings),
            details=self._details,
        )
        return self._outcome

    def commit(self, stamp: Stamp | None = None, guard: Callable[[], None] = lambda: None) -> Outcome:
        """Side tables go first: a crash in between then loses nothing, and the rerun finds their rows there."""
        plan, change, table = self._plan, self._change, self._table
        for side in self._side_rows:
            self._record(side, guard)
        if change.operation != "none":
            snapshot = plan.snapshot_date if plan.write.mode == "snapshot" else None
            stamp = stamp and replace(stamp, counts=change.counts)
            read, cancelled = partial(self._read_change, change, snapshot), self._check_cancelled
            self._publish(Commit(self._lake, plan.target, table, change, read, snapshot, stamp, guard, cancelled))
        return self._outcome

    def close(self) -> None:
        self._session.close()
        self._open.close()

    def _take(
        self, name: str, rows: pa.RecordBatchReader, columns: list[str], schema: pa.Schema, fix: DateFix | None
    ) -> int:
        """Read the rows once, name their `columns` under `schema`, and count them."""
        batches = self._fix_dates(rows, fix) if fix else rows
        return self._spool(name, schema, (fit_batch(b.select(columns), schema, self._plan.zone) for b in batches)).rows

    def _publish(self, commit: Commit) -> None:
        commit.make()

    def _spool(self, name: str, schema: pa.Schema, batches: Iterable[pa.RecordBatch] = ()) -> Spool:
        spool = self._spools[name] = self._open.enter_context(closing(Spool(schema)))
        self._session.register(name, spool.read)
        for batch in batches:
            self._check_cancelled()
            spool.add(batch)
        return spool

    def _without_snapshot_column(self, schema: pa.Schema) -> pa.Schema:
        if self._plan.write.mode != "snapshot":
            return schema
        fields = [field for field in schema if field.name.casefold() != SNAPSHOT_COLUMN.casefold()]
        if len(fields) < len(schema):
            self._warnings.append(f"The load's own {SNAPSHOT_COLUMN} gave way to the run's. Rename it to keep it.")
        return pa.schema(fields)

    def _fix_dates(self, rows: pa.RecordBatchReader, fix: DateFix) -> Iterator[pa.RecordBatch]:
        from gss_assets.lake.date_fix import AUDIT_SCHEMA, fix_dates

        keys, audit, first_row = self._source_keys(rows.schema), self._spool(AUDIT, AUDIT_SCHEMA), 0
        for batch in rows:
            fixed, changed = fix_dates(on_local_clock(batch, self._plan.zone), fix, keys=keys, first_row=first_row)
            first_row += batch.num_rows
            for part in changed.to_batches():
                audit.add(part)
            yield fixed
        self._note_fixed_dates(audit.rows, AUDIT_SCHEMA)

    def _source_keys(self, source: pa.Schema) -> list[str]:
        names = dict(zip(fit_schema(source, None, WriteSpec(), "").names, source.names, strict=True))
        return [names[find_column(key, names, "a key")] for key in self._plan.write.keys]

    def _note_fixed_dates(self, fixed: int, audit_schema: pa.Schema) -> None:
        self._details["dates_fixed"] = fixed
        if fixed:
            self._side_rows.append(audited_rows(self._plan, AUDIT, audit_schema))

    def _read_change(self, change: TableChange, snapshot: date | None) -> pa.RecordBatchReader:
        schema = change.schema.append(pa.field(DELETE_FLAG, pa.bool_())) if change.merge_on else change.schema
        if not {change.relation, change.relation + "_out"} & set(self._spools):
            rows = self._session.stream(f"SELECT * FROM {change.relation}")
            own = schema.remove(len(schema) - 1) if snapshot else schema
            self._spool(change.relation + "_out", own, (fit_batch(batch, own, "UTC") for batch in rows))
        spool = self._spools.get(change.relation) or self._spools[change.relation + "_out"]
        if snapshot is None:
            return spool.read()
        return pa.RecordBatchReader.from_batches(schema, (_dated(batch, snapshot) for batch in spool.read()))

    def _record(self, side: SideRows, guard: Callable[[], None]) -> None:
        for attempts_left in reversed(range(_SIDE_TABLE_ATTEMPTS)):
            stored, name = self._lake.find(side.table), f"gss_{uuid.uuid4().hex}"
            schema = fit_schema(side.stored_schema, stored and stored.schema, WriteSpec(mode="append"), side.table)
            side.unrecorded(self._session, self._plan, stored, name)
            change = TableChange("append", name, schema, Counts(rows_inserted=count(self._session, name)))
            try:
                if change.counts.rows_inserted:
                    read = partial(self._read_change, change, None)
                    self._publish(Commit(self._lake, side.table, stored, change, read, guard=guard))
                return
            except Overtaken:
                if not attempts_left:
                    raise


def _settled_schema(table: LakeTable, plan: WritePlan, incoming: pa.Schema) -> pa.Schema:
    """A column that came with no value and no type was stored as text. It takes the type of its first values."""
    if table.is_snapshot or plan.write.mode == "snapshot" or plan.window:
        return table.schema
    kinds = {field.name.casefold(): field.type for field in fit_schema(incoming, None, WriteSpec(), plan.target)}
    guessed = {field.name for field in incoming if field.metadata == ANY_TYPE}
    fields = []
    for field in table.schema:
        kind = kinds.get(field.name.casefold(), field.type)
        is_open = field.type == pa.string() != kind and field.name not in guessed
        if is_open and (
            table.count() == 0 or (plan.write.mode == "overwrite" and field.name in table.valueless_columns)
        ):
            field = field.with_type(kind)
        fields.append(field)
    return pa.schema(fields)


def _dated(batch: pa.RecordBatch, day: date) -> pa.RecordBatch:
    # Built from bytes, because pyarrow imports pandas to convert a Python value.
    days = (day - date(1970, 1, 1)).days.to_bytes(4, "little", signed=True) * batch.num_rows
    return batch.append_column(
        SNAPSHOT_COLUMN, pa.Array.from_buffers(pa.date32(), len(batch), [None, pa.py_buffer(days)])
    )
