"""Databases as sources: PostgreSQL, SQLite and SQL Server, streamed as Arrow with their declared types."""
