"""An executor that runs each step on a thread: a step costs milliseconds, and one that waits costs no process."""

from __future__ import annotations

import contextvars
import logging
import os
import queue
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, NamedTuple

import dagster as dg

from gss_assets.environment import Environment
from gss_assets.operations.process import prepare_process
from gss_assets.orchestration import internals, tags
from gss_assets.orchestration.cancellation import StepControl, current_step
from gss_assets.orchestration.instance import as_outage
from gss_assets.orchestration.rehearsal import obstacle_to_threads
from gss_assets.orchestration.run_cleanup import close_execution
from gss_assets.orchestration.summary import summarize
from gss_assets.settings import current_settings

if TYPE_CHECKING:
    from gss_assets.orchestration.internals import OrchestrationContext, Plan, Progress, RunContext, Step

_TICK_SECONDS = 0.2
# A step that asks for more time after a cancel, to finish a commit or to stop a remote job, gets this many graces.
_LONGEST_CANCEL_IN_GRACES = 12


class _Finished(NamedTuple):
    step_key: str
    events: list[dg.DagsterEvent]


class ThreadExecutor(dg.Executor):
    """Runs steps on threads, or hands the run to `stock` on a Dagster where that does not work."""

    def __init__(self, stock: dg.Executor, max_concurrent: int, max_local: int) -> None:
        self._stock = stock
        self._max_concurrent = max(max_concurrent, 1)
        self._max_local = max(max_local, 1)

    @property
    def retries(self) -> Any:
        return self._stock.retries

    def execute(self, plan_context: OrchestrationContext, execution_plan: Plan) -> Iterator[dg.DagsterEvent]:
        prepare_process()
        instance, run = plan_context.instance, plan_context.dagster_run
        internals.reuse_event_log_engines(instance)
        if obstacle := obstacle_to_threads(instance):
            plan_context.log.warning(internals.warn_of_change(obstacle, "steps run on its in_process executor"))
            yield from self._stock.execute(plan_context, execution_plan)
        else:
            yield instance.report_engine_event(f"Running steps on threads (pid: {os.getpid()}).", run)
            yield from internals.with_resources(plan_context, execution_plan, self._run)

    def _run(self, context: RunContext, plan: Plan) -> Iterator[dg.DagsterEvent]:
        from_terminal = tags.FROM_TERMINAL in context.dagster_run.tags
        local_limit = {"key": tags.ENGINE, "value": "local", "limit": self._max_local}
        with ExitStack() as stack:
            if not from_terminal:
                yield stack.enter_context(internals.captured_output(context, plan))
            ranks = _ranks(context.job.get_definition())
            progress = stack.enter_context(internals.track(context, plan, ranks, self._max_concurrent, [local_limit]))
            steps = _Steps(context, progress)
            try:
                yield from steps.run()
            finally:
                steps.stop.set()
            if steps.cancelled and from_terminal:
                # Dagster reads an interrupt that nobody announced as a crash.
                context.instance.report_run_canceling(context.dagster_run)
            if any(tags.ENGINE in (step.tags or {}) for step in plan.steps):
                store = Environment.from_settings().store
                close_execution(store, context.run_id, cancelled=steps.cancelled)
                context.log.info(summarize(store, context.run_id))
            if steps.cancelled:
                raise dg.DagsterExecutionInterruptedError


class _Steps:
    """One run's steps. Only the executor's thread touches `progress`; the steps' threads report through a queue."""

    def __init__(self, context: RunContext, progress: Progress) -> None:
        self._context, self._progress = context, progress
        self._reports: queue.SimpleQueue[dg.DagsterEvent | _Finished] = queue.SimpleQueue()
        self._running: dict[str, StepControl] = {}
        self.stop = threading.Event()
        self.cancelled = False

    def run(self) -> Iterator[dg.DagsterEvent]:
        while self._progress.has_work():
            if self._progress.check_for_interrupts():
                yield from self._cancel()
                return
            for step in self._progress.get_steps_to_execute():
                self._start(step)
            yield from self._progress.concurrency_event_iterator(self._context)
            yield from self._collect()
            yield from self._progress.plan_events_iterator(self._context)

    def _start(self, step: Step) -> None:
        control = self._running[step.key] = StepControl(self.stop)
        step_context = self._progress.context_of(self._context, step)
        work = contextvars.copy_context().run
        threading.Thread(target=work, args=(self._work, step_context, control), name=step.key, daemon=True).start()

    def _work(self, step: dg.StepExecutionContext, control: StepControl) -> None:
        current_step.set(control)
        events = []
        try:
            for event in internals.step_events(step):
                events.append(event)
                self._reports.put(event)
        except dg.DagsterExecutionInterruptedError:
            pass  # already reported as the step's failure
        except Exception as error:
            if (outage := as_outage(error)) is None:
                raise
            logging.getLogger(__name__).error("Step %s could not report. %s", step.step.key, outage)
        finally:
            self._reports.put(_Finished(step.step.key, events))

    def _collect(self) -> Iterator[dg.DagsterEvent]:
        """Pass events on until a step finishes or a tick has gone by."""
        deadline = time.monotonic() + _TICK_SECONDS
        while (left := deadline - time.monotonic()) > 0:
            try:
                report = self._reports.get(timeout=left)
            except queue.Empty:
                return
            if not isinstance(report, _Finished):
                yield report
            elif self._running.pop(report.step_key, None) is not None:
                # Only now, so that a retry never starts beside the attempt before it.
                for event in report.events:
                    self._progress.handle_event(event)
                self._progress.verify_complete(self._context, report.step_key)
                self._progress.leave_pool(report.step_key)
                return

    def _cancel(self) -> Iterator[dg.DagsterEvent]:
        self.cancelled = True
        self._progress.mark_interrupted()
        self.stop.set()
        grace, started = current_settings().cancel_seconds, time.monotonic()
        while self._running:
            yield from self._collect()
            waited = time.monotonic() - started
            for key, control in list(self._running.items()) if waited > grace else ():
                if control.try_to_abandon() or waited > max(grace, 1) * _LONGEST_CANCEL_IN_GRACES:
                    del self._running[key]
                    self._progress.give_up(key)


def _ranks(job: dg.JobDefinition) -> Callable[[Step], float]:
    """The order in which steps start: that of its plan for a group's job, else by Dagster's priority tag."""
    listed: Any = job.metadata.get(tags.STEP_ORDER)
    positions = {key: position for position, key in enumerate(listed.value if listed else ())}
    return lambda step: positions.get(step.key, -int(step.tags.get(tags.PRIORITY, 0)))


@dg.executor(
    name="threads",
    config_schema={
        "max_concurrent": dg.Field(int, is_required=False, description="Steps at once (GSS_MAX_STEPS)."),
        "max_local": dg.Field(int, is_required=False, description="In-process loads at once (GSS_MAX_LOCAL_STEPS)."),
    },
)
def thread_executor(context: dg.InitExecutorContext) -> dg.Executor:
    """Runs each step on a thread of the run's process."""
    config: Mapping[str, Any] = context.executor_config
    stock: Any = dg.in_process_executor
    stock_context = dg.InitExecutorContext(context.job, stock, {"retries": {"enabled": {}}}, context.instance)
    return ThreadExecutor(
        stock.executor_creation_fn(stock_context),
        config.get("max_concurrent", current_settings().max_steps),
        config.get("max_local", current_settings().max_local_steps),
    )


def configured_executor() -> dg.ExecutorDefinition:
    known = {"threads": thread_executor, "multiprocess": dg.multiprocess_executor, "in_process": dg.in_process_executor}
    return known[current_settings().executor]
