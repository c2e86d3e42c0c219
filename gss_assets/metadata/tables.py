"""The 17 tables of gss-bi-udfs, column for column. Both libraries use them at once, so they never change."""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, MetaData, Table, Text

from gss_assets.metadata.columns import LocalTimestamp

catalog = MetaData()


def keys(*names: str) -> list[Column[Any]]:
    return [Column(name, Text, primary_key=True) for name in names]


def texts(*names: str) -> list[Column[Any]]:
    return [Column(name, Text) for name in names]


def _of(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind) for name in names]


def switch_and_dates() -> list[Column[Any]]:
    return [Column("is_active", Boolean), *_of(LocalTimestamp, "created_ts", "updated_ts")]


bronze_ingestion_config = Table(
    "bronze_ingestion_config",
    catalog,
    *keys("dataset"),
    *texts("source_connection_key", "source_connection_type", "source_database", "source_schema"),
    *texts("source_table", "source_query", "cdc_source_query", "sink_connection_key"),
    *texts("sink_connection_type", "sink_path_template", "sink_file_format"),
    Column("is_cdc", Boolean),
    *switch_and_dates(),
)

connection_config = Table(
    "connection_config",
    catalog,
    *keys("connection_key"),
    *texts("fabric_connection_id", "connection_type", "description"),
    *switch_and_dates(),
)

data_quality = Table(
    "data_quality",
    catalog,
    *texts("run_id", "task_name", "check_name"),
    *_of(Double, "metric_value", "threshold_value"),
    *texts("status"),
    Column("created_ts", LocalTimestamp),
)

dataset_config = Table(
    "dataset_config",
    catalog,
    *keys("pipeline_name", "dataset"),
    *texts("source_table", "target_table", "watermark_column", "watermark_type", "merge_keys"),
    Column("updated_ts", LocalTimestamp),
)

dataset_execution_policy = Table(
    "dataset_execution_policy",
    catalog,
    *keys("dataset"),
    Column("min_interval_minutes", Integer),
    *texts("schedule_expr", "timezone"),
    Column("skip_if_fresh", Boolean),
    *switch_and_dates(),
)

error_log = Table(
    "error_log",
    catalog,
    *keys("error_id"),
    *texts("run_id", "task_name", "error_type", "message", "stacktrace"),
    Column("created_ts", LocalTimestamp),
)

execution_compute_config = Table(
    "execution_compute_config",
    catalog,
    *keys("compute_key"),
    *texts("execution_engine", "compute_type", "existing_cluster_id", "job_cluster_key"),
    *texts("cluster_spec_json", "warehouse_id", "policy_id", "libraries_json"),
    *_of(Integer, "timeout_seconds", "max_retries", "min_retry_interval_millis"),
    *switch_and_dates(),
)

lineage = Table(
    "lineage",
    catalog,
    *texts("run_id", "task_name", "input_table", "output_table"),
    Column("created_ts", LocalTimestamp),
)

pipeline_dependency = Table(
    "pipeline_dependency",
    catalog,
    *keys("parent_pipeline", "parent_dataset", "child_pipeline", "child_dataset"),
    *texts("dependency_mode"),
    Column("freshness_hours", Integer),
)

pipeline_dependency_group = Table(
    "pipeline_dependency_group",
    catalog,
    *keys("group_name", "pipeline_name", "dataset"),
    Column("execution_order", Integer),
    *switch_and_dates(),
)

pipeline_dependency_group_schedule = Table(
    "pipeline_dependency_group_schedule",
    catalog,
    *keys("schedule_name"),
    *texts("group_name", "schedule_expr", "timezone"),
    *switch_and_dates(),
)

pipeline_execution_config = Table(
    "pipeline_execution_config",
    catalog,
    *keys("pipeline_name"),
    *texts("medallion_layer", "execution_engine", "fabric_group_id", "fabric_pipeline_id"),
    *texts("databricks_workspace", "databricks_path", "execution_workspace_key", "execution_compute_key"),
    *texts("executable_path", "parameters_json"),
    *switch_and_dates(),
)

run = Table(
    "run",
    catalog,
    *keys("run_id"),
    *texts("pipeline_name", "git_sha", "triggered_by", "trigger_type"),
    *_of(LocalTimestamp, "start_ts", "end_ts"),
    *texts("status"),
    Column("sla_minutes", Integer),
    Column("duration_ms", BigInteger),
    *texts("spark_app_id", "load_mode", "scope", "date_from", "date_to", "watermark_policy"),
    *texts("runtime_parameters_json", "external_run_id", "external_run_url", "orchestrator_engine"),
    *texts("plan_hash"),
)

schema_version = Table(
    "schema_version",
    catalog,
    *keys("version"),
    Column("applied_ts", LocalTimestamp),
    *texts("description", "modified_tables"),
)

task_run = Table(
    "task_run",
    catalog,
    *keys("task_run_id"),
    *texts("run_id", "task_name", "dataset"),
    *_of(LocalTimestamp, "start_ts", "end_ts"),
    *texts("status"),
    *_of(BigInteger, "rows_in", "rows_out", "rows_inserted", "rows_updated", "rows_deleted", "target_rows_total"),
    Column("duration_ms", BigInteger),
    *texts("watermark_in", "watermark_out", "decision", "skip_reason", "reused_run_id"),
    *texts("reused_task_run_id", "load_mode", "scope", "date_from", "date_to", "runtime_parameters_json"),
    *texts("external_task_run_id", "task_key", "medallion_layer", "execution_engine", "notebook_path"),
)

watermark_state = Table(
    "watermark_state",
    catalog,
    *keys("pipeline_name", "dataset"),
    *texts("last_watermark", "watermark_column", "watermark_type", "last_run_id"),
    Column("updated_ts", LocalTimestamp),
)


def _workspace_config(owner: MetaData, id_column: str) -> Table:
    return Table(
        "execution_workspace_config",
        owner,
        *keys("workspace_key"),
        *texts("execution_engine", "workspace_name", "workspace_url"),
        Column(id_column, Text, key="fabric_workspace_id"),
        *texts("connection_id", "azure_tenant_id", "azure_client_id"),
        *texts("client_secret_scope", "client_secret_key", "environment"),
        *switch_and_dates(),
    )


execution_workspace_config = _workspace_config(catalog, "fabric_workspace_id")
# gss-bi-udfs 5.2.0 renames one column. Code reaches it by the same key in both layouts.
execution_workspace_config_v5 = _workspace_config(MetaData(), "workspace_id")

ORIGINAL_TABLES = tuple(catalog.tables.values())
