"""What `gss audit` finds in a dataset's lake table."""

from collections.abc import Iterator

from gss_assets.commit_log.trail import Trail
from gss_assets.errors import LoadError
from gss_assets.lake.tables import Lake
from gss_assets.loading.table_changes import change_since_load
from gss_assets.metadata.store import MetadataStore
from gss_assets.model.history import Task
from gss_assets.model.load import LoadSpec
from gss_assets.model.names import NodeKey
from gss_assets.planning.commands import command, full_refresh_command


def table_faults(
    store: MetadataStore, lake: Lake, key: NodeKey, load: LoadSpec, last_change: Task | None
) -> Iterator[tuple[str, str]]:
    """Each fault's kind and message. `last_change` is the node's task among `newest_changes`."""
    rebuild = f"Put the files back from a backup, or rebuild it with `{full_refresh_command(key.dataset)}`."
    if not lake.exists(load.target):
        gone = f"{key} has been loaded, but its table {load.target} is missing from {lake.location(load.target)}."
        yield "table_missing", f"{gone} Check GSS_LAKE; then restore the table, or load it again with --force."
        return
    try:
        table = lake.open(load.target)
        missing, change = table.missing_files(), change_since_load(store, table, Trail(table), key, last_change)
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
