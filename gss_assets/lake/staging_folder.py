"""The local folder where rows wait between reading and committing, and where DuckDB spills."""

import tempfile
from io import FileIO

from gss_assets.lake.failures import storage_errors
from gss_assets.settings import current_settings

SPILL_PREFIX = "gss-spill-"


def staging_folder() -> str:
    folder = current_settings().staging_dir or current_settings().home / "staging"
    with storage_errors(str(folder)):
        folder.mkdir(parents=True, exist_ok=True)
    return str(folder)


def unnamed_file(folder: str) -> FileIO:
    """An unbuffered file that is gone once it is closed, even by the process being killed."""
    with storage_errors(folder):
        return tempfile.TemporaryFile(dir=folder, buffering=0)
