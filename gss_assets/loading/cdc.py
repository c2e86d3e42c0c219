"""The bounds of an incremental load, for every engine that writes to the lake."""

from dataclasses import dataclass, replace
from datetime import timedelta

from gss_assets.errors import InputError, LoadError
from gss_assets.lake.tables import LakeTable
from gss_assets.lifecycle.work import Work
from gss_assets.loading.recovery import is_unconfirmed, last_stamp
from gss_assets.metadata import ledger
from gss_assets.metadata.rows import find_row, node_columns
from gss_assets.metadata.tables import lineage, watermark_state
from gss_assets.model.clock import now
from gss_assets.model.load import WriteSpec
from gss_assets.model.outcome import Outcome
from gss_assets.model.watermark import Watermark, WatermarkSpec

# Further than any zone's clock is ahead of UTC.
_FUTURE = timedelta(days=1)


@dataclass(frozen=True)
class Increment:
    """Which rows to read: above `lower` and up to `upper`."""

    spec: WatermarkSpec
    stored: Watermark | None
    """The watermark in force."""
    lower: Watermark | None
    upper: Watermark | None = None
    advances: bool = True
    rereads: bool = False
    """Whether the table may already have rows above `lower`, as after a rewind."""
    notes: tuple[str, ...] = ()

    def up_to(self, greatest: Watermark | None, null_rows: int) -> "Increment":
        """Fix the upper bound, given what the source holds now."""
        upper = greatest if greatest and greatest.is_after(self.stored) else self.stored
        notes = self.notes
        if null_rows:
            notes += (
                f"{null_rows} rows have a null {self.spec.column} and were not loaded. "
                "Give them a value, in the source or with COALESCE in a query.",
            )
        if greatest and self.stored and self.stored.is_after(greatest):
            notes += (
                f"The source's {self.spec.column} ends at {greatest.text}, below the watermark, {self.stored.text}. "
                "If the source was restored, rewind with `gss watermark set`.",
            )
        if upper and _is_in_the_future(upper):
            notes += (
                f"The watermark, {upper.text}, is in the future, so new rows with an earlier {self.spec.column} are "
                "not loaded. Correct or filter out the rows dated ahead, then rewind with `gss watermark set`.",
            )
        return replace(self, upper=upper, notes=notes)

    def report(self, outcome: Outcome, null_rows: int | None = None) -> Outcome:
        moved = self.advances and self.upper is not None and self.upper.is_after(self.stored)
        details = {} if null_rows is None else {"rows_without_watermark": null_rows}
        return replace(
            outcome,
            watermark_in=self.stored,
            watermark_out=self.upper if moved else None,
            warnings=(*self.notes, *outcome.warnings),
            details={**outcome.details, **details},
        )


def begin_increment(work: Work, spec: WatermarkSpec, write: WriteSpec, table: LakeTable | None) -> Increment:
    """Where to start. First confirms the bound of a commit whose load failed before it could.

    Unless the result `advances`, it is a backfill, and its bounds are final.
    """
    notes: tuple[str, ...] = ()
    stamp = last_stamp(work, table)
    committed = _committed_bound(spec, stamp.upper) if stamp else None
    if stamp and stamp.task_run_id and committed and is_unconfirmed(work, stamp):
        work.recover_watermark(stamp.task_run_id, committed)
        notes = (f"Recovered the watermark {committed.text} from the commit of task {stamp.task_run_id}.",)
    stored = work.stored_watermark()
    by_hand = stored is not None and _was_set_by_hand(work)
    left_behind = stored is not None and not by_hand and _lacks_loaded_rows(work, table, committed, stored)
    if work.request.window is not None:
        if left_behind:
            raise LoadError(
                f"The target of {work.node.key} lacks the rows loaded so far, as it was removed, renamed or restored. "
                "Run it once without a window, which reads them again."
            )
        return _backfill(work, spec, write, Increment(spec, stored, None, advances=False, notes=notes))
    start = committed if left_behind else stored
    if left_behind:
        since = f"after {start.text}" if start else "from the beginning"
        notes += (f"The target was removed, renamed or restored, so this load read the rows {since}.",)
    elif table is None and stored is not None:
        notes += (
            f"The target did not exist, so it holds only rows after {stored.text}. "
            "To load the earlier ones, rewind with `gss watermark set`.",
        )
    # A value set by hand may be in another zone, or of another column, than the committed one.
    rewound = stored is None or by_hand or left_behind or (committed is not None and committed.is_after(stored))
    lower = start and start.minus(spec.lookback_minutes)
    return Increment(spec, stored, lower, rereads=table is not None and rewound, notes=notes)


def _was_set_by_hand(work: Work) -> bool:
    with work.store.read() as db:
        return not (find_row(db, watermark_state, **node_columns(work.node.key)) or {}).get("last_run_id")


def _lacks_loaded_rows(work: Work, table: LakeTable | None, committed: Watermark | None, stored: Watermark) -> bool:
    """Whether the watermark counts rows that this table lacks. Only a contract's source can be read again."""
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


def _backfill(work: Work, spec: WatermarkSpec, write: WriteSpec, increment: Increment) -> Increment:
    """Rows past the watermark belong to the next incremental load, which would append them again."""
    if write.keys:
        return increment
    if increment.stored is None:
        raise LoadError(
            f"{work.node.key} has no watermark yet, so its first load would append the window's rows again. "
            "Run it once without a window."
        )
    return replace(increment, upper=increment.stored)


def _committed_bound(spec: WatermarkSpec, text: str | None) -> Watermark | None:
    try:
        return None if text is None else Watermark.of(spec.type, text)
    except InputError:
        return None  # written under another watermark type
