"""The ledger rows that one attempt leaves behind."""

import json
from typing import Any

from sqlalchemy import Connection

from gss_assets.errors import LoadError
from gss_assets.lifecycle.work import Trace, Work, WorkOrder
from gss_assets.metadata import additions, executions, ledger, watermarks
from gss_assets.metadata.executions import Execution
from gss_assets.metadata.rows import Row, find_row, update_rows
from gss_assets.model.checks import ChecksFailed
from gss_assets.model.clock import now
from gss_assets.model.history import StepRecord, Task
from gss_assets.model.outcome import Action, Outcome, Status


class Recorder:
    def __init__(self, execution: Execution, order: WorkOrder, task_run_id: str) -> None:
        self._execution, self._order = execution, order
        self._key = order.node.key
        self._name = ledger.task_name(self._key)
        self._started_at = now()
        self.task_run_id = task_run_id
        self.run_id = executions.run_id_of(execution.id, self._key.pipeline)

    def started(self, db: Connection, *, with_task: bool) -> None:
        self._started_at = now()
        executions.ensure_run(db, self._execution, self._key.pipeline)
        if with_task:
            self._open_task(db)

    def is_recorded(self, db: Connection) -> bool:
        """Whether this attempt's success is in the ledger."""
        step = executions.steps(db, self._execution.id, [self._key]).get(self._key)
        return step is not None and step.status in (Status.SUCCESS, Status.SKIPPED)

    def skipped(self, db: Connection, skip: Outcome, reused: Task | None) -> None:
        self._started_at = now()
        self._close_task(db, Status.SKIPPED, **_skip_columns(skip, reused))
        self._end_step(db, Status.SKIPPED, self.task_run_id, skip.reason)

    def succeeded(self, db: Connection, work: Work, outcome: Outcome) -> None:
        trace, status = work.trace, Status.SKIPPED if outcome.skipped else Status.SUCCESS
        if trace.on_close:
            trace.on_close(db)
        if trace.reported_task_id is None:
            columns = ledger.count_columns(outcome.counts) | self._confirm_watermark(db, outcome)
            if outcome.skipped:
                columns |= _skip_columns(outcome, work.last_load)
            self._close_task(db, status, external_task_run_id=trace.remote_id, **columns)
        marks = {"input_fingerprint": outcome.input_fingerprint, "table_stamp": trace.table_stamp}
        marks["inputs_json"] = None if trace.input_versions is None else json.dumps(trace.input_versions)
        if any(marks.values()):
            update_rows(db, additions.task, {"task_run_id": self.task_run_id}, marks)
        if outcome.skipped and work.last_load and marks["inputs_json"]:
            # These versions give that load's rows too, and outlast the ones that it read.
            last = {"task_run_id": work.last_load.task_run_id}
            update_rows(db, additions.task, last, {"inputs_json": marks["inputs_json"]})
        if trace.recovered_task_id is not None:
            work.mark_recovered(db, trace.recovered_task_id)
        ledger.record_lineage(db, self.run_id, self._name, outcome.inputs, outcome.output)
        ledger.record_checks(db, self.run_id, self._name, outcome.checks)
        if work.request.comparison is None:
            self._record_date(db, work, outcome)
        task_run_id = trace.reported_task_id or self.task_run_id
        ledger.record_warnings(db, task_run_id, (*trace.warnings, *outcome.all_warnings))
        self._end_step(db, status, task_run_id, outcome.reason)

    def failed(self, db: Connection, error: BaseException, trace: Trace, *, will_retry: bool) -> None:
        status = error.task_status if isinstance(error, LoadError) else Status.FAILED
        if trace.on_close:
            trace.on_close(db)
        if trace.reported_task_id is None:
            self._close_task(db, status, external_task_run_id=trace.remote_id, **ledger.count_columns(trace.counts))
        ledger.record_error(db, self.run_id, self._name, error)
        if isinstance(error, ChecksFailed):
            ledger.record_checks(db, self.run_id, self._name, error.results)
        task_run_id = trace.reported_task_id or self.task_run_id
        self._end_step(db, executions.PENDING if will_retry else status, task_run_id, str(error))

    def failed_after_release(self, db: Connection, error: BaseException) -> None:
        """The release closed our task, and the node may have a new owner: leave its history alone."""
        ledger.record_error(db, self.run_id, self._name, error)
        self._end_step(db, Status.FAILED, self.task_run_id, str(error))

    def _record_date(self, db: Connection, work: Work, outcome: Outcome) -> None:
        day, last, reported = work.trace.other_date, work.last_load, work.trace.reported_task_id
        if day and not outcome.skipped:
            task = {"task_run_id": reported or self.task_run_id}
            update_rows(db, additions.task, task, {"other_date": day.isoformat()})
        elif outcome.skipped and last and last.other_date and not (day or reported or work.request.is_for_other_date):
            # The present would give the same rows, so that load was the present's after all.
            update_rows(db, additions.task, {"task_run_id": last.task_run_id}, {"other_date": None})

    def _confirm_watermark(self, db: Connection, outcome: Outcome) -> Row:
        spec, lower, upper = self._order.node.watermark, outcome.watermark_in, outcome.watermark_out
        in_force = lower
        if spec is not None and upper is not None and self._order.request.window is None:
            in_force = watermarks.advance(db, self._key, spec, upper, self.run_id)
        return {"watermark_in": lower and lower.text, "watermark_out": in_force and in_force.text}

    def _open_task(self, db: Connection) -> None:
        node, request = self._order.node, self._order.request
        pipeline = self._order.estate.pipelines.get(self._key.pipeline)
        is_incremental = node.watermark or (node.load and node.load.incremental)
        columns: Row = {
            "start_ts": self._started_at,
            "decision": Action.PROCESS.value,
            "load_mode": request.comparison or ("incremental" if is_incremental else "full"),
            "medallion_layer": node.layer,
            "execution_engine": node.engine,
            "notebook_path": pipeline and (pipeline.executable_path or pipeline.databricks_path),
        } | ledger.request_columns(request.window, request.parameters)
        own = {"execution_id": self._execution.id, "request_json": request.to_json()}
        ledger.open_task(db, self._key, self.run_id, self.task_run_id, **own, **columns)

    def _close_task(self, db: Connection, status: str, **columns: Any) -> None:
        if find_row(db, additions.task, task_run_id=self.task_run_id) is None:
            executions.ensure_run(db, self._execution, self._key.pipeline)
            self._open_task(db)
        ledger.close_task(db, self.task_run_id, status, **columns)

    def _end_step(self, db: Connection, status: str, task_run_id: str, message: str | None) -> None:
        record = StepRecord(status, task_run_id, message and ledger.storable(message))
        executions.end_step(db, self._execution.id, self._key, record)


def _skip_columns(skip: Outcome, reused: Task | None) -> Row:
    ids = {"reused_run_id": reused.run_id, "reused_task_run_id": reused.task_run_id} if reused else {}
    return {"decision": str(skip.action), "skip_reason": skip.reason, **ids}
