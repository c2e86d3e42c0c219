"""Every private Dagster name that gss-assets uses. The orchestration tests cover each assumption made here."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import lru_cache
from typing import Any, cast

import dagster as dg
import sqlalchemy as sa
from dagster._core.definitions.definitions_load_context import DefinitionsLoadContext, DefinitionsLoadType
from dagster._core.definitions.job_base import IJob, InMemoryJob
from dagster._core.definitions.reconstruct import ReconstructableJob, ReconstructableRepository
from dagster._core.definitions.repository_definition import SINGLETON_REPOSITORY_NAME
from dagster._core.events import EngineEventData, StepMaterializationData
from dagster._core.execution.api import ExecuteRunWithPlanIterable, execute_run_iterator
from dagster._core.execution.compute_logs import create_compute_log_file_key
from dagster._core.execution.context.system import PlanExecutionContext as RunContext
from dagster._core.execution.context.system import PlanOrchestrationContext as OrchestrationContext
from dagster._core.execution.context.system import StepExecutionContext as StepContext
from dagster._core.execution.context_creation_job import PlanExecutionContextManager
from dagster._core.execution.plan.active import ActiveExecution
from dagster._core.execution.plan.execute_plan import _trigger_hook, dagster_event_sequence_for_step
from dagster._core.execution.plan.instance_concurrency_context import InstanceConcurrencyContext
from dagster._core.execution.plan.plan import ExecutionPlan as Plan
from dagster._core.execution.plan.step import ExecutionStep as Step
from dagster._core.execution.retries import RetryMode
from dagster._core.instance.utils import RUNLESS_JOB_NAME, RUNLESS_RUN_ID
from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteJobOrigin, RemoteRepositoryOrigin
from dagster._core.storage.event_log.sqlite.sqlite_event_log import SqliteEventLogStorage
from dagster._utils.interrupts import capture_interrupts
from dagster_shared.check import CheckError

__all__ = [
    "CheckError",
    "OrchestrationContext",
    "Plan",
    "RetryMode",
    "RunContext",
    "Step",
    "StepContext",
]

# The module, and so the name that Dagster gives its code location.
LOCATION = "gss_assets.definitions"
# On an Output: let the children run, but record no materialization.
NOT_A_MATERIALIZATION = {"__source_asset_observation__": True}
# On an op: it starts even after a parent failed, and decides for itself.
JUDGES_PARENTS_TAG = "gss/judges_parents"


class Progress(ActiveExecution):
    """Dagster's record of which steps may start, taught about steps that judge their own parents."""

    def _update(self) -> None:
        if broken := self._failed | self._abandoned:
            for key, parents in self._pending.items():
                if not parents.isdisjoint(broken) and JUDGES_PARENTS_TAG in self.get_step_by_key(key).tags:
                    self._pending[key] = parents - broken
        super()._update()

    def give_up(self, step_key: str) -> None:
        """Stop waiting for a step, and free its place in any pool."""
        if step_key in self._in_flight:
            self.mark_unknown_state(step_key)
        if self._instance_concurrency_context:
            self._instance_concurrency_context.free_step(step_key)


@contextmanager
def track(
    context: RunContext, plan: Plan, rank: Callable[[Step], float], limit: int, tag_limits: list[dict[str, Any]]
) -> Iterator[Progress]:
    with (
        InstanceConcurrencyContext(context.instance, context.dagster_run) as pools,
        Progress(plan, RetryMode.ENABLED, rank, limit, tag_limits, pools) as progress,
    ):
        yield progress


def with_resources(
    context: OrchestrationContext, plan: Plan, loop: Callable[[RunContext, Plan], Iterator[dg.DagsterEvent]]
) -> Iterator[dg.DagsterEvent]:
    """Run `loop` with the job's resources set up once, for all its steps."""
    yield dg.DagsterEvent.engine_event(
        context, "Running steps on threads.", EngineEventData.in_process(os.getpid(), plan.step_keys_to_execute)
    )
    manager = PlanExecutionContextManager(
        job=context.job,
        retry_mode=RetryMode.ENABLED,
        execution_plan=plan,
        run_config=context.run_config,
        dagster_run=context.dagster_run,
        instance=context.instance,
        raise_on_error=False,
        output_capture=context.output_capture,
    )
    yield from ExecuteRunWithPlanIterable(
        execution_plan=plan,
        iterator=lambda job_context, execution_plan: loop(job_context, execution_plan),
        execution_context_manager=manager,
    )


@contextmanager
def captured_output(context: RunContext, plan: Plan) -> Iterator[dg.DagsterEvent]:
    """Send the process's stdout and stderr to the run's page. Gives the event that links them."""
    logs = context.instance.compute_log_manager
    log_key = logs.build_log_key_for_run(context.run_id, create_compute_log_file_key())
    with logs.capture_logs(log_key) as captured:
        yield dg.DagsterEvent.capture_logs(context, list(plan.step_keys_to_execute), log_key, captured)


def reuse_event_log_engines(instance: dg.DagsterInstance) -> None:
    """Dagster's SQLite event log builds a SQLAlchemy engine, and compiles its statement anew, for every event.

    Connections still close after each one, because that is what wakes the UI's live view of a run.
    """
    storage = instance.event_log_storage
    if type(storage) is not SqliteEventLogStorage:
        return

    @lru_cache(maxsize=8)
    def engine_of(shard: str) -> sa.Engine:
        with SqliteEventLogStorage._connect(storage, shard) as first:
            return first.engine

    @contextmanager
    def connect(shard: str) -> Iterator[sa.Connection]:
        engine = engine_of(shard)
        with storage._db_lock, engine.begin() as connection:
            yield connection

    storage._connect = connect  # type: ignore[method-assign]


def step_events(step: StepContext) -> Iterator[dg.DagsterEvent]:
    """Run one step and then its hooks."""
    seen = []
    for event in dagster_event_sequence_for_step(step):
        seen.append(event)
        yield event
    yield from _trigger_hook(step, seen)


def report_checks(context: dg.AssetExecutionContext, results: Iterable[dg.AssetCheckResult]) -> None:
    """For results that cannot be yielded, because the step is about to fail inside its IO manager."""
    step = context.get_step_execution_context()
    for result in results:
        dg.DagsterEvent.asset_check_evaluation(step, result.to_asset_check_evaluation(step))


def withhold_materialization(context: dg.OutputContext) -> None:
    """For an IO manager that finds nothing to store. Dagster looks at the Output's metadata only afterwards."""
    cast("dict[str, Any]", context.output_metadata).update(NOT_A_MATERIALIZATION)


def planned_steps(context: dg.AssetExecutionContext) -> Sequence[str]:
    """The keys of all the steps of this run, also when this process runs only one of them."""
    return context.run.step_keys_to_execute or [node.name for node in context.job_def.nodes]


def stream_run(
    job: dg.JobDefinition | ReconstructableJob,
    instance: dg.DagsterInstance,
    run_config: Mapping[str, Any],
    tags: Mapping[str, str],
    selection: frozenset[dg.AssetKey] | None,
) -> tuple[str, Iterator[dg.DagsterEvent]]:
    """Like `execute_job`, but events come as they happen, and the job need not be importable."""
    whole: IJob = job if isinstance(job, ReconstructableJob) else InMemoryJob(job)
    load_data = None
    if isinstance(whole, ReconstructableJob):
        load_data = whole.get_repository_definition().repository_load_data  # type: ignore[union-attr]
        whole = whole.with_repository_load_data(load_data)
    reuse_event_log_engines(instance)
    # Without an origin, the UI could show the run but not re-execute it.
    repository = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin(LOCATION), SINGLETON_REPOSITORY_NAME)
    run = instance.create_run_for_job(
        whole.get_definition(),
        remote_job_origin=RemoteJobOrigin(repository, whole.get_definition().name),
        run_config=run_config,
        tags=tags,
        asset_selection=selection,
        job_code_origin=whole.get_python_origin() if isinstance(whole, ReconstructableJob) else None,
        repository_load_data=load_data,
    )

    def events() -> Iterator[dg.DagsterEvent]:
        with capture_interrupts():
            yield from execute_run_iterator(whole, run, instance)

    return run.run_id, events()


def importable_job(job_name: str) -> ReconstructableJob:
    return ReconstructableRepository.for_module(LOCATION, "defs").get_reconstructable_job(job_name)


def report_past_materialization(instance: dg.DagsterInstance, event: dg.AssetMaterialization, when: datetime) -> None:
    """The public way stamps it with the present, which would make an old load look fresh."""
    kind = dg.DagsterEventType.ASSET_MATERIALIZATION.value
    runless = dg.DagsterEvent(kind, RUNLESS_JOB_NAME, event_specific_data=StepMaterializationData(event))
    entry = dg.EventLogEntry(None, "DEBUG", "", RUNLESS_RUN_ID, when.timestamp(), None, RUNLESS_JOB_NAME, runless)
    instance.handle_new_event(entry)


def pinned(key: str, read: Callable[[], str]) -> str:
    """State that is read when the code location loads, and that every process of a run is then given instead.

    StateBackedComponent does the same, but fails when its module is imported by anything but Dagster's own loader.
    """
    loading = DefinitionsLoadContext.get()
    carried = loading.reconstruction_metadata if loading.load_type == DefinitionsLoadType.RECONSTRUCTION else {}
    state = str(carried[key]) if key in carried else read()
    loading.add_to_pending_reconstruction_metadata(key, state)
    return state


def run_of(context: dg.InputContext | dg.OutputContext) -> tuple[dg.DagsterInstance, dg.DagsterRun] | None:
    """The run in which an IO manager was called; None outside one, as in `load_asset_value`."""
    step = context._step_context
    return (step.instance, step.dagster_run) if step else None
