"""What deltalake does not tell of a table's log."""

import json
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import takewhile

import pyarrow as pa
from upath import UPath

from gss_assets.lake.tables import LakeTable
from gss_assets.storage import locate

REQUESTS_AT_ONCE = 8
_COMMIT = re.compile(r"\d{20}\.json")
_PATH = re.compile(rb'"path": ?"([^"]+)"')
_CHECKPOINT = re.compile(r"(\d{20})\.checkpoint\..+")


def checkpoint_versions(table: LakeTable) -> list[int]:
    return [int(found[1]) for file in _log_files(table) if (found := _CHECKPOINT.fullmatch(file.name))]


def version_as_of(table: LakeTable, moment: float) -> int:
    """-1 when the log begins later."""
    earlier = takewhile(lambda file: file.stat().st_mtime <= moment, commit_files(table))
    return min(max((int(file.stem) for file in earlier), default=-1), table.version)


def reaches_back_to(table: LakeTable, moment: float) -> bool:
    return any(int(file.stem) == 0 or file.stat().st_mtime <= moment for file in commit_files(table)[:1])


def times_replaced(table: LakeTable, since: float | None = None) -> dict[str, float]:
    """When each path was last replaced. A checkpoint forgets that after a week, whatever is to be retained."""
    commits = commit_files(table)
    if since is not None:
        commits = list(takewhile(lambda file: file.stat().st_mtime > since, reversed(commits)))[::-1]
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        return {path: moment for removals in pool.map(_removals, commits) for path, moment in removals.items()}


def paths_mentioned(location: str) -> Iterator[str]:
    """Every data file that a log has ever added, read without deltalake. Damaged entries give what they still can."""
    from pyarrow import parquet

    for file in (locate(location) / "_delta_log").rglob("*"):
        with suppress(pa.ArrowInvalid, PermissionError, FileNotFoundError):
            if file.suffix == ".json":
                yield from (path.decode(errors="replace") for path in _PATH.findall(file.read_bytes()))
            elif file.suffix == ".parquet":
                actions = parquet.ParquetFile(pa.BufferReader(file.read_bytes())).read(["add.path", "remove.path"])
                yield from (path for paths in actions.flatten().columns for path in paths.drop_null().to_pylist())


def _removals(commit: UPath) -> dict[str, float]:
    actions = (json.loads(line) for line in commit.read_bytes().splitlines() if b'"remove"' in line)
    return {
        removal["path"]: (removal.get("deletionTimestamp") or 0) / 1000 or commit.stat().st_mtime
        for action in actions
        if (removal := action.get("remove"))
    }


def commit_files(table: LakeTable) -> list[UPath]:
    return [file for file in _log_files(table) if _COMMIT.fullmatch(file.name)]


def _log_files(table: LakeTable) -> list[UPath]:
    return sorted((locate(table.location) / "_delta_log").iterdir(), key=lambda file: file.name)
