"""`PipelineOrchestrator`, one family of methods to a module."""

from gss_assets.notebook.orchestrator.decisions import DecisionMethods
from gss_assets.notebook.orchestrator.execution import ExecutionMethods
from gss_assets.notebook.orchestrator.graph import GraphMethods
from gss_assets.notebook.orchestrator.ingestion import IngestionMethods
from gss_assets.notebook.orchestrator.platforms import PlatformMethods


class PipelineOrchestrator(GraphMethods, PlatformMethods, IngestionMethods, DecisionMethods, ExecutionMethods):
    """Edits the metadata, plans a group, and starts its nodes.

    Args:
        metadata_store: An open store. Otherwise `create_metadata_store` opens one with the other arguments.
        metadata_connection, metadata_dsn: The PostgreSQL database. By default, the one in the environment.
        metadata_backend, catalog, schema: `postgres` or `unity_catalog`, and where in it the tables are.

    Example:
        orchestrator = PipelineOrchestrator()
        for step in orchestrator.get_group_execution_plan("daily"):
            if step["should_process"]:
                orchestrator.execute_dataset(step, wait=True)
    """
