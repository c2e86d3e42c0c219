"""How a load tells what its table already holds. The table's own log is the authority, and not the metadata."""
