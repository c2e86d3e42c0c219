"""Where gss-bi-udfs notebooks import `PipelineContext` from."""

from gss_assets.notebook.context import PipelineContext

__all__ = ["PipelineContext"]
