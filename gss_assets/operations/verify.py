"""Comparing tables with their sources, and repairing them. Both are the sequence of a load, asked otherwise."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

from gss_assets import settings
from gss_assets.environment import Environment
from gss_assets.errors import GssError, InputError
from gss_assets.lifecycle.attempt import Attempt
from gss_assets.lifecycle.work import Engine, Work, WorkOrder
from gss_assets.metadata import executions, ledger, locks
from gss_assets.metadata.executions import Execution
from gss_assets.metadata.rows import node_columns
from gss_assets.model.checks import VERIFY_CHECK, CheckResult
from gss_assets.model.difference import Difference, Unverifiable
from gss_assets.model.estate import Estate, Node
from gss_assets.model.history import HolderKind, Task
from gss_assets.model.load import SqlSource
from gss_assets.model.names import NodeKey
from gss_assets.model.outcome import Outcome
from gss_assets.model.request import REPAIR, LoadRequest
from gss_assets.planning.dates import names_the_date
from gss_assets.planning.queries import query_of
from gss_assets.redaction import redact
from gss_assets.sql.lineage import reads_more_than_the_lake
from gss_assets.sql.placeholders import takes_window


@dataclass(frozen=True)
class Verification:
    node: NodeKey
    status: Literal["equal", "differs", "repaired", "unverifiable"]
    difference: Difference = field(default_factory=Difference)
    """After a repair, what it mended."""
    reason: str | None = None
    failed: bool = False
    """An error kept it from being compared or repaired."""
    run_id: str | None = None
    """Of the repair, for `gss undo`."""

    @property
    def is_fault(self) -> bool:
        return self.failed or self.status == "differs"

    @property
    def summary(self) -> str:
        found = self.difference
        if self.status in ("equal", "unverifiable"):
            return self.reason or "The table equals its source."
        counts = f"{found.missing} missing, {found.extra} extra, {found.changed} changed"
        return f"{counts}, such as: {'; '.join(map(str, found.examples))}.{f' {self.reason}' if self.reason else ''}"

    def to_plain(self) -> dict[str, Any]:
        counts = {name: getattr(self.difference, name) for name in ("missing", "extra", "changed", "quarantined")}
        examples = [{"kind": each.kind, "key": dict(each.key)} for each in self.difference.examples]
        more = {"examples": examples, "reason": self.reason, "run_id": self.run_id}
        return node_columns(self.node) | {"status": self.status} | counts | more


@dataclass(frozen=True)
class Verifier:
    """Compares or repairs tables, as one run. `engine_of` gives the local or the Spark engine, by its name."""

    environment: Environment
    estate: Estate
    engine_of: Callable[[str | None], Engine]
    run_id: str = field(default_factory=ledger.new_id)
    keys_only: bool = False
    repair: bool = False
    allow_deletes: bool = False

    def verify(self, nodes: Sequence[NodeKey]) -> Iterator[Verification]:
        """A result for each node, which is in `data_quality` by the time that it is given."""
        for node in (self.estate.nodes[key] for key in nodes):
            result = self._settle(node)
            if result.status != "unverifiable":
                check = CheckResult(
                    VERIFY_CHECK, "FAILED" if result.is_fault else "PASSED", result.difference.total, 0, ""
                )
                with self.environment.store.write() as db:
                    run_id = executions.run_id_of(self.run_id, node.key.pipeline)
                    ledger.record_checks(db, run_id, ledger.task_name(node.key), [check])
            yield result

    def _settle(self, node: Node) -> Verification:
        # Looking takes no lock, so a table that is equal holds up no load.
        found = self._attempted(node, self._compare)
        if not (self.repair and found.status == "differs"):
            return found
        mended = self._attempted(node, self._repair)
        return replace(found, reason=mended.reason, failed=True) if mended.status == "unverifiable" else mended

    def _attempted(self, node: Node, action: Callable[[Node], Outcome]) -> Verification:
        try:
            _refuse_unverifiable(self.estate, node)
            outcome = action(node)
        except GssError as error:
            is_benign = isinstance(error, Unverifiable)
            return Verification(node.key, "unverifiable", reason=redact(str(error)), failed=not is_benign)
        difference = outcome.difference
        assert difference is not None
        if not difference.total:
            return Verification(node.key, "equal", difference)
        if action == self._repair:
            return Verification(
                node.key, "repaired", difference, redact(" ".join(outcome.all_warnings)) or None, run_id=self.run_id
            )
        return Verification(node.key, "differs", difference)

    def _compare(self, node: Node) -> Outcome:
        store = self.environment.store
        last_load = store.history(self.estate, [node.key]).last_load.get(node.key)
        request = replace(self._as_loaded(node, last_load), comparison="keys" if self.keys_only else "rows")
        unheld = locks.new_holder(node.key, HolderKind.STEP, self.run_id, None)
        work = Work(self.estate, node, request, store=store, lock=unheld, task_run_id=self.run_id, last_load=last_load)
        return self._run(work)

    def _repair(self, node: Node) -> Outcome:
        store = self.environment.store
        asked = partial(replace, comparison=REPAIR, allow_deletes=self.allow_deletes)
        request = asked(LoadRequest(settings.today()))
        execution = Execution(self.run_id, request, triggered_by=locks.current_user())
        with store.write() as db:
            executions.begin(db, execution, [])
        attempt = Attempt(store, execution, WorkOrder(self.estate, node, request))
        return attempt.carry_out(
            lambda work: self._run(replace(work, request=asked(self._as_loaded(node, work.last_load)))), reuse=False
        )

    def _run(self, work: Work) -> Outcome:
        write = self.engine_of(work.node.engine).run(work)
        assert callable(write)
        return write(self.environment)

    def _as_loaded(self, node: Node, last_load: Task | None) -> LoadRequest:
        """The last load's date and parameters. A database that is not asked for a date can only be read as of today."""
        if last_load is None or last_load.request_json is None:
            return LoadRequest(settings.today())
        last, load = LoadRequest.from_json(last_load.request_json), node.load
        is_live = load and isinstance(load.source, SqlSource) and not names_the_date(self.estate, load)
        day = max(last.snapshot_date, settings.today()) if is_live else last.snapshot_date
        return LoadRequest(day, parameters=last.parameters)


def _refuse_unverifiable(estate: Estate, node: Node) -> None:
    load = node.load
    if node.problem:
        raise InputError(f"It is broken: {node.problem}")
    if load is None:
        raise Unverifiable("Its own job loads it, from a source that gss cannot read.")
    if takes_window(*query_of(estate, load)):
        raise Unverifiable("Its query gives one window at a time, and never the whole table.")
    if load.sql and reads_more_than_the_lake(load.sql, load.dialect):
        raise Unverifiable("Its query reads a file, the clock or chance, so it may not give the same rows twice.")
