"""What taking a run back means for one dataset. It is worked out from the table's log, and changes nothing."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from gss_assets.commit_log.stamp import stamped_name
from gss_assets.commit_log.trail import LogEntry, Trail, versions_by_task
from gss_assets.environment import Environment
from gss_assets.lake.rollback import SideTable, side_tables
from gss_assets.lake.side_tables import is_side_table
from gss_assets.lake.tables import LakeTable
from gss_assets.metadata import undos, watermarks
from gss_assets.metadata.ledger import past_reads
from gss_assets.metadata.tasks import all_tasks
from gss_assets.model.estate import Estate, Node
from gss_assets.model.file_lineage import file_name_in
from gss_assets.model.history import Task
from gss_assets.model.outcome import GOOD_STATUSES, Status
from gss_assets.model.watermark import WatermarkSpec
from gss_assets.operations.undo.restorers import obstacle_to_restoring
from gss_assets.operations.undo.watermark import Rewind, earlier_watermark


@dataclass(frozen=True)
class Rollback:
    table: LakeTable
    earlier: LakeTable | None
    """None when the run created the table, which is then left with no rows."""


@dataclass(frozen=True)
class DatasetUndo:
    node: Node
    tasks: Sequence[Task] = ()
    """Those that will be marked as undone, oldest first."""
    rollback: Rollback | None = None
    side_rows: Mapping[SideTable, Mapping[str, int]] = field(default_factory=dict)
    """How many rows each run has there."""
    rewind: Rewind | None = None
    changed_since: datetime | None = None
    """From when the table had rows that are taken back."""
    files: Sequence[str] = ()
    """Those that the loads read."""
    later: Sequence[str] = ()
    """What else goes with the run, because it was built on it."""
    obstacle: str | None = None
    note: str | None = None


class DatasetPlanner:
    def __init__(self, environment: Environment, estate: Estate, node: Node, execution_id: str) -> None:
        self._environment, self._node = environment, node
        with environment.store.read() as db:
            self._tasks = all_tasks(db, estate, node.key)
            self._recovered_by = undos.recoveries(db, node.key.dataset)
        self._own = [t for t in self._tasks if t.execution_id == execution_id and t.status != Status.SKIPPED]
        self._table, self._versions = self._find_table()
        if not _ids(self._own) & self._versions.keys():
            # A rerun that found a crashed load's commit, and added nothing, reported those rows as its own.
            own = _ids(self._own)
            self._own = [t for t in self._tasks if {t.task_run_id, self._recovered_by.get(t.task_run_id or "")} & own]
        self._trail = Trail(self._table, past_overwrites=True)
        self._in_effect = {e.stamp.task_run_id: e for e in self._trail if e.stamp and e.stamp.is_of_a_load}

    def plan(self) -> DatasetUndo:
        own = [task for task in self._own if not task.undone_by or task.task_run_id in self._in_effect]
        if obstacle := self._why_it_is_not_known(own):
            return DatasetUndo(self._node, obstacle=obstacle)
        if not (wrote := list(filter(self._has_written, own))):
            return DatasetUndo(self._node, [task for task in own if task.status == Status.SUCCESS])
        later = self._tasks_after(wrote[0])
        is_in_table = bool(_ids(own) & self._in_effect.keys())
        was_restored = not is_in_table and bool(_ids(own) & self._versions.keys())
        if was_restored and _ids(later) & self._in_effect.keys():
            note = (
                "Its table had already been put back. Later loads went on from there, so they and its side rows stay."
            )
            return DatasetUndo(self._node, wrote, changed_since=self._changed_since(wrote), note=note)
        candidates = _ids(own) | _ids(later)
        tasks = [
            t for t in self._tasks if t.task_run_id in candidates if t.status in GOOD_STATUSES or self._has_written(t)
        ]
        versions = [self._in_effect[task_id].version for task_id in _ids(tasks) & self._in_effect.keys()]
        rollback, obstacle = self._rollback(min(versions)) if versions else (None, None)
        built_on_it = [f"run {task.execution_id or task.run_id}" for task in later if self._has_written(task)]
        runs = {task.run_id for task in tasks}
        side_rows = {side: {run: rows[run] for run in runs & rows.keys()} for side, rows in self._side_rows.items()}
        return DatasetUndo(
            self._node,
            tasks,
            rollback,
            {side: rows for side, rows in side_rows.items() if rows},
            self._rewind(tasks, rollback),
            self._changed_since(tasks),
            self._files_read(tasks),
            [*dict.fromkeys(built_on_it), *(self._edits_after(min(versions), tasks) if versions else ())],
            obstacle,
            "Its table had already been put back." if was_restored else None,
        )

    def _find_table(self) -> tuple[LakeTable | None, dict[str | None, int]]:
        """The table that has the run's commit, else the dataset's target, with its `versions_by_task`."""
        lake, own = self._environment.lake, _ids(self._own)
        wanted = own | {failed for failed, rerun in self._recovered_by.items() if rerun in own}
        target = lake.find(self._node.target_table) if self._node.target_table else None
        versions = versions_by_task(target)
        if not wanted & versions.keys() and (target is None or any(map(self._claims_a_commit, self._own))):
            # The target was renamed, or is a hand-written asset's, which no row names.
            for other in filter(None, (lake.find(name) for name in lake.tables() if not is_side_table(name))):
                if wanted & (its_versions := versions_by_task(other)).keys():
                    return other, its_versions
        return target, versions

    def _claims_a_commit(self, task: Task) -> bool:
        return task.changed_rows or task.table_stamp == task.task_run_id or task.task_run_id in self._recovered_by

    def _why_it_is_not_known(self, own: Sequence[Task]) -> str | None:
        table, logged = self._table, [self._versions[task_id] for task_id in _ids(own) & self._versions.keys()]
        if not logged and any(map(self._claims_a_commit, own)):
            if table is None:
                return f"No table in {self._environment.lake.root} has that load. Check GSS_LAKE."
            return (
                f"The log of {table.name} lacks that load: it was trimmed, or the table was replaced. Check GSS_LAKE."
            )
        unsure = [task for task in own if task.status != Status.SUCCESS or self._has_written(task)]
        if table and not logged and unsure and not _log_reaches_back_to(table, unsure[0]):
            return f"The log of {table.name} has been trimmed past that run, and no longer says what it wrote."
        oldest = [entry for entry in [*self._trail][-1:] if entry.stamp is None]
        if table and logged and self._trail.ending == "trimmed" and oldest and oldest[0].version > max(logged):
            return f"The log of {table.name} does not say which version its {oldest[0]} brought back."
        return None

    @cached_property
    def _side_rows(self) -> dict[SideTable, dict[str, int]]:
        target = self._table.name if self._table else self._node.target_table
        return {side: side.rows_by_run(self._environment.lake) for side in side_tables(target)} if target else {}

    def _has_written(self, task: Task) -> bool:
        """Whether it left anything: a commit, side rows, or a watermark."""
        if task.task_run_id in self._versions or any(task.run_id in rows for rows in self._side_rows.values()):
            return True
        return task.changed_rows or task.watermark_out not in (None, task.watermark_in)

    def _tasks_after(self, first: Task) -> list[Task]:
        """The dataset's later tasks. The table's order counts too, since two machines' clocks may differ."""
        own, version = _ids(self._own), self._versions.get(first.task_run_id)
        is_moved = self._is_target_renamed

        def is_later(task: Task) -> bool:
            entry = self._in_effect.get(task.task_run_id)
            if entry and version is not None:
                return entry.version > version
            if not entry and (task.undone_by or is_moved):
                return False
            return bool(task.started and first.started and task.started > first.started)

        return [task for task in self._tasks if task.task_run_id not in own and is_later(task)]

    @property
    def _is_target_renamed(self) -> bool:
        return self._table is not None and self._node.target_table not in (None, self._table.name)

    def _newer_commits(self, version: int) -> Iterator[LogEntry]:
        return (entry for entry in self._trail if entry.version > version and entry.operation != "RESTORE")

    def _edits_after(self, version: int, tasks: Sequence[Task]) -> list[str]:
        """The later commits that no task of the ledger accounts for."""
        known = _ids(tasks)
        return [
            f"a {entry} by something else"
            for entry in self._newer_commits(version)
            if entry.stamp is None or (entry.stamp.is_of_a_load and entry.stamp.task_run_id not in known)
        ][::-1]

    def _rollback(self, first_version: int) -> tuple[Rollback | None, str | None]:
        table, name = self._table, stamped_name(self._node.key)
        assert table is not None
        stamps = (entry.stamp for entry in self._newer_commits(first_version) if entry.stamp)
        if other := next((stamp.node for stamp in stamps if stamp.is_of_a_load and stamp.node != name), None):
            return None, f"{other} has loaded {table.name} since. Undo its runs first."
        before = [entry for entry in self._trail if entry.version < first_version]
        # A release of the lock creates, empty, a table whose first load was under way.
        only_fences = before and before[-1].version == 0 and all(e.stamp and e.stamp.kind == "fence" for e in before)
        if first_version == 0 or only_fences:
            return Rollback(table, None), obstacle_to_restoring(table, None)
        if (earlier := table.at(first_version - 1)) is None:
            return None, f"Version {first_version - 1} of {table.name} has been trimmed from its log."
        return Rollback(table, earlier), obstacle_to_restoring(table, earlier)

    def _rewind(self, tasks: Sequence[Task], rollback: Rollback | None) -> Rewind | None:
        first = next((task for task in tasks if task.moves_checkpoint and task.status != Status.SKIPPED), None)
        if first is None or self._is_target_renamed:
            return None
        with self._environment.store.read() as db:
            spec, state = self._node.watermark, watermarks.read_state(db, self._node.key)
            if spec is None and self._node.load is None and state:
                spec = WatermarkSpec(column=state["watermark_column"], type=state["watermark_type"])
            if spec is None:
                return None
            undone, its_commit = _ids(tasks), self._in_effect.get(first.task_run_id)
            staying = [task for task in self._tasks if not task.undone_by and task.task_run_id not in undone]
            last_stamp = next(
                Trail(rollback.earlier if rollback else self._table).loads(stamped_name(first.node)), None
            )
            return earlier_watermark(db, spec, first, its_commit.stamp if its_commit else None, staying, last_stamp)

    def _changed_since(self, tasks: Sequence[Task]) -> datetime | None:
        # A load that failed after its commit recorded no counts.
        failed = (task for task in tasks if task.status != Status.SUCCESS and task.task_run_id in self._versions)
        changed = (*failed, *(task for task in tasks if task.changed_rows))
        return min((task.started for task in changed if task.started), default=None)

    def _files_read(self, tasks: Sequence[Task]) -> list[str]:
        if self._node.load is None or self._node.load.source_kind != "file":
            return []
        with self._environment.store.read() as db:
            reads, undone = past_reads(db, self._node.key), _ids(tasks)
        kept = {read.input for read in reads if read.task_run_id not in undone}
        return list(dict.fromkeys(file_name_in(read.input) for read in reads if read.input not in kept))


def _ids(tasks: Sequence[Task]) -> set[str | None]:
    return {task.task_run_id for task in tasks}


def _log_reaches_back_to(table: LakeTable, task: Task) -> bool:
    began = task.started.timestamp() * 1000 if task.started else 0
    return any(commit["version"] == 0 or commit.get("timestamp", began) < began for commit in table.history())
