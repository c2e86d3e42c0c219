"""The bounds of an incremental load."""

from dataclasses import replace
from datetime import timedelta

from gss_assets.commit_log.stamp import Stamp
from gss_assets.errors import LoadError
from gss_assets.lake.plan import WritePlan
from gss_assets.lake.tables import LakeTable
from gss_assets.loading.checkpoints.base import Checkpoint
from gss_assets.loading.checkpoints.table_watermark import committed_bound, find_position
from gss_assets.model.clock import now
from gss_assets.model.load import WriteSpec
from gss_assets.model.outcome import Outcome
from gss_assets.model.request import RowSelection
from gss_assets.model.watermark import Watermark
from gss_assets.planning.commands import command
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
        self._chunk_end: Watermark | None = None
        self._chunk_start: Watermark | None = None
        self._overrules = self.work.request.full_refresh
        self._details: dict[str, int] = {}

    def recover(self) -> None:
        """Square the metadata's watermark with the table's, and so find where to start."""
        work, stamp = self.work, next(self.trail.loads(self.node), None)
        if work.request.full_refresh:
            return
        committed = committed_bound(self._spec, stamp)
        if stamp and committed and work.is_unconfirmed(stamp.task_run_id):
            work.adopt_watermark(committed, recovered_task_id=stamp.task_run_id)
            self.notes.append(f"Recovered the watermark {committed.text} from the commit of task {stamp.task_run_id}.")
        with work.store.read() as db:
            position = find_position(db, work.node, self.write, self.table, self.trail, work.last_load)
        if not self._advances:
            if position.lacks_loaded_rows:
                raise LoadError(
                    f"The target of {work.node.key} lacks the rows loaded so far, as it was removed, renamed or "
                    "restored. Run it once without a window, which reads them again."
                )
            self._stored = position.in_force or position.stored
            return
        self._stored, self.rereads = position.in_force, position.rereads and self.table is not None
        self._lower = self._stored and self._stored.minus(self._spec.lookback_minutes)
        self._overrules = position.in_force != position.stored
        self.notes += filter(None, [position.note or self._edited_by_others()])

    def fix_bound(self) -> RowSelection:
        if self.is_last_part:
            self._upper = self._upper_bound() if self._advances else self._backfill_bound()
            self._chunk_start = self._stored
        else:
            self._lower = self._chunk_start = self._chunk_end
        self._chunk_end = self._end_of_chunk()
        self.is_last_part = self._chunk_end == self._upper
        # Before there is any bound, a row that arrives after the source was found empty must wait for the next load.
        nothing = self._advances and self._upper is None
        return replace(
            self.every_row(), watermark=self._spec, lower=self._lower, upper=self._chunk_end, nothing=nothing
        )

    def adjust(self, plan: WritePlan) -> WritePlan:
        scope = f"after {self._chunk_start and self._chunk_start.text}" if self._advances else plan.scope
        return replace(super().adjust(plan), watermark_column=self._spec.column, scope=scope)

    def stamp(self) -> Stamp:
        lower, upper = (mark.text if mark else None for mark in (self._lower, self._chunk_end))
        return replace(super().stamp(), lower=lower, upper=upper, column=self._spec.column)

    def has_moved(self) -> bool:
        committed = committed_bound(self._spec, next(self.trail.loads(self.node), None))
        return self._advances and (self._overrules or self._upper != committed or self._upper != self._stored)

    def report(self, outcome: Outcome) -> Outcome:
        if self._overrules:
            # Confirming only ever moves a watermark forward.
            self.work.adopt_watermark(self._upper)
        moved = self._advances and self._upper is not None and self._upper.is_after(self._stored)
        return replace(
            outcome,
            watermark_in=self._stored,
            watermark_out=self._upper if moved else None,
            details={**outcome.details, **self._details},
        )

    def _upper_bound(self) -> Watermark | None:
        stored, column = self._stored, self._spec.column
        greatest, null_rows = self.source.extent(self._spec, self._lower)
        upper = greatest if greatest and greatest.is_after(stored) else stored
        self._details["rows_without_watermark"] = null_rows
        if null_rows:
            examples = self.source.rows_without(self._spec, self.write.keys)
            self.notes.append(
                f"{null_rows} rows have a null {column} and were not loaded{examples and f', such as {examples}'}. "
                "Give them a value, in the source or with COALESCE in a query."
            )
        if greatest and stored and stored.is_after(greatest):
            self.notes.append(
                f"The source's {column} ends at {greatest.text}, below the watermark, {stored.text}. "
                "If the source was restored, rewind with `gss watermark set`."
            )
        if upper and _is_in_the_future(upper):
            self.notes.append(
                f"The watermark, {upper.text}, is in the future, so new rows with an earlier {column} are "
                "not loaded. Correct or filter out the rows dated ahead, then rewind with `gss watermark set`."
            )
        return upper

    def _end_of_chunk(self) -> Watermark | None:
        start, upper, table = self._chunk_start, self._upper, self.table
        # After a failure between chunks, nothing would say that the table already has some of the later rows.
        could_double = self.rereads and self.write.rules.repeats_rows and table is not None and table.count() > 0
        if not (self._spec.chunk_rows and self._advances and upper and upper.is_after(start)) or could_double:
            return upper
        self.rereads = False
        end = self.source.chunk_end(self._spec, start, upper)
        return end if end and end.is_after(start) and upper.is_after(end) else upper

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

    def _edited_by_others(self) -> str | None:
        edits = self.trail.foreign_edits(self.node)
        if not (edits and self.trail.last_load(self.node)):
            return None
        clear = command("watermark set", self.work.node.key, "--clear", "--reason", "why")
        return (
            f"Something else has changed the target since its last load ({edits[0]}), and this load read only new "
            f"rows. To read them all again: {clear}"
        )


def _is_in_the_future(mark: Watermark) -> bool:
    if mark.type not in ("timestamp", "date"):
        return False
    return Watermark.of("timestamp", mark.text).is_after(Watermark.of("timestamp", now() + _FUTURE))
