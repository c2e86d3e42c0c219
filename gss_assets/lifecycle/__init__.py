"""One attempt at a node: take its lock, decide, keep a heartbeat, and record how it ended."""
