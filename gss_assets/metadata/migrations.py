"""Numbered migrations. They only add, so that gss-bi-udfs keeps working on the same database.

Each spells out what it adds and never changes once released. docs/metadata.md says how to write the next one.
"""

import re
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from sqlalchemy import DDL, Column, Connection, Table, func, inspect, select, text
from sqlalchemy.exc import DBAPIError
from sqlalchemy.schema import CreateColumn, CreateSchema, CreateTable

from gss_assets.errors import InputError
from gss_assets.metadata.rows import insert_if_absent
from gss_assets.metadata.tables import schema_version
from gss_assets.model.clock import now

_PREFIX = "gss-assets."
INSUFFICIENT_PRIVILEGE, _LOCK_NOT_AVAILABLE = "42501", "55P03"
_TYPES = {"bool": sa.Boolean, "int": sa.Integer, "long": sa.BigInteger, "double": sa.Double, "time": sa.DateTime}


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
        return f"{_PREFIX}{self.number}"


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
MIGRATIONS = (
    Migration(1, "The tables of gss-bi-udfs, where missing", _TABLES_1),
    Migration(2, "Contracts, locks, executions and history indexes", _TABLES_2, indexes=_INDEXES_2),
)


def sql_state(error: DBAPIError) -> str | None:
    """PostgreSQL's error code, from either of its drivers."""
    return getattr(error.orig, "pgcode", None) or getattr(error.orig, "sqlstate", None)


def has_tables(db: Connection, schema: str | None) -> bool:
    """Whether either library has ever set this schema up."""
    return inspect(db).has_table(schema_version.name, schema)


def pending(db: Connection, schema: str | None) -> list[Migration]:
    applied = set(db.scalars(select(schema_version.c.version))) if has_tables(db, schema) else set()
    known = {migration.version for migration in MIGRATIONS}
    if newer := sorted(version for version in applied - known if version.startswith(_PREFIX)):
        raise InputError(f"The metadata has migration {newer[-1]}, which this version predates. Upgrade gss-assets.")
    return [migration for migration in MIGRATIONS if migration.version not in applied]


def note_version(db: Connection, version: str) -> None:
    """Record the version that a notebook's initialiser was given."""
    note = {"version": version, "applied_ts": now(), "description": "Set up from a notebook"}
    insert_if_absent(db, schema_version, note)


def migrate(db: Connection, schema: str | None) -> list[Migration]:
    try:
        return _migrate(db, schema)
    except DBAPIError as error:
        code = sql_state(error)
        if code == INSUFFICIENT_PRIVILEGE:
            remedy = "Run `gss init` as the role that owns the tables."
        elif code == _LOCK_NOT_AVAILABLE:
            remedy = "Another session is writing to them; run `gss init` again when it has committed."
        else:
            raise
        raise InputError(f"The metadata tables were left as they were: {str(error.orig).strip()}. {remedy}") from None


def _migrate(db: Connection, schema: str | None) -> list[Migration]:
    if db.dialect.name == "postgresql":
        db.execute(select(func.pg_advisory_xact_lock(func.hashtext(f"{_PREFIX}{schema}"))))
        db.exec_driver_sql("SET LOCAL lock_timeout = '30s'")
    if schema is not None and not inspect(db).has_schema(schema):
        db.execute(CreateSchema(schema))
    due = pending(db, schema)
    for migration in due:
        changed = ", ".join(_apply(db, schema, migration))
        record = {"version": migration.version, "applied_ts": now(), "description": migration.description}
        db.execute(schema_version.insert(), record | {"modified_tables": changed})
    return due


def _apply(db: Connection, schema: str | None, migration: Migration) -> list[str]:
    """Add what is not there yet, since Delta cannot roll back half a migration. Returns the tables that changed."""
    present = set(inspect(db).get_table_names(schema))
    created = [table for table in _tables(migration.tables) if table.name not in present]
    for table in created:
        db.execute(CreateTable(table))
    statements = []
    for table in (widened := _tables(migration.columns)):
        with db.execute(select(text("*")).select_from(table).limit(0)) as empty:
            lacking = [CreateColumn(column).compile(db) for column in table.c if column.name not in set(empty.keys())]
        statements += [(table, f"ALTER TABLE %(fullname)s ADD COLUMN {column}") for column in lacking]
    target = "%(fullname)s" if schema else "%(table)s"  # SQLite takes no schema in CREATE INDEX
    for name, on, rest in migration.indexes if db.dialect.name in ("postgresql", "sqlite") else ():
        statements.append((Table(on, sa.MetaData()), f"CREATE INDEX IF NOT EXISTS {name} ON {target} {rest}"))
    for table, statement in statements:
        db.execute(DDL(statement).against(table))  # type: ignore[no-untyped-call]
    return [table.name for table in (*created, *widened)]


def _tables(listed: str) -> list[Table]:
    def column(word: str) -> Column[Any]:
        name, _, kind = word.removeprefix("*").partition(":")
        return Column(name, _TYPES[kind] if kind else sa.Text, primary_key=word.startswith("*"), autoincrement=False)

    found = re.findall(r"(\w+)\((.*?)\)", listed, re.DOTALL)
    return [Table(name, sa.MetaData(), *map(column, words.split())) for name, words in found]
