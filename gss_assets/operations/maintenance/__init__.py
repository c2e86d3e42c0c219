"""Compaction and retention. Takes no lock: a load that meets a compaction commits again, and compaction yields."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from gss_assets.environment import Environment
from gss_assets.errors import InputError, LoadError
from gss_assets.lake.compaction import compact
from gss_assets.lake.failures import storage_errors
from gss_assets.lake.features import NeedsSpark
from gss_assets.lake.ownership import is_ours
from gss_assets.lake.retention import FILE_RETENTION, longer_retention
from gss_assets.lake.staging_folder import SPILL_PREFIX, staging_folder
from gss_assets.lake.tables import Lake
from gss_assets.model.clock import now
from gss_assets.operations.maintenance.file_users import FilesInUse, FileUsers
from gss_assets.operations.maintenance.log_trimming import trim_log
from gss_assets.operations.maintenance.old_files import old_files, remove_files

DEFAULT_RETENTION = timedelta(days=7)


@dataclass(frozen=True)
class Upkeep:
    table: str
    files_before: int | None = None
    files_after: int | None = None
    removed: int | None = None
    note: str | None = None
    error: str | None = None


def named_tables(lake: Lake, names: Sequence[str]) -> list[str]:
    """As the lake spells them. Raises InputError for one that it lacks."""
    try:
        return [lake.open(name).name for name in names]
    except LoadError as error:
        raise InputError(str(error)) from error


def maintain_lake(
    environment: Environment, names: Sequence[str], retention: timedelta = DEFAULT_RETENTION, *, dry_run: bool = False
) -> list[Upkeep]:
    """Maintain the named tables, or else every table that we wrote."""
    lake = environment.lake
    users = FileUsers(lake, retention, lambda: environment.store)
    return [
        maintain_table(lake, name, retention, dry_run=dry_run, users=users, only_ours=not names)
        for name in names or lake.tables()
    ]


def maintain_table(
    lake: Lake,
    name: str,
    retention: timedelta = DEFAULT_RETENTION,
    *,
    dry_run: bool = False,
    users: FileUsers | None = None,
    only_ours: bool = False,
) -> Upkeep:
    """Compact and vacuum a table. A failure is reported in the result, so that one table does not stop the rest."""
    try:
        with storage_errors(lake.location(name)):
            table, notes = lake.open(name), []
            before, ours = len(table.files), is_ours(table)
            if only_ours and not ours:
                return Upkeep(name, note="Left alone, since something else wrote it. Name it to maintain it.")
            kept_for = longer_retention(table, FILE_RETENTION, retention)
            if kept_for > retention:
                notes.append(f"Its {FILE_RETENTION} keeps files longer.")
            if not dry_run and (not_compacted := compact(table, ours)):
                notes.append(not_compacted)
            try:
                removed = old_files(lake, name, kept_for, users or FileUsers(lake, retention))
            except FilesInUse as reason:
                removed = []
                notes.append(str(reason))
            table = lake.open(name)
            if not dry_run:
                remove_files(table, removed)
                if ours:
                    trim_log(table, kept_for)
            return Upkeep(name, before, len(table.files), len(removed), " ".join(notes) or None)
    except NeedsSpark as reason:
        return Upkeep(name, note=f"Left alone: maintain it with Spark. {reason}")
    except LoadError as error:
        return Upkeep(name, error=str(error))


def remove_old_spills(retention: timedelta = DEFAULT_RETENTION) -> None:
    """Remove what DuckDB spilled to disk in loads that were killed."""
    for folder in Path(staging_folder()).glob(f"{SPILL_PREFIX}*"):
        with suppress(FileNotFoundError):
            if folder.stat().st_mtime < (now() - retention).timestamp():
                shutil.rmtree(folder)
