"""Where gss-bi-udfs notebooks import `PipelineOrchestrator` from."""

from gss_assets.notebook.orchestrator import PipelineOrchestrator

__all__ = ["PipelineOrchestrator"]
