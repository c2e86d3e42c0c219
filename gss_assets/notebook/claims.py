"""How a notebook holds a node: by its own lock, or as the job that a waiting step launched."""

from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, func, select

from gss_assets.errors import LockHeld, LockLost
from gss_assets.lifecycle.lock_waiting import has_stopped
from gss_assets.metadata import additions, ledger, locks
from gss_assets.metadata.rows import find_row, find_rows, update_rows
from gss_assets.metadata.tables import run, task_run
from gss_assets.metadata.tasks import TASK_SOURCE, tasks_since
from gss_assets.model.clock import now
from gss_assets.model.estate import Estate
from gss_assets.model.history import Holder, HolderKind
from gss_assets.model.names import NodeKey
from gss_assets.model.outcome import Action, Status
from gss_assets.model.request import NO_ADVANCE, WINDOWED, LoadRequest, Window
from gss_assets.planning.lock_liveness import describe_holder, release_advice

# gss-bi-udfs records a skip through a context that starts a task. These are the nodes for which this process
# was last told to skip, so that such a context can be told from one that means to load.
_told_to_skip: dict[NodeKey, datetime] = {}
# A notebook's process lives for days, and a plan that someone looked at this morning excuses nothing.
_ADVICE_LASTS = timedelta(hours=1)


def note_decision(node: NodeKey, should_process: bool) -> None:
    if should_process:
        take_skip_advice(node)
    else:
        _told_to_skip[node] = now()


def take_skip_advice(node: NodeKey) -> bool:
    """Whether the last decision given for the node was a skip. Each decision excuses one context."""
    asked_as = {node, node._replace(pipeline="")}  # a decision may be asked for by the dataset's name alone
    moments = [_told_to_skip.pop(key, None) for key in asked_as]
    return any(moment and now() - moment < _ADVICE_LASTS for moment in moments)


def holder_of(db: Connection, estate: Estate, node: NodeKey) -> Holder | None:
    return {holder.node: holder for holder in locks.holders(db, estate)}.get(node)


def awaits_job(db: Connection, estate: Estate, holder: Holder) -> bool:
    """Whether this is a step's delegated lock that its job may join now."""
    if holder.kind != HolderKind.DELEGATED or holder.task_run_id is not None:
        return False
    if holder.since is None or not has_stopped(holder):
        return True
    # The job of a dead step may still report, but once: nobody is left to end the lock.
    reports = tasks_since(db, estate, holder.since, holder.node)
    return all(task.execution_id or task.decision == Action.SKIP_ALREADY_RUNNING for task in reports)


def claim_node(db: Connection, estate: Estate, node: NodeKey, run_id: str, task_run_id: str) -> Holder | None:
    """Reserve the node for a task that this transaction opens. Returns the delegated lock that it joined, if any."""
    if not node.dataset and node not in estate.nodes:
        return None  # tasks that name no dataset may run side by side
    holder = locks.acquire(db, estate, locks.new_holder(node, HolderKind.DETACHED, run_id, task_run_id))
    if holder is None or (awaits_job(db, estate, holder) and locks.join(db, estate, holder, task_run_id)):
        return holder
    raise error_for_holder(holder_of(db, estate, node) or holder)


def error_for_holder(holder: Holder) -> LockHeld:
    task = f" Its task is {holder.task_run_id}." if holder.task_run_id else ""
    return LockHeld(f"{describe_holder(holder, now())}{task} {release_advice(holder)}")


def window_of(holder: Holder | None) -> Window | None:
    return LoadRequest.from_json(holder.request_json).window if holder and holder.request_json else None


def pin_running(db: Connection, task_run_id: str) -> bool:
    """Whether the task is RUNNING. It then stays so until this transaction ends."""
    running = {"task_run_id": task_run_id, "status": Status.RUNNING.value}
    return update_rows(db, task_run, running, {"status": Status.RUNNING.value}) > 0


def error_for_closed_task(db: Connection, node: NodeKey, task_run_id: str) -> LockLost:
    """The error for a task that someone else closed."""
    releases = find_rows(db, additions.lock_history, task_run_id=task_run_id, is_manual=True)
    cause = f"released by {releases[0]['released_by']} ({releases[0]['reason']})" if releases else "already closed"
    return LockLost(
        f"Task {task_run_id} of {node} was {cause}, so it records no success and no watermark. "
        "Run the dataset again (LOCK-01)."
    )


def end_task(db: Connection, task_run_id: str, status: Status, **columns: Any) -> str | None:
    """Close a notebook's task and end its lock. Returns the status that the task then has."""
    row = find_row(db, task_run, task_run_id=task_run_id) or {}
    reported = {"duration_ms": row["duration_ms"]} if row.get("duration_ms") is not None else {}
    if not ledger.close_task(db, task_run_id, status, **reported | columns):
        ended: str | None = (find_row(db, task_run, task_run_id=task_run_id) or {}).get("status")
        return ended
    locks.release_task(db, task_run_id, f"its task ended as {status}")
    return status


def may_advance(db: Connection, task_run_id: str) -> bool:
    """Whether the task may move a watermark: not a backfill, and not told to leave it."""
    asked = select(func.coalesce(task_run.c.load_mode, run.c.load_mode), run.c.watermark_policy)
    query = asked.add_columns(additions.task.c.request_json).select_from(TASK_SOURCE)
    load_mode, policy, request_json = db.execute(query.where(task_run.c.task_run_id == task_run_id)).one()
    own_policy = request_json and LoadRequest.from_json(request_json).parameters.get("watermark_policy")
    return load_mode != WINDOWED and NO_ADVANCE not in (policy, own_policy)
