"""Erases what a table's earlier versions held. Its commits stay, since later loads go by their stamps."""

import json
import re
from collections.abc import Collection
from contextlib import suppress
from datetime import timedelta
from typing import Any

from upath import UPath

from gss_assets.commit_log.trail import EVERY_ROW
from gss_assets.environment import Environment
from gss_assets.lake.failures import storage_errors
from gss_assets.lake.tables import LakeTable
from gss_assets.operations.maintenance.file_users import FilesInUse, FileUsers, file_names
from gss_assets.operations.maintenance.log_files import commit_files
from gss_assets.operations.maintenance.old_files import old_files, remove_files
from gss_assets.storage import is_remote, locate

_NO_RETENTION = timedelta(0)
_ERASED = '["purged"]'
_HARMLESS = (*EVERY_ROW, _ERASED)
_VERSION = re.compile(r"\d{20}")


def erase_earlier_versions(environment: Environment, name: str) -> list[str]:
    """Call when the table has just been rewritten. Returns the data files that had to stay."""
    lake = environment.lake
    with storage_errors(lake.location(name)):
        table = lake.open(name)
        with suppress(FilesInUse):
            remove_files(
                table, old_files(lake, name, _NO_RETENTION, FileUsers(lake, _NO_RETENTION, lambda: environment.store))
            )
        _erase_from_log(table)
        return _other_data_files(lake.open(name))


def _erase_from_log(table: LakeTable) -> None:
    """Statistics hold each file's least and greatest values, in commits and in every summary of them."""
    log, kept = locate(table.location) / "_delta_log", _names_of_files(table)
    commits = {file.name: file for file in commit_files(table)}
    for file in commits.values():
        if int(file.stem) <= table.version:
            _clean_commit(file, kept, in_place=is_remote(table.location))
    newest = table.at(table.version)
    assert newest
    newest.delta.create_checkpoint()
    log.fs.invalidate_cache()
    for file in [file for file in log.rglob("*") if file.is_file()]:
        version = _VERSION.search(file.name)
        is_earlier = int(version[0]) < table.version if version else file.parent.name == "_sidecars"
        if is_earlier and file.name not in commits:
            file.unlink(missing_ok=True)


def _clean_commit(file: UPath, kept: Collection[str], *, in_place: bool) -> None:
    actions = [json.loads(line) for line in file.read_bytes().splitlines() if line.strip()]
    if not [action for action in actions if _clean_action(action, kept)]:
        return
    content = "".join(f"{json.dumps(action, separators=(',', ':'))}\n" for action in actions).encode()
    if in_place:
        file.write_bytes(content)
        return
    # Spark checks a local file against its checksum.
    file.with_name(f".{file.name}.crc").unlink(missing_ok=True)
    (draft := file.with_name(f".{file.name}.tmp")).write_bytes(content)
    draft.replace(file)


def _clean_action(action: dict[str, Any], kept: Collection[str]) -> bool:
    """Returns whether it changed."""
    if data := action.get("add") or action.get("remove"):
        return data["path"].rpartition("/")[2] not in kept and bool(data.pop("stats", None))
    parameters = action.get("commitInfo", {}).get("operationParameters") or {}
    conditions = [name for name, text in parameters.items() if "predicate" in name.lower() and text not in _HARMLESS]
    parameters.update(dict.fromkeys(conditions, _ERASED))
    return bool(conditions)


def _names_of_files(table: LakeTable) -> set[str]:
    return {name for file in table.files for name in file_names(file.path)}


def _other_data_files(table: LakeTable) -> list[str]:
    folder, own = locate(table.location), _names_of_files(table)
    folder.fs.invalidate_cache()
    files = [file for file in folder.rglob("*") if file.is_file()]
    logs = {file.parent for file in files if file.parent.name == "_delta_log"}
    elsewhere = logs | {log.parent for log in logs if log.parent != folder}
    return [
        str(file)
        for file in files
        if ".parquet" in file.name and file.suffix != ".crc" and file.name not in own
        if elsewhere.isdisjoint(file.parents)
    ]
