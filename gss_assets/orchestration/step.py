"""The body of every generated asset."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, TypeVar

import dagster as dg

from gss_assets.errors import Cancelled, LoadError, MetadataUnavailable, TransientError
from gss_assets.lifecycle.attempt import Attempt
from gss_assets.lifecycle.work import Engine, PendingWrite, Work
from gss_assets.metadata.executions import LastStep
from gss_assets.model.checks import CheckResult, ChecksFailed
from gss_assets.model.names import NodeKey
from gss_assets.model.outcome import Outcome
from gss_assets.model.pipeline import RetryPolicy
from gss_assets.orchestration import internals, shown_status, tags
from gss_assets.orchestration.cancellation import step_control
from gss_assets.orchestration.deployment import Deployment
from gss_assets.orchestration.messages import worded
from gss_assets.orchestration.partitions import is_partitioned, on_calendar, start_of
from gss_assets.orchestration.results import as_failure, check_results, explain_skip, observation, outcome_metadata
from gss_assets.orchestration.run_options import RUN_OPTIONS, OpenRun
from gss_assets.planning.dates import is_per_day
from gss_assets.planning.ui_wording import for_ui
from gss_assets.redaction import redact

# The resource that gives each engine. The local engine needs none.
ENGINE_RESOURCES = {"spark": "pyspark", "fabric": "fabric", "databricks": "databricks"}
T = TypeVar("T")
Event = dg.Output[Any] | dg.AssetMaterialization | dg.AssetObservation | dg.AssetCheckResult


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
        self._has_policy = key.dataset in deployment.estate.policies
        self._is_partitioned = is_partitioned(deployment.estate, self._node)
        self._partition = context.run.tags.get(tags.PARTITION) if self._is_partitioned else None
        self._control = step_control()
        self._attempt: Attempt | None = None
        self._work: Work | None = None
        self._outcome: Outcome | None = None

    def events(self) -> Iterator[Event]:
        options = getattr(self._context.resources, RUN_OPTIONS)
        run: OpenRun = self._guarded(lambda: options.open(self._context, self._deployment))
        if self._node.key in run.nodes and not options.dry_run:
            yield from self._load(run)
            return
        self._hand_back(run.earlier_step(self._deployment, self._node.key, self._partition))
        if self._node.key in run.nodes:
            self._guarded(lambda: self._describe(run))
        elif run.execution.request.is_backfill and not is_per_day(self._deployment.estate, self._node):
            self._context.log.info("Left as it is: a backfill loads only datasets that keep each day apart.")
        else:
            self._context.log.info("Left out by the run config.")
        yield internals.NothingNew(None)
        yield from self._conclude_checks(())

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
            yield internals.NothingNew(None)
        outcome = result if isinstance(result, Outcome) else self._outcome
        if outcome is None:
            raise dg.Failure("The IO manager did not commit the load. Use DeltaIOManager or a subclass of it.")
        yield from self._report(outcome, run.execution.request.snapshot_date)

    def _report(self, outcome: Outcome, day: date) -> Iterator[Event]:
        instance = self._context.instance
        if outcome.skipped:
            self._context.log.info(self._worded(explain_skip(outcome)))
        if not (is_shown := self._shows_as_load(outcome)):
            self._hand_back(None)
            yield observation(self._asset_key, outcome, self._partition)
        elif not self._counts_as_materialization(outcome):
            partition = day.isoformat() if on_calendar(self._deployment.estate, day) else None
            yield dg.AssetMaterialization(self._asset_key, metadata=outcome_metadata(outcome), partition=partition)
        yield from self._conclude_checks(outcome.checks)
        if is_shown and self._has_policy and shown_status.OTHER_DATE in outcome.details:
            shown_status.keep_present_latest(instance, self._asset_key, start_of(day))
            self._restate_checks(self._context.selected_asset_check_keys)

    def _conclude_checks(self, results: Collection[CheckResult]) -> Iterator[Event]:
        yield from check_results(self._asset_key, results)
        unjudged = self._checks_without(results)
        self._restate_checks(unjudged)
        for name, spec in self._context.assets_def.check_specs_by_output_name.items():
            if spec.blocking and spec.key in unjudged:
                yield dg.Output(None, name)  # or Dagster warns of it in each child

    def _checks_without(self, results: Collection[CheckResult]) -> set[dg.AssetCheckKey]:
        judged = {result.label for result in results}
        return {key for key in self._context.selected_asset_check_keys if key.name not in judged}

    def _restate_checks(self, keys: Iterable[dg.AssetCheckKey]) -> None:
        for key in keys:
            shown_status.restate_check(self._context.instance, self._context.run, key)

    def _hand_back(self, last: LastStep | None) -> None:
        shown_status.hand_back(self._context.instance, self._asset_key, self._partition, last)

    def _shows_as_load(self, outcome: Outcome) -> bool:
        if outcome.skipped:
            # Dagster's backfill waits for ever for an asset that succeeds without a materialization.
            return tags.BACKFILL in self._context.run.tags
        work = self._work
        is_backfill = work is not None and bool(work.request.window or work.trace.other_date)
        return self._is_partitioned or not (is_backfill and self._has_policy)

    def _counts_as_materialization(self, outcome: Outcome) -> bool:
        """Whether Dagster is to record its output as one, which for a partitioned asset needs the run's partition."""
        return self._shows_as_load(outcome) and (self._partition is not None or not self._is_partitioned)

    def _as_shown(self, outcome: Outcome) -> Outcome:
        """Marks a materialization that is not a load for the present."""
        if not self._shows_as_load(outcome) or not (outcome.skipped or (self._work and self._work.trace.other_date)):
            return outcome
        details = {**outcome.details, shown_status.OTHER_DATE: True}
        if "explanation" in details:
            details["explanation"] = for_ui(str(details["explanation"]))
        if "rows_kept" in details:
            details[tags.ROW_COUNT] = details["rows_kept"]
        return replace(outcome, details=details)

    def _start(self, run: OpenRun) -> Outcome | Delivery:
        log = self._context.log
        attempt = self._attempt = Attempt(
            self._deployment.environment.store,
            run.execution,
            run.order(self._deployment, self._node.key),
            delegated=self._node.is_remote,
            stop=self._control.stop,
            log=lambda message: log.info(self._worded(message)),
            log_warning=self._warn,
        )
        self._control.try_to_abandon = self._release_on_cancel
        work = attempt.begin()
        for warning in attempt.warnings:
            self._warn(warning)
        if isinstance(work, Outcome):
            return self._as_shown(work)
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
        self._outcome = self._as_shown(self._outcome)
        return self._outcome

    def _warn(self, warning: str) -> None:
        self._context.log.warning(self._worded(warning))

    def _worded(self, message: str) -> str:
        return worded(message, self._context.run, self._deployment.environment.connect())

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
        results = error.results if isinstance(error, ChecksFailed) else ()
        if results:
            internals.report_checks(self._context, check_results(self._asset_key, results))
        if not will_retry:
            self._restate_checks(self._checks_without(results))
        if self._attempt:
            # A run beside this one may have handed the asset back meanwhile.
            internals.claim_asset(self._context.instance, self._asset_key, self._partition, self._context.run.run_id)
        if will_retry:
            wait = retry.delay_seconds * 2**self._context.retry_number
            raise dg.RetryRequested(retry.max_retries, wait) from as_failure(error, self._worded)
        raise as_failure(error, self._worded)

    def _record(self, error: BaseException, *, will_retry: bool = False) -> None:
        try:
            if self._attempt:
                self._attempt.fail(error, will_retry=will_retry)
        except MetadataUnavailable as outage:
            held = " Its lock is still held: see `gss locks list` (LOCK-01)." if self._work else ""
            self._context.log.error(self._worded(f"The failure could not be recorded.{held} {outage}"))

    def _release_on_cancel(self) -> bool:
        """Give up the lock of a load that has not heard the cancel. Without it, that load can publish nothing."""
        if self._node.is_remote or (self._work and self._work.trace.intents):
            return False
        self._record(Cancelled(f"The run was cancelled while {self._node.key} was loading. Nothing was published."))
        return True
