"""What `gss audit` finds in a dataset's lake table."""

from collections.abc import Iterator
from urllib.parse import unquote

from gss_assets.errors import LoadError
from gss_assets.lake.failures import storage_errors
from gss_assets.lake.stamp import stamped_name
from gss_assets.lake.tables import Lake, LakeTable
from gss_assets.lake.trail import Trail
from gss_assets.metadata import additions
from gss_assets.metadata.rows import find_rows
from gss_assets.metadata.store import MetadataStore
from gss_assets.model.history import Task
from gss_assets.model.load import LoadSpec
from gss_assets.model.names import NodeKey
from gss_assets.planning.commands import command
from gss_assets.storage import locate


def table_faults(
    store: MetadataStore, lake: Lake, key: NodeKey, load: LoadSpec, last_change: Task | None
) -> Iterator[tuple[str, str]]:
    """Each fault's kind and message. `last_change` is the node's newest load that changed rows."""
    rebuild = "Put the files back from a backup, or rebuild it with `gss run GROUP --only DATASET --full-refresh`."
    if not lake.exists(load.target):
        gone = f"{key} has been loaded, but its table {load.target} is missing from {lake.location(load.target)}."
        yield "table_missing", f"{gone} Check GSS_LAKE; then restore the table, or load it again with --force."
        return
    try:
        table = lake.open(load.target)
        missing, change = _missing_files(table), _change_behind(store, table, key, last_change)
    except LoadError as error:
        yield "table_unreadable", f"The table of {key} cannot be read. {error}"
        return
    if missing:
        count = f"{len(missing)} of the {len(table.files)} data files of {table.name}"
        yield "files_missing", f"{count} are gone, such as {missing[0]}, so it cannot be read. {rebuild}"
    if change:
        remedy = "Run it again, with --force if it is fresh."
        if load.watermark:
            clear = command("watermark set", key, "--clear", "--reason", "why")
            remedy = f"The next load catches up after a restore. To undo an edit, first run: {clear}"
        yield "table_changed", f"{table.name} is not as the last load of {key} left it: {change}. {remedy}"


def _missing_files(table: LakeTable) -> list[str]:
    folder = locate(table.location)
    with storage_errors(table.location):
        folder.fs.invalidate_cache()
        listed = {path.removeprefix(folder.path).lstrip("/") for path in folder.fs.find(folder.path)}
        # A shallow clone's files are elsewhere, and are its source's to keep.
        own = (file.path for file in table.files if ":/" not in file.path and not file.path.startswith("/"))
        return [path for path in own if path not in listed and unquote(path) not in listed]


def _change_behind(store: MetadataStore, table: LakeTable, key: NodeKey, last_change: Task | None) -> str | None:
    trail, node = Trail(table), stamped_name(key)
    if trail.last_load(node) and (edits := trail.foreign_edits(node)):
        return f"something else made a {edits[0]}"
    if last_change is None or last_change.execution_id is None or last_change.started is None:
        return None  # its loads leave no stamps
    own = (entry for entry in trail if entry.stamp and entry.stamp.node == node and entry.stamp.kind != "fence")
    newest = next(own, None)
    if newest is None:
        is_unknown = trail.ending == "trimmed" and last_change.counts.target_rows_total == table.count()
        return None if is_unknown else "it holds none of that dataset's loads"
    assert newest.stamp is not None
    if newest.stamp.task_run_id == last_change.task_run_id or newest.moment >= last_change.started:
        return None
    with store.read() as db:
        if find_rows(db, additions.task, task_run_id=newest.stamp.task_run_id, recovered_by=last_change.task_run_id):
            return None
    return f"it lacks the load of run {last_change.run_id}, as after a restore from a copy"
