"""Where gss-bi-udfs notebooks import the metadata stores from."""

from gss_assets.notebook.stores import PostgresMetadataStore, UnityCatalogMetadataStore, create_metadata_store

__all__ = ["PostgresMetadataStore", "UnityCatalogMetadataStore", "create_metadata_store"]
