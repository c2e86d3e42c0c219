"""Connections of `type: sqlalchemy`, for a database that has no reader of its own."""
