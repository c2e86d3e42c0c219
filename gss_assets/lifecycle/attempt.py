"""One node's life: take its lock, decide, hand the work to an engine, record the end, release the lock."""

import threading
import time
from collections.abc import Callable, Sequence
from datetime import date, timedelta

from sqlalchemy import Connection

from gss_assets.errors import Blocked, Cancelled, InputError, LockLost, MetadataUnavailable
from gss_assets.lifecycle.fencing import fence_earlier_writer
from gss_assets.lifecycle.lock_waiting import refuse_to_wait, start_heartbeat
from gss_assets.lifecycle.recording import Recorder
from gss_assets.lifecycle.work import Trace, Work, WorkOrder
from gss_assets.metadata import executions, ledger, locks, write_intents
from gss_assets.metadata.executions import Execution
from gss_assets.metadata.history import read_history
from gss_assets.metadata.store import MetadataStore
from gss_assets.model.clock import now
from gss_assets.model.history import Holder, HolderKind, Task
from gss_assets.model.names import NodeKey
from gss_assets.model.outcome import Action, Outcome
from gss_assets.planning.explanations import explain, explain_freshness, parent_warnings
from gss_assets.planning.lock_liveness import describe_holder, serves
from gss_assets.planning.verdicts import Fate, Verdict, as_seen_by_step, decide
from gss_assets.settings import current_settings

_LONGEST_POLL_SECONDS = 5.0
_RECORDING_PAUSES = (0.5, 2.0, 5.0)


class Attempt:
    """Call `begin`; if that returns work, end with `confirm`. Report any error, from either, to `fail`."""

    def __init__(
        self,
        store: MetadataStore,
        execution: Execution,
        order: WorkOrder,
        *,
        delegated: bool = False,
        stop: threading.Event | None = None,
        log: Callable[[str], None] = lambda _: None,
        log_warning: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._store, self._execution, self._order = store, execution, order
        self._kind = HolderKind.DELEGATED if delegated else HolderKind.STEP
        self._stop, self._log, self._log_warning = stop or threading.Event(), log, log_warning
        self._recorder = Recorder(execution, order, ledger.new_id())
        self._work: Work | None = None
        self._worker = threading.current_thread()
        self._heartbeat = threading.Event()
        self._other_date: date | None = None
        self.warnings: tuple[str, ...] = ()
        """About its parents."""
        self.ended = False

    def begin(self, *, reuse: bool = True) -> Work | Outcome:
        """The work to do, with the lock held; or the skip, already recorded. Waits while another holds the node.

        With `reuse`, that holder's load serves this attempt too when it is the same load.
        """
        started, pause = time.monotonic(), 0.05
        awaited: Holder | None = None
        while True:
            with self._store.write() as db:
                result = self._try_to_begin(db, awaited if reuse else None)
            if isinstance(result, Work):
                self._work = result
                self._heartbeat = start_heartbeat(self._store, result.lock)
                return result
            if isinstance(result, Outcome):
                self.ended = True
                return result
            refuse_to_wait(result, timedelta(seconds=time.monotonic() - started))
            if awaited is None or awaited.run_id != result.run_id:
                self._log(f"Waiting: {describe_holder(result, now())}")
            awaited, pause = result, min(pause * 1.5, _LONGEST_POLL_SECONDS)
            if self._stop.wait(pause):
                raise Cancelled(f"The run was cancelled while waiting for the lock on {self._order.node.key}.")

    def carry_out(self, load: Callable[[Work], Outcome], *, reuse: bool = True) -> Outcome:
        """The whole attempt, for a caller that has nothing to do between its stages."""
        try:
            result = self.begin(reuse=reuse)
            if isinstance(result, Work):
                result = load(result)
                self.confirm(result)
        except BaseException as error:
            self.fail(error)
            raise
        return result

    def confirm(self, outcome: Outcome) -> None:
        """Store the watermark, close the task and release the lock, in one transaction."""
        work = self._work
        assert work is not None

        def record(db: Connection) -> None:
            if self._recorder.is_recorded(db):
                return  # an earlier try committed, and only its answer was lost
            locks.ensure_held(db, work.lock)
            self._recorder.succeeded(db, work, outcome)
            self._release(db, work, "the load ended")

        self._record(record)

    def fail(self, error: BaseException, *, will_retry: bool = False) -> None:
        """Record the failure and release the lock. Does nothing once the attempt has ended."""
        if self.ended:
            return
        work = self._work

        def record(db: Connection) -> None:
            trace = work.trace if work else Trace()
            if work is not None:
                try:
                    locks.ensure_held(db, work.lock)
                except LockLost:
                    self._recorder.failed_after_release(db, error)
                    return
            self._recorder.failed(db, error, trace, will_retry=will_retry)
            if work is not None:
                self._release(db, work, "the load failed")

        try:
            self._record(record)
        finally:
            # If even this could not be recorded, the lock stays; a stopped heartbeat is then the truth.
            self._heartbeat.set()
            self.ended = True

    def _release(self, db: Connection, work: Work, reason: str) -> None:
        locks.release(db, work.lock, reason)
        if threading.current_thread() is not self._worker:
            fence_earlier_writer(db, work.node.key)  # a cancel gave up on the load, which may still be running
        elif work.trace.intents:
            write_intents.clear(db, work.node.key)

    def _try_to_begin(self, db: Connection, awaited: Holder | None) -> Work | Outcome | Holder:
        order, recorder = self._order, self._recorder
        own_task = None if self._kind == HolderKind.DELEGATED else recorder.task_run_id
        mine = locks.new_holder(
            order.node.key, self._kind, recorder.run_id, own_task, self._execution.id, order.request.to_json()
        )
        if (holder := locks.acquire(db, order.estate, mine)) is not None:
            return holder
        skip, last_load = self._decide(db, awaited)
        if skip is not None:
            recorder.skipped(db, skip, last_load)
            locks.release(db, mine, "nothing to load")
            return skip
        # gss-bi-udfs skips on any RUNNING task, so a delegated load must not have one of ours.
        recorder.started(db, with_task=own_task is not None)
        return Work(
            **vars(order),
            store=self._store,
            lock=mine,
            task_run_id=recorder.task_run_id,
            last_load=last_load,
            stop=self._stop,
            log=self._log,
            log_warning=self._log_warning,
            trace=Trace(warnings=list(self.warnings), other_date=self._other_date),
        )

    def _decide(self, db: Connection, awaited: Holder | None) -> tuple[Outcome | None, Task | None]:
        """Any skip, and the load that it stands on or else the last one. Raises when the node may not run."""
        estate, key, request = self._order.estate, self._order.node.key, self._order.request
        parents, moment, zone = estate.parents.get(key, ()), now(), current_settings().timezone
        steps = executions.steps(db, self._execution.id, parents) if parents else {}
        history = read_history(db, estate, [key])
        verdict = decide(estate, as_seen_by_step(history, key, steps), self._order.node, moment, request)
        if verdict.fate == Fate.BROKEN:
            raise InputError(f"{key} cannot run. {explain(verdict, moment, zone)}")
        if request.comparison:
            return None, history.last_load.get(key)  # it reads what the last load read, whatever its parents do now
        if verdict.fate == Fate.BLOCKED:
            raise Blocked(f"{key} is blocked. {explain(verdict, moment, zone)}")
        self.warnings, self._other_date = parent_warnings(verdict), verdict.other_date
        for task in (history.latest.get(key), history.last_load.get(key)):
            if awaited and serves(awaited, task, request, zone):
                details = {"explanation": f"Run {awaited.run_id} was already making the same load, and it succeeded."}
                return Outcome(Action.SKIP_ALREADY_RUNNING, "dataset_has_running_task", details=details), task
        skip = _skip_as_fresh(verdict)
        return skip, verdict.freshness.last_load if skip else history.last_load.get(key)

    def _record(self, record: Callable[[Connection], None]) -> None:
        """The data may be committed already, so a dropped connection is worth a few more tries."""
        for pause in (*_RECORDING_PAUSES, None):
            try:
                with self._store.write() as db:
                    record(db)
                break
            except MetadataUnavailable:
                if pause is None:
                    raise
                time.sleep(pause)
        self._heartbeat.set()
        self.ended = True


def skip_if_fresh(db: Connection, execution: Execution, orders: Sequence[WorkOrder]) -> dict[NodeKey, Outcome]:
    """Record the skips of nodes that a schedule left out of its run. That needs no lock."""
    if not orders:
        return {}
    estate = orders[0].estate
    history = read_history(db, estate, [order.node.key for order in orders])
    skips = {}
    for order in orders:
        key = order.node.key
        verdict = decide(estate, history, order.node, now(), execution.request)
        if skip := _skip_as_fresh(verdict):
            Recorder(execution, order, ledger.new_id()).skipped(db, skip, verdict.freshness.last_load)
            skips[key] = skip
    return skips


def _skip_as_fresh(verdict: Verdict) -> Outcome | None:
    if (freshness := verdict.freshness).should_process:
        return None
    explanation = explain_freshness(freshness, current_settings().timezone)
    return Outcome(freshness.action, freshness.reason, details={"explanation": explanation})
