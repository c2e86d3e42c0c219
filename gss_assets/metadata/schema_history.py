"""The schema, as numbered migrations. They only add, so that gss-bi-udfs keeps working on the same database.

Each spells out what it adds and never changes once released. docs/metadata.md says how to write the next one.
"""

import re
from dataclasses import dataclass

import sqlalchemy as sa

from gss_assets.metadata.columns import LocalTimestamp, UtcTimestamp

PREFIX = "gss-assets."
_TYPES = {"": sa.Text, "bool": sa.Boolean, "int": sa.Integer, "long": sa.BigInteger, "double": sa.Double}


@dataclass(frozen=True)
class Migration:
    """New `tables`, and new `columns` of older ones, both written `table(*key text_column other:type)`."""

    number: int
    description: str
    tables: str = ""
    columns: str = ""
    indexes: tuple[tuple[str, str, str], ...] = ()
    """Each one's name, its table, and the SQL that follows the table in CREATE INDEX."""

    @property
    def version(self) -> str:
        return f"{PREFIX}{self.number}"


_TABLES_1 = """
    bronze_ingestion_config(*dataset source_connection_key source_connection_type source_database source_schema
        source_table source_query cdc_source_query sink_connection_key sink_connection_type sink_path_template
        sink_file_format is_cdc:bool is_active:bool created_ts:time updated_ts:time)
    connection_config(*connection_key fabric_connection_id connection_type description is_active:bool created_ts:time
        updated_ts:time)
    data_quality(run_id task_name check_name metric_value:double threshold_value:double status created_ts:time)
    dataset_config(*pipeline_name *dataset source_table target_table watermark_column watermark_type merge_keys
        updated_ts:time)
    dataset_execution_policy(*dataset min_interval_minutes:int schedule_expr timezone skip_if_fresh:bool is_active:bool
        created_ts:time updated_ts:time)
    error_log(*error_id run_id task_name error_type message stacktrace created_ts:time)
    execution_compute_config(*compute_key execution_engine compute_type existing_cluster_id job_cluster_key
        cluster_spec_json warehouse_id policy_id libraries_json timeout_seconds:int max_retries:int
        min_retry_interval_millis:int is_active:bool created_ts:time updated_ts:time)
    lineage(run_id task_name input_table output_table created_ts:time)
    pipeline_dependency(*parent_pipeline *parent_dataset *child_pipeline *child_dataset dependency_mode
        freshness_hours:int)
    pipeline_dependency_group(*group_name *pipeline_name *dataset execution_order:int is_active:bool created_ts:time
        updated_ts:time)
    pipeline_dependency_group_schedule(*schedule_name group_name schedule_expr timezone is_active:bool created_ts:time
        updated_ts:time)
    pipeline_execution_config(*pipeline_name medallion_layer execution_engine fabric_group_id fabric_pipeline_id
        databricks_workspace databricks_path execution_workspace_key execution_compute_key executable_path
        parameters_json is_active:bool created_ts:time updated_ts:time)
    run(*run_id pipeline_name git_sha triggered_by trigger_type start_ts:time end_ts:time status sla_minutes:int
        duration_ms:long spark_app_id load_mode scope date_from date_to watermark_policy runtime_parameters_json
        external_run_id external_run_url orchestrator_engine plan_hash)
    schema_version(*version applied_ts:time description modified_tables)
    task_run(*task_run_id run_id task_name dataset start_ts:time end_ts:time status rows_in:long rows_out:long
        rows_inserted:long rows_updated:long rows_deleted:long target_rows_total:long duration_ms:long watermark_in
        watermark_out decision skip_reason reused_run_id reused_task_run_id load_mode scope date_from date_to
        runtime_parameters_json external_task_run_id task_key medallion_layer execution_engine notebook_path)
    watermark_state(*pipeline_name *dataset last_watermark watermark_column watermark_type last_run_id updated_ts:time)
    execution_workspace_config(*workspace_key execution_engine workspace_name workspace_url fabric_workspace_id
        connection_id azure_tenant_id azure_client_id client_secret_scope client_secret_key environment is_active:bool
        created_ts:time updated_ts:time)
"""
_TABLES_2 = """
    gss_connection(*connection_key spec_json is_active:bool created_ts:time updated_ts:time)
    gss_pipeline(*pipeline_name options_json)
    gss_dataset(*pipeline_name *dataset spec_json description is_active:bool created_ts:time updated_ts:time)
    gss_owned_row(*table_name *key_json applied_json)
    gss_deployment(*deployment_id git_sha content_hash applied_by summary applied_ts:time)
    gss_asset_key(*layer *name pipeline_name dataset)
    gss_execution(*execution_id group_name request_json git_sha config_hash start_ts:time)
    gss_step(*execution_id *pipeline_name *dataset status task_run_id message)
    gss_task(*task_run_id pipeline_name execution_id request_json input_fingerprint recovered_by)
    gss_lock(*pipeline_name *dataset lock_id kind run_id execution_id task_run_id request_json host pid:int
        acquired_ts:time heartbeat_ts:time)
    gss_lock_history(*lock_id pipeline_name dataset kind run_id execution_id task_run_id released_by reason
        is_manual:bool acquired_ts:time released_ts:time)
    gss_watermark_change(*change_id pipeline_name dataset old_value new_value changed_by reason changed_ts:time)
    gss_alert(*alert_id sent_ts:time)
    gss_remote_run(*launch_id pipeline_name dataset engine request_json remote_id remote_url state details_json
        launched_ts:time settled_ts:time)
"""
_INDEXES_2 = (
    ("gss_task_run_by_dataset", "task_run", "(dataset, coalesce(end_ts, start_ts))"),
    ("gss_task_run_by_moment", "task_run", "(coalesce(end_ts, start_ts))"),
    ("gss_task_run_by_run", "task_run", "(run_id)"),
    ("gss_task_run_running", "task_run", "(dataset) WHERE status = 'RUNNING'"),
    ("gss_run_by_pipeline", "run", "(pipeline_name, coalesce(end_ts, start_ts))"),
    ("gss_error_log_by_run", "error_log", "(run_id)"),
    ("gss_remote_run_by_node", "gss_remote_run", "(dataset, pipeline_name)"),
)
_TABLES_3 = """
    gss_write_intent(*pipeline_name *dataset *lake_root *table_name new_table_json)
    gss_warning(*task_run_id *position:int message)
    gss_last_append(*pipeline_name *dataset table_name table_id first_version:long watermark_in watermark_type
        watermark_ts:time)
    gss_undo(*undo_id execution_id only_json person reason start_ts:time end_ts:time)
    gss_contract_place(*pipeline_name *dataset folder file line:int)
    gss_pruning(*pruning_id pruned_before:time tasks:long person pruned_ts:time)
    gss_setting(*name value_json)
    gss_schedule(*schedule_name definition_json edited_ts:time)
"""
_COLUMNS_3 = """
    gss_dataset(options_json) gss_task(undone_by outdated_by other_date table_stamp inputs_json)
    gss_watermark_change(undone_by)
"""
MIGRATIONS = (
    Migration(1, "The tables of gss-bi-udfs, where missing", _TABLES_1),
    Migration(2, "Contracts, locks, executions and history indexes", _TABLES_2, indexes=_INDEXES_2),
    Migration(3, "Fencing, warnings, loads for other dates and edits of schedules", _TABLES_3, _COLUMNS_3),
)


def tables_in(listed: str, catalog: sa.MetaData | None = None) -> list[sa.Table]:
    """The tables that a migration's text describes. One that `catalog` has already gains the columns."""
    tables = []
    for table, words in re.findall(r"(\w+)\((.*?)\)", listed, re.DOTALL):
        tables.append(sa.Table(table, catalog or sa.MetaData(), extend_existing=True))
        for key, name, kind in re.findall(r"(\*?)(\w+):?(\w*)", words):
            # What gss-bi-udfs has, and the dates of a configuration row, keep that library's clock.
            is_local = not table.startswith("gss_") or name in ("created_ts", "updated_ts")
            types = _TYPES | {"time": LocalTimestamp if is_local else UtcTimestamp}
            tables[-1].append_column(sa.Column(name, types[kind], primary_key=bool(key), autoincrement=False))
    return tables
