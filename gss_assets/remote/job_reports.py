"""A launched job's own `task_run` rows: finding them, and squaring them with how the run ended."""

from dataclasses import dataclass, replace
from datetime import timedelta

from sqlalchemy import Connection, select

from gss_assets.errors import LockLost
from gss_assets.lifecycle.work import Work
from gss_assets.metadata import additions, ledger, watermarks
from gss_assets.metadata.remote_runs import REPORT_MARGIN, LaunchDetails, RemoteRun
from gss_assets.metadata.rows import find_row, update_rows, upsert
from gss_assets.metadata.tables import error_log, task_run
from gss_assets.metadata.tasks import tasks_since
from gss_assets.model.clock import now
from gss_assets.model.estate import Estate, Node
from gss_assets.model.history import Task
from gss_assets.model.outcome import GOOD_STATUSES, Action, Status
from gss_assets.model.request import LoadRequest
from gss_assets.planning.dates import other_date_of

# A job may date its rows in any zone. They are told from older rows by id; this only bounds how many ids are kept.
# It is a day less than the baseline covers, so that nothing old slips in between the two.
_CLOCK_MARGIN = REPORT_MARGIN - timedelta(days=1)


@dataclass(frozen=True)
class JobReports:
    tasks: list[Task]
    """Oldest first."""

    @property
    def deciding(self) -> Task | None:
        """The job's last try. A skip counts only when it stands alone: it may be a bystander's."""
        loads = [task for task in self.tasks if task.status != Status.SKIPPED]
        return next(reversed(loads or self.tasks), None)


def with_baseline(db: Connection, work: Work, details: LaunchDetails) -> LaunchDetails:
    """Note what the metadata holds just before a launch."""
    tasks = tasks_since(db, work.estate, now() - REPORT_MARGIN, work.node.key)
    known = [task.task_run_id for task in tasks if task.task_run_id and task.execution_id is None]
    return replace(details, known_tasks=known, watermark=watermarks.read_state(db, work.node.key).get("last_watermark"))


def find_reports(db: Connection, estate: Estate, run: RemoteRun) -> JobReports:
    known = set(run.details.known_tasks)
    tasks = [
        task
        for task in tasks_since(db, estate, run.launched - _CLOCK_MARGIN, run.node)
        if task.execution_id is None and task.task_run_id not in known and not _closed_by_release(db, task)
    ]
    if run.details.copy_query is not None:
        tasks = [task for task in tasks if task.status != Status.SKIPPED]  # a managed pipeline decides nothing
    return JobReports(sorted(tasks, key=lambda task: task.started or task.ended or run.launched))


def date_reports(db: Connection, estate: Estate, run: RemoteRun) -> None:
    """For a run that is no step's load: keep what its job reported for another date from passing for the present."""
    node = estate.nodes.get(run.node) or Node(run.node)
    if day := other_date_of(estate, node, LoadRequest.from_json(run.request_json)):
        for task in find_reports(db, estate, run).tasks:
            own = {"pipeline_name": run.node.pipeline, "other_date": day.isoformat()}
            upsert(db, additions.task, {"task_run_id": task.task_run_id} | own)


def was_overtaken(db: Connection, work: Work, run: RemoteRun) -> bool:
    """Whether a step has since stood on this run's load without attaching to it, as a skip does."""
    later = tasks_since(db, work.estate, run.launched, run.node)
    return any(
        task.execution_id and task.status in GOOD_STATUSES and task.started and task.started > run.launched
        for task in later
    )


def logged_errors(db: Connection, task: Task) -> list[str]:
    """What the job itself wrote to `error_log`, oldest first."""
    name = select(task_run.c.task_name).where(task_run.c.task_run_id == task.task_run_id).scalar_subquery()
    logged = select(error_log.c.message).where(
        error_log.c.run_id == task.run_id,
        error_log.c.task_name == name,
        error_log.c.error_type.is_distinct_from(LockLost.__name__),
    )
    return [message or "" for message in db.scalars(logged.order_by(error_log.c.created_ts))]


def is_bystander_skip(task: Task) -> bool:
    return task.status == Status.SKIPPED and task.decision == Action.SKIP_ALREADY_RUNNING


def reconcile_reports(
    db: Connection, run: RemoteRun, reports: JobReports, ending: str, execution_id: str | None
) -> None:
    """Close what the job left open, and take back a success that the run did not bear out."""
    deciding = reports.deciding
    for task in reports.tasks:
        assert task.task_run_id is not None
        if task.status == Status.RUNNING:
            _close_task(db, task, ending if task is deciding else None)
        elif ending != Status.SUCCESS and _claims_success(task, deciding):
            # A row of ours beside it would leave this one to count as a fresh load.
            update_rows(db, task_run, {"task_run_id": task.task_run_id}, {"status": str(ending)})
        if not is_bystander_skip(task) and (task is deciding or task.status != Status.SKIPPED):
            _tie_to_run(db, run, task, execution_id)
        ledger.close_run_if_done(db, task.run_id)


def _claims_success(task: Task, deciding: Task | None) -> bool:
    return task.status == Status.SUCCESS or (
        task is deciding and task.status == Status.SKIPPED and not is_bystander_skip(task)
    )


def _close_task(db: Connection, task: Task, ending: str | None) -> None:
    """Close a task. With no ending it is a try that died before a later one, and must not become the newest."""
    assert task.task_run_id is not None
    if ending is None:
        ledger.close_task(db, task.task_run_id, Status.FAILED, end_ts=task.started, duration_ms=None)
    else:
        ledger.close_task(db, task.task_run_id, ending, end_ts=max(now(), task.started or now()))


def _tie_to_run(db: Connection, run: RemoteRun, task: Task, execution_id: str | None) -> None:
    row = {"task_run_id": task.task_run_id}
    update_rows(db, task_run, row | {"external_task_run_id": None}, {"external_task_run_id": run.remote_id})
    if window := LoadRequest.from_json(run.request_json).window:
        # A job that does not say so would make its backfill look like a fresh load.
        columns = ledger.request_columns(window, {})
        update_rows(db, task_run, row, {name: value for name, value in columns.items() if value is not None})
    own = {"pipeline_name": run.node.pipeline, "execution_id": execution_id, "request_json": run.request_json}
    upsert(db, additions.task, row | own)


def _closed_by_release(db: Connection, task: Task) -> bool:
    """Whether a person closed the task. Such a row tells what they assumed, not how the job ended."""
    if task.status in (*GOOD_STATUSES, Status.RUNNING):
        return False
    released = find_row(db, additions.lock_history, task_run_id=task.task_run_id, is_manual=True)
    return released is not None and not logged_errors(db, task)
