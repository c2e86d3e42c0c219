"""Showing watermarks, and setting one by hand."""

from contextlib import suppress
from typing import Any

from gss_assets.errors import InputError, LockHeld
from gss_assets.metadata import ledger, locks, watermarks
from gss_assets.metadata.rows import find_rows, node_columns, node_of
from gss_assets.metadata.store import MetadataStore
from gss_assets.metadata.tables import watermark_state
from gss_assets.model.clock import now
from gss_assets.model.estate import Estate, Node
from gss_assets.model.history import HolderKind
from gss_assets.model.names import NodeKey
from gss_assets.model.watermark import Watermark, WatermarkSpec
from gss_assets.planning.lock_liveness import describe_holder, release_advice
from gss_assets.redaction import redact


def list_watermarks(store: MetadataStore, estate: Estate) -> list[dict[str, Any]]:
    """Every stored watermark, and every dataset that declares one and has none yet."""
    empty = dict.fromkeys(watermark_state.c.keys())
    rows = {
        key: empty | node_columns(key) | {"watermark_column": spec.column, "watermark_type": spec.type}
        for key, node in estate.nodes.items()
        if (spec := node.watermark)
    }
    with store.read() as db:
        rows |= {node_of(row): row for row in find_rows(db, watermark_state)}
    return [rows[key] for key in sorted(rows)]


def set_watermark(
    store: MetadataStore, dataset: str, pipeline: str | None, value: str | None, reason: str, person: str | None = None
) -> tuple[NodeKey, str | None, str | None]:
    """Set a watermark, or clear it with None. Returns the node, the old value, and what this does to the next load."""
    if not reason.strip():
        raise InputError("Setting a watermark needs a reason. It is kept in gss_watermark_change.")
    estate = store.estate()
    # Hand-written assets and notebooks keep watermarks for datasets that the estate does not know.
    known = list_watermarks(store, estate)
    stored = [row for row in known if row["dataset"] == dataset and pipeline in (None, row["pipeline_name"])]
    key = node_of(stored[0]) if len(stored) == 1 else estate.find(dataset, pipeline)
    node = estate.nodes.get(key)
    spec = node.watermark if node else None
    if spec is None and len(stored) == 1 and stored[0]["watermark_column"] and stored[0]["watermark_type"]:
        spec = WatermarkSpec(column=stored[0]["watermark_column"], type=stored[0]["watermark_type"])
    if spec is None:
        raise InputError(f"{key} has no watermark. `gss watermark show` lists the datasets that have one.")
    mark = None if value is None else Watermark.of(spec.type, value)
    mine = locks.new_holder(key, HolderKind.STEP, ledger.new_id(), None)
    with store.write() as db:
        if (holder := locks.acquire(db, estate, mine)) is not None:
            raise LockHeld(f"{describe_holder(holder, now())} Wait for that load to end. {release_advice(holder)}")
        before = None
        with suppress(InputError):  # a stored value that cannot be used is one reason to set it
            before = watermarks.current(db, key, spec)
        old = watermarks.set_by_hand(db, key, spec, mark, person or locks.current_user(), redact(reason.strip()))
        locks.release(db, mine, "the watermark was set")
    return key, old, _consequence(node, before, mark)


def _consequence(node: Node | None, before: Watermark | None, after: Watermark | None) -> str | None:
    if after is not None and after.is_after(before):
        return "Rows up to the new watermark that have not been loaded yet never will be."
    if before is not None and node and node.load and node.load.write.rules.repeats_rows:
        return "This dataset appends: rows that have changed in the source will stand beside their old versions."
    return None
