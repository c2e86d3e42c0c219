"""Where gss-bi-udfs notebooks import `get_spark` and `set_spark` from."""

from gss_assets.notebook.session import get_spark, set_spark

__all__ = ["get_spark", "set_spark"]
