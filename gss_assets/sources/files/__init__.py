"""Versioned workbooks, delimited text and Parquet. Finding the latest version loads no reader."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gss_assets.sources.files.versions import FileVersion, latest_version

if TYPE_CHECKING:
    from gss_assets.sources.files.reader import FileData, read_file, read_source
    from gss_assets.sources.files.writer import write_version

__all__ = ["FileData", "FileVersion", "latest_version", "read_file", "read_source", "write_version"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{'writer' if name == 'write_version' else 'reader'}"), name)
