"""Which library reads a workbook: the first that can, from the quickest and most thorough."""

import io
import zipfile
from collections.abc import Callable, Sequence

from gss_assets.model.files import ReadOptions
from gss_assets.sources.files.errors import DamagedWorkbook, UnreadableFile
from gss_assets.sources.files.formats import OLE
from gss_assets.sources.files.limits import check_size
from gss_assets.sources.files.reading import Reading
from gss_assets.sources.files.secrecy import NOT_SHOWN, Secrecy
from gss_assets.sources.files.workbooks.bare import BareWorkbook
from gss_assets.sources.files.workbooks.sheets import Workbook, damaged, read_sheet, reporting_damage
from gss_assets.sources.files.workbooks.xls import XlsWorkbook
from gss_assets.sources.files.workbooks.xlsx import XlsxWorkbook

_OpenWorkbook = Callable[[str, bytes], Workbook]


def read_workbook(name: str, content: bytes, options: ReadOptions) -> Reading:
    try:
        return _with_any_library(name, content, options)
    except DamagedWorkbook:
        # A library's own words may quote the cell that it stumbled on.
        if Secrecy.of(options):
            raise damaged(name, f"the cause is {NOT_SHOWN}") from None
        raise


def _with_any_library(name: str, content: bytes, options: ReadOptions) -> Reading:
    failures: list[DamagedWorkbook] = []
    for open_workbook in _openers(name, content):
        try:
            rows, warnings = read_sheet(open_workbook(name, content), options)
        except DamagedWorkbook as failure:
            failures.append(failure)
            continue
        if failures and open_workbook is BareWorkbook:
            cause = f"the cause is {NOT_SHOWN}" if Secrecy.of(options) else failures[0].__cause__
            warnings += (f"{name} may be damaged ({cause}). Check that no row is missing.",)
        return Reading(rows, warnings)
    raise failures[0]


def _openers(name: str, content: bytes) -> Sequence[_OpenWorkbook]:
    if content.startswith(OLE):
        return XlsWorkbook, BareWorkbook
    with reporting_damage(name):
        try:
            archive = zipfile.ZipFile(io.BytesIO(content))
        except NotImplementedError:
            return (BareWorkbook,)
        check_size(name, sum(entry.file_size for entry in archive.infolist()))
        # Calamine trusts no declared size. Python does, and fails on a part that is larger than it says.
        for entry in archive.infolist():
            if "sharedstrings" in entry.filename.lower():
                archive.read(entry)
    parts = [part.lower() for part in archive.namelist()]
    if "xl/workbook.bin" in parts or "content.xml" in parts:
        return (BareWorkbook,)
    if not any(part.endswith(".rels") for part in parts):
        raise UnreadableFile(f"{name} is a zip archive but not a workbook. Unpack it, or save it as .xlsx.")
    return XlsxWorkbook, _repacked, _with_openpyxl, BareWorkbook


def _repacked(name: str, content: bytes) -> Workbook:
    """Calamine refuses an archive whose two copies of a header differ, as those of some streaming writers do."""
    packed = io.BytesIO()
    with (
        reporting_damage(name),
        zipfile.ZipFile(io.BytesIO(content)) as archive,
        zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as copy,
    ):
        for part in dict.fromkeys(archive.namelist()):
            copy.writestr(part, archive.read(part))
    return XlsxWorkbook(name, packed.getvalue())


def _with_openpyxl(name: str, content: bytes) -> Workbook:
    from gss_assets.sources.files.workbooks.unusual_xlsx import UnusualXlsxWorkbook

    return UnusualXlsxWorkbook(name, content)
