"""Reading a catalog: by SQLAlchemy's inspector, and by each database's own tables for what that leaves out."""
