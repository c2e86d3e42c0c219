"""Where gss-bi-udfs notebooks import `create_metadata_store` from."""

from gss_assets.notebook.stores import create_metadata_store

__all__ = ["create_metadata_store"]
