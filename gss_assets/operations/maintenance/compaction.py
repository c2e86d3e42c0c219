"""Joins a table's small files."""

import re
from itertools import islice

from deltalake.exceptions import CommitFailedError

from gss_assets.commit_log.trail import Trail
from gss_assets.lake.commit import KEEP_LOG, TABLE_PROPERTIES, WRITER
from gss_assets.lake.features import NeedsSpark
from gss_assets.lake.plan import FileLayout
from gss_assets.lake.tables import LakeTable
from gss_assets.operations.maintenance.ownership import has_our_properties
from gss_assets.operations.maintenance.retention import LOG_RETENTION

_READ_BY_DELTALAKE = re.compile(r"interval \d+ (?:hour|day|week)s?")
_COMMITS_SEARCHED = 20


def compact(table: LakeTable, is_ours: bool) -> str | None:
    """Returns why it was not done.

    Whatever it is told, deltalake trims the log after a compaction, unless the table's properties forbid it.
    """
    if table.has_column_mapping:
        raise NeedsSpark("It has column mapping.")
    if any(":/" in file.path for file in table.files):
        raise NeedsSpark("It is a shallow clone.")
    try:
        if not has_our_properties(table):
            retention = table.delta.metadata().configuration.get(LOG_RETENTION)
            if is_ours:
                table.delta.alter.set_table_properties(TABLE_PROPERTIES, post_commithook_properties=KEEP_LOG)
            elif retention and not _READ_BY_DELTALAKE.fullmatch(retention):
                return f"Not compacted, to keep its log. Spell its {LOG_RETENTION} like 'interval 90 days'."
        table.delta.optimize.compact(
            target_size=_file_bytes(table), writer_properties=WRITER, post_commithook_properties=KEEP_LOG
        )
    except CommitFailedError as error:
        if "Unsupported table features" in str(error):
            raise NeedsSpark(f"{error}.") from None
        return "Not compacted, because a load changed it meanwhile."
    return None


def _file_bytes(table: LakeTable) -> int | None:
    """An incremental dataset's files stay small, or its next load would rewrite most of the table."""
    is_sliced = any(entry.stamp and entry.stamp.basis for entry in islice(Trail(table), _COMMITS_SEARCHED))
    if not (is_sliced and (rows := table.count())):
        return None
    return max(sum(table.sizes.values()) * FileLayout.rows_for(rows) // rows, 1)
