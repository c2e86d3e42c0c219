"""What has happened so far: tasks, and who holds which node."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from datetime import date, datetime
from enum import StrEnum

from gss_assets.model.names import NodeKey
from gss_assets.model.outcome import GOOD_STATUSES, Counts, Status
from gss_assets.model.request import REPAIR, WINDOWED, LoadRequest


@dataclass(frozen=True, slots=True)
class Task:
    """A row of `task_run`, tied to its node. A whole run takes this shape too, with no task id."""

    node: NodeKey
    task_run_id: str | None
    run_id: str
    status: str | None
    started: datetime | None
    ended: datetime | None
    counts: Counts = field(default_factory=Counts)
    decision: str | None = None
    skip_reason: str | None = None
    reused_task_run_id: str | None = None
    watermark_in: str | None = None
    watermark_out: str | None = None
    load_mode: str | None = None
    request_json: str | None = None
    input_fingerprint: str | None = None
    execution_id: str | None = None
    """The Dagster run whose step wrote the row."""
    table_stamp: str | None = None
    """The task of its node's newest commit in the table, as this load left it: itself, unless it made none."""
    undone_by: str | None = None
    """The undo that took it back."""
    outdated_by: str | None = None
    """An undo after which it no longer makes its node fresh: that of a later load, or of rows that it read."""
    other_date: date | None = None
    """The date that its rows are of, when that was not the present."""

    @property
    def moment(self) -> datetime | None:
        return self.ended or self.started

    @property
    def windowed(self) -> bool:
        return self.load_mode == WINDOWED

    @property
    def moves_checkpoint(self) -> bool:
        """A windowed load and a repair leave it where it was, so neither is the node's last load."""
        return self.load_mode not in (WINDOWED, REPAIR)

    @property
    def is_full_refresh(self) -> bool:
        return self.request_json is not None and LoadRequest.from_json(self.request_json).full_refresh

    @property
    def shown_status(self) -> str | None:
        """`task_run` keeps the status with which an undone load ended."""
        return "UNDONE" if self.undone_by and self.status in GOOD_STATUSES else self.status

    @property
    def changed_rows(self) -> bool:
        return bool(self.counts.rows_out or self.counts.rows_deleted)


UNDO_PREFIX = "undo-"
"""Begins the id of an undo, which is also the run id of its locks."""


class HolderKind(StrEnum):
    STEP = "step"
    DELEGATED = "delegated"
    DETACHED = "detached"


@dataclass(frozen=True)
class Holder:
    """Whoever has a node: one of our locks, or a RUNNING task that gss-bi-udfs opened."""

    node: NodeKey
    kind: str
    run_id: str
    since: datetime | None
    task_run_id: str | None = None
    """The RUNNING task. A delegated lock has none until its job reports."""
    lock_id: str | None = None
    execution_id: str | None = None
    heartbeat: datetime | None = None
    host: str | None = None
    pid: int | None = None
    request_json: str | None = None

    def as_task(self) -> Task:
        """The hold as a RUNNING task, whether or not it has a row in `task_run`."""
        return Task(self.node, self.task_run_id, self.run_id, Status.RUNNING.value, self.since, None)


@dataclass(frozen=True)
class WriteIntent:
    """A table that a lock's owner is about to commit to."""

    lake_root: str
    table: str
    new_table_json: str | None = None
    """Its columns and partitioning, when that commit creates it."""


@dataclass(frozen=True)
class AppendTurn:
    """Where a notebook's append will commit, and the watermark that it starts from."""

    table: str
    table_id: str
    first_version: int
    """The earliest version that the commit can be, and its Delta transaction number."""
    lower: str | None
    watermark_type: str


@dataclass(frozen=True)
class StepRecord:
    """How one node fared in one Dagster run."""

    status: str
    task_run_id: str | None = None
    message: str | None = None


@dataclass(frozen=True)
class History:
    latest: Mapping[NodeKey, Task] = field(default_factory=dict)
    """Each node's newest task. Skips that only say "someone else is running it" are left out, as are undone loads."""
    last_load: Mapping[NodeKey, Task] = field(default_factory=dict)
    """Each node's newest success that was not a backfill."""
    latest_run: Mapping[str, Task] = field(default_factory=dict)
    last_good_run: Mapping[str, Task] = field(default_factory=dict)
    """By pipeline, for edges that name no parent dataset."""
    holders: Mapping[NodeKey, Holder] = field(default_factory=dict)
    last_present: Mapping[NodeKey, Task] = field(default_factory=dict)
    """Where the last load or good run was for another date: the newest one that was not, if that left it in place."""
    launched_for_other_date: Set[NodeKey] = frozenset()
    """The nodes whose job was launched for another date, and whose end no step has recorded."""

    def present(self, last: Task | None) -> Task | None:
        """The load or run that stands for the present, given the last one."""
        return self.last_present.get(last.node) if last and last.other_date else last
