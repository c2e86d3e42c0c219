"""Where gss-bi-udfs notebooks import `merge_scd2` from."""

from gss_assets.notebook.spark.scd2 import merge_scd2

__all__ = ["merge_scd2"]
