"""What follows a Dagster run. Whoever sees the end first does it; repeating it changes nothing."""

import dagster as dg

from gss_assets.metadata import executions
from gss_assets.metadata.store import open_store
from gss_assets.model.outcome import Status
from gss_assets.operations.alerts import alert_failed_run

ENDED_BADLY = (dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED)


def close_execution(run_id: str, *, cancelled: bool) -> None:
    with open_store().write() as db:
        executions.abandon(db, run_id, Status.CANCELED if cancelled else Status.FAILED)


def follow_up(run: dg.DagsterRun) -> None:
    """Close the ledger rows that the run left open, and call the webhook if it failed."""
    close_execution(run.run_id, cancelled=run.status == dg.DagsterRunStatus.CANCELED)
    if run.status == dg.DagsterRunStatus.FAILURE:
        alert_failed_run(open_store(), run.run_id, run.job_name)
