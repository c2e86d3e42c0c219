"""Arrow into Delta, in two steps: stage the rows and work out the change, then commit it."""

import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import date
from typing import Any

import pyarrow as pa

from gss_assets.lake.changes import schema_after, window_condition, work_out
from gss_assets.lake.columns import describe, find_column, fit_batch, fit_schema, on_local_clock
from gss_assets.lake.commit import Commit, Overtaken
from gss_assets.lake.duck import DuckSession
from gss_assets.lake.frames import as_stream
from gss_assets.lake.plan import DELETE_FLAG, INCOMING, Change, WritePlan, count
from gss_assets.lake.side_tables import SideRows, audited_rows, quarantined_rows
from gss_assets.lake.spool import Spool
from gss_assets.lake.stamp import Stamp
from gss_assets.lake.store import Lake, Table
from gss_assets.model.files import DateFix
from gss_assets.model.load import WriteSpec
from gss_assets.model.names import SNAPSHOT_COLUMN
from gss_assets.model.outcome import Counts, Outcome

_SIDE_TABLE_ATTEMPTS = 5


def write_table(lake: Lake, data: Any, target: str, write: WriteSpec, snapshot_date: date) -> Outcome:
    """Commit in-memory data, of any kind that `as_stream` takes."""
    with closing(StagedWrite(lake, WritePlan(target, write, snapshot_date), lake.find(target))) as staged:
        staged.stage(as_stream(data))
        return staged.commit()


class StagedWrite:
    """Call `stage`, then `commit`, and always `close`. Until `commit`, the lake is untouched."""

    def __init__(
        self, lake: Lake, plan: WritePlan, table: Table | None, check_cancelled: Callable[[], None] = lambda: None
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
        incoming = self._without_snapshot_column(rows.schema)
        schema = fit_schema(incoming, table and table.schema, plan.write, plan.target)
        batches: Iterable[pa.RecordBatch] = rows
        if date_fix and date_fix.enabled:
            batches = self._fix_dates(rows, date_fix)
        window = window_condition(plan, schema)
        fitted = (fit_batch(batch.select(incoming.names), schema, plan.zone) for batch in batches)
        read = self._spool("gss_read" if window else INCOMING, schema, fitted).rows
        if window:
            self._session.define(INCOMING, f"SELECT * FROM gss_read WHERE {window}")
            read = count(self._session, INCOMING)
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
        plan, change = self._plan, self._change
        for side in self._side_rows:
            self._record(side, guard)
        if change.operation != "none":
            snapshot = plan.snapshot_date if plan.write.mode == "snapshot" else None
            stamp = stamp and replace(stamp, counts=change.counts)
            read = self._reader(change, snapshot)
            Commit(
                self._lake, plan.target, self._table, change, read, snapshot, stamp, guard, self._check_cancelled
            ).make()
        return self._outcome

    def close(self) -> None:
        self._session.close()
        self._open.close()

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

        source_names = dict(zip(fit_schema(rows.schema, None, WriteSpec(), "").names, rows.schema.names, strict=True))
        keys = [source_names[find_column(key, source_names, "a key")] for key in self._plan.write.keys]
        audit, first_row = self._spool("gss_audit", AUDIT_SCHEMA), 0
        for batch in rows:
            fixed, changed = fix_dates(on_local_clock(batch, self._plan.zone), fix, keys=keys, first_row=first_row)
            first_row += batch.num_rows
            for part in changed.to_batches():
                audit.add(part)
            yield fixed
        self._details["dates_fixed"] = audit.rows
        if audit.rows:
            self._side_rows.append(audited_rows(self._plan, "gss_audit", AUDIT_SCHEMA))

    def _reader(self, change: Change, snapshot: date | None) -> Callable[[], pa.RecordBatchReader]:
        schema = change.schema.append(pa.field(DELETE_FLAG, pa.bool_())) if change.merge_on else change.schema
        if change.relation not in self._spools:
            rows = self._session.stream(f"SELECT * FROM {change.relation}")
            own = schema.remove(len(schema) - 1) if snapshot else schema
            self._spool(change.relation + "_out", own, (fit_batch(batch, own, "UTC") for batch in rows))
        spool = self._spools.get(change.relation) or self._spools[change.relation + "_out"]
        if snapshot is None:
            return spool.read
        return lambda: pa.RecordBatchReader.from_batches(schema, (_dated(batch, snapshot) for batch in spool.read()))

    def _record(self, side: SideRows, guard: Callable[[], None]) -> None:
        for attempts_left in reversed(range(_SIDE_TABLE_ATTEMPTS)):
            stored, name = self._lake.find(side.table), f"gss_{uuid.uuid4().hex}"
            schema = fit_schema(side.stored_schema, stored and stored.schema, WriteSpec(mode="append"), side.table)
            side.unrecorded(self._session, self._plan, stored, name)
            change = Change("append", name, schema, Counts(rows_inserted=count(self._session, name)))
            try:
                if change.counts.rows_inserted:
                    Commit(self._lake, side.table, stored, change, self._reader(change, None), guard=guard).make()
                return
            except Overtaken:
                if not attempts_left:
                    raise


def _dated(batch: pa.RecordBatch, day: date) -> pa.RecordBatch:
    # Built from bytes, because pyarrow imports pandas to convert a Python value.
    days = (day - date(1970, 1, 1)).days.to_bytes(4, "little", signed=True) * batch.num_rows
    return batch.append_column(
        SNAPSHOT_COLUMN, pa.Array.from_buffers(pa.date32(), len(batch), [None, pa.py_buffer(days)])
    )
