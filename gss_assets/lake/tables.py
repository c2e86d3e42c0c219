"""The lake's Delta tables, for reading."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import chain, islice, takewhile
from typing import Any, ClassVar
from urllib.parse import unquote

import pyarrow as pa
from deltalake import DeltaTable
from deltalake.exceptions import DeltaError
from upath import UPath

from gss_assets.commit_log.stamp import Stamp
from gss_assets.errors import InputError, LoadError, did_you_mean
from gss_assets.lake.failures import storage_errors
from gss_assets.model.names import SNAPSHOT_COLUMN, table_parts
from gss_assets.storage import delta_options, locate

_MISREAD_IN_PATHS = re.compile(r"[\[\]|]|%[0-9A-Fa-f]{2}")
_UPKEEP = (
    "OPTIMIZE",
    "VACUUM START",
    "VACUUM END",
    "SET TBLPROPERTIES",
    "UPDATE TABLE METADATA",
    "UPDATE FIELD METADATA",
)
_DELETED_ROWS = "deletion_vector.cardinality"


@dataclass(frozen=True)
class DataFile:
    path: str
    rows: int | None
    """Without those that a deletion vector hides. None when the log does not say."""
    snapshot: date | None


class LakeTable:
    """One version of a Delta table."""

    condition: str | None = None
    """What a reader takes of its rows, when not all."""

    def __init__(self, name: str, location: str, delta: DeltaTable) -> None:
        self.name = name
        self.location = location
        self.delta = delta
        self.version = delta.version()
        self.schema = pa.schema(delta.schema().to_arrow())
        self.partition_columns = delta.metadata().partition_columns

    @cached_property
    def is_snapshot(self) -> bool:
        """Whether it is partitioned by day. Another writer's column of that name may hold something else."""
        if SNAPSHOT_COLUMN not in self.partition_columns:
            return False
        kind = self.schema.field(SNAPSHOT_COLUMN).type
        if kind != pa.string() and not pa.types.is_timestamp(kind):
            return bool(kind == pa.date32())
        actions = self._add_actions()
        values = actions[f"partition.{SNAPSHOT_COLUMN}"] if len(actions) else pa.chunked_array([], kind)
        try:
            return bool(values.cast(pa.date32()).cast(values.type).equals(values))
        except pa.ArrowInvalid:
            return False

    @property
    def has_column_mapping(self) -> bool:
        return self.delta.metadata().configuration.get("delta.columnMapping.mode", "none") != "none"

    @property
    def has_deletion_vectors(self) -> bool:
        actions = self._add_actions()
        return _DELETED_ROWS in actions.column_names and actions[_DELETED_ROWS].null_count < len(actions)

    @cached_property
    def sizes(self) -> dict[str, int]:
        """In bytes, by each file's path."""
        actions = self._add_actions()
        return dict(zip(actions["path"].to_pylist(), actions["size_bytes"].to_pylist(), strict=True))

    @cached_property
    def partition_values(self) -> dict[str, dict[str, pa.Scalar]]:
        """By each file's path."""
        actions = self._add_actions()
        return {
            path: {name: actions[f"partition.{name}"][row] for name in self.partition_columns}
            for row, path in enumerate(actions["path"].to_pylist())
        }

    def _add_actions(self) -> pa.Table:
        # deltalake's own flattening fails when only some files have a deletion vector.
        return pa.RecordBatchReader.from_stream(self.delta.get_add_actions()).read_all().flatten()

    @cached_property
    def files(self) -> list[DataFile]:
        actions = self._add_actions()
        paths, rows = actions["path"].to_pylist(), actions["num_records"].to_pylist()
        if _DELETED_ROWS in actions.column_names:
            deleted = actions[_DELETED_ROWS].to_pylist()
            rows = [written and written - (gone or 0) for written, gone in zip(rows, deleted, strict=True)]
        days = [None] * len(paths)
        if self.is_snapshot and paths:
            days = actions[f"partition.{SNAPSHOT_COLUMN}"].cast(pa.date32()).to_pylist()
        return [DataFile(*file) for file in zip(paths, rows, days, strict=True)]

    def snapshot_dates(self) -> list[date]:
        """Every date loaded, in order. An empty snapshot is a partition with one file of no rows."""
        return sorted({file.snapshot for file in self.files if file.snapshot})

    def snapshot_as_of(self, day: date) -> date | None:
        return max((loaded for loaded in self.snapshot_dates() if loaded <= day), default=None)

    def visible_snapshot(self, as_of: date | None) -> date | None:
        """The one snapshot that a reader on that date sees. None means the whole table."""
        if as_of is None or not self.is_snapshot:
            return None
        if (found := self.snapshot_as_of(as_of)) is None:
            first = f"; its first is {dates[0]}" if (dates := self.snapshot_dates()) else ""
            raise LoadError(
                f"{self.name} has no snapshot on or before {as_of}{first}. "
                "Load it for that date, or run with a later --snapshot-date."
            )
        return found

    def count(self, snapshot: date | None = None) -> int:
        counts = [file.rows for file in self.files if snapshot in (None, file.snapshot)]
        if None in counts:
            return sum(batch.num_rows for batch in self.scan(snapshot))
        return sum(filter(None, counts))

    @cached_property
    def valueless_columns(self) -> set[str]:
        """Those that the log shows to hold only nulls."""
        actions = self._add_actions()
        rows = actions["num_records"].to_pylist()

        def nulls(name: str) -> list[int | None]:
            return actions[name].to_pylist() if name in actions.column_names else []

        return {name for name in self.schema.names if None not in rows and nulls(f"null_count.{name}") == rows}

    def scan(self, snapshot: date | None = None) -> pa.RecordBatchReader:
        predicate = f"\"{SNAPSHOT_COLUMN}\" = '{snapshot}'" if snapshot else None
        predicate = " AND ".join(filter(None, (predicate, self.condition))) or None
        return pa.RecordBatchReader.from_stream(self.delta.scan(predicate=predicate)).cast(self.schema)

    def read(self, as_of: date | None = None) -> pa.Table:
        with storage_errors(self.location):
            return self.scan(self.visible_snapshot(as_of)).read_all()

    def history(self) -> Iterator[dict[str, Any]]:
        """Every commit up to this version, newest first, as far back as the log goes. Each is read when it is due."""
        with storage_errors(self.location):
            delta, log = self.delta, locate(self.location) / "_delta_log"
            newest = list(islice(commits := delta.history(), 1))
            # deltalake lists the log's newest commits, but numbers them from the version that it has open.
            while (log / f"{delta.version() + 1:020}.json").exists():
                delta = DeltaTable(self.location, storage_options=delta_options(self.location))
                newest = list(islice(commits := delta.history(), 1))
            yield from (commit for commit in chain(newest, commits) if commit["version"] <= self.version)

    def commits(self) -> Iterator[dict[str, Any]]:
        """The commits that may have changed data and were not undone, newest first, as far back as the log goes."""
        in_effect = self.version
        for commit in self.history():
            stamp, operation = Stamp.from_text(commit.get("userMetadata")), commit.get("operation")
            if commit["version"] > in_effect or operation in _UPKEEP:
                continue
            if stamp and stamp.kind == "undo" and operation == "RESTORE":
                in_effect = int(commit["operationParameters"]["version"])
            elif stamp is None or stamp.kind in ("rows", "undo", "purge"):
                yield commit

    def last_version_with_rows_of(self, version: int) -> int:
        """The newest that follows it through nothing but upkeep and loads that changed no row."""
        later = {commit["version"]: commit for commit in takewhile(lambda c: c["version"] > version, self.history())}
        while commit := later.get(version + 1):
            stamp = Stamp.from_text(commit.get("userMetadata"))
            if commit.get("operation") not in _UPKEEP and not (stamp and stamp.kind in ("idle", "fence")):
                break
            version += 1
        return version

    def at(self, version: int) -> "LakeTable | None":
        """Another version. None when the log no longer has it."""
        try:
            return LakeTable(self.name, self.location, DeltaTable(self.location, version, delta_options(self.location)))
        except DeltaError:
            return None

    def paths_at(self, version: int) -> set[str] | None:
        """The data files of an earlier version. None when the log no longer has it."""
        earlier = self.at(version)
        return set(earlier.delta.file_uris()) if earlier else None

    def missing_files(self) -> list[str]:
        """The data files of this version that are not in its folder."""
        folder = locate(self.location)
        with storage_errors(self.location):
            folder.fs.invalidate_cache()
            listed = {path.removeprefix(folder.path).lstrip("/") for path in folder.fs.find(folder.path)}
            # A shallow clone's files are elsewhere, and are its source's to keep.
            own = (file.path for file in self.files if ":/" not in file.path and not file.path.startswith("/"))
            return [path for path in own if path not in listed and unquote(path) not in listed]

    def data_version(self) -> str:
        """Changes with the table's rows, also when it is dropped and made again, but not with compaction."""
        newest = next(self.commits(), {})
        stamp = Stamp.from_text(newest.get("userMetadata"))
        # After a restore from a copy, other commits take the same numbers.
        task = f"/{stamp.task_run_id}" if stamp and stamp.format > 1 else ""
        return f"{self.delta.metadata().id}@{newest.get('version', self.version)}{task}"


@dataclass(frozen=True)
class Lake:
    root: str
    is_temporary: ClassVar[bool] = False

    def location(self, table: str) -> str:
        location = str(locate(self.root).joinpath(*table_parts(table)))
        if "://" not in location and (found := _MISREAD_IN_PATHS.search(location)):
            raise InputError(f"deltalake misreads {found[0]!r} in the path {location}. Set GSS_LAKE to another folder.")
        return location

    def exists(self, table: str) -> bool:
        location = self.location(table)
        if "://" not in location and not locate(location).is_dir():
            return False
        with storage_errors(location):
            return DeltaTable.is_deltatable(location, delta_options(location))

    def tables(self, *schema: str) -> list[str]:
        """The names of all its tables, or of one schema's."""
        with storage_errors(self.root):
            found = _tables_under(locate(self.root).joinpath(*schema), schema)
            return sorted(name for name in found if _is_table_name(name) and self.exists(name))

    def find(self, table: str) -> LakeTable | None:
        """The table's newest version, or None when it has never been written."""
        if not self.exists(table):
            return None
        location = self.location(table)
        with storage_errors(location):
            return LakeTable(table, location, DeltaTable(location, storage_options=delta_options(location)))

    def open(self, table: str) -> LakeTable:
        """Like `find`, but the table must exist. As in SQL, the name's case does not matter."""
        found = self.find(table)
        if found is None:
            known = self.tables()
            found = next((self.find(name) for name in known if name.casefold() == table.casefold()), None)
            if found is None:
                hint = did_you_mean(table, known) or " Run the dataset that loads it first."
                raise LoadError(f"The lake has no table {table}.{hint}")
        return found

    def read(self, table: str, as_of: date | None = None) -> pa.Table:
        """The table's rows. With `as_of`, a snapshot table gives its newest snapshot on or before that date."""
        return self.open(table).read(as_of)


def _tables_under(folder: UPath, parts: tuple[str, ...]) -> Iterator[str]:
    if len(parts) >= 2 and (folder / "_delta_log").is_dir():
        yield ".".join(parts)
    if len(parts) < 3 and folder.is_dir():
        for child in folder.iterdir():
            if not {".", "="} & set(child.name) and child.name != "_delta_log":
                yield from _tables_under(child, (*parts, child.name))


def _is_table_name(name: str) -> bool:
    try:
        table_parts(name)
    except InputError:
        return False
    return True
