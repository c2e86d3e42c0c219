"""Databases as sources, streamed as Arrow with their declared types. Each connection `type` has a module or package."""
