"""Where gss-bi-udfs notebooks import the functions that create the metadata tables from."""

from gss_assets.notebook.spark.metadata_layer import init_metadata_layer, init_metadata_layer_with_location
from gss_assets.notebook.stores import init_metadata_layer_postgres

__all__ = ["init_metadata_layer", "init_metadata_layer_postgres", "init_metadata_layer_with_location"]
