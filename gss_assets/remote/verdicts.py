"""What an ended run amounts to, once the service's word and the job's own report are put together."""

from dataclasses import replace

from sqlalchemy import Connection

from gss_assets.errors import InputError, LoadError
from gss_assets.lifecycle.work import Work
from gss_assets.metadata import watermarks
from gss_assets.model.history import Task
from gss_assets.model.outcome import GOOD_STATUSES, Action, Counts, Outcome, Status
from gss_assets.model.request import LoadRequest
from gss_assets.planning.commands import command
from gss_assets.remote import job_reports, managed_copies
from gss_assets.remote.fabric import FabricService
from gss_assets.remote.runs import JobService, RemoteRunFailed, RemoteRunUnlucky
from gss_assets.remote.tracking import TrackedRun, advise_forgetting
from gss_assets.remote.transport import Interrupted, RequestFailed, Unreachable, to_sentence
from gss_assets.remote.watching import RunWatcher


class RunVerdict:
    """The judgement of an ended run: `result` is the outcome or the error, and `record` writes what follows."""

    def __init__(self, work: Work, service: JobService, tracked: TrackedRun, watch: RunWatcher) -> None:
        assert watch.final is not None
        self._work, self._service, self._tracked = work, service, tracked
        self._name = f"{service.client.name} run {tracked.run.remote_id}"
        self._see = f" See {watch.link}" if watch.link else ""
        with work.store.read() as db:
            self._reports = job_reports.find_reports(db, work.estate, tracked.run)
            stored = watermarks.read_state(db, work.node.key).get("last_watermark")
        self._watermark_moved = stored != tracked.run.details.watermark
        self.result: Outcome | LoadError = self._completed() if watch.final.succeeded else watch.failure(watch.final)

    @property
    def report(self) -> Task | None:
        """The job's row that tells how the load ended."""
        task = self._reports.deciding
        failed = isinstance(self.result, LoadError)
        return None if task is None or (failed and job_reports.is_bystander_skip(task)) else task

    def partial_counts(self) -> Counts:
        """What a managed copy had moved when it failed."""
        run, service = self._tracked.run, self._service
        if isinstance(self.result, Outcome) or run.details.copy_query is None or not isinstance(service, FabricService):
            return Counts()
        return managed_copies.counts_so_far(service, run)

    def record(self, db: Connection, execution_id: str | None) -> None:
        ending = self.result.task_status if isinstance(self.result, LoadError) else Status.SUCCESS
        job_reports.reconcile_reports(db, self._tracked.run, self._reports, ending, execution_id)
        self._tracked.settle(db)

    def _completed(self) -> Outcome | LoadError:
        task = self._reports.deciding
        if task is None:
            return Outcome() if self._tracked.run.details.copy_query is None else self._copied()
        if task.status == Status.SKIPPED:
            action = task.decision if task.decision not in (None, Action.PROCESS) else None
            said = {"explanation": f"{self._name} decided that there was nothing to load."}
            return Outcome(action or Action.SKIP_FRESH, task.skip_reason, details=said, warnings=self._date_warnings())
        if task.status not in (*GOOD_STATUSES, Status.RUNNING):
            with self._work.store.read() as db:
                said_why = to_sentence(next(reversed(job_reports.logged_errors(db, task)), "it logged no error"))
            return RemoteRunFailed(f"{self._name} completed, but the job reported {task.status}: {said_why}{self._see}")
        return Outcome(counts=task.counts, warnings=self._watermark_warnings(task))

    def _copied(self) -> Outcome | LoadError:
        assert isinstance(self._service, FabricService)
        run = self._tracked.run
        try:
            outcome = managed_copies.read_outcome(self._work, self._service, run)
        except Interrupted:
            raise
        except RequestFailed as error:
            # Raised, not returned: the run stays unsettled, so that its rows are not copied again.
            raise (RemoteRunUnlucky if isinstance(error, Unreachable) else RemoteRunFailed)(
                f"{self._name} completed, but its activities could not be read. {error} The next attempt reads them "
                f"rather than copying again. {advise_forgetting(run.node)}",
                Status.UNKNOWN,
            ) from None
        except InputError as error:
            unmoved = " The watermark was not moved." if run.details.confirms_watermark else ""
            return RemoteRunFailed(f"{self._name} completed, but no copy can be confirmed. {error}{unmoved}{self._see}")
        node = self._work.node
        return replace(outcome, inputs=(node.source_table or node.key.dataset,), output=node.target_table)

    def _date_warnings(self) -> tuple[str, ...]:
        """For a job that skipped itself. gss-bi-udfs judges freshness without knowing which date a load was for."""
        work = self._work
        if not (work.trace.other_date or (work.last_load and work.last_load.other_date)):
            return ()
        return (
            f"The job took its last load for fresh, so it loaded nothing for {work.request.snapshot_date}. "
            "Have it import PipelineOrchestrator from gss_assets, or leave the decision to this step.",
        )

    def _watermark_warnings(self, task: Task) -> tuple[str, ...]:
        run = self._tracked.run
        if LoadRequest.from_json(run.request_json).window:
            if not self._watermark_moved:
                return ()
            restore = command("watermark set", run.node, run.details.watermark or "VALUE", "--reason", "backfill")
            return (f"The job moved the watermark during a backfill, which may skip rows. Put it back: {restore}",)
        ingestion = self._work.estate.ingestion_of(run.node)
        if task.status == Status.RUNNING and ingestion and ingestion.is_cdc and not self._watermark_moved:
            return ("The job neither closed its task nor confirmed a watermark, so its next run reads the same rows.",)
        return ()
