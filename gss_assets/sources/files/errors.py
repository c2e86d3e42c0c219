"""The ways in which a file fails to become a table."""

from gss_assets.errors import InputError


class UnreadableFile(InputError):
    """The file is missing, empty, damaged, protected or too large."""


class ConversionError(InputError):
    """The file opens, but its layout or its cells do not make the table that was asked for."""


class DamagedWorkbook(UnreadableFile):
    """One library cannot open the workbook, which another may."""
