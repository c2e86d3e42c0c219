"""What follows a Dagster run. Whoever sees the end first does it; repeating it changes nothing."""

import dagster as dg

from gss_assets.lifecycle.lock_waiting import has_stopped
from gss_assets.metadata import executions
from gss_assets.metadata.store import MetadataStore
from gss_assets.model.history import Holder
from gss_assets.model.outcome import Status
from gss_assets.operations.alerts import alert_failed_run
from gss_assets.orchestration import internals, tags


def close_execution(store: MetadataStore, run_id: str, *, cancelled: bool) -> None:
    with store.write() as db:
        executions.abandon(db, run_id, Status.CANCELED if cancelled else Status.FAILED)


def close_ledger_and_alert(store: MetadataStore, run: dg.DagsterRun) -> None:
    """Close the ledger rows that the run left open, and call the webhook if it failed."""
    close_execution(store, run.run_id, cancelled=run.status == dg.DagsterRunStatus.CANCELED)
    if run.status == dg.DagsterRunStatus.FAILURE:
        alert_failed_run(store, run.run_id, run.job_name)


def end_dead_run(instance: dg.DagsterInstance, holder: Holder) -> None:
    """Mark a killed `gss run` as failed. Nothing watches over one, so it would keep its place in the run queue."""
    run = instance.get_run_by_id(holder.execution_id) if holder.execution_id and has_stopped(holder) else None
    if run is not None and tags.FROM_TERMINAL in run.tags and not run.is_finished:
        instance.report_run_failed(run, f"Its process is gone, and its lock on {holder.node} was released.")
    if run is not None and (run.is_finished or tags.FROM_TERMINAL in run.tags):
        internals.free_pool_slots(instance, run.run_id)
