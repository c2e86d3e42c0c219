"""Runs one node on Fabric or Databricks: attach to its unsettled run or launch one, wait, and tell how it went."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar

from sqlalchemy import Connection

from gss_assets.errors import InputError, LoadError
from gss_assets.lifecycle.work import Work, WorkOrder
from gss_assets.metadata import locks, remote_runs, watermarks
from gss_assets.metadata.remote_runs import RemoteRun
from gss_assets.metadata.rows import update_rows
from gss_assets.metadata.store import MetadataStore
from gss_assets.metadata.tables import run as run_table
from gss_assets.model.names import WHOLE_PIPELINE, NodeKey
from gss_assets.model.outcome import Outcome, Status
from gss_assets.remote import job_reports, launching
from gss_assets.remote.launch_requests import Launch
from gss_assets.remote.poll_budget import least_pause
from gss_assets.remote.runs import JobService, RemoteRunFailed, RunState
from gss_assets.remote.services import connect
from gss_assets.remote.tracking import TrackedRun, advise_forgetting
from gss_assets.remote.verdicts import RunVerdict
from gss_assets.remote.watching import RunWatcher, time_limit


@dataclass(frozen=True)
class RemoteEngine:
    name: ClassVar[str]
    token: str | None = field(default=None, repr=False)
    """Used instead of the credentials in the environment."""
    timeout: float | None = None
    """For each request, in seconds."""

    def describe(self, order: WorkOrder, store: MetadataStore) -> Mapping[str, Any]:
        return self._prepare(order, store).launch.describe()

    def run(self, work: Work) -> Outcome:
        with work.store.read() as db:
            inherited = remote_runs.unsettled(db, work.node.key)
        for run in inherited:
            if (outcome := self._take_over(work, run)) is not None:
                return outcome
        # Prepared only now, because settling an earlier run may have moved the watermark.
        prepared = self._prepare(work, work.store)
        service = self._connect(work, prepared.launch)
        follower = _RunFollower(work, service, launching.start_run(work, service, prepared))
        follower.announce("Started")
        follower.wait(ours=True)
        return follower.conclude()

    def _take_over(self, work: Work, run: RemoteRun) -> Outcome | None:
        """The outcome, when an earlier attempt's run is this very load. Otherwise None, once that run is settled."""
        prepared = self._prepare(work, work.store)
        if (run.engine, run.details.root) != (prepared.launch.engine, prepared.launch.root):
            raise RemoteRunFailed(
                f"An earlier {run.engine.title()} run of {run.node}, {run.remote_id or 'whose id is unknown'}, is at "
                f"{run.details.root}, where the pipeline no longer runs, so it cannot be checked. "
                + advise_forgetting(run.node),
                Status.UNKNOWN,
            )
        service = self._connect(work, replace(prepared.launch, path=run.details.path))
        tracked = TrackedRun(work.store, run)
        if run.remote_id is None and not launching.recover_lost_launch(work, service, tracked, prepared):
            return None
        with work.store.read() as db:
            same = run.details.fingerprint == prepared.details.fingerprint
            same = same and not job_reports.was_overtaken(db, work, run)
        follower = _RunFollower(work, service, tracked)
        follower.announce("Attaching to" if same else "Waiting for the end of another request's")
        state = follower.wait(ours=same)
        # A run that had already failed, or was being cancelled, is an earlier attempt's failure and not this one's.
        if same and (state.succeeded or (follower.watch.seen_alive and not run.details.cancelling)):
            return follower.conclude(f"It attached to the run launched at {run.launched:%Y-%m-%d %H:%M:%S} UTC.")
        follower.set_aside()
        return None

    def _prepare(self, order: WorkOrder, store: MetadataStore) -> launching.PreparedLaunch:
        prepared = launching.prepare_launch(order, store)
        if prepared.launch.engine != self.name:
            raise InputError(f"{order.node.key} runs on {prepared.launch.engine}, not on {self.name}. Use that engine.")
        return prepared

    def _connect(self, work: Work, launch: Launch) -> JobService:
        return connect(launch, token=self.token, timeout=self.timeout, stop=work.stop)


class FabricEngine(RemoteEngine):
    name = "fabric"


class DatabricksEngine(RemoteEngine):
    name = "databricks"


class _RunFollower:
    """A step following one run whose id is known."""

    def __init__(self, work: Work, service: JobService, tracked: TrackedRun) -> None:
        assert tracked.run.remote_id is not None
        self._work, self._service, self._tracked = work, service, tracked
        self._ours = False
        forget = advise_forgetting(work.node.key)
        self.watch = RunWatcher(
            service,
            tracked.run.remote_id,
            log=work.log,
            on_state=self._saw,
            on_cancel=tracked.cancelling,
            least_pause=partial(least_pause, work.store, tracked.run.engine),
            advice=f"The next attempt attaches to it rather than starting a second. {forget} .",
        )

    def announce(self, verb: str) -> None:
        link = f": {self.watch.link}" if self.watch.link else "."
        self._work.log(f"{verb} {self._service.client.name} run {self._tracked.run.remote_id}{link}")

    def wait(self, *, ours: bool) -> RunState:
        work, tracked, self._ours = self._work, self._tracked, ours
        self._trace()
        limit = time_limit(work.estate.pipelines[work.node.key.pipeline].options.timeout_minutes)
        try:
            return self.watch.until_end(tracked.run.launched, limit, first_pause=tracked.first_pause, ours=ours)
        except BaseException:
            # A run that beat the cancellation stays unsettled, for the next attempt to take its success.
            if self.watch.final is not None and not self.watch.final.succeeded:
                self._hand_over(RunVerdict(work, self._service, tracked, self.watch))
            raise

    def conclude(self, *warnings: str) -> Outcome:
        """End the step with this run."""
        verdict, run = RunVerdict(self._work, self._service, self._tracked, self.watch), self._tracked.run
        self._hand_over(verdict)
        if isinstance(outcome := verdict.result, LoadError):
            raise outcome
        if self._tracked.found_by_search:
            warnings += ("Fabric's answer to the launch was lost; this was the only new run of the item.",)
        facts = {
            "remote_run_id": run.remote_id,
            "remote_run_url": self._work.trace.remote_url,
            "remote_state": run.state,
        }
        details = {**outcome.details, **{name: value for name, value in facts.items() if value}}
        return replace(outcome, details=details, warnings=(*warnings, *outcome.warnings))

    def set_aside(self) -> None:
        """Settle a run that is not this step's load, so that the step can launch its own."""
        work, run, trace = self._work, self._tracked.run, self._work.trace
        verdict = RunVerdict(work, self._service, self._tracked, self.watch)
        with work.store.write() as db:
            locks.ensure_held(db, work.lock)
            if isinstance(verdict.result, Outcome):
                self._confirm_for_earlier_attempt(db, verdict.result)
            job_reports.date_reports(db, work.estate, run)
            verdict.record(db, None)
        trace.remote_id = trace.remote_url = trace.on_close = None
        said = verdict.result if isinstance(verdict.result, LoadError) else f"Run {run.remote_id} succeeded."
        work.log(f"The earlier run is over, so this step launches its own. {said}")

    def _confirm_for_earlier_attempt(self, db: Connection, outcome: Outcome) -> None:
        """Advance the watermark, or our copy would read that run's rows again. One set by hand since then holds."""
        work, run = self._work, self._tracked.run
        spec, upper = work.node.watermark, outcome.watermark_out
        if spec and upper and not watermarks.values_set_since(db, run.node, run.launched):
            watermarks.advance(db, run.node, spec, upper, work.run_id)

    def _hand_over(self, verdict: RunVerdict) -> None:
        def close(db: Connection) -> None:
            self._link_run_row(db)
            verdict.record(db, self._work.lock.execution_id)

        self._work.trace.reported_task_id = verdict.report.task_run_id if verdict.report else None
        self._work.trace.counts = verdict.partial_counts()
        self._work.trace.on_close = close

    def _saw(self, state: RunState) -> None:
        self._tracked.saw(state)
        self._trace()

    def _trace(self) -> None:
        if self._ours:
            trace, run = self._work.trace, self._tracked.run
            trace.remote_id, trace.remote_url = run.remote_id, run.remote_url or self.watch.link
            trace.on_close = self._link_run_row

    def _link_run_row(self, db: Connection) -> None:
        """Put the link in the `run` row. That serves a whole pipeline, so only when it has no other dataset."""
        work = self._work
        if len(work.estate.members(NodeKey(work.node.key.pipeline, WHOLE_PIPELINE))) == 1:
            update_rows(db, run_table, {"run_id": work.run_id}, {"external_run_url": work.trace.remote_url})
