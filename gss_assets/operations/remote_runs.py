"""Unsettled remote runs as an operator sees them, and the two ways to settle a doubt about one."""

from dataclasses import replace
from typing import Any

from sqlalchemy import Connection

from gss_assets.errors import InputError
from gss_assets.metadata import locks, remote_runs
from gss_assets.metadata.remote_runs import RemoteRun
from gss_assets.metadata.store import MetadataStore
from gss_assets.model.estate import Estate
from gss_assets.model.history import HolderKind
from gss_assets.planning.lock_liveness import release_command
from gss_assets.remote.fabric import RUN_ID
from gss_assets.remote.job_reports import date_reports
from gss_assets.remote.status import describe_run


def list_unsettled(store: MetadataStore) -> list[dict[str, Any]]:
    estate = store.estate()
    with store.read() as db:
        runs = remote_runs.unsettled(db)
    return [
        {
            "pipeline_name": run.node.pipeline,
            "dataset": run.node.dataset,
            "execution_engine": run.engine,
            "launched_ts": run.launched,
            "remote_id": run.remote_id,
            "remote_url": run.remote_url,
            "remote_status": describe_run(estate, run),
        }
        for run in runs
    ]


def attach_by_hand(store: MetadataStore, dataset: str, pipeline: str | None, remote_id: str) -> RemoteRun:
    """Name the run that an unanswered launch started."""
    estate, remote_id = store.estate(), remote_id.strip().lower()
    with store.write() as db:
        run = _unwatched_run(db, estate, dataset, pipeline)
        if run.remote_id is not None:
            raise InputError(f"The launch of {run.node} already has its run, {run.remote_id}. Nothing was changed.")
        if not (RUN_ID.fullmatch(remote_id) if run.engine == "fabric" else remote_id.isdecimal()):
            raise InputError(f"{remote_id!r} is not the id of a {run.engine.title()} run. Copy it from the run's page.")
        if remote_runs.claimed(db, [remote_id]):
            raise InputError(f"Run {remote_id} belongs to another launch. Compare the runs' parameters again.")
        run = replace(run, remote_id=remote_id, state="named by hand")
        remote_runs.save(db, run)
    return run


def forget_by_hand(store: MetadataStore, dataset: str, pipeline: str | None, reason: str, person: str) -> RemoteRun:
    """Settle the node's run unseen, so that the next attempt launches a new one."""
    if not reason.strip():
        raise InputError("Forgetting a run needs a reason. Say what you checked; it is kept with the run.")
    estate = store.estate()
    with store.write() as db:
        run = _unwatched_run(db, estate, dataset, pipeline)
        date_reports(db, estate, run)
        remote_runs.settle(db, run, f"{remote_runs.FORGOTTEN_BY}{person}: {reason.strip()}")
    return run


def _unwatched_run(db: Connection, estate: Estate, dataset: str, pipeline: str | None) -> RemoteRun:
    key = estate.find(dataset, pipeline)
    runs = remote_runs.unsettled(db, key)
    if not runs:
        raise InputError(f"{key} has no unsettled remote run. See `gss remote list`.")
    for holder in locks.holders(db, estate):
        if holder.node == key and holder.kind == HolderKind.DELEGATED:
            raise InputError(
                f"Run {holder.run_id} holds {key} and may be following that run. Cancel it, or if it has died, "
                f"release its lock first: {release_command(holder)}"
            )
    return runs[0]
