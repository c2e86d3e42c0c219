"""Whether a file is still being written."""

import os
import stat
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from upath import UPath

from gss_assets.settings import current_settings
from gss_assets.sources.files.formats import ZIP, family_of_content

# A file that has stayed incomplete for this long is damaged: reading it says so.
_STALLED_SECONDS = 60
_ZIP_END = b"PK\x05\x06"
_ZIP_TAIL = 2**16 + 22


def is_local(path: UPath) -> bool:
    return path.protocol in ("", "file", "local")


def is_arriving(path: UPath, modified: float, has_changed: Callable[[], bool]) -> bool:
    """A workbook or Parquet file shows by its end that it is whole. Text must stay unchanged for a moment."""
    age = time.time() - modified
    settle = current_settings().file_settle_seconds
    if path.is_dir():
        if (path / "_temporary").exists() or (path / "_SUCCESS").exists():
            return (path / "_temporary").exists()
    elif abs(age) > max(_STALLED_SECONDS, settle):
        return False
    elif (whole := _ends_properly(path)) is not None:
        return not whole
    elif is_local(path) and _is_open_for_writing(path):
        return True
    time.sleep(min(max(settle - age, 0), settle))
    return has_changed()


def _ends_properly(path: UPath) -> bool | None:
    """None for a format with no mark at its end."""
    with path.open("rb") as file:
        head = file.read(8)
        file.seek(max(file.seek(0, os.SEEK_END) - _ZIP_TAIL, 0))
        tail = file.read()
    if head.startswith(ZIP):
        return _ZIP_END in tail
    if family_of_content(head) == "parquet":
        return tail.endswith(head[:4])
    return None if head else False


def _is_open_for_writing(path: UPath) -> bool:
    """Finds a writer that has paused, where it is a process of this user on this Linux machine."""
    target = os.path.realpath(path.path)
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            for descriptor in (process / "fd").iterdir():
                with suppress(OSError):
                    if os.readlink(descriptor) == target and descriptor.lstat().st_mode & stat.S_IWUSR:
                        return True
    return False
