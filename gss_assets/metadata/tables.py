"""The 17 tables of gss-bi-udfs. Both libraries use them at once, so they never change.

Every table is the sum of the migrations in `schema_history`, which lists its columns.
"""

from sqlalchemy import MetaData

from gss_assets.metadata.schema_history import MIGRATIONS, tables_in

catalog = MetaData()
for _migration in MIGRATIONS:
    tables_in(_migration.tables + _migration.columns, catalog)

bronze_ingestion_config = catalog.tables["bronze_ingestion_config"]
connection_config = catalog.tables["connection_config"]
data_quality = catalog.tables["data_quality"]
dataset_config = catalog.tables["dataset_config"]
dataset_execution_policy = catalog.tables["dataset_execution_policy"]
error_log = catalog.tables["error_log"]
execution_compute_config = catalog.tables["execution_compute_config"]
execution_workspace_config = catalog.tables["execution_workspace_config"]
lineage = catalog.tables["lineage"]
pipeline_dependency = catalog.tables["pipeline_dependency"]
pipeline_dependency_group = catalog.tables["pipeline_dependency_group"]
pipeline_dependency_group_schedule = catalog.tables["pipeline_dependency_group_schedule"]
pipeline_execution_config = catalog.tables["pipeline_execution_config"]
run = catalog.tables["run"]
schema_version = catalog.tables["schema_version"]
task_run = catalog.tables["task_run"]
watermark_state = catalog.tables["watermark_state"]

# gss-bi-udfs 5.2.0 renames one column. Code reaches it by the same key in both layouts.
execution_workspace_config_v5 = execution_workspace_config.to_metadata(MetaData())
execution_workspace_config_v5.c.fabric_workspace_id.name = "workspace_id"

ORIGINAL_TABLES = tuple(table for table in catalog.tables.values() if not table.name.startswith("gss_"))
