"""Removes old log entries, but none that a later load or audit will read."""

from collections import Counter
from datetime import timedelta

from deltalake import DeltaTable

from gss_assets.commit_log.loaded_files import STAMPS_PER_FULL_LIST
from gss_assets.commit_log.stamp import Stamp
from gss_assets.commit_log.trail import Trail
from gss_assets.lake.retention import LOG_RETENTION, longer_retention
from gss_assets.lake.tables import LakeTable
from gss_assets.loading.checkpoints.base import APPENDS_SEARCHED
from gss_assets.model.clock import now
from gss_assets.operations.maintenance.log_files import checkpoint_versions, version_as_of
from gss_assets.storage import deletes_in_batches, delta_options

_DELTAS_DEFAULT = timedelta(days=30)


def trim_log(table: LakeTable, file_retention: timedelta) -> None:
    """The log is also kept for as long as replaced files are, since it says when they were replaced."""
    retention = max(file_retention, longer_retention(table, LOG_RETENTION, _DELTAS_DEFAULT))
    table.delta.create_checkpoint()
    if not deletes_in_batches(table.location):
        return
    checkpoints, oldest_kept = checkpoint_versions(table), version_as_of(table, (now() - retention).timestamp())
    if oldest_kept < min(checkpoints, default=table.version + 1):
        return
    # The table may yet be restored to that version, and must then have its stamps.
    needed = min(_oldest_commit_needed(table), _oldest_commit_needed(_at(table, oldest_kept)))
    if start := max((version for version in checkpoints if version <= needed), default=0):
        _at(table, start).delta.cleanup_metadata()


def _oldest_commit_needed(table: LakeTable) -> int:
    # `data_version` names the newest commit of rows.
    oldest: int = next(table.commits(), {}).get("version", table.version)
    later_loads: Counter[str] = Counter()
    for entry in Trail(table):
        if (stamp := entry.stamp) and stamp.is_of_a_load:
            if _is_still_read(stamp, entry.operation, later_loads[stamp.node]):
                oldest = min(oldest, entry.version)
            later_loads[stamp.node] += not stamp.windowed
    return oldest


def _is_still_read(stamp: Stamp, operation: str, later_loads: int) -> bool:
    """A node's newest stamp is, and so is that of a file appended, and of a plain append that may be run again."""
    if stamp.files is not None:
        return later_loads < STAMPS_PER_FULL_LIST
    # The merge of a large table is logged as a WRITE.
    is_merge = stamp.is_keyed and (stamp.counts.rows_updated or stamp.counts.rows_deleted)
    if not later_loads or operation != "WRITE" or is_merge:
        return not later_loads
    if stamp.content or (stamp.format == 1 and stamp.fingerprint):
        return True
    return stamp.upper is None and later_loads < APPENDS_SEARCHED


def _at(table: LakeTable, version: int) -> LakeTable:
    return LakeTable(table.name, table.location, DeltaTable(table.location, version, delta_options(table.location)))
