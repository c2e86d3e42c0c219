"""Folders that may be local paths or object-store URLs."""

from pathlib import Path

from upath import UPath


def locate(location: str) -> UPath:
    """A path object for listing, reading and writing files under `location`."""
    return UPath(location if "://" in location else Path(location).expanduser().absolute())


def delta_options(location: str) -> dict[str, str]:
    """The `storage_options` that deltalake needs for a table under `location`."""
    return {}
