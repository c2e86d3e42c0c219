"""`gss_last_append`: where a notebook last began to append a batch that moves its watermark."""

from sqlalchemy import Connection

from gss_assets.metadata import watermarks
from gss_assets.metadata.additions import last_append
from gss_assets.metadata.rows import find_row, node_columns, upsert
from gss_assets.model.history import AppendTurn
from gss_assets.model.names import NodeKey


def begin(db: Connection, node: NodeKey, turn: AppendTurn) -> None:
    place = {"table_name": turn.table, "table_id": turn.table_id, "first_version": turn.first_version}
    seen = {"watermark_ts": watermarks.read_state(db, node).get("updated_ts"), "watermark_in": turn.lower}
    upsert(db, last_append, node_columns(node) | place | seen | {"watermark_type": turn.watermark_type})


def unconfirmed(db: Connection, node: NodeKey) -> AppendTurn | None:
    """That append, unless the watermark has been written since, by anyone."""
    row = find_row(db, last_append, **node_columns(node))
    if row is None:
        return None
    state = watermarks.read_state(db, node)
    if (row["watermark_ts"], row["watermark_in"]) != (state.get("updated_ts"), state.get("last_watermark")):
        return None
    return AppendTurn(
        row["table_name"], row["table_id"], row["first_version"], row["watermark_in"], row["watermark_type"]
    )
