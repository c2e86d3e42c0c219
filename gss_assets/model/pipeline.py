"""Pipelines, and the remote places where they run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import Field

from gss_assets.model.spec import Spec

LAKE_ENGINES = ("local", "spark")
REMOTE_ENGINES = ("fabric", "databricks")
COMPUTE_TYPES = ("existing_cluster", "job_cluster", "serverless", "sql_warehouse")


class RetryPolicy(Spec):
    max_retries: int = Field(default=0, ge=0)
    """Further attempts after a transient error. Other errors are never retried."""
    delay_seconds: float = Field(default=30, ge=0)
    """The wait before the first retry. It doubles each time."""


class PipelineOptions(Spec):
    """Settings for which `pipeline_execution_config` has no column."""

    retry: RetryPolicy = RetryPolicy()
    timeout_minutes: float | None = Field(default=None, gt=0)
    """Cancel a remote run that lasts longer."""
    item_type: Literal["pipeline", "notebook"] = "pipeline"
    """The kind of Fabric item."""
    managed: bool = False
    """Pass Copy Data its query and connections, and record its counts and watermark for it."""
    job_parameters: bool = False
    """Send a Databricks job its parameters as job-level ones, not as notebook parameters."""


@dataclass(frozen=True)
class Pipeline:
    name: str
    layer: str | None = None
    engine: str | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)
    fabric_group_id: str | None = None
    fabric_pipeline_id: str | None = None
    databricks_workspace: str | None = None
    databricks_path: str | None = None
    workspace_key: str | None = None
    compute_key: str | None = None
    executable_path: str | None = None
    options: PipelineOptions = field(default_factory=PipelineOptions)
    active: bool = True
    problem: str | None = None


@dataclass(frozen=True)
class Workspace:
    """A row of `execution_workspace_config`, in either layout."""

    key: str
    engine: str | None = None
    url: str | None = None
    workspace_id: str | None = None
    tenant_id: str | None = None
    client_id: str | None = None
    secret_scope: str | None = None
    secret_key: str | None = None
    active: bool = True


@dataclass(frozen=True)
class Compute:
    """A row of `execution_compute_config`."""

    key: str
    type: str | None = None
    existing_cluster_id: str | None = None
    cluster_spec: Mapping[str, Any] | None = None
    policy_id: str | None = None
    libraries: tuple[Any, ...] = ()
    timeout_seconds: int | None = None
    max_retries: int | None = None
    min_retry_interval_millis: int | None = None
    active: bool = True
    problem: str | None = None


@dataclass(frozen=True)
class FabricConnection:
    """A row of `connection_config`."""

    key: str
    connection_id: str | None = None
    type: str | None = None
    active: bool = True


@dataclass(frozen=True)
class Ingestion:
    """A row of `bronze_ingestion_config`: what Copy Data reads and where it writes."""

    dataset: str
    source_connection_key: str | None = None
    source_connection_type: str | None = None
    source_database: str | None = None
    source_schema: str | None = None
    source_table: str | None = None
    source_query: str | None = None
    cdc_source_query: str | None = None
    sink_connection_key: str | None = None
    sink_connection_type: str | None = None
    sink_path_template: str | None = None
    sink_file_format: str | None = None
    is_cdc: bool = False
    is_active: bool = True
