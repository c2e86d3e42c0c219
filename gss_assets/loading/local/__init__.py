"""The engine that runs in process, on Arrow, DuckDB and deltalake."""

from gss_assets.loading.local.engine import LocalEngine

__all__ = ["LocalEngine"]
