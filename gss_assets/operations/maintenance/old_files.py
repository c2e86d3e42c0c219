"""Which of a table's files may go. deltalake's own vacuum takes whatever lies under the table's folder."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import cache
from math import ceil
from operator import itemgetter
from pathlib import Path, PurePosixPath

from gss_assets.lake.tables import Lake, LakeTable
from gss_assets.model.clock import now
from gss_assets.operations.maintenance.file_users import FileUsers, file_names, refuse_other_indexes
from gss_assets.operations.maintenance.log_files import REQUESTS_AT_ONCE, reaches_back_to, times_replaced
from gss_assets.storage import is_remote, locate

# For how long a checkpoint is sure to remember that a file was replaced.
_CHECKPOINT_MEMORY = timedelta(days=7)


def old_files(lake: Lake, name: str, retention: timedelta, users: FileUsers) -> list[str]:
    """The table's own data files that nothing has needed for `retention`, as paths within its folder."""
    table = lake.open(name)
    # `full` also lists what a killed load left, which no commit mentions.
    hours = ceil(retention / timedelta(hours=1))
    listed = table.delta.vacuum(hours, dry_run=True, enforce_retention_duration=False, full=True)
    if not (paths := _own_parquet(table, listed)):
        return []
    refuse_other_indexes(table)
    # In this order, a load is seen either as under way or by its commit.
    is_being_written, table = users.is_being_written(table), lake.open(name)
    needed = users.borrowed_names.union(*(file_names(file.path) for file in table.files))
    cutoff, by_time = (now() - retention).timestamp(), sorted(times_replaced(table).items(), key=itemgetter(1))
    replaced = {name: moment for path, moment in by_time for name in file_names(path)}
    may_be_forgotten = retention > _CHECKPOINT_MEMORY and not reaches_back_to(table, cutoff)

    def may_go(path: PurePosixPath) -> bool:
        if path.name in needed:
            return False
        if path.name in replaced:
            return replaced[path.name] <= cutoff
        return not is_being_written and not may_be_forgotten and _lies_where_loads_write(table, path)

    return [str(path) for path in paths if may_go(path)]


def remove_files(table: LakeTable, paths: list[str]) -> None:
    folder = locate(table.location)
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        list(pool.map(lambda path: (folder / path).unlink(missing_ok=True), paths))


def _own_parquet(table: LakeTable, listed: list[str]) -> list[PurePosixPath]:
    """Without what is in a nested table, behind a link, or outside the folder."""
    root, is_local = locate(table.location), not is_remote(table.location)

    @cache
    def is_own(folder: PurePosixPath) -> bool:
        if not folder.parts:
            return True
        place = root / str(folder)
        is_link = is_local and Path(str(place)).is_symlink()
        return is_own(folder.parent) and not is_link and not (place / "_delta_log").is_dir()

    inside = (path for path in listed if ":/" not in path and not {"", ".."} & set(path.split("/")))
    return [path for path in map(PurePosixPath, inside) if path.suffix == ".parquet" and is_own(path.parent)]


def _lies_where_loads_write(table: LakeTable, path: PurePosixPath) -> bool:
    folders, columns = path.parent.parts, table.partition_columns
    return len(folders) == len(columns) and all(map(str.startswith, folders, (f"{name}=" for name in columns)))
