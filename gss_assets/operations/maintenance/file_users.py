"""Who needs a table's files, beyond what its own log says."""

from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from deltalake import DeltaTable

from gss_assets.errors import GssError, InputError, LoadError
from gss_assets.lake.failures import storage_errors
from gss_assets.lake.retention import FILE_RETENTION, longer_retention
from gss_assets.lake.tables import Lake, LakeTable
from gss_assets.metadata import write_intents
from gss_assets.metadata.store import MetadataStore
from gss_assets.model.clock import now
from gss_assets.operations.maintenance.log_files import paths_mentioned, times_replaced
from gss_assets.storage import delta_options, is_remote, locate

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
        with storage_errors(self._lake.root):
            return {
                name
                for location in _table_locations(self._lake)
                for path in _outside(location, self._paths_needed(location))
                for name in file_names(path)
            }

    def _paths_needed(self, location: str) -> Iterable[str]:
        try:
            with storage_errors(location):
                table = LakeTable(location, location, DeltaTable(location, storage_options=delta_options(location)))
                since = (now() - longer_retention(table, FILE_RETENTION, self._retention)).timestamp()
                return [*(file.path for file in table.files), *times_replaced(table, since)]
        except (LoadError, InputError):
            # Another engine may well read what deltalake cannot.
            return paths_mentioned(location)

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


def _table_locations(lake: Lake) -> set[str]:
    """At any depth and under any name, besides the tables that SQL can name."""
    root, found = locate(lake.root), set(map(lake.location, lake.tables()))
    for folder, subfolders, _ in root.fs.walk(root.path, on_error=_raise_unless_closed):
        if "_delta_log" in subfolders:
            found.add(str(root / folder.removeprefix(root.path.rstrip("/")).lstrip("/")))
        subfolders[:] = [name for name in subfolders if name != "_delta_log" and "=" not in name]
    return found


def _raise_unless_closed(error: OSError) -> None:
    if not isinstance(error, PermissionError | FileNotFoundError):
        raise error


def _outside(location: str, paths: Iterable[str]) -> Iterator[str]:
    folder = None if is_remote(location) else Path(location).resolve()
    for path in paths:
        if ":/" in path or path.startswith(("/", "../")):
            yield path
        elif folder and not (linked := (folder / unquote(path)).resolve()).is_relative_to(folder):
            yield str(linked)


def _real_place(location: str) -> str:
    return (location if is_remote(location) else str(Path(location).resolve())).casefold()
