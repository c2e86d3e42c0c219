"""Whether a table is still as its dataset's loads left it."""

from gss_assets.commit_log.stamp import stamped_name
from gss_assets.commit_log.trail import Trail
from gss_assets.lake.tables import LakeTable
from gss_assets.lifecycle.work import Work
from gss_assets.metadata import additions
from gss_assets.metadata.history import newest_changes
from gss_assets.metadata.rows import find_rows
from gss_assets.metadata.store import MetadataStore
from gss_assets.model.history import Task
from gss_assets.model.names import NodeKey


def change_since_load(store: MetadataStore, table: LakeTable, key: NodeKey, last_change: Task | None) -> str | None:
    """What happened to it, as a clause. `last_change` is the node's newest load that changed rows."""
    trail, node = Trail(table), stamped_name(key)
    own = (entry for entry in trail if entry.stamp and entry.stamp.node == node and entry.stamp.kind != "fence")
    newest = next(own, None)
    if newest and (edits := [entry for entry in trail.foreign_edits(node) if entry.version > newest.version]):
        return f"something else made a {edits[0]}"
    if last_change is None or last_change.execution_id is None or last_change.started is None:
        return None  # its loads leave no stamps
    if newest is None or newest.stamp is None:
        is_unknown = trail.ending == "trimmed" and last_change.counts.target_rows_total == table.count()
        return None if is_unknown else "it holds none of that dataset's loads"
    if newest.stamp.task_run_id == last_change.task_run_id or newest.moment >= last_change.started:
        return None
    with store.read() as db:
        if find_rows(db, additions.task, task_run_id=newest.stamp.task_run_id, recovered_by=last_change.task_run_id):
            return None
    return f"it lacks the load of run {last_change.run_id}, as after a restore from a copy"


def lost_history_warnings(work: Work, table: LakeTable | None) -> list[str]:
    """For a table that gathers its loads, since a source gives only its present rows and so cannot mend it."""
    load, key = work.node.load, work.node.key
    if load is None or not load.outlives_its_source or work.last_load is None or work.request.full_refresh:
        return []
    with work.store.read() as db:
        last_change = newest_changes(db, work.estate, [key]).get(key)
    change = change_since_load(work.store, table, key, last_change) if table else last_change and "it was missing"
    if not change:
        return []
    return [
        f"{load.target} was not as the last load left it: {change}. This load does not bring back the rows of "
        "earlier ones. If those are needed, put the table back as it was, and run again."
    ]
