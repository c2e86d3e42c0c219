"""Locks as an operator sees them: the evidence, and releasing one by hand."""

import logging
from collections.abc import Callable
from typing import Any

from gss_assets.errors import InputError, LockLost, did_you_mean
from gss_assets.lifecycle.fencing import fence_earlier_writer
from gss_assets.lifecycle.lock_waiting import has_stopped
from gss_assets.metadata import executions, ledger, locks
from gss_assets.metadata.store import MetadataStore
from gss_assets.model.clock import now
from gss_assets.model.estate import Estate
from gss_assets.model.history import Holder, HolderKind, StepRecord
from gss_assets.model.outcome import Status
from gss_assets.planning.lock_liveness import is_zombie
from gss_assets.redaction import redact

_SHORT_ID = 8  # as Dagster's UI shows a run
_log = logging.getLogger(__name__)


def list_holds(store: MetadataStore, dagster_status: Callable[[str], str | None]) -> list[dict[str, Any]]:
    """Each hold, with the evidence that its owner is alive."""
    estate = store.estate()
    with store.read() as db:
        holders = locks.holders(db, estate)
    return [
        {
            "pipeline_name": holder.node.pipeline,
            "dataset": holder.node.dataset,
            "run_id": holder.run_id,
            "execution_id": holder.execution_id,
            "task_run_id": holder.task_run_id,
            "kind": holder.kind,
            "host": holder.host,
            "pid": holder.pid,
            "acquired_ts": holder.since,
            "age_seconds": holder.since and round((now() - holder.since).total_seconds()),
            "heartbeat_ts": holder.heartbeat,
            "heartbeat_stopped": has_stopped(holder),
            "zombie": is_zombie(holder, now()),
            "dagster_run_status": holder.execution_id and dagster_status(holder.execution_id),
            "remote_status": _remote_status(store, estate, holder),
        }
        for holder in sorted(holders, key=lambda holder: holder.node)
    ]


def zombie_holds(store: MetadataStore, estate: Estate) -> list[Holder]:
    with store.read() as db:
        return [holder for holder in locks.holders(db, estate) if is_zombie(holder, now())]


def _remote_status(store: MetadataStore, estate: Estate, holder: Holder) -> str | None:
    if holder.kind == HolderKind.STEP:
        return None
    from gss_assets.remote import remote_status

    return remote_status(store, estate, holder.node)


def release_by_hand(
    store: MetadataStore, dataset: str, pipeline: str | None, run_id: str, reason: str, person: str
) -> Holder:
    """Release the hold of that run, or of that Dagster run, on a dataset, and close its orphaned task."""
    reason = redact(reason.strip())
    if not reason:
        raise InputError("A release needs a reason. Say what you checked; it is kept in the lock history (LOCK-01).")
    estate = store.estate()
    with store.write() as db:
        owned = _owned_by(_holds_on(estate, locks.holders(db, estate), dataset, pipeline), run_id)
        for holder in owned:
            if not locks.release(db, holder, reason, person=person):
                raise InputError(f"Run {run_id} has just let go of {holder.node} by itself. Nothing was changed.")
            if holder.kind == HolderKind.STEP and (problem := fence_earlier_writer(db, holder.node)):
                _log.warning("%s It may still commit, so make sure that its process is gone.", problem)
            error = LockLost(f"The lock on {holder.node} was released by {person}: {reason}")
            if holder.task_run_id:
                ledger.fail_orphan(db, holder.task_run_id, error)
            if holder.execution_id:
                step = StepRecord(Status.FAILED, holder.task_run_id, str(error))
                executions.end_step(db, holder.execution_id, holder.node, step)
                if has_stopped(holder):
                    executions.abandon(db, holder.execution_id, Status.FAILED)
    return owned[0]


def _holds_on(estate: Estate, holders: list[Holder], dataset: str, pipeline: str | None) -> list[Holder]:
    """The holds on a dataset. Its name is tried first, as a notebook may hold one that the estate does not know."""
    named = [holder for holder in holders if holder.node.dataset == dataset]
    if found := [holder for holder in named if pipeline in (None, holder.node.pipeline)]:
        return found
    if not estate.knows(dataset) and (hint := did_you_mean(dataset, [holder.node.dataset for holder in holders])):
        raise InputError(f"No dataset called {dataset!r} is locked.{hint}")
    key = estate.find(dataset, pipeline)
    if found := [holder for holder in holders if holder.node == key]:
        return found
    raise InputError(f"{key} is not locked, so there is nothing to release. See `gss locks list`.")


def _is_id(given: str, known: str | None) -> bool:
    return given == known or (len(given) >= _SHORT_ID and (known or "").startswith(given))


def _owned_by(holders: list[Holder], run_id: str) -> list[Holder]:
    owned = [
        holder for holder in holders if any(_is_id(run_id, known) for known in (holder.run_id, holder.execution_id))
    ]
    if not owned:
        owners = " and ".join(
            f"{holder.run_id} (Dagster run {holder.execution_id})" if holder.execution_id else holder.run_id
            for holder in holders
        )
        raise InputError(
            f"{holders[0].node} is held by run {owners}, not by {run_id}. Nothing was released. "
            "Look at `gss locks list` again: another run may have taken it (LOCK-01)."
        )
    if len({holder.node for holder in owned}) > 1:
        raise InputError(
            f"Run {run_id} holds {owned[0].node.dataset!r} in several pipelines. Pick one with --pipeline."
        )
    return owned
