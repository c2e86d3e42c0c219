"""Loads in an environment of their own: the usual sequence, with a scratch lake and a scratch ledger."""

from dataclasses import dataclass, replace

from gss_assets.errors import GssError, InputError
from gss_assets.lake.quality import quarantine_table
from gss_assets.lake.scratch import ScratchLake
from gss_assets.lake.side_tables import AUDIT_TABLE
from gss_assets.lake.tables import LakeTable
from gss_assets.lifecycle.work import Work
from gss_assets.loading.engine import engine_named
from gss_assets.metadata import ledger, locks
from gss_assets.metadata.excerpt import copy_node_history
from gss_assets.model.estate import Estate, Node
from gss_assets.model.history import HolderKind
from gss_assets.model.names import NodeKey
from gss_assets.model.outcome import Outcome
from gss_assets.model.request import LoadRequest
from gss_assets.operations.preview.scratch_space import ScratchSpace


@dataclass(frozen=True)
class TrialLoad:
    before: LakeTable | None = None
    after: LakeTable | None = None
    outcome: Outcome | None = None
    error: GssError | None = None


class Sandbox:
    """One estate's loads. Each reads what the earlier ones built, and every other table from the real lake."""

    def __init__(self, space: ScratchSpace, name: str, estate: Estate) -> None:
        self._space, self._estate = space, estate
        self.lake = ScratchLake(f"{space.lakes}/{name}", space.environment.lake, space.raise_if_cancelled)
        self.loads: dict[NodeKey, TrialLoad] = {}

    def load(self, key: NodeKey, request: LoadRequest) -> TrialLoad:
        try:
            self.loads[key] = self._load(self._estate.nodes[key], request)
        except GssError as error:
            self._space.raise_if_cancelled()
            self.loads[key] = TrialLoad(error=error)
        return self.loads[key]

    def _load(self, node: Node, request: LoadRequest) -> TrialLoad:
        if node.problem:
            raise InputError(node.problem)
        engine, space, load = engine_named(node.engine), self._space, node.load
        assert load is not None
        if node.engine == "spark" and not space.lakes_are_shared:
            _refuse_a_cluster()
        # The ledger first: a table that is ahead of it is what a crash leaves, and a load knows what to do then.
        work = self._work(node, request)
        written = [load.target]
        if any(check.on_failure == "quarantine" for check in load.checks):
            written.append(quarantine_table(load.target))
        if load.parquet_date_fix:
            written.append(AUDIT_TABLE)
        with self.lake.taken_over(written, request.snapshot_date):
            before, write = self.lake.find(load.target), engine.run(work)
            assert callable(write)
            outcome = write(replace(space.environment, connect=lambda: work.store, scratch_lake=self.lake))
        outcome = replace(outcome, warnings=(*work.trace.warnings, *outcome.warnings))
        return TrialLoad(before, self.lake.find(load.target), outcome)

    def _work(self, node: Node, request: LoadRequest) -> Work:
        estate, key, store = self._estate, node.key, self._space.scratch_store.ready()
        copy_node_history(self._space.store, store, key)
        lock = locks.new_holder(key, HolderKind.STEP, ledger.new_id(), None)
        with store.write() as db:
            locks.acquire(db, estate, lock)
        last, stop = store.history(estate, [key]).last_load.get(key), self._space.stop
        return Work(estate, node, request, store=store, lock=lock, task_run_id=lock.run_id, last_load=last, stop=stop)


def _refuse_a_cluster() -> None:
    from gss_assets.loading.backends.spark.session import runs_on_this_machine

    if not runs_on_this_machine():
        raise InputError(
            "Spark runs on a cluster, which cannot write to a scratch lake on this machine. "
            "Give --scratch a folder or URL that both can reach."
        )
