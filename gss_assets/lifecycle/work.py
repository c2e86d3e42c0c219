"""The work that an attempt hands to an engine, and the shape that every engine has."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any, Protocol

from sqlalchemy import Connection

from gss_assets.environment import Environment
from gss_assets.errors import Cancelled, InputError
from gss_assets.lifecycle.fencing import fence_earlier_writer
from gss_assets.metadata import additions, locks, watermarks, write_intents
from gss_assets.metadata.rows import find_row, update_rows
from gss_assets.metadata.store import MetadataStore
from gss_assets.metadata.tasks import find_task
from gss_assets.model.estate import Estate, Node
from gss_assets.model.history import Holder, Task, WriteIntent
from gss_assets.model.load import LoadSpec
from gss_assets.model.outcome import Counts, Outcome, Status
from gss_assets.model.request import LoadRequest
from gss_assets.model.watermark import Watermark


@dataclass(frozen=True)
class WorkOrder:
    """One node to load, for one request."""

    estate: Estate
    node: Node
    request: LoadRequest
    group: str | None = None
    step_number: int | None = None

    @property
    def load(self) -> LoadSpec:
        if self.node.load is None:
            raise InputError(f"{self.node.key} has nothing to load. Give it `source`, `sql` or `python` in a contract.")
        return self.node.load

    @property
    def parameters(self) -> dict[str, Any]:
        """The run's date, then the pipeline's parameters, then the run's."""
        pipeline = self.estate.pipelines.get(self.node.key.pipeline)
        defaults = pipeline.parameters if pipeline else {}
        return {"snapshot_date": self.request.snapshot_date, **defaults, **self.request.parameters}


@dataclass
class Trace:
    """What an engine learns on the way. It is recorded whether the load succeeds or fails."""

    remote_id: str | None = None
    remote_url: str | None = None
    counts: Counts = field(default_factory=Counts)
    reported_task_id: str | None = None
    """The launched job's own `task_run` row, when it tells how the load ended. We then write none."""
    recovered_task_id: str | None = None
    """An unconfirmed task whose commit this load stands on. Marked as recovered together with this success."""
    table_stamp: str | None = None
    """The task of the node's newest commit in its table, once this load is done."""
    data_version: str | None = None
    """That of its table, once this load is done."""
    input_versions: Mapping[str, str] | None = None
    """The `data_version` of each lake table that it read."""
    input_fingerprint: str | None = None
    """That of what it is about to commit. Stored first, since a trimmed log forgets a commit that is not confirmed."""
    intents: set[WriteIntent] = field(default_factory=set)
    """The tables that it has been cleared to write. From the first, data may be published at any moment."""
    warnings: list[str] = field(default_factory=list)
    """Those that could not wait for the outcome."""
    other_date: date | None = None
    """The date that its rows are of, when that is not the present."""
    on_close: Callable[[Connection], None] | None = None
    """Further writes for the transaction that closes the task. Skipped when the lock was lost."""


@dataclass(frozen=True, kw_only=True)
class Work(WorkOrder):
    """An order whose lock is held."""

    store: MetadataStore
    lock: Holder
    task_run_id: str
    last_load: Task | None = None
    stop: threading.Event = field(default_factory=threading.Event)
    log: Callable[[str], None] = lambda _: None
    log_warning: Callable[[str], None] = lambda _: None
    trace: Trace = field(default_factory=Trace)

    @property
    def run_id(self) -> str:
        return self.lock.run_id

    def warn(self, warning: str) -> None:
        """Show a warning now, and keep it for the ledger."""
        self.trace.warnings.append(warning)
        self.log_warning(warning)

    def raise_if_cancelled(self) -> None:
        if self.stop.is_set():
            raise Cancelled(f"The run was cancelled while {self.node.key} was loading. Nothing was published.")

    def ensure_may_commit(self, intent: WriteIntent) -> None:
        """Call after opening a table and before committing to it. A release of the lock then fences that commit."""
        self.raise_if_cancelled()
        with self.store.write() as db:
            locks.ensure_held(db, self.lock)
            if intent not in self.trace.intents:
                write_intents.record(db, self.node.key, intent)
            if not self.trace.intents and (read := self.trace.input_fingerprint):
                update_rows(db, additions.task, {"task_run_id": self.task_run_id}, {"input_fingerprint": read})
        self.trace.intents.add(intent)

    def fence_earlier_writer(self) -> list[str]:
        """Finish the fencing that a release left undone, with a warning if it cannot be."""
        with self.store.read() as db:
            if not write_intents.pending(db, self.node.key):
                return []
        with self.store.write() as db:
            locks.ensure_held(db, self.lock)
            problem = fence_earlier_writer(db, self.node.key)
        return [f"{problem} Make sure that its process is gone."] if problem else []

    def is_unconfirmed(self, task_run_id: str | None) -> bool:
        """Whether that task's commit is still unaccounted for: never confirmed, recovered, or overruled by hand."""
        with self.store.read() as db:
            task = find_task(db, self.estate, task_run_id) if task_run_id else None
            if task is None or task.status == Status.SUCCESS or task.started is None:
                return False
            recovered = (find_row(db, additions.task, task_run_id=task_run_id) or {}).get("recovered_by")
            return not recovered and not watermarks.values_set_since(db, self.node.key, task.started)

    def adopt_watermark(self, mark: Watermark | None, recovered_task_id: str | None = None) -> None:
        """Store the bound that the table's own commit carries, even when that is a step back."""
        assert self.node.watermark is not None
        with self.store.write() as db:
            locks.ensure_held(db, self.lock)
            watermarks.write(db, self.node.key, self.node.watermark, mark, self.run_id)
            if recovered_task_id:
                self.mark_recovered(db, recovered_task_id)

    def mark_recovered(self, db: Connection, task_run_id: str) -> None:
        update_rows(db, additions.task, {"task_run_id": task_run_id}, {"recovered_by": self.task_run_id})


PendingWrite = Callable[[Environment], Outcome]
"""A load that is ready to stream into that environment's lake. It holds nothing open until it is called."""


class Engine(Protocol):
    def describe(self, order: WorkOrder, store: MetadataStore) -> Mapping[str, Any]:
        """What a run would send or read, as JSON values, without doing it."""

    def run(self, work: Work) -> Outcome | PendingWrite:
        """Do the load, or return the write for an IO manager to commit. Failures are raised."""
