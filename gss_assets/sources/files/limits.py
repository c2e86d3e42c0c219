"""How large a workbook or a text file may be. Each is held in memory while it is read."""

from gss_assets.settings import current_settings
from gss_assets.sources.files.errors import UnreadableFile


def check_size(name: str, size: int) -> None:
    limit = current_settings().file_max_mb
    if size > limit * 2**20:
        raise UnreadableFile(
            f"{name} takes {size / 2**20:,.0f} MB unpacked, and the limit is {limit:g} MB. "
            "Split it, save it as Parquet, or raise GSS_FILE_MAX_MB."
        )


def check_cells(place: str, rows: int, columns: int) -> None:
    limit = current_settings().file_max_cells
    if rows * columns > limit:
        raise UnreadableFile(
            f"{place} spans at least {rows:,} rows by {columns:,} columns, and the limit is {limit:,.0f} cells. "
            "Delete any stray cell far from the table, split the file, or raise GSS_FILE_MAX_CELLS."
        )
