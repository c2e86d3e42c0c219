"""The local folder where rows wait between reading and committing, and where DuckDB spills."""

from gss_assets.lake.failures import storage_errors
from gss_assets.settings import current_settings

SPILL_PREFIX = "gss-spill-"


def staging_folder() -> str:
    folder = current_settings().staging_dir or current_settings().home / "staging"
    with storage_errors(str(folder)):
        folder.mkdir(parents=True, exist_ok=True)
    return str(folder)
