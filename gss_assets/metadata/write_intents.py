"""`gss_write_intent`: the tables that a lock's owner has been cleared to write, until it is known to have stopped."""

from sqlalchemy import Connection

from gss_assets.metadata.additions import write_intent
from gss_assets.metadata.rows import delete_rows, find_rows, node_columns, upsert
from gss_assets.model.history import WriteIntent
from gss_assets.model.names import NodeKey


def record(db: Connection, node: NodeKey, intent: WriteIntent) -> None:
    place = {"lake_root": intent.lake_root, "table_name": intent.table}
    upsert(db, write_intent, node_columns(node) | place | {"new_table_json": intent.new_table_json})


def pending(db: Connection, node: NodeKey) -> list[WriteIntent]:
    rows = find_rows(db, write_intent, **node_columns(node))
    return [WriteIntent(row["lake_root"], row["table_name"], row["new_table_json"]) for row in rows]


def tables(db: Connection) -> set[str]:
    """Those that any load may be writing."""
    return {row["table_name"] for row in find_rows(db, write_intent)}


def clear(db: Connection, node: NodeKey) -> None:
    delete_rows(db, write_intent, **node_columns(node))
