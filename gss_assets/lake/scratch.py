"""A lake that lies over the real one: it writes its own copies of some tables, and reads all others from there."""

import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
from upath import UPath

from gss_assets.errors import LoadError
from gss_assets.lake.failures import storage_errors
from gss_assets.lake.tables import Lake, LakeTable
from gss_assets.model.names import SNAPSHOT_COLUMN
from gss_assets.storage import is_remote, locate

_LOG = "_delta_log"
_VERSION = re.compile(r"\d{20}")
_LOG_ENTRY = re.compile(r"(\d{20}|_sidecars/).*\.(json|parquet)")
_FILES_AT_ONCE = 8
_CHUNK_BYTES = 8 * 2**20


@dataclass(frozen=True)
class ScratchLake(Lake):
    """The lake of a preview. A commit needs its table's `location`, which only a table that was taken over has."""

    is_temporary = True
    real: Lake
    check_cancelled: Callable[[], None]
    _own: set[str] = field(default_factory=set, init=False, compare=False)

    @property
    def has_older_files(self) -> bool:
        """Whether its copies have the files of earlier versions too, which only links make cheap."""
        return not (is_remote(self.real.root) or is_remote(self.root))

    def location(self, table: str) -> str:
        if table not in self._own:
            raise LoadError(f"A preview has no copy of {table}, so it may not write to it.")
        return super().location(table)

    def exists(self, table: str) -> bool:
        return super().exists(table) if table in self._own else self.real.exists(table)

    def find(self, table: str) -> LakeTable | None:
        # A file system that ignores case would answer for another spelling with the real table.
        if table not in self._own and table.casefold() in map(str.casefold, self._own):
            return next(self.find(name) for name in self._own if name.casefold() == table.casefold())
        return super().find(table) if table in self._own else self.real.find(table)

    def tables(self, *schema: str) -> list[str]:
        return sorted({*self.real.tables(*schema), *super().tables(*schema)})

    @contextmanager
    def taken_over(self, names: Iterable[str], as_of: date) -> Iterator[None]:
        """For a load that writes those tables. Each starts as the real one stands, with its log and so its stamps."""
        stand_ins: list[UPath] = []
        try:
            for name in names:
                if name not in self._own:
                    table = self.real.find(name)
                    self._own.add(name)
                    stand_ins += self._copy_table(table, as_of) if table else ()
            yield
        finally:
            # A later reader of another day must miss its files, and not find them empty.
            with storage_errors(self.root):
                for file in stand_ins:
                    file.unlink()

    def _copy_table(self, table: LakeTable, as_of: date) -> list[UPath]:
        """Returns the files that only stand in for real ones."""
        origin, copy, stand_ins = locate(table.location), locate(self.location(table.name)), []
        with storage_errors(table.location):
            origin.fs.invalidate_cache()
            log, data = _log_up_to(origin, table.version), list(_files_under(origin))
            if not self.has_older_files:
                needed, of_other_days = _current_data(table, data, as_of)
                self._copy_files(origin, copy, needed)
                stand_ins = [_write_no_rows(copy / path, table.schema) for path in of_other_days]
            else:
                for path in data:
                    _link(origin / path, copy / path)
            self._copy_files(origin, copy, log)
        return stand_ins

    def _copy_files(self, origin: UPath, copy: UPath, paths: list[str]) -> None:
        def copy_one(path: str) -> None:
            self.check_cancelled()
            _copy(origin / path, copy / path)

        with ThreadPoolExecutor(_FILES_AT_ONCE) as pool:
            list(pool.map(copy_one, paths))


def remove_folder(location: str) -> None:
    """A link goes, and what it leads to stays."""
    folder = locate(location)
    with storage_errors(location), suppress(FileNotFoundError):
        if not is_remote(location):
            shutil.rmtree(str(folder))
            return
        with ThreadPoolExecutor(_FILES_AT_ONCE) as pool:
            list(pool.map(folder.fs.rm, folder.fs.find(folder.path)))


def _files_under(folder: UPath, prefix: str = "") -> Iterator[str]:
    """Without logs, nested tables and the hidden checksums of Hadoop."""
    entries = {entry["name"].rpartition("/")[2]: entry for entry in folder.fs.ls(folder.path, detail=True)}
    if prefix and _LOG in entries:
        return
    for name, entry in entries.items():
        if name == _LOG or name.startswith("."):
            continue
        if entry["type"] == "directory" or (entry.get("islink") and (folder / name).is_dir()):
            yield from _files_under(folder / name, f"{prefix}{name}/")
        else:
            yield prefix + name


def _log_up_to(table: UPath, version: int) -> list[str]:
    """A load may be committing meanwhile. `_last_checkpoint` is only a hint, and may already name a later version."""
    entries = filter(_LOG_ENTRY.fullmatch, _files_under(table / _LOG))
    return [f"{_LOG}/{path}" for path in entries if all(int(number) <= version for number in _VERSION.findall(path))]


def _current_data(table: LakeTable, listed: list[str], as_of: date) -> tuple[list[str], list[str]]:
    """The files of this version that a load reads, deletion vectors included, and those of other snapshots."""
    needed, of_other_days = [path for path in listed if path.endswith(".bin")], list[str]()
    present, day = set(listed), table.snapshot_as_of(as_of)
    for file in table.files:
        # Any other is a shallow clone's, or lost, and reading it says which.
        if path := next((path for path in (unquote(file.path), file.path) if path in present), None):
            (needed if file.snapshot in (None, day) or file.rows is None else of_other_days).append(path)
    return needed, of_other_days


def _write_no_rows(file: UPath, schema: pa.Schema) -> UPath:
    """A snapshot's load opens the other days' files, for their columns alone."""
    import pyarrow.parquet as parquet

    with _with_folder(file).open("wb") as target:
        parquet.ParquetWriter(target, schema.remove(schema.get_field_index(SNAPSHOT_COLUMN))).close()
    return file


def _link(origin: UPath, copy: UPath) -> None:
    """Delta never writes to a data file that exists, so a link to one is as good as a copy."""
    try:
        Path(str(_with_folder(copy))).symlink_to(str(origin))
    except OSError:
        _copy(origin, copy)  # Windows, and some mounts, allow no links


def _copy(origin: UPath, copy: UPath) -> None:
    with origin.open("rb") as source, _with_folder(copy).open("wb") as target:
        shutil.copyfileobj(source, target, _CHUNK_BYTES)


def _with_folder(file: UPath) -> UPath:
    if not is_remote(str(file)):
        file.parent.mkdir(parents=True, exist_ok=True)
    return file
