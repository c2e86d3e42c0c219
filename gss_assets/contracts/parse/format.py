"""The blocks of a contract. docs/contracts.md is their reference."""

import json
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, JsonValue, model_validator
from sqlalchemy import Table

from gss_assets.errors import InputError
from gss_assets.metadata import tables
from gss_assets.metadata.rows import Row
from gss_assets.model.calendar import Calendar
from gss_assets.model.checks import Check
from gss_assets.model.cron import parse_cron
from gss_assets.model.dataset_options import DatasetOptions
from gss_assets.model.files import DateFix
from gss_assets.model.load import HISTORY_KEYS, Connection, LoadSpec, WriteSpec
from gss_assets.model.names import WHOLE_PIPELINE, NodeKey
from gss_assets.model.pipeline import COMPUTE_TYPES, PipelineOptions
from gss_assets.model.spec import Name, Spec, TableName, ZoneName, accepted_by

VERSIONS = ("1.0", "1.1", "1.2")
NEWER_KEYS: dict[tuple[str, ...], str] = {
    ("parquet_date_fix",): "1.1",
    ("write", "deletes"): "1.2",
    ("write", "max_deleted_percent"): "1.2",
    **{("write", key): "1.2" for key in HISTORY_KEYS},
    ("source", "exclude"): "1.2",
    ("source", "mask"): "1.2",
    ("source", "load"): "1.2",
    ("watermark", "chunk_rows"): "1.2",
    ("verify",): "1.2",
    ("incremental",): "1.2",
    ("sql_file",): "1.2",
    ("source", "sql_file"): "1.2",
    ("calendar",): "1.2",
    **{(key,): "1.2" for key in DatasetOptions.model_fields},
}
"""The version that each newer key of a file or a dataset came with."""
ANCHOR_PREFIX = "x-"
_LARGEST_INTEGER = 2**31 - 1


def _compute_type(name: str) -> str:
    if name not in COMPUTE_TYPES:
        raise InputError(f"{name!r} is not a compute type. Use one of: {', '.join(COMPUTE_TYPES)}.")
    return name


Quartz = Annotated[str, accepted_by(parse_cron)]
Count = Annotated[int, Field(ge=0, le=_LARGEST_INTEGER)]
Integer = Annotated[int, Field(ge=-_LARGEST_INTEGER, le=_LARGEST_INTEGER)]
RemoteEngine = Literal["fabric", "databricks"]


class RowBlock(Spec):
    """A block that is one row. A key goes to the column of its own name, unless `renamed` says otherwise."""

    table: ClassVar[Table]
    renamed: ClassVar[dict[str, str]] = {}

    @classmethod
    def columns(cls) -> dict[str, str]:
        renamed = {"enabled": "is_active"} | cls.renamed
        return {name: column for name in cls.model_fields if (column := renamed.get(name, name)) in cls.table.c}

    def to_row(self) -> Row:
        row = {column: getattr(self, name) for name, column in self.columns().items()}
        return {column: json_text(value) if column.endswith("_json") else value for column, value in row.items()}


def json_text(value: Any) -> str | None:
    return json.dumps(value, sort_keys=True, ensure_ascii=False) if value else None


class Dependency(RowBlock):
    table = tables.pipeline_dependency
    renamed: ClassVar = {"pipeline": "parent_pipeline", "dataset": "parent_dataset", "mode": "dependency_mode"}

    pipeline: Name
    dataset: str = WHOLE_PIPELINE
    """Left out, the parent is the pipeline's newest run."""
    mode: Literal["hard", "soft"] = "hard"
    """A failed hard parent blocks; a soft one warns."""
    freshness_hours: Count | None = None
    """The parent's last success may be no older than this."""

    @property
    def parent(self) -> NodeKey:
        return NodeKey(self.pipeline, self.dataset)


class PolicyBlock(RowBlock):
    table = tables.dataset_execution_policy
    renamed: ClassVar = {"schedule": "schedule_expr"}

    min_interval_minutes: Count | None = None
    schedule: Quartz | None = None
    """A Quartz expression. The dataset is due once a tick has passed."""
    timezone: ZoneName | None = None
    skip_if_fresh: bool = True
    enabled: bool = True


class ConnectionBlock(Connection):
    enabled: bool = True


class FabricConnectionBlock(RowBlock):
    table = tables.connection_config
    renamed: ClassVar = {"connection_id": "fabric_connection_id", "type": "connection_type"}

    connection_id: Name | None = None
    type: Name | None = None
    description: str | None = None
    enabled: bool = True


class WorkspaceBlock(RowBlock):
    table = tables.execution_workspace_config
    renamed: ClassVar = {
        "engine": "execution_engine",
        "name": "workspace_name",
        "url": "workspace_url",
        "workspace_id": "fabric_workspace_id",
        "tenant_id": "azure_tenant_id",
        "client_id": "azure_client_id",
        "secret_scope": "client_secret_scope",
        "secret_key": "client_secret_key",
    }

    engine: RemoteEngine | None = None
    name: Name | None = None
    url: Name | None = None
    workspace_id: Name | None = None
    connection_id: Name | None = None
    tenant_id: Name | None = None
    client_id: Name | None = None
    secret_scope: Name | None = None
    secret_key: Name | None = None
    """The name of the client secret within its scope, never the secret itself."""
    environment: Name | None = None
    enabled: bool = True


class ComputeBlock(RowBlock):
    table = tables.execution_compute_config
    renamed: ClassVar = {
        "engine": "execution_engine",
        "type": "compute_type",
        "cluster_spec": "cluster_spec_json",
        "libraries": "libraries_json",
    }

    engine: RemoteEngine | None = None
    type: Annotated[str, AfterValidator(_compute_type)] | None = Field(default=None, examples=list(COMPUTE_TYPES))
    existing_cluster_id: Name | None = None
    job_cluster_key: Name | None = None
    cluster_spec: dict[str, JsonValue] = Field(default_factory=dict)
    warehouse_id: Name | None = None
    policy_id: Name | None = None
    libraries: tuple[JsonValue, ...] = ()
    timeout_seconds: Count | None = None
    max_retries: Integer | None = None
    min_retry_interval_millis: Count | None = None
    enabled: bool = True


class _PipelineColumns(RowBlock):
    table = tables.pipeline_execution_config
    renamed: ClassVar = {
        "layer": "medallion_layer",
        "engine": "execution_engine",
        "group_id": "fabric_group_id",
        "pipeline_id": "fabric_pipeline_id",
        "workspace": "databricks_workspace",
        "path": "databricks_path",
        "workspace_key": "execution_workspace_key",
        "compute_key": "execution_compute_key",
        "parameters": "parameters_json",
    }

    layer: Literal["bronze", "silver", "gold"] | None = None
    engine: Literal["local", "spark", "fabric", "databricks"]
    group_id: Name | None = None
    """The id of the Fabric workspace."""
    pipeline_id: Name | None = None
    """The id of the Fabric item."""
    workspace: Name | None = None
    """The URL of the Databricks workspace."""
    path: Name | None = None
    """The Databricks notebook."""
    executable_path: Name | None = None
    workspace_key: Name | None = None
    """A name under `workspaces`."""
    compute_key: Name | None = None
    """A name under `computes`."""
    parameters: dict[str, JsonValue] = Field(default_factory=dict)
    depends_on: tuple[Dependency, ...] = ()
    """Parents of every dataset of the pipeline."""
    enabled: bool = True


class PipelineBlock(PipelineOptions, _PipelineColumns):
    pass


class IngestionBlock(RowBlock):
    """What Copy Data reads and where it writes."""

    table = tables.bronze_ingestion_config

    source_connection_key: Name | None = None
    """A name under `fabric_connections`."""
    source_connection_type: Name | None = None
    source_database: Name | None = None
    source_schema: Name | None = None
    source_table: Name | None = None
    source_query: Name | None = None
    cdc_source_query: Name | None = None
    sink_connection_key: Name | None = None
    sink_connection_type: Name | None = None
    sink_path_template: Name | None = None
    sink_file_format: Name | None = None
    is_cdc: bool = False
    enabled: bool = True
    """By default, as the dataset."""


class _Scheduling(DatasetOptions):
    pipeline: Name
    description: str | None = None
    enabled: bool = True
    depends_on: tuple[Dependency, ...] = ()
    """Adds a parent, or qualifies one that the query reads."""
    policy: PolicyBlock | None = None
    """When the dataset is fresh enough to skip."""


class DatasetBlock(_Scheduling):
    dataset: Name

    @property
    def key(self) -> NodeKey:
        return NodeKey(self.pipeline, self.dataset)


class LakeDataset(LoadSpec, DatasetBlock):
    """A dataset that the local or the Spark engine loads."""


class RemoteWatermark(Spec):
    column: Name | None = None
    type: Name | None = None


class RemoteDataset(DatasetBlock):
    """A dataset that a Fabric or Databricks job loads."""

    source_table: Name | None = None
    target: Name | None = None
    watermark: RemoteWatermark = RemoteWatermark()
    merge_keys: tuple[Name, ...] = ()
    ingestion: IngestionBlock | None = None


class DataflowBlock(_Scheduling):
    """Every entity of one Dataflow Gen2, each as a dataset called NAME.ENTITY."""

    name: Name
    staging: Name
    """Path or URL of the staging lakehouse."""
    dataflow_id: Name
    target: Name = "bronze.{name}_{entity}"
    """The table of each entity. Both names go in as lower-case letters, digits and underscores."""
    entities: tuple[Name, ...] | None = Field(default=None, min_length=1)
    """By default, every entity that the staging lakehouse holds for the dataflow."""
    exclude: tuple[Name, ...] = ()
    write: WriteSpec = WriteSpec()
    checks: tuple[Check, ...] = ()
    parquet_date_fix: DateFix | None = None
    overrides: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """By entity, the keys of a dataset that differ from the rest."""

    @model_validator(mode="after")
    def _a_table_for_each_entity(self) -> Self:
        if "{entity}" not in self.target:
            raise InputError("A dataflow's `target` needs {entity} in it, as in bronze.ventas_{entity}.")
        return self


class TargetBlock(RowBlock):
    table = tables.pipeline_dependency_group
    renamed: ClassVar = {"pipeline": "pipeline_name"}

    pipeline: Name
    dataset: str = WHOLE_PIPELINE
    """Left out, every dataset of the pipeline."""
    execution_order: Integer | None = None
    enabled: bool = True


class ScheduleBlock(RowBlock):
    table = tables.pipeline_dependency_group_schedule
    renamed: ClassVar = {"cron": "schedule_expr"}

    cron: Quartz
    """A Quartz expression, seconds first, such as "0 0 6 * * ?"."""
    timezone: ZoneName | None = None
    enabled: bool = True


class GroupBlock(Spec):
    targets: tuple[TargetBlock, ...] = ()
    """A run loads these and all their ancestors."""
    schedules: dict[Name, ScheduleBlock] = Field(default_factory=dict)


class ExternalTables(Spec):
    external_tables: tuple[TableName, ...] = ()
    """Lake tables that queries read and no dataset writes."""


class ContractFile(ExternalTables):
    """A gss-assets contract."""

    template_version: str = VERSIONS[-1]
    calendar: Calendar | None = None
    connections: dict[Name, ConnectionBlock] = Field(default_factory=dict)
    fabric_connections: dict[Name, FabricConnectionBlock] = Field(default_factory=dict)
    workspaces: dict[Name, WorkspaceBlock] = Field(default_factory=dict)
    computes: dict[Name, ComputeBlock] = Field(default_factory=dict)
    pipelines: dict[Name, PipelineBlock] = Field(default_factory=dict)
    datasets: tuple[LakeDataset | RemoteDataset, ...] = ()
    dataflows: tuple[DataflowBlock, ...] = ()
    policies: dict[Name, PolicyBlock] = Field(default_factory=dict)
    """By dataset name, for datasets that no contract declares."""
    ingestions: dict[Name, IngestionBlock] = Field(default_factory=dict)
    """By dataset name, for datasets that no contract declares."""
    groups: dict[Name, GroupBlock] = Field(default_factory=dict)


ROW_SECTIONS: dict[str, type[RowBlock]] = {
    "fabric_connections": FabricConnectionBlock,
    "workspaces": WorkspaceBlock,
    "computes": ComputeBlock,
    "pipelines": PipelineBlock,
    "policies": PolicyBlock,
    "ingestions": IngestionBlock,
}
NAMED_SECTIONS: dict[str, type[Spec]] = {"connections": ConnectionBlock, **ROW_SECTIONS, "groups": GroupBlock}
