"""How large a file may be. A workbook is held in memory while it is read, and delimited text on disk."""

from typing import NamedTuple

from gss_assets.settings import current_settings
from gss_assets.sources.files.errors import UnreadableFile


class Limits(NamedTuple):
    """Those that hold unless a setting gives another."""

    megabytes: float
    cells: float


WORKBOOK = Limits(2048, 50_000_000)
TEXT = Limits(20_480, 2_000_000_000)


def check_size(name: str, size: int, default: Limits = WORKBOOK) -> None:
    limit = default.megabytes if (given := current_settings().file_max_mb) is None else given
    if size > limit * 2**20:
        raise UnreadableFile(
            f"{name} takes more than the limit of {limit:,g} MB unpacked. "
            "Split it, save it as Parquet, or raise GSS_FILE_MAX_MB."
        )


def check_cells(place: str, rows: int, columns: int, default: Limits = WORKBOOK) -> None:
    limit = default.cells if (given := current_settings().file_max_cells) is None else given
    if rows * columns > limit:
        raise UnreadableFile(
            f"{place} spans at least {rows:,} rows by {columns:,} columns, and the limit is {limit:,.0f} cells. "
            "Delete any stray cell far from the table, split the file, or raise GSS_FILE_MAX_CELLS."
        )
