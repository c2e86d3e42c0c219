"""Joins a table's small files."""

import re
from itertools import islice, pairwise
from statistics import median_low

from deltalake.exceptions import CommitFailedError

from gss_assets.commit_log.trail import Trail
from gss_assets.lake.commit import KEEP_LOG, TABLE_PROPERTIES, WRITER
from gss_assets.lake.features import NeedsSpark
from gss_assets.lake.file_sizes import keyed_file_bytes
from gss_assets.lake.ownership import has_our_properties
from gss_assets.lake.plan import FileLayout
from gss_assets.lake.retention import LOG_RETENTION
from gss_assets.lake.tables import LakeTable

_READ_BY_DELTALAKE = re.compile(r"interval \d+ (?:hour|day|week)s?")
_COMMITS_SEARCHED = 20
_SIZE_PROPERTY, _USUAL_FILE_BYTES = "delta.targetFileSize", 100 * 2**20
_MANY_FILES = 200
# What a load joins stays well below the files that loads write, so that those are left alone.
_LARGEST_JOINED_BYTES, _FEWEST_JOINED = 16 * 2**20, 8


def compact(table: LakeTable, is_ours: bool, file_bytes: int | None = None) -> str | None:
    """Returns why it was not done. By default, the files get the size that suits the table.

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
            target_size=file_bytes or _file_bytes(table), writer_properties=WRITER, post_commithook_properties=KEEP_LOG
        )
    except CommitFailedError as error:
        if "Unsupported table features" in str(error):
            raise NeedsSpark(f"{error}.") from None
        return "Not compacted, because a load changed it meanwhile."
    return None


def may_have_many_files(table: LakeTable) -> bool:
    """Once it gains another."""
    return len(table.files) >= _MANY_FILES


def bytes_worth_joining(table: LakeTable) -> int | None:
    """The size to compact to, once the table has many small files.

    It is the sum of the smaller of them. So a row is written again only as its file grows severalfold, and what a load
    pays on average does not grow with the table.
    """
    sizes = table.sizes
    largest = min(_file_bytes(table) or _LARGEST_JOINED_BYTES, _LARGEST_JOINED_BYTES)
    # deltalake joins only neighbours in the log, and of one partition.
    in_order = sorted(sizes, key=_folder)
    pairs = (max(sizes[one], sizes[other]) for one, other in pairwise(in_order) if _folder(one) == _folder(other))
    if len(small := [size for size in pairs if size * _FEWEST_JOINED <= largest]) < _MANY_FILES:
        return None
    ceiling = 2 * median_low(small)
    return min(sum(size for size in sizes.values() if size <= ceiling), largest)


def _folder(path: str) -> str:
    return path.rpartition("/")[0]


def _file_bytes(table: LakeTable) -> int | None:
    """Files stay small where loads replace slices or rows, or the next load would rewrite most of the table."""
    stamps = [entry.stamp for entry in islice(Trail(table), _COMMITS_SEARCHED) if entry.stamp]
    stored = sum(table.sizes.values())
    if any(stamp.basis for stamp in stamps) and (rows := table.count()):
        return max(stored * FileLayout.rows_for(rows) // rows, 1)
    if any(stamp.is_keyed for stamp in stamps) and _SIZE_PROPERTY not in table.delta.metadata().configuration:
        return min(keyed_file_bytes(stored), _USUAL_FILE_BYTES)
    return None
