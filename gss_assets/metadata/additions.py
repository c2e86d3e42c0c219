"""The tables that gss-assets adds. A change here needs a migration; docs/metadata.md says what each holds."""

from sqlalchemy import func

from gss_assets.metadata.tables import catalog, run, task_run

connection = catalog.tables["gss_connection"]
pipeline = catalog.tables["gss_pipeline"]
dataset = catalog.tables["gss_dataset"]
owned_row = catalog.tables["gss_owned_row"]
deployment = catalog.tables["gss_deployment"]
asset_key = catalog.tables["gss_asset_key"]
execution = catalog.tables["gss_execution"]
step = catalog.tables["gss_step"]
task = catalog.tables["gss_task"]
lock = catalog.tables["gss_lock"]
lock_history = catalog.tables["gss_lock_history"]
watermark_change = catalog.tables["gss_watermark_change"]
alert = catalog.tables["gss_alert"]
remote_run = catalog.tables["gss_remote_run"]
write_intent = catalog.tables["gss_write_intent"]
warning = catalog.tables["gss_warning"]
last_append = catalog.tables["gss_last_append"]
undo = catalog.tables["gss_undo"]
contract_place = catalog.tables["gss_contract_place"]
pruning = catalog.tables["gss_pruning"]
setting = catalog.tables["gss_setting"]
schedule = catalog.tables["gss_schedule"]

# Migration 2 indexes these very expressions.
task_moment = func.coalesce(task_run.c.end_ts, task_run.c.start_ts)
run_moment = func.coalesce(run.c.end_ts, run.c.start_ts)

ADDED_TABLES = tuple(table for table in catalog.tables.values() if table.name.startswith("gss_"))
