"""The backend that runs in this process, on Arrow, DuckDB and deltalake."""
