"""Compaction and retention. Takes no lock: a load that meets a compaction commits again, and compaction yields."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from deltalake.exceptions import CommitFailedError

from gss_assets.errors import LoadError
from gss_assets.lake.commit import KEEP_LOG, WRITER
from gss_assets.lake.failures import storage_errors
from gss_assets.lake.staging_folder import SPILL_PREFIX, staging_folder
from gss_assets.lake.tables import Lake, LakeTable
from gss_assets.model.clock import now
from gss_assets.storage import deletes_in_batches, locate

DEFAULT_RETENTION = timedelta(days=7)
# Well inside Delta's default of 30 days, past which log entries are removed.
_RECENT = timedelta(days=7)


@dataclass(frozen=True)
class Upkeep:
    table: str
    files_before: int | None = None
    files_after: int | None = None
    removed: int | None = None
    note: str | None = None
    error: str | None = None


def maintain_table(lake: Lake, name: str, retention: timedelta = DEFAULT_RETENTION, *, dry_run: bool = False) -> Upkeep:
    """Compact and vacuum a table. A failure is reported in the result, so that one table does not stop the rest."""
    try:
        with storage_errors(lake.location(name)):
            table = lake.open(name)
            before = len(table.files)
            note = None if dry_run else _compact(table)
            table = lake.open(name)
            removed = _vacuum(table, retention, dry_run)
            if not dry_run:
                _trim_log(table)
            return Upkeep(name, before, len(table.files), len(removed), note)
    except LoadError as error:
        return Upkeep(name, error=str(error))


def remove_old_spills(retention: timedelta = DEFAULT_RETENTION) -> None:
    """Remove what DuckDB spilled to disk in loads that were killed."""
    for folder in Path(staging_folder()).glob(f"{SPILL_PREFIX}*"):
        with suppress(FileNotFoundError):
            if folder.stat().st_mtime < (now() - retention).timestamp():
                shutil.rmtree(folder)


def _compact(table: LakeTable) -> str | None:
    try:
        table.delta.optimize.compact(writer_properties=WRITER, post_commithook_properties=KEEP_LOG)
    except CommitFailedError:
        return "Not compacted, because a load changed it meanwhile."
    return None


def _vacuum(table: LakeTable, retention: timedelta, dry_run: bool) -> list[str]:
    one_by_one = not dry_run and not deletes_in_batches(table.location)
    # `full` also takes what a killed load left, which no commit mentions.
    removed = table.delta.vacuum(
        retention // timedelta(hours=1),
        dry_run=dry_run or one_by_one,
        enforce_retention_duration=False,
        post_commithook_properties=KEEP_LOG,
        full=True,
    )
    if one_by_one:
        for path in removed:
            (locate(table.location) / path).unlink(missing_ok=True)
    return removed


def _trim_log(table: LakeTable) -> None:
    """Remove old log entries. An idle table keeps them, since recovery may still need the stamp of its last load."""
    newest = next(table.commits(), None)
    default_retention = "delta.logRetentionDuration" not in table.delta.metadata().configuration
    if newest and default_retention and newest["timestamp"] / 1000 > (now() - _RECENT).timestamp():
        table.delta.create_checkpoint()
        if deletes_in_batches(table.location):
            table.delta.cleanup_metadata()
