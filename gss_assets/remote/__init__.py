"""The engines that hand a node to Fabric or Databricks."""

from gss_assets.remote.engine import DatabricksEngine, FabricEngine
from gss_assets.remote.services import trigger
from gss_assets.remote.status import remote_status

__all__ = ["DatabricksEngine", "FabricEngine", "remote_status", "trigger"]
