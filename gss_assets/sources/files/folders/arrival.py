"""Whether a file is still being written."""

import gzip
import os
import time
import zlib
from collections.abc import Callable

from upath import UPath

from gss_assets.settings import current_settings
from gss_assets.sources.files.formats import ZIP, family_of_content, is_gzip

# A file that has stayed incomplete for this long is damaged: reading it says so.
_STALLED_SECONDS = 60
_ZIP_END = b"PK\x05\x06"
_ZIP_TAIL = 2**16 + 22


def is_arriving(path: UPath, modified: float, has_changed: Callable[[], bool]) -> bool:
    """Whether the file is incomplete. A workbook or Parquet shows it by its end; text, by changing soon after.

    Gzip shows it in either way, since it may pause between two members.
    """
    age = time.time() - modified
    settle = current_settings().file_settle_seconds
    if path.is_dir():
        if (path / "_temporary").exists() or (path / "_SUCCESS").exists():
            return (path / "_temporary").exists()
    elif abs(age) > max(_STALLED_SECONDS, settle):
        return False
    elif (whole := _ends_properly(path)) is not None:
        return not whole
    time.sleep(min(max(settle - age, 0), settle))
    return has_changed() or (not path.is_dir() and _is_cut_gzip(path))


def _is_cut_gzip(path: UPath) -> bool:
    with path.open("rb") as file:
        if not is_gzip(file.read(2)):
            return False
        file.seek(0)
        try:
            with gzip.GzipFile(fileobj=file) as unpacked:
                unpacked.seek(0, os.SEEK_END)
        # A cut in a member's first bytes, or room set aside for the rest, looks like damage.
        except (EOFError, gzip.BadGzipFile, zlib.error):
            return True
    return False


def _ends_properly(path: UPath) -> bool | None:
    """Whether the file has its format's end mark. None for a format without one."""
    with path.open("rb") as file:
        head = file.read(8)
        file.seek(max(file.seek(0, os.SEEK_END) - _ZIP_TAIL, 0))
        tail = file.read()
    if head.startswith(ZIP):
        return _ZIP_END in tail
    if family_of_content(head) == "parquet":
        return tail.endswith(head[:4])
    return None if head else False
