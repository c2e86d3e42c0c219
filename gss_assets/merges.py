"""Where gss-bi-udfs notebooks import `merge_scd2` from."""

from gss_assets.notebook.spark.history import merge_scd2

__all__ = ["merge_scd2"]
