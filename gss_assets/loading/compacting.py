"""Keeps a table from gathering small files, after a load's commit. It deletes no file, and cannot fail the load."""

from collections.abc import Callable

from gss_assets.lake.compaction import bytes_worth_joining, compact, may_have_many_files
from gss_assets.lake.features import NeedsSpark, features_for_spark
from gss_assets.lake.ownership import is_ours
from gss_assets.lake.tables import Lake, LakeTable
from gss_assets.redaction import redact
from gss_assets.settings import current_settings


def keep_compact(lake: Lake, seen: LakeTable | None, log: Callable[[str], None] = lambda _: None) -> None:
    """`seen` is the table as the load found it, which spares most loads opening it again."""
    if seen is None or lake.is_temporary:
        return
    try:
        if may_have_many_files(seen) and current_settings().auto_compact:
            _join_small_files(lake.open(seen.name), log)
    except NeedsSpark:
        pass
    except BaseException as error:
        # The rows are committed, whatever went wrong here. deltalake's panic is no Exception, and has no public class.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        log(redact(f"The rows are loaded, but the small files of {seen.name} were not joined: {error}"))


def _join_small_files(table: LakeTable, log: Callable[[str], None]) -> None:
    if (file_bytes := bytes_worth_joining(table)) is None:
        return
    if is_ours(table) and not features_for_spark(table.delta.protocol().writer_features):
        log(f"Joining the small files of {table.name}, which has {len(table.sizes)} files.")
        if reason := compact(table, True, file_bytes):
            log(reason)
