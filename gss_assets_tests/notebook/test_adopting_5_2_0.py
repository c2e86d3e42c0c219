"""A database that gss-bi-udfs 5.2.0 created and worked on, which both libraries then share."""

import pytest

from gss_assets import PipelineContext, PipelineOrchestrator, PostgresMetadataStore
from gss_assets.errors import InputError
from gss_assets_tests.support.notebooks import differences
from gss_assets_tests.support.old_library import run_with

START = """
import json, sys, psycopg, gss_spark_flow as flow
connection = psycopg.connect(sys.argv[1], autocommit=True)
"""
FILL = """
flow.init_metadata_layer_postgres(connection)
connection.execute('''
    INSERT INTO metadata.execution_workspace_config (workspace_key, execution_engine, workspace_id, is_active)
    VALUES ('north', 'fabric', 'id-1', true), ('south', 'fabric', 'id-2', true), ('old', 'fabric', 'id-2', false);
    INSERT INTO metadata.pipeline_execution_config (pipeline_name, execution_engine, execution_workspace_key,
        fabric_pipeline_id, medallion_layer, is_active)
    VALUES ('copy', 'fabric', 'north', 'item', 'bronze', true);
    INSERT INTO metadata.dataset_execution_policy (dataset, min_interval_minutes, skip_if_fresh, is_active)
    VALUES ('orders', 600, true, true)''')
task = flow.PipelineContext(None, "copy", "orders", dataset="orders", metadata_connection=connection)
task.update_watermark(41, "id", "long")
task.success()
print(json.dumps(task.run_id))
"""
ASK = """
orchestrator = flow.PipelineOrchestrator(metadata_connection=connection)
task = flow.PipelineContext(None, "copy", dataset="orders", metadata_connection=connection, auto_start=False)
workspace = orchestrator.get_execution_workspace_config(workspace_id=sys.argv[2])
print(json.dumps([task.get_watermark(), workspace], default=lambda moment: moment.isoformat()))
"""


def test_its_history_counts_and_it_goes_on_working_beside_us(database_url):
    their_run = run_with("5.2.0", START + FILL, database_url)
    store = PostgresMetadataStore(dsn=database_url)
    orchestrator = PipelineOrchestrator(metadata_store=store)

    decision = orchestrator.get_dataset_execution_decision("orders", pipeline_name="copy")
    assert (decision["decision"], decision["reused_run_id"]) == ("SKIP_FRESH", their_run)
    assert "/workspaces/id-1/items/item/" in orchestrator.execute_dataset(None, "copy", "orders", dry_run=True)["url"]
    assert orchestrator.get_execution_workspace_config(workspace_id="id-2")["workspace_key"] == "south"
    with pytest.raises(InputError, match=r"2 rows.*old, south"):
        orchestrator.get_execution_workspace_config(active_only=False, workspace_id="id-2")
    with pytest.raises(InputError, match="not both"):
        orchestrator.get_execution_workspace_config("north", workspace_id="id-1")

    orchestrator.add_execution_workspace_config("east", "fabric", workspace_id="id-3")
    with PipelineContext(None, "copy", "orders", dataset="orders", metadata_store=store) as task:
        task.update_watermark(task.get_watermark() + 1)
    watermark, workspace = run_with("5.2.0", START + ASK, database_url, "id-3")
    assert (watermark, workspace["workspace_key"]) == (42, "east")
    assert differences(workspace, orchestrator.get_execution_workspace_config("east", True)) == []
