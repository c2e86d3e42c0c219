"""The datasets that were built on rows which are taken back."""

from collections.abc import Collection
from datetime import datetime
from itertools import islice

from sqlalchemy import Connection

from gss_assets.metadata.tasks import tasks_since
from gss_assets.model.estate import Estate
from gss_assets.model.history import Task
from gss_assets.model.names import NodeKey
from gss_assets.model.outcome import Status
from gss_assets.model.request import REPAIR


def loads_built_on(
    db: Connection, estate: Estate, key: NodeKey, since: datetime, undone: Collection[str | None]
) -> dict[NodeKey, list[Task]]:
    """The loads that have read the node's table since then, however indirectly, and that stay. Oldest first."""
    found: dict[NodeKey, list[Task]] = {}
    pending = [(key, since)]
    while pending:
        parent, changed = pending.pop()
        for child in estate.children.get(parent, ()):
            load = estate.nodes[child].load
            if load and load.source:
                continue  # it only waits for its parents
            tasks = tasks_since(db, estate, changed, child)
            loads = [task for task in tasks if _has_read(task) and task.task_run_id not in undone]
            if len(loads) > len(found.get(child, ())):
                found[child] = loads
                changes = (task for task in loads if task.changed_rows or task.counts.rows_out is None)
                pending += [(child, task.started or changed) for task in islice(changes, 1)]
    return found


def _has_read(task: Task) -> bool:
    return task.status in (Status.SUCCESS, Status.RUNNING) and not task.undone_by and task.load_mode != REPAIR
