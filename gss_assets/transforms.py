"""Where gss-bi-udfs notebooks import the DataFrame helpers from."""

from gss_assets.notebook.spark.transforms import add_hashid, clean_dataset, get_default_record

__all__ = ["add_hashid", "clean_dataset", "get_default_record"]
