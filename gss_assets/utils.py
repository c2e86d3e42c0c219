"""Where gss-bi-udfs notebooks import the session and environment helpers from."""

from gss_assets.notebook.session import get_spark, set_spark
from gss_assets.notebook.spark.stages import (
    get_env,
    get_env_catalog,
    get_env_table_path,
    get_schema_root_location,
    get_table_info,
)
from gss_assets.notebook.spark.unknown_values import get_default_value_by_type

__all__ = [
    "get_default_value_by_type",
    "get_env",
    "get_env_catalog",
    "get_env_table_path",
    "get_schema_root_location",
    "get_spark",
    "get_table_info",
    "set_spark",
]
