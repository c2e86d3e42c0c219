"""Whether a table is still as its dataset's loads left it."""

from itertools import takewhile

from sqlalchemy import Connection

from gss_assets.commit_log.stamp import Stamp, stamped_name
from gss_assets.commit_log.trail import Trail
from gss_assets.lake.tables import LakeTable
from gss_assets.lifecycle.work import Work
from gss_assets.metadata import additions
from gss_assets.metadata.history import newest_changes
from gss_assets.metadata.rows import find_rows
from gss_assets.metadata.store import MetadataStore
from gss_assets.metadata.tasks import find_task
from gss_assets.model.estate import Estate
from gss_assets.model.history import Task
from gss_assets.model.names import NodeKey
from gss_assets.model.outcome import Status


def change_since_load(
    store: MetadataStore, table: LakeTable, trail: Trail, key: NodeKey, last_change: Task | None
) -> str | None:
    """What happened to it, as a clause. `last_change` is the node's task among `newest_changes`."""
    node, size = stamped_name(key), table.count()
    newest, is_expected = None, False
    with store.read() as db:
        # A load that failed after its commit has told nobody what it found.
        for entry, stamp in trail.commits_of(node):
            is_expected = _is_where_it_ended(db, last_change, stamp)
            task = None if is_expected or not stamp.task_run_id else find_task(db, Estate({}), stamp.task_run_id)
            if task and task.undone_by and task.is_full_refresh:
                return f"it holds the full refresh of run {task.run_id}, which was undone"
            if not (task and _is_failed_increment(task)):
                newest = entry
                break
            size -= (stamp.counts.rows_inserted or 0) - (stamp.counts.rows_deleted or 0)
    if newest:
        since = takewhile(lambda entry: entry.version > newest.version, trail)
        # A RESTORE that brought back just what the last load left changed nothing.
        later = (entry for entry in since if not (is_expected and entry.operation == "RESTORE"))
        if edit := next((entry for entry in later if entry.is_edit_by_another_than(node)), None):
            return f"something else made a {edit}"
    if last_change is None or last_change.execution_id is None or last_change.started is None:
        return None  # its loads leave no stamps
    if newest is None:
        is_unknown = trail.ending == "trimmed" and last_change.counts.target_rows_total == size
        return None if is_unknown else "it holds none of that dataset's loads"
    if is_expected or newest.moment >= last_change.started:
        return None
    return f"it lacks the load of run {last_change.run_id}, as after a restore from a copy"


def _is_where_it_ended(db: Connection, load: Task | None, stamp: Stamp) -> bool:
    if load is None:
        return False
    if load.table_stamp or stamp.task_run_id == load.task_run_id:
        return stamp.task_run_id == (load.table_stamp or load.task_run_id)
    return bool(find_rows(db, additions.task, task_run_id=stamp.task_run_id, recovered_by=load.task_run_id))


def _is_failed_increment(task: Task) -> bool:
    """A full refresh is none, since it stands on nothing before it."""
    return task.status != Status.SUCCESS and not task.is_full_refresh


def lost_history_warnings(work: Work, table: LakeTable | None, trail: Trail) -> list[str]:
    """For a table that gathers its loads, since a source gives only its present rows and so cannot mend it."""
    load, key = work.node.load, work.node.key
    if load is None or not load.outlives_its_source or work.request.full_refresh:
        return []
    with work.store.read() as db:
        last_change = newest_changes(db, work.estate, [key]).get(key)
    if work.last_load is None and last_change is None:
        return []
    if table is None and last_change:
        finding = "was not as the last load left it: it was missing"
    elif table and (change := change_since_load(work.store, table, trail, key, last_change)):
        finding = f"was not as the last load left it: {change}"
    elif _is_trimmed_away(trail, key, last_change):
        finding = "may not be as the last load left it: it has as many rows, but that load was trimmed from its log"
    else:
        return []
    return [
        f"{load.target} {finding}. This load does not bring back the rows of earlier ones. If those are needed, put "
        "the table back as it was, and run again."
    ]


def _is_trimmed_away(trail: Trail, key: NodeKey, load: Task | None) -> bool:
    if load is None or load.table_stamp is None:
        return False
    is_in_log = any(stamp.task_run_id == load.table_stamp for _, stamp in trail.commits_of(stamped_name(key)))
    return not is_in_log and trail.ending == "trimmed"
