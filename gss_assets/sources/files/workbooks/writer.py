"""A table as the next version of a workbook."""

import errno
import io
import math
import os
import re
import uuid
from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import pyarrow as pa
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from upath import UPath

from gss_assets.environment import Environment
from gss_assets.errors import LoadError
from gss_assets.settings import current_settings
from gss_assets.sources.files.cells.grid import cell_name, column_letters
from gss_assets.sources.files.cells.numbers import EXCEL_DIGITS

MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
_MAX_CHARACTERS = 32_767
# Before this day Excel's calendar is wrong or absent.
_FIRST_DAY = date(1900, 3, 1)
# XML cannot hold control characters, so the format writes _x0001_, and escapes text that looks like that.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def write_version(environment: Environment, table: pa.Table, folder: str) -> UPath:
    """Writes FOLDER/NAME_vN.xlsx, which appears whole or not at all and replaces nothing."""
    if table.num_rows >= MAX_ROWS or table.num_columns > MAX_COLUMNS:
        raise LoadError(
            f"The table for {folder} has {table.num_rows:,} rows and {table.num_columns:,} columns, and a sheet holds "
            f"{MAX_ROWS - 1:,} and {MAX_COLUMNS:,}. Export a dataset that filters or sums it."
        )
    target = environment.files_folder(folder)
    content = _workbook(table, folder)
    try:
        target.mkdir(parents=True, exist_ok=True)
        return _publish(content, target)
    except OSError as error:
        raise LoadError(f"No workbook could be written in {target} ({error}). Check GSS_FILES_ROOT.") from error


def _workbook(table: pa.Table, folder: str) -> bytes:
    columns = [[name, *_values(values)] for name, values in zip(table.column_names, table.columns, strict=True)]
    for column, values in enumerate(columns):
        for row, value in enumerate(values):
            if isinstance(value, str):
                values[row] = _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", value)
                if len(values[row]) > _MAX_CHARACTERS:
                    raise LoadError(
                        f"Cell {cell_name(row, column)} (column {values[0]!r}) of the workbook for {folder} has more "
                        f"than the {_MAX_CHARACTERS:,} characters that Excel holds. Shorten it in the dataset's SQL."
                    )
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Data")
    sheet.freeze_panes = "A2"
    for column, values in enumerate(columns):
        width = max(len(str(value)) for value in values[:200])
        sheet.column_dimensions[column_letters(column)].width = min(width + 3, 60)
    for cells in zip(*columns, strict=True):
        sheet.append([_cell(sheet, value) for value in cells])
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def _values(column: pa.ChunkedArray) -> list[Any]:
    """A column as Excel can hold it. If one value would lose something, the whole column is text."""
    if pa.types.is_timestamp(column.type):
        zone = current_settings().timezone if column.type.tz else None
        moments = column.cast(pa.timestamp("us", column.type.tz), safe=False).to_pylist()
        values = [each.astimezone(zone).replace(tzinfo=None) if each and zone else each for each in moments]
    else:
        values = column.to_pylist()
    if all(value is None or _fits(value) for value in values):
        return values
    spell: Callable[[Any], str] = "{:f}".format if pa.types.is_decimal(column.type) else str
    return [None if each is None else each.hex() if isinstance(each, bytes) else spell(each) for each in values]


def _fits(value: Any) -> bool:
    if isinstance(value, datetime):
        return value.date() >= _FIRST_DAY and value.microsecond % 1000 == 0
    if isinstance(value, date):
        return value >= _FIRST_DAY
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, int | Decimal):
        digits = "".join(map(str, Decimal(value).as_tuple().digits)).rstrip("0")
        return len(digits) <= EXCEL_DIGITS and abs(value) < 10**EXCEL_DIGITS
    return isinstance(value, str)


def _cell(sheet: Any, value: Any) -> Any:
    if not isinstance(value, str | float | Decimal):
        return value
    # Left to itself, openpyxl takes =1+1 for a formula and #N/A for an error, and cuts numbers to 16 digits.
    cell = WriteOnlyCell(sheet, str(value))
    cell.data_type = "s" if isinstance(value, str) else "n"
    if isinstance(value, Decimal) and (scale := -int(value.as_tuple().exponent)) > 0:
        cell.number_format = "0." + "0" * min(scale, 30)
    return cell


def _publish(content: bytes, folder: UPath) -> UPath:
    if folder.protocol not in ("", "file", "local"):
        return _upload(content, folder)
    draft = folder / f".{uuid.uuid4().hex}.tmp"
    try:
        draft.write_bytes(content)
        while not _claim(draft, path := _next_version(folder)):
            continue
        return path
    finally:
        draft.unlink(missing_ok=True)


def _upload(content: bytes, folder: UPath) -> UPath:
    """An object appears only once its upload is complete, and the store refuses a name that is taken."""
    while True:
        path = _next_version(folder)
        try:
            path.fs.pipe_file(path.path, content, mode="create")
        except FileExistsError:
            continue
        return path


def _claim(draft: UPath, path: UPath) -> bool:
    """False when another writer took the name first."""
    try:
        os.link(draft.path, path.path)
    except FileExistsError:
        return False
    except OSError as error:
        # Mounted volumes have no hard links.
        if error.errno not in (errno.EPERM, errno.ENOTSUP, errno.ENOSYS, errno.EINVAL):
            raise
        os.rename(draft.path, path.path)
    return True


def _next_version(folder: UPath) -> UPath:
    folder.fs.invalidate_cache()
    numbered = re.compile(rf"{re.escape(folder.name)}_v(\d+)\.\w+", re.IGNORECASE)
    entries = folder.iterdir() if folder.exists() else ()
    taken = [int(match[1]) for entry in entries if (match := numbered.fullmatch(entry.name))]
    return folder / f"{folder.name}_v{max(taken, default=0) + 1}.xlsx"
