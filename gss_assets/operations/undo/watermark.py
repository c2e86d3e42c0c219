"""The watermark that a dataset had before the loads that are taken back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from gss_assets.commit_log.stamp import Stamp
from gss_assets.loading.checkpoints.table_watermark import committed_bound, parsed_bound
from gss_assets.metadata import watermarks
from gss_assets.model.history import Task
from gss_assets.model.outcome import Status
from gss_assets.model.watermark import Watermark, WatermarkSpec


@dataclass(frozen=True)
class Rewind:
    spec: WatermarkSpec
    now: str | None
    mark: Watermark | None
    run_id: str | None = None
    """The run that had set it, if any is known."""
    is_by_hand: bool = False
    overruled: Sequence[str] = ()
    """The changes by hand that are dropped, and that no later undo may bring back."""


def earlier_watermark(
    db: Connection,
    spec: WatermarkSpec,
    first_undone: Task,
    its_stamp: Stamp | None,
    staying: Sequence[Task],
    last_stamp: Stamp | None,
) -> Rewind:
    """Where the watermark goes back to.

    `staying` are the node's other tasks, oldest first, and `last_stamp` is the table's once it has been put back.
    """
    key, began = first_undone.node, first_undone.started
    assert began is not None
    stamped = last_stamp and last_stamp.task_run_id
    movers = [task for task in staying if task.moves_checkpoint and (task.watermark_out or task.task_run_id == stamped)]
    mover = movers[-1] if movers else None
    if last_stamp is None:
        mark = parsed_bound(spec, _start_of(first_undone, its_stamp, mover))
    else:
        mark = committed_bound(spec, last_stamp)
        if mark and mover and mover.watermark_out and last_stamp.format == 1:
            mark = parsed_bound(spec, mover.watermark_out)  # in that format, an idle load left no stamp
    now, by_hand = watermarks.read_state(db, key).get("last_watermark"), watermarks.changes_by_hand(db, key)
    set_by = mover or (first_undone if last_stamp else None)
    rewind = Rewind(spec, now, mark, set_by.run_id if set_by else None)
    overruled = []
    for change in by_hand:
        moment, value = change["changed_ts"], parsed_bound(spec, change["new_value"])
        if mover and mover.started and moment < mover.started:
            continue
        # A value set after those loads counted on their rows, so only a step further back is kept.
        if moment < began or (rewind.mark and rewind.mark.is_after(value)):
            rewind = Rewind(spec, now, value, is_by_hand=True)
        else:
            overruled.append(change["change_id"])
    return replace(rewind, overruled=overruled)


def _start_of(load: Task, stamp: Stamp | None, mover: Task | None) -> str | None:
    """For a table with no earlier stamp: one that the load created, or that something else had loaded until then."""
    last_recorded = mover.watermark_out if mover else None
    if load.is_full_refresh:
        return last_recorded
    if load.status == Status.SUCCESS:
        return load.watermark_in
    return stamp.lower if stamp else last_recorded
