"""The run and the task that a notebook records: starting them under the node's lock, and closing them."""

import logging
from collections.abc import Mapping
from dataclasses import fields
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

from sqlalchemy import Connection

from gss_assets import settings
from gss_assets.errors import InputError, LoadError
from gss_assets.metadata import ledger
from gss_assets.metadata.rows import Row, find_row, update_rows
from gss_assets.metadata.store import MetadataStore
from gss_assets.metadata.tables import run, task_run
from gss_assets.model.clock import now
from gss_assets.model.estate import Estate
from gss_assets.model.names import WHOLE_PIPELINE, NodeKey
from gss_assets.model.outcome import GOOD_STATUSES, OPEN_STATUSES, Action, Counts, Status
from gss_assets.model.request import NO_ADVANCE, WINDOWED, LoadRequest
from gss_assets.notebook import arguments, claims
from gss_assets.notebook.session import get_spark
from gss_assets.notebook.snapshots import current_snapshot
from gss_assets.notebook.stores import DEFAULT_SCHEMA, create_metadata_store

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_NUMBERS = (*(field.name for field in fields(Counts)), "duration_ms")
_TEXTS = ("watermark_in", "watermark_out", "decision", "skip_reason", "reused_run_id", "reused_task_run_id")
_log = logging.getLogger(__name__)


class TaskLifecycle:
    def __init__(
        self,
        spark: "SparkSession | None" = None,
        pipeline_name: str | None = None,
        task_name: str | None = None,
        sla_minutes: int | None = 60,
        trigger_type: str = "manual",
        dataset: str | None = None,
        load_mode: str | None = None,
        scope: str | None = None,
        date_from: object = None,
        date_to: object = None,
        watermark_policy: str | None = None,
        runtime_parameters: Mapping[str, Any] | str | None = None,
        run_id: str | None = None,
        auto_start: bool = True,
        metadata_catalog: str | None = None,
        metadata_schema: str = DEFAULT_SCHEMA,
        metadata_backend: str = "postgres",
        metadata_store: MetadataStore | None = None,
        metadata_connection: Any = None,
        metadata_dsn: str | None = None,
    ) -> None:
        self._spark = spark
        self.pipeline_name = arguments.required(pipeline_name, "pipeline_name")
        self.task_name, self.dataset = arguments.optional(task_name), arguments.optional(dataset)
        self.sla_minutes, self.trigger_type = arguments.whole_number(sla_minutes, "sla_minutes"), trigger_type
        self.scope, self.watermark_policy = arguments.optional(scope), arguments.folded(watermark_policy)
        self.date_from, self.date_to = arguments.optional(date_from), arguments.optional(date_to)
        self.load_mode = arguments.folded(load_mode) or (WINDOWED if self.date_from and self.date_to else None)
        self.runtime_parameters = runtime_parameters
        self._parameters = arguments.mapping(runtime_parameters, "runtime_parameters")
        self.metadata_catalog, self.metadata_backend = metadata_catalog, metadata_backend
        self.metadata_store = metadata_store or create_metadata_store(
            spark, metadata_backend, metadata_catalog, metadata_schema, metadata_connection, metadata_dsn
        )
        self.metadata_schema = self.metadata_store.schema
        self._owns_run = arguments.optional(run_id) is None
        self.run_id = arguments.optional(run_id) or ledger.new_id()
        self.task_run_id: str | None = None
        self._task_is_open = False
        self._start_is_owed = False
        if auto_start:
            self._start_unless_only_skipping()

    @property
    def spark(self) -> "SparkSession":
        self._start_if_owed()
        self._spark = get_spark(self._spark)
        return self._spark

    @property
    def node(self) -> NodeKey:
        return NodeKey(self.pipeline_name, self.dataset or WHOLE_PIPELINE)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        """Close whatever is still open: as failed if the block raised, and otherwise as a success."""
        failure = None if isinstance(error, SystemExit) and not error.code else error
        try:
            if failure is None:
                self.success_task()
            elif self._task_is_open:
                self.fail_task(failure)
        finally:
            self._close_own_run(failed=failure is not None or self._task_is_open)

    def start(self) -> None:
        """Start the run and, when the context names one, its task."""
        if self.task_name is None:
            self.start_run()
        elif not self._task_is_open:
            self.start_task()

    def start_run(self) -> None:
        with self.metadata_store.write() as db:
            self._ensure_run(db)

    def start_task(self, task_name: str | None = None, dataset: str | None = None) -> None:
        """Take the node's lock and open a task. Raises a RuntimeError that names the holder, if there is one."""
        self._name_task(task_name, dataset)
        task_run_id, estate = ledger.new_id(), self._estate()
        with self.metadata_store.write() as db:
            self._claim(db, estate, task_run_id)
        self.task_run_id, self._task_is_open, self._start_is_owed = task_run_id, True, False

    def attach_task_run(self, task_run_id: str, task_name: str | None = None, dataset: str | None = None) -> None:
        """Take over a task that another notebook opened. An unknown id starts a task of that id."""
        task_run_id = arguments.required(task_run_id, "task_run_id")
        estate = self._estate()
        with self.metadata_store.write() as db:
            row = find_row(db, task_run, task_run_id=task_run_id) or {}
            self._name_task(task_name or self.task_name or row.get("task_name"), dataset or row.get("dataset"))
            if not row:
                self._claim(db, estate, task_run_id)
            elif row["status"] in OPEN_STATUSES and row["status"] != Status.RUNNING:
                claims.claim_node(db, estate, self.node, row["run_id"], task_run_id)
                update_rows(db, task_run, {"task_run_id": task_run_id}, {"status": "RUNNING", "start_ts": now()})
        if row and row["run_id"] != self.run_id:
            self.run_id, self._owns_run = row["run_id"], False
        self.task_run_id, self._task_is_open, self._start_is_owed = task_run_id, True, False

    def update_task_run_metrics(self, metrics: Mapping[str, Any]) -> None:
        """Set counts, `duration_ms`, watermarks or skip details on the task. Other keys are ignored."""
        given = arguments.mapping(metrics, "metrics")
        values: Row = {name: arguments.whole_number(given[name], name) for name in _NUMBERS if name in given}
        values |= {name: None if given[name] is None else str(given[name]) for name in _TEXTS if name in given}
        self._start_if_owed()
        if values and self.task_run_id is not None:
            with self.metadata_store.write() as db:
                update_rows(db, task_run, {"task_run_id": self.task_run_id}, values)

    def success_task(self) -> None:
        self._start_if_owed()
        if self._task_is_open:
            self._end_well(Status.SUCCESS)

    def skip_task(
        self,
        reason: str | None = None,
        decision: str = Action.SKIP_FRESH.value,
        reused_run_id: str | None = None,
        reused_task_run_id: str | None = None,
    ) -> None:
        """Record that nothing was loaded. This needs no lock."""
        given = {"decision": decision, "skip_reason": reason}
        given |= {"reused_run_id": reused_run_id, "reused_task_run_id": reused_task_run_id}
        columns = {name: arguments.optional(value) for name, value in given.items()}
        if self._task_is_open:
            self._end_well(Status.SKIPPED, **columns)
            return
        self._name_task(None, None)
        claims.take_skip_advice(self.node)
        task_run_id = ledger.new_id()
        with self.metadata_store.write() as db:
            self._open_task(db, task_run_id)
            ledger.close_task(db, task_run_id, Status.SKIPPED, **columns)
        self.task_run_id, self._start_is_owed = task_run_id, False

    def fail_task(self, e: BaseException | str) -> None:
        error = e if isinstance(e, BaseException) else LoadError(str(e))
        with self.metadata_store.write() as db:
            if self._task_is_open and self.task_run_id is not None:
                claims.end_task(db, self.task_run_id, Status.FAILED)
            self._ensure_run(db)
            ledger.record_error(db, self.run_id, self.task_name or ledger.task_name(self.node), error)
        self._task_is_open = self._start_is_owed = False

    def finish_run(self, status: str) -> None:
        ending = arguments.choice(status, "status", ("success", "failed")).upper()
        if ending == Status.SUCCESS:
            self._start_if_owed()
        with self.metadata_store.write() as db:
            self._ensure_run(db)
            ledger.close_run(db, self.run_id, ending)

    def success_run(self) -> None:
        self.finish_run(Status.SUCCESS)

    def fail_run(self) -> None:
        self.finish_run(Status.FAILED)

    def success(self, close_run: bool | None = None) -> None:
        """Close the task, and the run too if this context created it or `close_run` says so."""
        self.success_task()
        self._finish(close_run, Status.SUCCESS)

    def skip(
        self,
        reason: str | None = None,
        decision: str = Action.SKIP_FRESH.value,
        reused_run_id: str | None = None,
        reused_task_run_id: str | None = None,
        close_run: bool | None = None,
    ) -> None:
        self.skip_task(reason, decision, reused_run_id, reused_task_run_id)
        self._finish(close_run, Status.SUCCESS)

    def fail(self, e: BaseException | str, close_run: bool | None = None) -> None:
        self.fail_task(e)
        self._finish(close_run, Status.FAILED)

    def _estate(self) -> Estate:
        return current_snapshot(self.metadata_store).estate

    def _start_unless_only_skipping(self) -> None:
        if self.task_name and claims.take_skip_advice(self.node):
            estate = self._estate()
            with self.metadata_store.read() as db:
                self._start_is_owed = claims.holder_of(db, estate, self.node) is not None
        if self._start_is_owed:
            _log.warning("%s is held by another run, so this context has started no task. Call skip().", self.node)
        else:
            self.start()

    def _start_if_owed(self) -> None:
        """A context that was opened only to record a skip needs the lock for anything else."""
        if self._start_is_owed:
            self.start_task()

    def _name_task(self, task_name: str | None, dataset: str | None) -> None:
        if self._task_is_open:
            raise LoadError(f"Task {self.task_name!r} is still open. Call success_task(), skip_task() or fail_task(e).")
        name = arguments.optional(task_name) or self.task_name
        if name is None:
            raise InputError("task_name is required to record a task. Pass it to PipelineContext or to start_task().")
        self.task_name, self.dataset = name, arguments.optional(dataset) or self.dataset

    def _claim(self, db: Connection, estate: Estate, task_run_id: str) -> None:
        window = claims.window_of(claims.claim_node(db, estate, self.node, self.run_id, task_run_id))
        inherits = window is not None and self.load_mode != WINDOWED
        self._open_task(db, task_run_id, ledger.request_columns(window, self._parameters) if inherits else {})

    def _open_task(self, db: Connection, task_run_id: str, inherited: Row | None = None) -> None:
        columns = self._request_columns() | (inherited or {})
        self._ensure_run(db)
        request = None
        if self.watermark_policy == NO_ADVANCE and columns["load_mode"] != WINDOWED:
            # `task_run` has no column for the policy, and the run may be someone else's.
            request = LoadRequest(settings.today(), parameters={"watermark_policy": NO_ADVANCE}).to_json()
        ledger.open_task(
            db, self.node, self.run_id, task_run_id, request_json=request, task_name=self.task_name, **columns
        )

    def _request_columns(self) -> Row:
        asked = {"load_mode": self.load_mode, "scope": self.scope, "date_from": self.date_from, "date_to": self.date_to}
        return ledger.request_columns(None, self._parameters) | asked

    def _ensure_run(self, db: Connection) -> None:
        own = {name: getattr(self, name) for name in ("trigger_type", "sla_minutes", "watermark_policy")}
        ledger.open_run(db, self.run_id, self.pipeline_name, **own, **self._request_columns())

    def _end_well(self, status: Status, **columns: Any) -> None:
        assert self.task_run_id is not None
        with self.metadata_store.write() as db:
            # complete_cdc_ingestion may have closed it already, which is as good.
            if claims.end_task(db, self.task_run_id, status, **columns) not in GOOD_STATUSES:
                raise claims.error_for_closed_task(db, self.node, self.task_run_id)
        self._task_is_open = False

    def _finish(self, close_run: bool | None, status: Status) -> None:
        if self._owns_run if close_run is None else close_run:
            self.finish_run(status)

    def _close_own_run(self, *, failed: bool) -> None:
        if not self._owns_run:
            return
        with self.metadata_store.write() as db:
            if (find_row(db, run, run_id=self.run_id) or {}).get("status") in OPEN_STATUSES:
                failed = failed or find_row(db, task_run, run_id=self.run_id, status=Status.FAILED.value) is not None
                ledger.close_run(db, self.run_id, Status.FAILED if failed else Status.SUCCESS)
