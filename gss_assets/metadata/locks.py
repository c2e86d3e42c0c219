"""One writer per node. A lock ends when its owner or a person releases it, never by time."""

import getpass
import os
import socket
from dataclasses import replace

from sqlalchemy import Connection, bindparam, literal_column, select, union_all

from gss_assets.errors import LockLost
from gss_assets.metadata import ledger
from gss_assets.metadata.additions import lock, lock_history
from gss_assets.metadata.prepared import prepared
from gss_assets.metadata.rows import (
    Row,
    delete_rows,
    find_row,
    find_rows,
    insert_if_absent,
    node_columns,
    node_of,
    update_rows,
)
from gss_assets.metadata.tables import task_run
from gss_assets.metadata.tasks import TASKS, read_tasks
from gss_assets.model.clock import now
from gss_assets.model.estate import Estate
from gss_assets.model.history import Holder, HolderKind, Task
from gss_assets.model.names import NodeKey
from gss_assets.model.outcome import OPEN_STATUSES

# Spelled out, because a planner uses the partial index only for a literal.
_IS_RUNNING = task_run.c.status == literal_column("'RUNNING'")
_RUNNING_TASKS = TASKS.where(_IS_RUNNING)
_SIGNS_OF_A_HOLD = union_all(
    select(lock.c.dataset).where(lock.c.dataset == bindparam("name")),
    select(task_run.c.dataset).where(task_run.c.dataset == bindparam("name"), _IS_RUNNING),
)
_LONGEST_FREEZE = "30s"


def current_user() -> str:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        user = "unknown"
    return f"{user}@{socket.gethostname()}"


def new_holder(
    node: NodeKey,
    kind: HolderKind,
    run_id: str,
    task_run_id: str | None,
    execution_id: str | None = None,
    request_json: str | None = None,
) -> Holder:
    """This process, as the would-be owner of a lock."""
    heartbeat = None if kind == HolderKind.DETACHED else now()
    owner = Holder(node, kind.value, run_id, now(), task_run_id, ledger.new_id(), execution_id, heartbeat)
    return replace(owner, host=socket.gethostname(), pid=os.getpid(), request_json=request_json)


def acquire(db: Connection, estate: Estate, mine: Holder) -> Holder | None:
    """Take the lock and return None, or take nothing and return who has the node."""
    while not insert_if_absent(db, lock, _to_row(mine)):
        # Read the lock before the tasks: they are committed together, so a live lock never looks void.
        row = find_row(db, lock, **node_columns(mine.node))
        if row is not None:
            if (holder := _with_task(db, _from_row(row), _running(db, estate, mine.node))) is not None:
                return holder
            release(db, _from_row(row), "its task was closed")
    if running := _running(db, estate, mine.node):
        delete_rows(db, lock, **_own_row(mine))
        return _from_task(running[-1])
    return None


def join(db: Connection, estate: Estate, holder: Holder, task_run_id: str) -> bool:
    """Let a launched job's task run under its step's delegated lock. Of rival callers, one gets True."""
    if holder.kind != HolderKind.DELEGATED:
        return False
    # The first update queues rivals on the row, so that the later one sees the earlier one's task.
    if not update_rows(db, lock, _own_row(holder), {"kind": holder.kind}) or _running(db, estate, holder.node):
        return False
    return update_rows(db, lock, _own_row(holder), {"task_run_id": task_run_id}) > 0


def beat(db: Connection, mine: Holder) -> bool:
    """Show that the owner is alive. False when the lock is no longer theirs."""
    if db.dialect.name == "postgresql" and mine.kind == HolderKind.STEP:
        # A process that is frozen right here would keep the lock's row, and so its release, waiting for ever.
        db.exec_driver_sql(f"SET LOCAL idle_in_transaction_session_timeout = '{_LONGEST_FREEZE}'")
    return update_rows(db, lock, _own_row(mine), {"heartbeat_ts": now()}) > 0


def ensure_held(db: Connection, mine: Holder) -> None:
    """Raise unless the lock is still ours. It then stays ours until this transaction ends."""
    if not beat(db, mine):
        ending = find_row(db, lock_history, lock_id=mine.lock_id) or {}
        raise LockLost(
            f"The lock on {mine.node} was released by {ending.get('released_by', 'someone')} "
            f"({ending.get('reason', 'no reason recorded')}), so this load publishes nothing more. "
            "Run the dataset again (LOCK-01)."
        )


def release(db: Connection, holder: Holder, reason: str, *, person: str | None = None) -> bool:
    """End a hold and keep it in the history. False when it had already ended."""
    if holder.lock_id is not None and not delete_rows(db, lock, **_own_row(holder)):
        return False
    row = {name: value for name, value in _to_row(holder).items() if name in lock_history.c}
    ending = {"released_by": person or "owner", "reason": reason, "is_manual": bool(person), "released_ts": now()}
    db.execute(lock_history.insert(), row | ending | {"lock_id": holder.lock_id or ledger.new_id()})
    return True


def release_task(db: Connection, task_run_id: str, reason: str) -> None:
    """End the lock that a detached task took, if it took one. A delegated lock stays with its step."""
    if row := find_row(db, lock, task_run_id=task_run_id, kind=HolderKind.DETACHED.value):
        release(db, _from_row(row), reason)


def holders(db: Connection, estate: Estate) -> list[Holder]:
    """Every hold: RUNNING tasks that have no lock, oldest first, and then locks."""
    rows = find_rows(db, lock)
    running = _running(db, estate)
    held = [holder for row in rows if (holder := _with_task(db, _from_row(row), running))]
    covered = {holder.task_run_id for holder in held}
    return [*(_from_task(task) for task in running if task.task_run_id not in covered), *held]


def holders_of_name(db: Connection, estate: Estate, dataset: str) -> list[Holder]:
    """Those of them on a dataset of that name. Usually there is none, which one small statement shows."""
    if db.execute(prepared(db, _SIGNS_OF_A_HOLD), {"name": dataset}).first() is None:
        return []
    return [holder for holder in holders(db, estate) if holder.node.dataset == dataset]


def _running(db: Connection, estate: Estate, node: NodeKey | None = None) -> list[Task]:
    query = _RUNNING_TASKS.where(task_run.c.dataset == node.dataset) if node and node.dataset else _RUNNING_TASKS
    tasks = [task for task in read_tasks(db, estate, query) if node in (None, task.node)]
    return sorted(tasks, key=lambda task: task.started.timestamp() if task.started else 0)


def _with_task(db: Connection, holder: Holder, running: list[Task]) -> Holder | None:
    """The lock with the task that now runs under it; None for a detached lock whose task was closed without us."""
    ids = [task.task_run_id for task in running if task.node == holder.node]
    if holder.kind == HolderKind.DELEGATED:
        return replace(holder, task_run_id=ids[-1] if ids else None)
    is_void = holder.kind == HolderKind.DETACHED and holder.task_run_id not in ids and not _is_starting(db, holder)
    return None if is_void else holder


def _is_starting(db: Connection, holder: Holder) -> bool:
    """Whether the lock's task is yet to show. Delta has no transactions, so there the lock is seen first."""
    if db.dialect.name != "spark":
        return False
    row = find_row(db, task_run, task_run_id=holder.task_run_id)
    return row is None or row["status"] in OPEN_STATUSES


def _own_row(holder: Holder) -> Row:
    return node_columns(holder.node) | {"lock_id": holder.lock_id}


_SAME_NAME = ("kind", "run_id", "task_run_id", "lock_id", "execution_id", "host", "pid", "request_json")


def _to_row(holder: Holder) -> Row:
    times = {"acquired_ts": holder.since, "heartbeat_ts": holder.heartbeat}
    return node_columns(holder.node) | times | {name: getattr(holder, name) for name in _SAME_NAME}


def _from_row(row: Row) -> Holder:
    same = {name: row[name] for name in _SAME_NAME}
    return Holder(node_of(row), since=row["acquired_ts"], heartbeat=row["heartbeat_ts"], **same)


def _from_task(task: Task) -> Holder:
    return Holder(task.node, HolderKind.DETACHED.value, task.run_id, task.started, task.task_run_id)
