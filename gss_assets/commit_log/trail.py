"""What a table's log says about the loads whose rows it still holds."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal, Protocol

from gss_assets.commit_log.stamp import Stamp

_EDITS = ("WRITE", "STREAMING UPDATE", "MERGE", "UPDATE", "DELETE", "COPY INTO", "FSCK")
_VERSIONS_SEARCHED = 200
EVERY_ROW = (None, "[]", '["true"]')
"""How a commit's predicate is spelled when it has none."""

Ending = Literal["created", "replaced", "trimmed"]


class LoggedTable(Protocol):
    @property
    def version(self) -> int: ...

    def history(self) -> Iterable[dict[str, Any]]:
        """Each commit's information, newest first, with its `timestamp` in milliseconds."""

    def paths_at(self, version: int) -> set[str] | None:
        """The data files of an earlier version. None when the log no longer has it."""


@dataclass(frozen=True)
class LogEntry:
    version: int
    moment: datetime
    operation: str
    stamp: Stamp | None

    def is_edit_by_another_than(self, node: str) -> bool:
        return self.stamp is None or (self.stamp.kind == "rows" and self.stamp.node != node)

    def __str__(self) -> str:
        return f"{self.operation} at version {self.version}"


class Trail:
    """The commits that are in effect, newest first, read from the log only as far as they are asked for.

    A RESTORE takes the commits that it undid out of effect, and one that replaces every row takes all before it.
    With `past_overwrites`, those are walked too, since undoing it would bring them back.
    """

    def __init__(self, table: LoggedTable | None, *, past_overwrites: bool = False) -> None:
        self._table, self._past_overwrites = table, past_overwrites
        self._read: list[LogEntry] = []
        self._unread = self._walk(table) if table else iter(())
        self._ending: Ending = "created"

    def __iter__(self) -> Iterator[LogEntry]:
        position = 0
        while position < len(self._read) or self._read_one():
            yield self._read[position]
            position += 1

    def loads(self, node: str | None = None) -> Iterator[Stamp]:
        """The stamps of that node's loads, or of any node's, without backfills."""
        return (entry.stamp for entry in self if entry.stamp and _is_load(entry, node))

    def commits_of(self, node: str) -> Iterator[tuple[LogEntry, Stamp]]:
        """Those of that node's loads, backfills included."""
        return ((entry, stamp) for entry in self if (stamp := entry.stamp) and stamp.node == node if stamp.is_of_a_load)

    def last_load(self, node: str) -> LogEntry | None:
        return next((entry for entry in self if _is_load(entry, node)), None)

    def since_last_load(self, node: str) -> list[LogEntry]:
        """The commits that changed rows after the node's last load, or since the trail begins."""
        last = self.last_load(node)
        later = self._read[: self._read.index(last)] if last else self._read
        return [entry for entry in later if entry.stamp is None or entry.stamp.kind == "rows"]

    def foreign_edits(self, node: str) -> list[LogEntry]:
        """Those of them that were made by something other than that node, apart from any RESTORE."""
        later = (entry for entry in self.since_last_load(node) if entry.operation != "RESTORE")
        return [entry for entry in later if entry.is_edit_by_another_than(node)]

    @property
    def was_emptied_by_undo(self) -> bool:
        """Whether the load that created the table was undone, and nothing has written to it since."""
        if not all(entry.stamp and not entry.stamp.is_of_a_load for entry in self):
            return False
        return self.ending == "created" and any(entry.stamp and entry.stamp.kind == "undo" for entry in self._read[-1:])

    @property
    def ending(self) -> Ending:
        """Why nothing earlier is known: there was nothing, another writer replaced it, or the log is gone."""
        while self._read_one():
            pass
        return self._ending

    def _read_one(self) -> bool:
        if (entry := next(self._unread, None)) is not None:
            self._read.append(entry)
        return entry is not None

    def _walk(self, table: LoggedTable) -> Iterator[LogEntry]:
        in_effect: int | None = table.version
        for commit in table.history():
            if in_effect is None or commit["version"] > in_effect:
                continue
            operation, stamp = str(commit.get("operation")), Stamp.from_text(commit.get("userMetadata"))
            # A purge writes the same rows again, so the loads before it stay in effect.
            replaces = _replaces_every_row(commit) and not (stamp and (stamp.kind == "purge" or stamp.keeps_other_days))
            if stamp or replaces or operation in (*_EDITS, "RESTORE"):
                moment = datetime.fromtimestamp(commit.get("timestamp", 0) / 1000, UTC)
                yield LogEntry(commit["version"], moment, operation, stamp)
            is_passed = self._past_overwrites and not (stamp and stamp.kind == "undo")
            if (replaces and not is_passed) or commit["version"] == 0:
                self._ending = "replaced" if replaces and not stamp and commit["version"] else "created"
                return
            if operation == "RESTORE":
                in_effect = _restored_version(table, commit)
        self._ending = "trimmed"


def versions_by_task(table: LoggedTable | None) -> dict[str | None, int]:
    """The version that each load committed last, whether or not it is still in effect."""
    stamps = (
        ((commit["version"], Stamp.from_text(commit.get("userMetadata"))) for commit in table.history())
        if table
        else ()
    )
    return {stamp.task_run_id: version for version, stamp in reversed([*stamps]) if stamp and stamp.is_of_a_load}


def _is_load(entry: LogEntry, node: str | None) -> bool:
    stamp = entry.stamp
    return stamp is not None and stamp.is_of_a_load and not stamp.windowed and node in (None, stamp.node)


def _replaces_every_row(commit: dict[str, Any]) -> bool:
    operation, parameters = str(commit.get("operation")), commit.get("operationParameters") or {}
    if operation == "TRUNCATE" or "REPLACE" in operation:
        return True
    is_whole = parameters.get("predicate") in EVERY_ROW
    return is_whole and (operation == "DELETE" or (operation == "WRITE" and parameters.get("mode") == "Overwrite"))


def _restored_version(table: LoggedTable, restore: dict[str, Any]) -> int | None:
    """The version that a RESTORE brought back. One made by time names none, so its files are matched instead."""
    if (named := str((restore.get("operationParameters") or {}).get("version"))).isdecimal():
        return int(named)
    files = table.paths_at(restore["version"])
    earlier = range(restore["version"] - 1, max(restore["version"] - _VERSIONS_SEARCHED, -1), -1)
    return next((version for version in earlier if files is not None and table.paths_at(version) == files), None)
