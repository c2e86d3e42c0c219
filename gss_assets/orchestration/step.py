"""The body of every generated asset."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import dagster as dg

from gss_assets.errors import Cancelled, LoadError, MetadataUnavailable, TransientError
from gss_assets.lifecycle.attempt import Attempt
from gss_assets.lifecycle.work import Engine, PendingWrite, Work
from gss_assets.model.checks import ChecksFailed
from gss_assets.model.names import NodeKey
from gss_assets.model.outcome import Outcome
from gss_assets.model.pipeline import REMOTE_ENGINES, RetryPolicy
from gss_assets.orchestration import internals
from gss_assets.orchestration.cancellation import step_control
from gss_assets.orchestration.deployment import Deployment
from gss_assets.orchestration.results import as_failure, check_results, observation, outcome_metadata
from gss_assets.orchestration.run_options import RUN_OPTIONS, OpenRun
from gss_assets.redaction import redact

# The resource that gives each engine. The local engine needs none.
ENGINE_RESOURCES = {"spark": "pyspark", "fabric": "fabric", "databricks": "databricks"}
T = TypeVar("T")
Event = dg.Output[Any] | dg.AssetObservation | dg.AssetCheckResult


@dataclass(frozen=True)
class Delivery:
    """The output of a generated asset that writes to the lake. Its IO manager commits it."""

    write: PendingWrite
    work: Work
    deployment: Deployment
    conclude: Callable[[Callable[[], Outcome]], Outcome]
    """Runs the commit, then confirms the load or records why not: the asset would see only GeneratorExit."""
    counts_as_materialization: Callable[[Outcome], bool]


def engine_from(resources: Any, name: str | None) -> Engine:
    if name in ENGINE_RESOURCES:
        engine: Engine = getattr(resources, ENGINE_RESOURCES[name]).engine()
        return engine
    from gss_assets.loading.engine import LakeEngine

    return LakeEngine()


class NodeStep:
    """One Dagster step of one node: it makes an attempt, and tells Dagster how that went."""

    def __init__(self, context: dg.AssetExecutionContext, deployment: Deployment, key: NodeKey) -> None:
        self._context, self._deployment = context, deployment
        self._node = deployment.estate.nodes[key]
        self._asset_key = deployment.asset_keys[key]
        self._control = step_control()
        self._attempt: Attempt | None = None
        self._work: Work | None = None
        self._outcome: Outcome | None = None

    def events(self) -> Iterator[Event]:
        options = getattr(self._context.resources, RUN_OPTIONS)
        run: OpenRun = self._guarded(lambda: options.open(self._context, self._deployment))
        if self._node.key not in run.nodes:
            self._context.log.info("Left out by the run config.")
            yield _nothing_new()
        elif options.dry_run:
            self._guarded(lambda: self._describe(run))
            yield _nothing_new()
        else:
            yield from self._load(run)

    def _load(self, run: OpenRun) -> Iterator[Event]:
        result = self._guarded(lambda: self._start(run))
        if isinstance(result, Delivery):
            try:
                yield dg.Output(result, metadata={"engine": self._node.engine})
            finally:
                self._record(LoadError("The step ended before its IO manager stored the load."))
        elif self._counts_as_materialization(result):
            yield dg.Output(None, metadata=outcome_metadata(result))
        else:
            yield _nothing_new()
        outcome = result if isinstance(result, Outcome) else self._outcome
        if outcome is None:
            raise dg.Failure("The IO manager did not commit the load. Use DeltaIOManager or a subclass of it.")
        if not self._counts_as_materialization(outcome):
            yield observation(self._asset_key, outcome)
        yield from check_results(self._asset_key, outcome.checks)

    def _counts_as_materialization(self, outcome: Outcome) -> bool:
        """Whether to show it as a materialization, which makes the asset's freshness policy pass."""
        work = self._work
        is_backfill = work is not None and bool(work.request.window or work.trace.other_date)
        return not outcome.skipped and not (is_backfill and self._node.key.dataset in self._deployment.estate.policies)

    def _start(self, run: OpenRun) -> Outcome | Delivery:
        log = self._context.log
        attempt = self._attempt = Attempt(
            self._deployment.environment.store,
            run.execution,
            run.order(self._deployment, self._node.key),
            delegated=self._node.engine in REMOTE_ENGINES,
            stop=self._control.stop,
            log=lambda message: log.info(redact(message)),
            log_warning=self._warn,
        )
        self._control.try_to_abandon = self._release_on_cancel
        work = attempt.begin()
        for warning in attempt.warnings:
            self._warn(warning)
        if isinstance(work, Outcome):
            return work
        self._work = work
        result = engine_from(self._context.resources, self._node.engine).run(work)
        if isinstance(result, Outcome):
            return self._confirm(result)
        return Delivery(result, work, self._deployment, self._conclude, self._counts_as_materialization)

    def _conclude(self, commit: Callable[[], Outcome]) -> Outcome:
        return self._guarded(lambda: self._confirm(commit()))

    def _confirm(self, outcome: Outcome) -> Outcome:
        assert self._attempt and self._work
        self._attempt.confirm(outcome)
        for warning in outcome.all_warnings:
            self._warn(warning)
        task = {"task_run_id": self._work.trace.reported_task_id or self._work.task_run_id}
        # Of a remote job's table, all that is known is which load came last.
        self._context.set_data_version(
            self._asset_key, dg.DataVersion(self._work.trace.data_version or task["task_run_id"])
        )
        facts = {"snapshot_date": self._work.request.snapshot_date.isoformat(), **task, **outcome.details}
        self._outcome = replace(outcome, warnings=(*self._work.trace.warnings, *outcome.all_warnings), details=facts)
        return self._outcome

    def _warn(self, warning: str) -> None:
        self._context.log.warning(redact(warning))

    def _describe(self, run: OpenRun) -> None:
        engine = engine_from(self._context.resources, self._node.engine)
        described = engine.describe(run.order(self._deployment, self._node.key), self._deployment.environment.store)
        self._context.log.info(redact(f"Dry run: {json.dumps(described, ensure_ascii=False, default=str)}"))

    def _guarded(self, action: Callable[[], T]) -> T:
        """Whatever goes wrong is recorded, and then raised as Dagster understands it."""
        try:
            return action()
        except (KeyboardInterrupt, dg.DagsterExecutionInterruptedError):
            self._record(Cancelled(f"The run was cancelled while {self._node.key} was loading."))
            raise
        except BaseException as caught:  # noqa: BLE001 - a user's function may raise anything, even SystemExit
            error = caught
        pipeline = self._deployment.estate.pipelines.get(self._node.key.pipeline)
        retry = pipeline.options.retry if pipeline else RetryPolicy()
        will_retry = isinstance(error, TransientError) and self._context.retry_number < retry.max_retries
        self._record(error, will_retry=will_retry)
        if isinstance(error, ChecksFailed):
            internals.report_checks(self._context, check_results(self._asset_key, error.results))
        if will_retry:
            wait = retry.delay_seconds * 2**self._context.retry_number
            raise dg.RetryRequested(retry.max_retries, wait) from as_failure(error)
        raise as_failure(error)

    def _record(self, error: BaseException, *, will_retry: bool = False) -> None:
        try:
            if self._attempt:
                self._attempt.fail(error, will_retry=will_retry)
        except MetadataUnavailable as outage:
            held = " Its lock is still held: see `gss locks list` (LOCK-01)." if self._work else ""
            self._context.log.error(f"The failure could not be recorded.{held} {outage}")

    def _release_on_cancel(self) -> bool:
        """Give up the lock of a load that has not heard the cancel. Without it, that load can publish nothing."""
        if self._node.engine in REMOTE_ENGINES or (self._work and self._work.trace.intents):
            return False
        self._record(Cancelled(f"The run was cancelled while {self._node.key} was loading. Nothing was published."))
        return True


def _nothing_new() -> dg.Output[None]:
    return dg.Output(None, metadata=internals.NOT_A_MATERIALIZATION)
