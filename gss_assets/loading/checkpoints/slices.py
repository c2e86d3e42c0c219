"""The checkpoint of an `incremental` query: the version of each input, in the table's own stamp."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

from gss_assets.commit_log.basis import Basis, InputState
from gss_assets.commit_log.stamp import Stamp
from gss_assets.errors import listed_names, plural
from gss_assets.lake.columns import describe, find_column
from gss_assets.lake.input_changes import ChangedFiles, UnknownChanges, changed_files, state_of
from gss_assets.lake.plan import WritePlan
from gss_assets.lake.tables import LakeTable
from gss_assets.loading.checkpoints.base import Checkpoint
from gss_assets.model.load import WriteSpec
from gss_assets.model.outcome import Action, Outcome
from gss_assets.model.request import RowSelection
from gss_assets.model.slices import MOST_SLICES, Slices
from gss_assets.redaction import redact
from gss_assets.sources.base import Source

if TYPE_CHECKING:
    from gss_assets.sources.sliced_query import SlicedQuery

_SLICES_NAMED = 5
_UNSPELLABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


class SlicesCheckpoint(Checkpoint):
    """Selects the slices that have changed since the stamp in effect, or else every row, and says why."""

    def __init__(self, source: Source, write: WriteSpec, table: LakeTable | None) -> None:
        super().__init__(source, write, table)
        source = cast("SlicedQuery", source)  # importing it would cost every other load a SQL parser
        self._query, self._day = source, self.work.request.snapshot_date
        self._referenced = source.referenced_tables()
        self._now = Basis(source.definition(), self._states(source.tables), self._states(self._referenced))
        self._slices: Slices | None = None
        self._reason: str | None = None
        self._skips = self._has_other_files = False

    def fix_bound(self) -> RowSelection | None:
        if self.work.request.window:
            return self.every_row()
        try:
            was, table = self._standing_basis()
            self._slices = self._changed_slices(was, table)
        except UnknownChanges as why:
            self._query.refuse_unfit_expressions()
            self._say(f"Rebuilding every slice, because {why}.")
            return self.every_row()
        last = self.work.last_load
        # Children, and `gss verify`, go by the last load that the ledger has.
        is_confirmed = last is not None and last.task_run_id == was.task_run_id and not last.outdated_by
        if not self._slices and is_confirmed and not self._needs_judging(was):
            self._skips = True
            self._now = replace(was, inputs=self._now.inputs, referenced=self._now.referenced)
            return None
        names = [*map(str, self._slices.values), *(["null"] if self._slices.has_null else [])]
        counted = f"{len(names)} {plural(len(names), 'slice')} by {self._query.spec.by}"
        self._say(f"Recomputing {counted}: {listed_names(names, _SLICES_NAMED)}." if names else "No slice has changed.")
        return RowSelection(slices=self._slices)

    def adjust(self, plan: WritePlan) -> WritePlan:
        return replace(super().adjust(plan), slices=self._slices)

    def accept(self, outcome: Outcome) -> None:
        rows = outcome.counts.target_rows_total or 0
        self._now = replace(self._now, column=self._query.column, task_run_id=self.work.task_run_id, rows=rows)

    def stamp(self) -> Stamp:
        basis = replace(self._now, built_on=self.table.version if self.table and self._slices is not None else None)
        return replace(super().stamp(), basis=None if self.work.request.window else basis.to_plain())

    def has_moved(self) -> bool:
        """A skip moves on to the inputs' new files, before the old ones are vacuumed."""
        return self._has_other_files if self._skips else self.work.request.window is None

    def report(self, outcome: Outcome) -> Outcome:
        if self._skips:
            return Outcome(Action.SKIP_UNCHANGED, "No row that the query reads has changed since the last load.")
        details = {} if self._slices is None else {"slices": len(self._slices)}
        return replace(outcome, reason=self._reason, details={**outcome.details, **details})

    def _say(self, reason: str) -> None:
        self._reason = redact(reason)
        self.work.log(self._reason)

    def _states(self, tables: list[LakeTable]) -> dict[str, InputState]:
        return {table.name: state_of(table, table.snapshot_as_of(self._day)) for table in tables}

    def _standing_basis(self) -> tuple[Basis, LakeTable]:
        """What the table holds the result of, if it is the result of this query at all."""
        if self.work.request.full_refresh:
            raise UnknownChanges("a full refresh was asked for")
        if (table := self.table) is None or self.trail.was_emptied_by_undo:
            raise UnknownChanges("this is the first load of its table")
        if reason := self._query.reason_to_always_rebuild():
            raise UnknownChanges(reason)
        was = self._stamped_basis(table)
        for part, now in self._now.definition.items():
            if was.definition.get(part) != now:
                raise UnknownChanges(f"{part} has changed")
        return was, table

    def _stamped_basis(self, table: LakeTable) -> Basis:
        for entry in self.trail:
            stamp = entry.stamp
            # The trail goes on from the version that a RESTORE brought back.
            if entry.operation == "RESTORE" or (stamp and stamp.kind == "fence"):
                continue
            if stamp is None or stamp.node != self.node or not stamp.is_of_a_load:
                what = "it was purged" if stamp and stamp.kind == "purge" else f"something else made a {entry}"
                raise UnknownChanges(f"its table is not as the last load left it: {what}")
            if (was := Basis.of(stamp)) is None:
                what = "a windowed load" if stamp.windowed else "a repair, or a load that was not incremental,"
                raise UnknownChanges(f"{what} wrote to its table last")
            left = table if entry.version == table.version else table.at(entry.version) or table
            is_next = was.built_on is None or was.built_on + 1 == entry.version
            if not (is_next or left.last_version_with_rows_of(was.built_on or 0) >= entry.version - 1):
                raise UnknownChanges("something else wrote to its table during the last load")
            if was.rows != table.count() or describe(left.schema) != describe(table.schema):
                raise UnknownChanges("its table no longer has the rows or the columns that the last load left")
            return was
        raise UnknownChanges("the log of its table does not say what the last load read")

    def _changed_slices(self, was: Basis, table: LakeTable) -> Slices:
        query, values = self._query, set[Any]()
        kind = table.schema.field(find_column(query.spec.by, table.schema.names, "`by` in `incremental`")).type
        quarantines = (check for check in self.work.load.checks if check.on_failure == "quarantine")
        deciding = {(check.referenced_table or "").lower() for check in quarantines}
        for other in self._referenced:
            if other.name.lower() in deciding and self._change_in(other, was.referenced):
                raise UnknownChanges(f"{other.name} has changed, and a check quarantines rows by it")
        for each in sorted(query.tables, key=query.is_listed):
            if (change := self._change_in(each, was.inputs)) is None:
                continue
            self._has_other_files = True
            if query.rule is None:
                raise UnknownChanges("its query has syntax that cannot be traced")
            if query.rule.breaches:
                raise UnknownChanges(f"its query breaks the rule of `incremental` ({query.rule.breaches[0]})")
            risk = query.rule.risks.get(each.name.lower())
            if query.is_listed(each) and not risk:
                values |= query.touched(change, kind)
            elif query.touched(change, None):
                why = f"its slices cannot be told ({risk})" if risk else "`inputs` does not list it"
                raise UnknownChanges(f"{each.name} has changed, and {why}")
        if len(values) > MOST_SLICES:
            raise UnknownChanges(f"more than {MOST_SLICES} slices have changed")
        if any(isinstance(value, str) and _UNSPELLABLE.search(value) for value in values):
            raise UnknownChanges("a changed slice has a control character, which engines spell differently")
        return Slices(was.column, tuple(sorted(values - {None})), None in values)

    def _change_in(self, table: LakeTable, states: dict[str, InputState]) -> ChangedFiles | None:
        if table.name not in states:
            raise UnknownChanges(f"the last load did not read {table.name}")
        return changed_files(table, table.visible_snapshot(self._day), states[table.name])

    def _needs_judging(self, was: Basis) -> bool:
        """Whether a table that its checks refer to has changed."""
        try:
            changes = [self._change_in(table, was.referenced) for table in self._referenced]
        except UnknownChanges:
            return True
        return any(changes) or was.referenced.keys() != self._now.referenced.keys()
