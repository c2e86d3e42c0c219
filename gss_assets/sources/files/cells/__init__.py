"""A file's cells, and how a column of them becomes typed values. Every format is held to these rules."""
