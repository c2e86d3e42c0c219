"""The Dagster pool that a node's step joins."""

from gss_assets.model.estate import Estate, Node
from gss_assets.model.load import SqlSource


def pool_of(estate: Estate, node: Node) -> str | None:
    """Named after the connection that it reads from. Dagster takes no space in the name."""
    source, ingestion = node.load and node.load.source, estate.ingestion_of(node.key)
    name = source.connection if isinstance(source, SqlSource) else ingestion and ingestion.source_connection_key
    return "_".join((name or "").split()) or None
