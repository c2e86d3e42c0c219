"""The bounds of an incremental load."""

from dataclasses import replace
from datetime import timedelta

from gss_assets.errors import InputError, LoadError
from gss_assets.lake.plan import WritePlan
from gss_assets.lake.stamp import Stamp
from gss_assets.lake.tables import LakeTable
from gss_assets.loading.checkpoints import Checkpoint
from gss_assets.metadata import ledger
from gss_assets.metadata.rows import find_row, node_columns
from gss_assets.metadata.tables import lineage, watermark_state
from gss_assets.model.clock import now
from gss_assets.model.load import WriteSpec
from gss_assets.model.outcome import Outcome
from gss_assets.model.request import RowSelection
from gss_assets.model.watermark import Watermark
from gss_assets.sources.base import Source

# Further than any zone's clock is ahead of UTC.
_FUTURE = timedelta(days=1)


class WatermarkCheckpoint(Checkpoint):
    """Reads the rows above the stored watermark, up to a bound that is fixed first. A backfill moves no watermark."""

    def __init__(self, source: Source, write: WriteSpec, table: LakeTable | None) -> None:
        super().__init__(source, write, table)
        assert self.work.node.watermark is not None
        self._spec, self._advances = self.work.node.watermark, self.work.request.window is None
        self._stored: Watermark | None = None
        self._lower: Watermark | None = None
        self._upper: Watermark | None = None
        self._rereads = False
        self._notes: list[str] = []
        self._details: dict[str, int] = {}

    def recover(self) -> None:
        """Confirm the bound of a commit whose load failed before it could, and find where to start."""
        work, stamp = self.work, next(self.stamps(), None)
        committed = self._bound_in(stamp)
        if stamp and stamp.task_run_id and committed and work.is_unconfirmed(stamp.task_run_id):
            work.recover_watermark(stamp.task_run_id, committed)
            self._notes.append(f"Recovered the watermark {committed.text} from the commit of task {stamp.task_run_id}.")
        stored = self._stored = work.stored_watermark()
        by_hand = stored is not None and self._was_set_by_hand()
        left_behind = stored is not None and not by_hand and self._lacks_loaded_rows(committed, stored)
        if not self._advances:
            if left_behind:
                raise LoadError(
                    f"The target of {work.node.key} lacks the rows loaded so far, as it was removed, renamed or "
                    "restored. Run it once without a window, which reads them again."
                )
            return
        start = committed if left_behind else stored
        if left_behind:
            since = f"after {start.text}" if start else "from the beginning"
            self._notes.append(f"The target was removed, renamed or restored, so this load read the rows {since}.")
        elif self.table is None and stored is not None:
            self._notes.append(
                f"The target did not exist, so it holds only rows after {stored.text}. "
                "To load the earlier ones, rewind with `gss watermark set`."
            )
        # A value set by hand may be in another zone, or of another column, than the committed one.
        rewound = stored is None or by_hand or left_behind or (committed is not None and committed.is_after(stored))
        self._lower = start and start.minus(self._spec.lookback_minutes)
        self._rereads = self.table is not None and rewound

    def fix_bound(self) -> RowSelection:
        self._upper = self._upper_bound() if self._advances else self._backfill_bound()
        # Before there is any bound, a row that arrives after the source was found empty must wait for the next load.
        nothing = self._advances and self._upper is None
        return replace(super().fix_bound(), watermark=self._spec, lower=self._lower, upper=self._upper, nothing=nothing)

    def adjust(self, plan: WritePlan) -> WritePlan:
        scope = f"after {self._stored and self._stored.text}" if self._advances else plan.scope
        return replace(plan, watermark_column=self._spec.column, rereads=self._rereads, scope=scope)

    def stamp(self) -> Stamp:
        lower, upper = (mark.text if mark else None for mark in (self._lower, self._upper))
        return replace(super().stamp(), lower=lower, upper=upper)

    def report(self, outcome: Outcome) -> Outcome:
        moved = self._advances and self._upper is not None and self._upper.is_after(self._stored)
        return replace(
            outcome,
            watermark_in=self._stored,
            watermark_out=self._upper if moved else None,
            warnings=(*self._notes, *outcome.warnings),
            details={**outcome.details, **self._details},
        )

    def _upper_bound(self) -> Watermark | None:
        stored, column = self._stored, self._spec.column
        greatest, null_rows = self.source.extent(self._spec)
        upper = greatest if greatest and greatest.is_after(stored) else stored
        self._details["rows_without_watermark"] = null_rows
        if null_rows:
            self._notes.append(
                f"{null_rows} rows have a null {column} and were not loaded. "
                "Give them a value, in the source or with COALESCE in a query."
            )
        if greatest and stored and stored.is_after(greatest):
            self._notes.append(
                f"The source's {column} ends at {greatest.text}, below the watermark, {stored.text}. "
                "If the source was restored, rewind with `gss watermark set`."
            )
        if upper and _is_in_the_future(upper):
            self._notes.append(
                f"The watermark, {upper.text}, is in the future, so new rows with an earlier {column} are "
                "not loaded. Correct or filter out the rows dated ahead, then rewind with `gss watermark set`."
            )
        return upper

    def _backfill_bound(self) -> Watermark | None:
        """Rows past the watermark belong to the next incremental load, which would append them again."""
        if self.write.keys:
            return None
        if self._stored is None:
            raise LoadError(
                f"{self.work.node.key} has no watermark yet, so its first load would append the window's rows again. "
                "Run it once without a window."
            )
        return self._stored

    def _bound_in(self, stamp: Stamp | None) -> Watermark | None:
        try:
            return Watermark.of(self._spec.type, stamp.upper) if stamp and stamp.upper is not None else None
        except InputError:
            return None  # written under another watermark type

    def _was_set_by_hand(self) -> bool:
        with self.work.store.read() as db:
            return not (find_row(db, watermark_state, **node_columns(self.work.node.key)) or {}).get("last_run_id")

    def _lacks_loaded_rows(self, committed: Watermark | None, stored: Watermark) -> bool:
        """Whether the watermark counts rows that this table lacks. Only a contract's source can be read again."""
        work, table = self.work, self.table
        if work.node.load is None or work.last_load is None:
            return False
        if table is None:
            return True
        if not stored.is_after(committed):
            return False
        if committed and work.last_load.counts.rows_out:
            return True
        # A load that changes no row also moves the watermark past the last commit.
        with work.store.read() as db:
            written = find_row(db, lineage, run_id=work.last_load.run_id, task_name=ledger.task_name(work.node.key))
        return written is not None and written["output_table"] not in (None, table.name)


def _is_in_the_future(mark: Watermark) -> bool:
    if mark.type not in ("timestamp", "date"):
        return False
    return Watermark.of("timestamp", mark.text).is_after(Watermark.of("timestamp", now() + _FUTURE))
