"""Which watermark is in force: the table's own, unless a person has set another since."""

from dataclasses import dataclass

from sqlalchemy import Connection

from gss_assets.commit_log.stamp import Stamp, stamped_name
from gss_assets.commit_log.trail import LogEntry, Trail
from gss_assets.environment import Environment
from gss_assets.errors import InputError
from gss_assets.lake.tables import LakeTable
from gss_assets.loading.checkpoints.base import is_as_left_by
from gss_assets.metadata import watermarks
from gss_assets.metadata.history import read_history
from gss_assets.metadata.rows import find_row
from gss_assets.metadata.tables import task_run
from gss_assets.model.estate import Estate, Node
from gss_assets.model.history import Task
from gss_assets.model.load import WriteSpec
from gss_assets.model.watermark import Watermark, WatermarkSpec


@dataclass(frozen=True)
class Position:
    """How far a table has got."""

    stored: Watermark | None
    """What the metadata says."""
    in_force: Watermark | None
    rereads: bool = False
    """Whether the table may have rows above it."""
    lacks_loaded_rows: bool = False
    note: str | None = None


def watermark_in_force(environment: Environment, node: Node, write: WriteSpec) -> Watermark | None:
    """Where the node's next load will start, for an asset that fetches its own rows."""
    table, estate = environment.lake.find(node.target_table or ""), Estate({node.key: node})
    with environment.store.read() as db:
        last_load = read_history(db, estate, [node.key]).last_load.get(node.key)
        return find_position(db, node, write, table, Trail(table), last_load).in_force


def find_position(
    db: Connection, node: Node, write: WriteSpec, table: LakeTable | None, trail: Trail, last_load: Task | None
) -> Position:
    """Reads the metadata and the table's log, and changes neither."""
    assert node.watermark is not None
    stored, entry = watermarks.current(db, node.key, node.watermark), trail.last_load(stamped_name(node.key))
    committed = committed_bound(node.watermark, entry.stamp if entry else None)
    if watermarks.is_set_by_hand(db, node.key):
        return Position(stored, stored, rereads=True, note=_skipped_rows(node, table, entry, stored))
    start = _before_later_rewinds(db, node, entry, committed) if entry else None
    if start and start == committed and not (stored and stored.is_after(start)):
        return Position(stored, start)
    if stored is None:
        return Position(None, None, rereads=True)
    if entry is None and not watermarks.was_moved_by_a_step(db, node.key):
        # Until now something else loaded it, which leaves no stamps.
        return Position(stored, stored, note=_skipped_rows(node, table, None, stored))
    seems_intact = table is not None and is_as_left_by(db, table, last_load)
    if entry is None and trail.ending == "trimmed":
        if seems_intact and write.rules.repeats_rows:
            return Position(stored, stored)
        note = "The target's log no longer says how far it was loaded, so this load read the rows from the beginning."
        return Position(stored, None, rereads=True, lacks_loaded_rows=not seems_intact, note=note)
    stamp = entry.stamp if entry else None
    left_unstamped = stamp and last_load and last_load.task_run_id != last_load.table_stamp == stamp.task_run_id
    if stamp and seems_intact and (stamp.format == 1 or left_unstamped):
        # Idle loads may explain it: they once left no stamp, and still cannot where only Spark may write.
        return Position(stored, start, rereads=True)
    since = f"after {start.text}" if start else "from the beginning"
    note = f"The target was removed, renamed, replaced or restored, so this load read the rows {since}."
    return Position(stored, start, rereads=True, lacks_loaded_rows=True, note=note)


def _before_later_rewinds(db: Connection, node: Node, entry: LogEntry, committed: Watermark | None) -> Watermark | None:
    """The lowest of a load's bound and the rewinds made after it, since the table lacks what those read."""
    assert node.watermark and entry.stamp
    task = find_row(db, task_run, task_run_id=entry.stamp.task_run_id) or {}
    values = watermarks.values_set_since(db, node.key, task.get("start_ts") or entry.moment)
    marks = [committed, *(parsed_bound(node.watermark, value) for value in values)]
    return None if None in marks else min(filter(None, marks), key=lambda mark: mark.order)


def committed_bound(spec: WatermarkSpec, stamp: Stamp | None) -> Watermark | None:
    """The upper bound that a stamp carries, unless it is of another column or type."""
    if stamp is None or (stamp.column or spec.column).casefold() != spec.column.casefold():
        return None
    return parsed_bound(spec, stamp.upper)


def parsed_bound(spec: WatermarkSpec, text: str | None) -> Watermark | None:
    """None also for a value of another type."""
    try:
        return None if text is None else Watermark.of(spec.type, text)
    except InputError:
        return None


def _skipped_rows(node: Node, table: LakeTable | None, entry: LogEntry | None, stored: Watermark | None) -> str | None:
    assert node.watermark is not None
    if stored is None:
        return None
    stamp, by_hand = entry.stamp if entry else None, f"the watermark was set by hand to {stored.text}"
    committed = committed_bound(node.watermark, stamp)
    if table is None:
        lacking = f"The target did not exist, so it holds only rows after {stored.text}."
    elif committed and stored.is_after(committed):
        lacking = f"The target was loaded up to {committed.text}, and {by_hand}."
    elif committed is None and table.count() == 0:
        lacking = f"The target was empty, so it holds only rows after {stored.text}."
    elif stamp is None and table.delta.transaction_version(Stamp(stamped_name(node.key)).app_id) is not None:
        lacking = f"The target's log no longer says how far it was loaded, and {by_hand}."
    else:
        return None
    return f"{lacking} To load the rows that this skips, rewind with `gss watermark set`."
