"""`watermark_state`: loads only move a watermark forward; a person may set it anywhere, with a reason."""

from datetime import datetime

from sqlalchemy import Connection, select

from gss_assets.errors import InputError
from gss_assets.metadata import ledger
from gss_assets.metadata.additions import watermark_change
from gss_assets.metadata.rows import Row, find_row, find_rows, matching, node_columns, update_rows, upsert
from gss_assets.metadata.tables import run, watermark_state
from gss_assets.model.clock import now
from gss_assets.model.names import NodeKey
from gss_assets.model.watermark import Watermark, WatermarkSpec
from gss_assets.planning.commands import command


def read_state(db: Connection, node: NodeKey) -> Row:
    """The node's row as it is stored; empty when it has none."""
    return find_row(db, watermark_state, **node_columns(node)) or {}


def current(db: Connection, node: NodeKey, spec: WatermarkSpec) -> Watermark | None:
    row = read_state(db, node)
    if row.get("last_watermark") is None:
        return None
    remedy = f"Set it with: {command('watermark set', node, 'VALUE', '--reason', 'why')}"
    if (row["watermark_column"] or spec.column).casefold() != spec.column.casefold():
        raise InputError(
            f"The watermark of {node} was taken from column {row['watermark_column']!r}, "
            f"but the dataset now uses {spec.column!r}. {remedy}"
        )
    try:
        return Watermark.of(spec.type, row["last_watermark"])
    except InputError as error:
        raise InputError(f"The stored watermark of {node} cannot be used: {error} {remedy}") from None


def advance(db: Connection, node: NodeKey, spec: WatermarkSpec, mark: Watermark, run_id: str) -> Watermark:
    """Store `mark` unless the watermark is already there or beyond. Returns the watermark in force."""
    stored = current(db, node, spec)
    if stored is not None and not mark.is_after(stored):
        return stored
    write(db, node, spec, mark, run_id)
    return mark


def set_by_hand(
    db: Connection, node: NodeKey, spec: WatermarkSpec, mark: Watermark | None, person: str, reason: str
) -> str | None:
    """Set or clear a watermark, and record who and why. Returns the value it had."""
    old: str | None = read_state(db, node).get("last_watermark")
    write(db, node, spec, mark, None)
    change = {"old_value": old, "new_value": mark and mark.text, "changed_by": person, "reason": reason}
    db.execute(
        watermark_change.insert(), node_columns(node) | change | {"change_id": ledger.new_id(), "changed_ts": now()}
    )
    return old


def is_set_by_hand(db: Connection, node: NodeKey) -> bool:
    """Whether no load has moved the watermark since a person set or cleared it."""
    row = find_row(db, watermark_state, **node_columns(node))
    return row is not None and not row["last_run_id"]


def was_moved_by_a_step(db: Connection, node: NodeKey) -> bool:
    """Whether the watermark's last writer was one of our steps, and not a notebook or gss-bi-udfs."""
    run_id = (find_row(db, watermark_state, **node_columns(node)) or {}).get("last_run_id")
    return (find_row(db, run, run_id=run_id) or {}).get("orchestrator_engine") == "dagster"


def values_set_since(db: Connection, node: NodeKey, moment: datetime) -> list[str | None]:
    """What people have set the watermark to since then. None is a clearing."""
    since = matching(watermark_change, node_columns(node)) & (watermark_change.c.changed_ts >= moment)
    return list(db.scalars(select(watermark_change.c.new_value).where(since)))


def changes_by_hand(db: Connection, node: NodeKey) -> list[Row]:
    """The node's rows of `gss_watermark_change`, oldest first, without those that an undo has overruled."""
    rows = find_rows(db, watermark_change, **node_columns(node), undone_by=None)
    return sorted(rows, key=lambda row: row["changed_ts"])


def overrule(db: Connection, change_id: str, undo_id: str) -> None:
    update_rows(db, watermark_change, {"change_id": change_id}, {"undone_by": undo_id})


def write(db: Connection, node: NodeKey, spec: WatermarkSpec, mark: Watermark | None, run_id: str | None) -> None:
    state = {"last_watermark": mark and mark.text, "watermark_column": spec.column, "watermark_type": spec.type}
    upsert(db, watermark_state, node_columns(node) | state | {"last_run_id": run_id, "updated_ts": now()})
