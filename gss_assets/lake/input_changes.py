"""Which files a table has lost and gained since a load read it."""

import hashlib
import json
from dataclasses import dataclass
from datetime import date
from urllib.parse import unquote

from gss_assets.commit_log.basis import InputState
from gss_assets.lake.columns import describe
from gss_assets.lake.failures import storage_errors
from gss_assets.lake.subsets import SomeFiles
from gss_assets.lake.tables import DataFile, LakeTable
from gss_assets.storage import locate


class UnknownChanges(Exception):
    """Which slices have changed cannot be told. Its text is why, as a clause."""


@dataclass(frozen=True)
class ChangedFiles:
    """Whatever rows differ between the two versions differ between these."""

    removed: SomeFiles
    added: SomeFiles


def state_of(table: LakeTable, snapshot: date | None) -> InputState:
    files = sorted((file.path, file.rows) for file in _files(table, snapshot))
    # Under column mapping, a column that was dropped and added again differs only in its hidden name.
    columns = json.loads(table.delta.schema().to_json()) if table.has_column_mapping else describe(table.schema)
    day = snapshot.isoformat() if snapshot else None
    return InputState(table.version, day, short_hash((table.delta.metadata().id, files)), short_hash(columns))


def short_hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=repr).encode()).hexdigest()[:32]


def changed_files(table: LakeTable, snapshot: date | None, was: InputState) -> ChangedFiles | None:
    """None when it has the same rows as in that state. Raises UnknownChanges."""
    now, name = state_of(table, snapshot), table.name
    if now.columns != was.columns:
        raise UnknownChanges(f"the columns of {name} have changed")
    if now.files == was.files and not table.has_deletion_vectors:
        return None
    day = date.fromisoformat(was.snapshot) if was.snapshot else None
    earlier = table.at(was.version) if was.version <= table.version else None
    if earlier is None or state_of(earlier, day) != was:
        raise UnknownChanges(
            f"{name} no longer has the version that was last read, {was.version}: it was made again, put back from a "
            "copy, or its log was trimmed"
        )
    # A compaction's files have the same rows, and outlive those that it joined.
    version = table.last_version_with_rows_of(was.version)
    if version == table.version and day == snapshot:
        return None
    earlier = (table.at(version) if version > was.version else None) or earlier
    _refuse_hidden_rows(earlier, table)
    before, after = _files(earlier, day), _files(table, snapshot)
    kept = {file.path for file in before} & {file.path for file in after}
    removed, added = ([file for file in files if file.path not in kept] for files in (before, after))
    if any(":/" in file.path or file.path.startswith("/") for file in (*removed, *added)):
        raise UnknownChanges(f"{name} is a shallow clone")
    with storage_errors(table.location):
        (folder := locate(table.location)).fs.invalidate_cache()
        if not all((folder / unquote(file.path)).exists() for file in removed):
            raise UnknownChanges(f"the rows that {name} had at version {was.version} have been vacuumed or purged")
    return ChangedFiles(SomeFiles(earlier, removed), SomeFiles(table, added)) if removed or added else None


def _files(table: LakeTable, snapshot: date | None) -> list[DataFile]:
    return [file for file in table.files if snapshot in (None, file.snapshot)]


def _refuse_hidden_rows(earlier: LakeTable, table: LakeTable) -> None:
    if earlier.has_deletion_vectors or table.has_deletion_vectors:
        raise UnknownChanges(f"{table.name} has changed, and has deletion vectors")
    if table.has_column_mapping:
        raise UnknownChanges(f"{table.name} has changed, and has column mapping")
