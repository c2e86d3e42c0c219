"""Where gss-bi-udfs notebooks import their file loaders and table writers from."""

from gss_assets.notebook.file_loaders import (
    load_latest_delimited_file,
    load_latest_excel,
    load_latest_excel_file,
    load_latest_file,
    load_latest_parquet,
)
from gss_assets.notebook.spark.plain_writers import write_append, write_merge, write_overwrite
from gss_assets.notebook.spark.saving import save_snapshot_to_delta, save_table_to_delta
from gss_assets.notebook.spark.views import (
    excels_register_temp_views,
    load_and_materialize_views,
    parquets_register_temp_views,
    return_excels_and_register_temp_views,
    return_parquets_and_register_temp_views,
)

__all__ = [
    "excels_register_temp_views",
    "load_and_materialize_views",
    "load_latest_delimited_file",
    "load_latest_excel",
    "load_latest_excel_file",
    "load_latest_file",
    "load_latest_parquet",
    "parquets_register_temp_views",
    "return_excels_and_register_temp_views",
    "return_parquets_and_register_temp_views",
    "save_snapshot_to_delta",
    "save_table_to_delta",
    "write_append",
    "write_merge",
    "write_overwrite",
]
