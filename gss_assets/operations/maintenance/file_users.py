"""Who needs a table's files, beyond what its own log says."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from gss_assets.errors import GssError, LoadError, TransientError
from gss_assets.lake.failures import storage_errors
from gss_assets.lake.tables import Lake, LakeTable
from gss_assets.metadata import write_intents
from gss_assets.metadata.store import MetadataStore
from gss_assets.model.clock import now
from gss_assets.operations.maintenance.log_files import times_replaced
from gss_assets.operations.maintenance.retention import FILE_RETENTION, longer_retention
from gss_assets.storage import is_remote, locate

# Other formats' lists of a table's files. They do not follow our commits.
_OTHER_INDEXES = {"metadata": "Iceberg metadata", ".hoodie": "Hudi metadata", "_symlink_format_manifest": "a manifest"}


class FilesInUse(Exception):
    """Something may need any of a table's files. The text says what."""


class FileUsers:
    """The lake's other tables and, given the metadata, the loads that are under way."""

    def __init__(self, lake: Lake, retention: timedelta, store: Callable[[], MetadataStore] | None = None) -> None:
        self._lake, self._retention, self._store = lake, retention, store

    @cached_property
    def borrowed_names(self) -> set[str]:
        """Of the files that a table reads outside its own folder, as a shallow clone does."""
        names: set[str] = set()
        for name in self._lake.tables():
            try:
                table = self._lake.open(name)
                since = (now() - longer_retention(table, FILE_RETENTION, self._retention)).timestamp()
                with storage_errors(table.location):
                    paths = [*(file.path for file in table.files), *times_replaced(table, since)]
                    names.update(*map(file_names, _outside(table.location, paths)))
            except TransientError:
                raise
            except LoadError:
                continue  # its own upkeep reports it
        return names

    def is_being_written(self, table: LakeTable) -> bool:
        if self._store is None:
            return False
        try:
            with self._store().read() as db:
                written = write_intents.tables(db)
        except GssError as error:
            raise FilesInUse(f"No file was removed, since the loads under way cannot be known. {error}") from error
        return _real_place(table.location) in {_real_place(self._lake.location(name)) for name in written}


def refuse_other_indexes(table: LakeTable) -> None:
    for name, what in _OTHER_INDEXES.items():
        folder = locate(table.location) / name
        if folder.is_dir() and not (folder / "_delta_log").is_dir():
            raise FilesInUse(f"No file was removed, since it has {what} in {name}/. Vacuum it with what wrote that.")


def file_names(path: str) -> set[str]:
    """A file's name, with and without escapes. Writers make it unique, while a folder has many spellings."""
    name = path.rpartition("/")[2]
    return {name, unquote(name)}


def _outside(location: str, paths: list[str]) -> Iterator[str]:
    folder = None if is_remote(location) else Path(location).resolve()
    for path in paths:
        if ":/" in path or path.startswith(("/", "../")):
            yield path
        elif folder and not (linked := (folder / unquote(path)).resolve()).is_relative_to(folder):
            yield str(linked)


def _real_place(location: str) -> str:
    return (location if is_remote(location) else str(Path(location).resolve())).casefold()
