"""Keeps a load whose lock was released from publishing anything."""

from sqlalchemy import Connection

from gss_assets.errors import GssError
from gss_assets.metadata import write_intents
from gss_assets.model.names import NodeKey


def fence_earlier_writer(db: Connection, node: NodeKey) -> str | None:
    """Fence each table that the node's last owner was cleared to write. Returns the cause, when one could not be.

    Call it in the transaction that releases the lock, which the owner's next check waits for, or under a new lock.
    """
    if not (intents := write_intents.pending(db, node)):
        return None
    for intent in intents:
        try:
            from gss_assets.lake.fence import fence  # a notebook's package refuses this

            fence(node, intent)
        except GssError as error:
            return f"{intent.table} could not be fenced against the released load. {error}"
    write_intents.clear(db, node)
    return None
