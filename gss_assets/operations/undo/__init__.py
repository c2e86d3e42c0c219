"""Takes back what a run wrote.

Each step is worked out anew from the tables' logs, and the ledger is told last. So an undo that was cut short is
finished by running it again.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from sqlalchemy import Connection

from gss_assets.commit_log.stamp import Stamp, stamped_name
from gss_assets.environment import Environment
from gss_assets.errors import InputError, LoadError, LockHeld, did_you_mean, listed_names
from gss_assets.lake.rollback import put_back
from gss_assets.metadata import executions, ledger, locks, pruning, undos, watermarks
from gss_assets.metadata.history import read_own_history
from gss_assets.metadata.undos import Undo
from gss_assets.model.clock import now
from gss_assets.model.estate import Estate, Node
from gss_assets.model.history import UNDO_PREFIX, Task
from gss_assets.model.names import NodeKey
from gss_assets.model.outcome import Status
from gss_assets.operations.operator_locks import OperatorLocks
from gss_assets.operations.undo.descendants import loads_built_on
from gss_assets.operations.undo.plan import DatasetPlanner, DatasetUndo
from gss_assets.operations.undo.report import UndoReport
from gss_assets.operations.undo.restorers import restorer_for
from gss_assets.planning.lock_liveness import describe_holder, release_advice
from gss_assets.redaction import redact

_NEVER_BEGUN = (Status.SKIPPED, Status.UPSTREAM_FAILED)


@dataclass(frozen=True)
class UndoChoices:
    run_id: str
    """Or a prefix that only one run has."""
    reason: str = ""
    and_later: bool = False
    dry_run: bool = False
    only: Sequence[str] = ()


def undo_run(environment: Environment, estate: Estate, choices: UndoChoices, person: str) -> UndoReport:
    """Take a run back. Raises before it changes anything, unless all of the run's tables can be put back."""
    reason = ledger.storable(choices.reason.strip())
    if not (reason or choices.dry_run):
        raise InputError("An undo needs a reason. Give it with --reason; it is kept with your name in gss_undo.")
    with environment.store.read() as db:
        execution_id = undos.find_execution(db, choices.run_id)
    undo = Undo(UNDO_PREFIX + ledger.new_id(), execution_id, json.dumps([*choices.only]), person, reason, now())
    return _RunUndo(environment, estate, undo, choices).carry_out()


class _RunUndo:
    def __init__(self, environment: Environment, estate: Estate, undo: Undo, choices: UndoChoices) -> None:
        self._environment, self._undo, self._choices = environment, undo, choices
        self._store, self._estate = environment.store, estate
        with self._store.read() as db:
            self._refuse_a_run_under_way(db)
            self._refuse_a_pruned_run(db)
            steps = executions.steps(db, undo.execution_id)
            endings = {key: step.status for key, step in steps.items()}
            endings |= {task.node: str(task.status) for task in undos.tasks_of(db, self._estate, undo.execution_id)}
        chosen = _chosen(self._estate, list(endings), choices.only)
        self._unended = [key for key in chosen if key in steps and steps[key].status == executions.PENDING]
        begun = (key for key in chosen if endings[key] not in (*_NEVER_BEGUN, executions.PENDING))
        self._nodes = [self._estate.nodes.get(key) or Node(key) for key in begun]

    def carry_out(self) -> UndoReport:
        if self._choices.dry_run:
            return self._plan()
        keys = [node.key for node in self._nodes if not node.is_remote]
        with OperatorLocks(self._environment, self._estate, keys, self._undo.undo_id, self._undo.person).held() as held:
            report = self._plan()
            if report.datasets:
                with self._store.write() as db:
                    undos.begin(db, self._undo)
            stale: dict[NodeKey, list[Task]] = {}
            for dataset in report.datasets:
                self._write(dataset, held)
                with self._store.write() as db:
                    held.ensure_held(db, dataset.node.key)
                    stale |= self._record(db, dataset, report.datasets)
            with self._store.write() as db:
                undos.finish(db, self._undo.execution_id, self._choices.only)
        return replace(report, stale=stale)

    def _refuse_a_pruned_run(self, db: Connection) -> None:
        if horizon := pruning.pruned_since_start(db, self._undo.execution_id):
            raise InputError(
                f"Run {self._undo.execution_id} began before {horizon:%Y-%m-%d %H:%M} UTC, up to when the ledger has "
                "been pruned, so not all that it wrote is known. Rebuild its datasets with a full refresh instead."
            )

    def _refuse_a_run_under_way(self, db: Connection) -> None:
        for holder in locks.holders(db, self._estate):
            if holder.execution_id == self._undo.execution_id:
                held = f"{describe_holder(holder, now())} {release_advice(holder)}"
                raise LockHeld(f"Nothing was undone, because that run has not ended. {held}")

    def _plan(self) -> UndoReport:
        undo, estate = self._undo, self._estate
        in_lake = (node for node in self._nodes if not node.is_remote)
        planned = [DatasetPlanner(self._environment, estate, node, undo.execution_id).plan() for node in in_lake]
        if refusal := "\n".join(self._objections(planned)):
            raise InputError(redact(refusal))
        datasets = [dataset for dataset in planned if dataset.tasks]
        with self._store.read() as db:
            stale = {key: loads for each in datasets for key, loads in self._built_on(db, each, datasets).items()}
            earlier = [each for each in undos.all_undos(db).values() if each.execution_id == undo.execution_id]
        remote = [node.key for node in self._nodes if node.is_remote]
        return UndoReport(estate, undo, self._choices.dry_run, datasets, stale, remote, self._unended, earlier)

    def _objections(self, planned: Sequence[DatasetUndo]) -> Iterator[str]:
        if blocked := [f"  {each.node.key}: {each.obstacle}" for each in planned if each.obstacle]:
            yield from ("Nothing was undone, because not every table can be put back.", *blocked)
            yield "Undo the other datasets with --only, and rebuild these with `gss run --full-refresh` (UNDO-01)."
        elif not self._choices.and_later and any(each.later for each in planned):
            yield "Nothing was undone, because later writes were built on that run's tables."
            yield from (f"  {each.node.key}: {listed_names(each.later, 5)}" for each in planned if each.later)
            yield "Add --and-later to take those back too; with --dry-run, it shows what would go."

    def _write(self, dataset: DatasetUndo, held: OperatorLocks) -> None:
        key, lake = dataset.node.key, self._environment.lake
        stamp, guard = Stamp(stamped_name(key), self._undo.undo_id, kind="undo"), partial(held.ensure_may_commit, key)
        try:
            if rollback := dataset.rollback:
                put_back(lake, rollback.table, rollback.earlier, stamp, guard, restorer_for(rollback.table))
            for side, runs in dataset.side_rows.items():
                side.remove_rows(lake, runs, stamp, guard)
        except LoadError as error:
            raise LoadError(f"The undo stopped at {key}. {error} Run the same undo again to finish it.") from error

    def _record(self, db: Connection, dataset: DatasetUndo, every: Sequence[DatasetUndo]) -> dict[NodeKey, list[Task]]:
        """Returns the descendants' loads that this leaves stale."""
        key, undo = dataset.node.key, self._undo
        last_load = read_own_history(db, self._estate, key).last_load.get(key)
        undos.mark_undone(db, dataset.tasks, undo.undo_id)
        history = read_own_history(db, self._estate, key)
        if (staying := history.last_load.get(key)) != last_load:
            for task in filter(None, (staying, history.present(staying))):
                undos.mark_outdated(db, task, undo.undo_id)
        if rewind := dataset.rewind:
            # With no run, a watermark counts as a person's.
            run_id = None if rewind.is_by_hand else rewind.run_id or undo.undo_id
            watermarks.write(db, key, rewind.spec, rewind.mark, run_id)
            for change_id in rewind.overruled:
                watermarks.overrule(db, change_id, undo.undo_id)
        stale = self._built_on(db, dataset, every)
        warning = f"It was built on loads of {key} that have been undone ({undo.reason}). Load it again."
        for task in (task for loads in stale.values() for task in loads if task.task_run_id):
            undos.mark_outdated(db, task, undo.undo_id)
            ledger.add_warning(db, str(task.task_run_id), warning)
        return stale

    def _built_on(
        self, db: Connection, dataset: DatasetUndo, every: Sequence[DatasetUndo]
    ) -> dict[NodeKey, list[Task]]:
        if dataset.changed_since is None:
            return {}
        undone = {task.task_run_id for each in every for task in each.tasks}
        return loads_built_on(db, self._estate, dataset.node.key, dataset.changed_since, undone)


def _chosen(estate: Estate, nodes: Sequence[NodeKey], names: Sequence[str]) -> list[NodeKey]:
    """Those with these dataset names or target tables; with no name, all."""
    known = {key: {key.dataset, estate.nodes.get(key, Node(key)).target_table} for key in nodes}
    for name in names:
        if not any(name in its_names for its_names in known.values()):
            hint = did_you_mean(name, [key.dataset for key in nodes])
            raise InputError(f"That run has no dataset {name!r}.{hint}")
    return [key for key in sorted(nodes) if not names or known[key].intersection(names)]
