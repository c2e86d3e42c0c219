"""Every private Dagster name that gss-assets uses, and what happens instead on a Dagster that has changed one."""

from __future__ import annotations

import inspect
import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any, cast
from uuid import uuid4

import dagster as dg
import sqlalchemy as sa

from gss_assets.orchestration import tags

if TYPE_CHECKING:
    from dagster._core.execution.context.system import PlanExecutionContext, PlanOrchestrationContext
    from dagster._core.execution.plan.plan import ExecutionPlan
    from dagster._core.execution.plan.step import ExecutionStep

    RunContext = PlanExecutionContext
    OrchestrationContext = PlanOrchestrationContext
    Plan = ExecutionPlan
    Step = ExecutionStep

# What the thread executor needs. Other private names are imported where they are used, so each can fail alone.
MISSING_IMPORT = None
try:
    from dagster._core.execution.api import ExecuteRunWithPlanIterable
    from dagster._core.execution.context_creation_job import PlanExecutionContextManager
    from dagster._core.execution.plan.active import ActiveExecution
    from dagster._core.execution.plan.execute_plan import _trigger_hook, dagster_event_sequence_for_step
    from dagster._core.execution.plan.instance_concurrency_context import InstanceConcurrencyContext
except ImportError as error:
    MISSING_IMPORT, ActiveExecution = str(error), object  # type: ignore[misc, assignment]
try:
    from dagster_shared.check import CheckError as CheckError
except ImportError:
    CheckError = Exception  # type: ignore[misc, assignment]

# The versions on which the orchestration tests have passed.
TESTED_VERSIONS = {"1.13.27", "1.13.35"}
# The module, and so the name that Dagster gives its code location.
LOCATION = "gss_assets.definitions"
# On an Output: let the children run, but record no materialization.
NOT_A_MATERIALIZATION = {"__source_asset_observation__": True}
_RESTATED = "This run made the asset's last attempt. Another run has planned it since, and had nothing to do."
# On an op: it starts even after a parent failed, and decides for itself.
JUDGES_PARENTS_TAG = "gss/judges_parents"


def warn_of_change(cause: object, consequence: str) -> str:
    """Say on stderr that a private part of Dagster has changed. Returns the message."""
    message = f"gss-assets does not fully support Dagster {dg.__version__} ({cause}), so {consequence}."
    logging.getLogger(__name__).warning("%s Upgrade gss-assets, or go back to an earlier Dagster.", message)
    return message


@contextmanager
def _unless_changed(consequence: str) -> Iterator[None]:
    """Leave the block with a warning if a private name in it is gone or takes other arguments."""
    try:
        yield
    except (ImportError, AttributeError, TypeError) as error:
        warn_of_change(error, consequence)


class Progress(ActiveExecution):
    """Dagster's record of which steps may start, taught about steps that judge their own parents."""

    def __init__(self, pools: InstanceConcurrencyContext, *arguments: Any) -> None:
        super().__init__(*arguments, instance_concurrency_context=pools)  # type: ignore[misc]
        self._pools = pools
        self._given_a_slot: set[str] = set()
        self._spared: Counter[str] = Counter()

    def get_steps_to_execute(self, limit: int | None = None) -> Sequence[Step]:
        """Leaves out the steps of a pool that is full.

        Dagster counts a step that waits for a slot as running, so a few of them would keep every other step from
        starting, even the one that has been given the slot.
        """
        waiting = [self.get_step_by_key(key) for key in self._pools.pending_claim_steps()]
        self._given_a_slot.update(step.key for step in waiting if self._claim(step))
        full = {_pool_of(step) for step in waiting if step.key not in self._given_a_slot}
        ready = [key for key in self._executable if key not in self._given_a_slot]
        held_back = {key for key in ready if _pool_of(self.get_step_by_key(key)) in full} if full else set()
        self._executable: list[str] = [key for key in self._executable if key not in held_back]
        try:
            return super().get_steps_to_execute(limit)
        finally:
            self._executable += held_back

    def _claim(self, step: Step) -> bool:
        return self._pools.claim(str(_pool_of(step)), step.key, int(step.tags.get(tags.PRIORITY, 0)))

    def leave_pool(self, step_key: str) -> None:
        """Free the step's slot, if it has one, and let the steps that wait for one ask again at once."""
        self._given_a_slot.discard(step_key)
        self._pools.free_step(step_key)
        timeouts = self._pools._pending_timeouts
        timeouts.update(dict.fromkeys(timeouts, 0.0))

    def return_unused_slots(self) -> None:
        """Those of steps that a cancel kept from starting."""
        for step_key in self._given_a_slot - self._in_flight:
            self.leave_pool(step_key)

    def get_steps_to_abandon(self) -> Sequence[Step]:
        doomed = super().get_steps_to_abandon()
        for step in doomed:
            if JUDGES_PARENTS_TAG in step.tags:
                # A retry that is due rejoins the queue, in order and within the limits, whatever its parents did.
                self.mark_up_for_retry(step.key, at_time=time.time())
                self._spared[step.key] += 1
        return [step for step in doomed if JUDGES_PARENTS_TAG not in step.tags]

    def context_of(self, run: RunContext, step: Step) -> dg.StepExecutionContext:
        """The context in which to run a step. Being spared does not count among its retries."""
        known = self.get_known_state()
        attempts = Counter(known.previous_retry_attempts) - self._spared
        return run.for_step(step, known._replace(previous_retry_attempts=attempts))

    def has_work(self) -> bool:
        complete: Any = self.is_complete  # a property in Dagster 1.13.27, a method in 1.13.35
        return not (complete() if callable(complete) else complete)

    def give_up(self, step_key: str) -> None:
        """Stop waiting for a running step, and free its place in any pool."""
        self.mark_unknown_state(step_key)
        self.leave_pool(step_key)


def _pool_of(step: Step) -> str | None:
    return step.pool or step.tags.get("dagster/concurrency_key")


def free_pool_slots(instance: dg.DagsterInstance, run_id: str) -> None:
    """Of a run that has ended. One that was killed still holds them."""
    with _unless_changed("the pool slots of a killed run must be freed in the UI"):
        if instance.event_log_storage.supports_global_concurrency_limits:
            instance.event_log_storage.free_concurrency_slots_for_run(run_id)


def translation_resolver(variable: str) -> dg.Resolver:
    """What turns a component's `translation` into a function of a spec and one more value, as in Dagster's own."""
    from dagster.components.utils.translation import TranslationFnResolver

    return TranslationFnResolver(lambda value: {variable: value})


@contextmanager
def track(
    context: RunContext, plan: Plan, rank: Callable[[Step], float], limit: int, tag_limits: list[dict[str, Any]]
) -> Iterator[Progress]:
    with (
        InstanceConcurrencyContext(context.instance, context.dagster_run) as pools,
        Progress(pools, plan, context.retry_mode, rank, limit, tag_limits) as progress,
    ):
        try:
            yield progress
        finally:
            progress.return_unused_slots()


def with_resources(
    context: OrchestrationContext, plan: Plan, loop: Callable[[RunContext, Plan], Iterator[dg.DagsterEvent]]
) -> Iterator[dg.DagsterEvent]:
    """Run `loop` with the job's resources set up once, for all its steps."""
    manager = PlanExecutionContextManager(
        job=context.job,
        retry_mode=context.retry_mode,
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
    log_key = logs.build_log_key_for_run(context.run_id, uuid4().hex[:8])
    with logs.capture_logs(log_key) as captured:
        yield dg.DagsterEvent.capture_logs(context, list(plan.step_keys_to_execute), log_key, captured)


def reuse_event_log_engines(instance: dg.DagsterInstance) -> None:
    """Keep the SQLite event log from building an engine for every event, which costs a fifth of an idle asset's time.

    Connections still close after each one, because that is what wakes the UI's live view of a run.
    """
    storage: Any = instance.event_log_storage
    if type(storage).__name__ != "SqliteEventLogStorage" or dg.__version__ not in TESTED_VERSIONS:
        return

    @lru_cache(maxsize=8)
    def engine_of(shard: str) -> sa.Engine:
        with type(storage)._connect(storage, shard) as first:
            return cast("sa.Engine", first.engine)

    @contextmanager
    def connect(shard: str) -> Iterator[sa.Connection]:
        engine = engine_of(shard)
        with storage._db_lock, engine.begin() as connection:
            yield connection

    storage._connect = connect


def step_events(step: dg.StepExecutionContext) -> Iterator[dg.DagsterEvent]:
    """Run one step and then its hooks."""
    seen = []
    for event in dagster_event_sequence_for_step(step):
        seen.append(event)
        yield event
    yield from _trigger_hook(step, seen)


def report_checks(context: dg.AssetExecutionContext, results: Iterable[dg.AssetCheckResult]) -> None:
    """Record check results that cannot be yielded, because the step is about to fail inside its IO manager."""
    with _unless_changed("the checks of a failed load show only in its error"):
        step = context.get_step_execution_context()
        for result in results:
            dg.DagsterEvent.asset_check_evaluation(step, result.to_asset_check_evaluation(step))


def withhold_materialization(context: dg.OutputContext) -> None:
    """Record no materialization for this output. Dagster looks at its metadata only after the IO manager has run."""
    cast("dict[str, Any]", context.output_metadata).update(NOT_A_MATERIALIZATION)


class _HiddenMarker(dict[str, Any]):
    def __contains__(self, name: object) -> bool:
        return name in NOT_A_MATERIALIZATION or super().__contains__(name)


class NothingNew(dg.Output[None]):
    """An output that lets the children run and records no materialization, without Dagster's marker in the log."""

    @property
    def metadata(self) -> Any:
        return _HiddenMarker(super().metadata)


def _store_event(instance: dg.DagsterInstance, run_id: str | None, kind: str, data: Any, message: str = "") -> None:
    # An event outside any run has an empty job name and run id.
    event = dg.DagsterEvent(kind, "", event_specific_data=data, message=message)
    instance.handle_new_event(dg.EventLogEntry(None, "DEBUG", "", run_id or "", time.time(), None, "", event))


def attribute_asset(
    instance: dg.DagsterInstance, asset_key: dg.AssetKey, partition: str | None, run_id: str | None
) -> None:
    """Make that run, or none, the last to have planned the asset. The UI colours the asset by it."""
    with _unless_changed("an asset that a failed run skipped shows as failed"):
        from dagster._core.events import AssetMaterializationPlannedData

        planned = AssetMaterializationPlannedData(asset_key, partition)
        _store_event(instance, run_id, "ASSET_MATERIALIZATION_PLANNED", planned, _RESTATED)


def claim_asset(instance: dg.DagsterInstance, asset_key: dg.AssetKey, partition: str | None, run_id: str) -> None:
    """Make this run the last to have planned the asset, unless it is already."""
    with _unless_changed("a failed asset may not show as failed"):
        latest = instance.get_latest_planned_materialization_info(asset_key, partition)
        if latest is None or latest.run_id != run_id:
            attribute_asset(instance, asset_key, partition, run_id)


def last_evaluation(instance: dg.DagsterInstance, key: dg.AssetCheckKey) -> tuple[str, dg.AssetCheckEvaluation] | None:
    """A check's newest result, and the run that gave it."""
    with _unless_changed("a check that a run did not evaluate shows as skipped"):
        from dagster._core.storage.asset_check_execution_record import COMPLETED_ASSET_CHECK_EXECUTION_RECORD_STATUSES

        ended = COMPLETED_ASSET_CHECK_EXECUTION_RECORD_STATUSES
        for record in instance.event_log_storage.get_asset_check_execution_history(key, 1, status=ended):
            return (record.run_id, record.evaluation) if record.evaluation else None
    return None


def report_check(
    instance: dg.DagsterInstance,
    run: dg.DagsterRun | None,
    key: dg.AssetCheckKey,
    result: dg.AssetCheckEvaluation | None,
) -> None:
    """Record a result for the asset's latest materialization. With no result and no run, the check reads Skipped."""
    with _unless_changed("a check that a run did not evaluate shows as skipped"):
        from dagster._core.definitions.asset_checks import asset_check_evaluation as parts
        from dagster_shared.record import replace

        if result is None:
            planned = parts.AssetCheckEvaluationPlanned(asset_key=key.asset_key, check_name=key.name)
            _store_event(instance, None, "ASSET_CHECK_EVALUATION_PLANNED", planned)
            return
        for record in instance.fetch_materializations(key.asset_key, limit=1).records:
            target = parts.AssetCheckEvaluationTargetMaterializationData(
                storage_id=record.storage_id, run_id=record.run_id, timestamp=record.timestamp
            )
            result = replace(result, target_materialization_data=target)
        message = f"Check {key.name} was not evaluated again. Its last result stands."
        _store_event(instance, run.run_id if run else None, "ASSET_CHECK_EVALUATION", result, message)


def planned_steps(context: dg.AssetExecutionContext) -> Sequence[str]:
    """The keys of all the steps of this run, also when this process runs only one of them."""
    return context.run.step_keys_to_execute or [node.name for node in context.job_def.nodes]


def stream_run(
    job: dg.JobDefinition,
    instance: dg.DagsterInstance,
    run_config: Mapping[str, Any],
    tags: Mapping[str, str],
    selection: frozenset[dg.AssetKey] | None,
) -> tuple[str, Iterator[dg.DagsterEvent]]:
    """Like `execute_job`, but events come as they happen, and the job need not be importable."""
    reuse_event_log_engines(instance)
    run_id = str(uuid4())
    options: dict[str, Any] = {"run_id": run_id, "run_config": run_config, "tags": tags, "asset_selection": selection}

    def streamed() -> Iterator[dg.DagsterEvent]:
        with capture_interrupts():
            yield from execute_run_iterator(whole, run, instance)

    def at_the_end() -> Iterator[dg.DagsterEvent]:
        yield from job.execute_in_process(instance=instance, raise_on_error=False, **options).all_events

    with _unless_changed("steps run one after another and are reported at the end"):
        from dagster._core.definitions.job_base import InMemoryJob
        from dagster._core.definitions.reconstruct import ReconstructableRepository
        from dagster._core.execution.api import execute_run_iterator
        from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteJobOrigin, RemoteRepositoryOrigin
        from dagster._utils.interrupts import capture_interrupts

        whole: Any = InMemoryJob(job)
        inspect.signature(execute_run_iterator).bind(whole, None, instance)  # while there is no run to leave behind
        # Without an origin, the UI could show the run but not re-execute it.
        repository = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin(LOCATION), "__repository__")
        origin: dict[str, Any] = {"remote_job_origin": RemoteJobOrigin(repository, job.name)}
        if job.executor_def is dg.multiprocess_executor:
            whole = ReconstructableRepository.for_module(LOCATION, "defs").get_reconstructable_job(job.name)
            load_data = whole.get_repository_definition().repository_load_data
            whole = whole.with_repository_load_data(load_data)
            origin |= {"job_code_origin": whole.get_python_origin(), "repository_load_data": load_data}
        run = instance.create_run_for_job(whole.get_definition(), **options, **origin)
        return run_id, streamed()
    return run_id, at_the_end()


def report_past_materialization(instance: dg.DagsterInstance, event: dg.AssetMaterialization, when: datetime) -> None:
    """Record a load as of `when`. The public way stamps it with the present, which would make it look fresh."""
    with _unless_changed("loads made outside Dagster are not shown in it"):
        from dagster._core.events import StepMaterializationData

        # An event outside any run has an empty job name and run id.
        runless = dg.DagsterEvent("ASSET_MATERIALIZATION", "", event_specific_data=StepMaterializationData(event))
        instance.handle_new_event(dg.EventLogEntry(None, "DEBUG", "", "", when.timestamp(), None, "", runless))


def pinned(key: str, read: Callable[[], str]) -> str:
    """State that is read when the code location loads, and that every process of a run is then given instead.

    StateBackedComponent does the same, but fails when its module is imported by anything but Dagster's own loader.
    """
    with _unless_changed("each process of a run reads the metadata anew"):
        from dagster._core.definitions.definitions_load_context import DefinitionsLoadContext, DefinitionsLoadType

        loading = DefinitionsLoadContext.get()
        carried = loading.reconstruction_metadata if loading.load_type == DefinitionsLoadType.RECONSTRUCTION else {}
        state = str(carried[key]) if key in carried else read()
        loading.add_to_pending_reconstruction_metadata(key, state)
        return state
    return read()


def run_of(context: dg.InputContext | dg.OutputContext) -> tuple[dg.DagsterInstance, dg.DagsterRun] | None:
    """The run in which an IO manager was called; None outside one, as in `load_asset_value`."""
    try:
        return context.step_context.instance, context.step_context.dagster_run
    except dg.DagsterInvariantViolationError:
        return None
