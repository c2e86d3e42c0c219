"""The tables that gss-assets adds. A change here needs a migration; docs/metadata.md says what each holds."""

from sqlalchemy import Boolean, Column, Integer, Table, func

from gss_assets.metadata.columns import UtcTimestamp
from gss_assets.metadata.tables import catalog, keys, run, switch_and_dates, task_run, texts

connection = Table("gss_connection", catalog, *keys("connection_key"), *texts("spec_json"), *switch_and_dates())
pipeline = Table("gss_pipeline", catalog, *keys("pipeline_name"), *texts("options_json"))
dataset = Table(
    "gss_dataset", catalog, *keys("pipeline_name", "dataset"), *texts("spec_json", "description"), *switch_and_dates()
)
owned_row = Table("gss_owned_row", catalog, *keys("table_name", "key_json"), *texts("applied_json"))
deployment = Table(
    "gss_deployment",
    catalog,
    *keys("deployment_id"),
    *texts("git_sha", "content_hash", "applied_by", "summary"),
    Column("applied_ts", UtcTimestamp),
)
asset_key = Table("gss_asset_key", catalog, *keys("layer", "name"), *texts("pipeline_name", "dataset"))

execution = Table(
    "gss_execution",
    catalog,
    *keys("execution_id"),
    *texts("group_name", "request_json", "git_sha", "config_hash"),
    Column("start_ts", UtcTimestamp),
)
step = Table(
    "gss_step",
    catalog,
    *keys("execution_id", "pipeline_name", "dataset"),
    *texts("status", "task_run_id", "message"),
)
task = Table(
    "gss_task",
    catalog,
    *keys("task_run_id"),
    *texts("pipeline_name", "execution_id", "request_json", "input_fingerprint", "recovered_by"),
)

_HOLDER_COLUMNS = ("kind", "run_id", "execution_id", "task_run_id", "request_json", "host")
lock = Table(
    "gss_lock",
    catalog,
    *keys("pipeline_name", "dataset"),
    *texts("lock_id", *_HOLDER_COLUMNS),
    Column("pid", Integer),
    Column("acquired_ts", UtcTimestamp),
    Column("heartbeat_ts", UtcTimestamp),
)
lock_history = Table(
    "gss_lock_history",
    catalog,
    *keys("lock_id"),
    *texts("pipeline_name", "dataset", "kind", "run_id", "execution_id", "task_run_id", "released_by", "reason"),
    Column("is_manual", Boolean),
    Column("acquired_ts", UtcTimestamp),
    Column("released_ts", UtcTimestamp),
)
watermark_change = Table(
    "gss_watermark_change",
    catalog,
    *keys("change_id"),
    *texts("pipeline_name", "dataset", "old_value", "new_value", "changed_by", "reason"),
    Column("changed_ts", UtcTimestamp),
)
alert = Table("gss_alert", catalog, *keys("alert_id"), Column("sent_ts", UtcTimestamp))
remote_run = Table(
    "gss_remote_run",
    catalog,
    *keys("launch_id"),
    *texts("pipeline_name", "dataset", "engine", "request_json", "remote_id", "remote_url", "state", "details_json"),
    Column("launched_ts", UtcTimestamp),
    Column("settled_ts", UtcTimestamp),
)

# Migration 2 indexes these very expressions.
task_moment = func.coalesce(task_run.c.end_ts, task_run.c.start_ts)
run_moment = func.coalesce(run.c.end_ts, run.c.start_ts)

ADDED_TABLES = tuple(table for table in catalog.tables.values() if table.name.startswith("gss_"))
