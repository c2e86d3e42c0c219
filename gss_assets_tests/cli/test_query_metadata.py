import csv
import io
import json
import os
from datetime import UTC, date, datetime

import pyarrow as pa
import pytest

from gss_assets.environment import Environment
from gss_assets.loading.handwritten import write_table
from gss_assets.metadata import additions, tables
from gss_assets.model.load import WriteSpec
from gss_assets.sources.databases import batches
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.postgres import sql

NOON = datetime(2026, 1, 15, 12, 0, 0, 250, tzinfo=UTC)


def answer(query):
    return list(csv.reader(io.StringIO(gss("query", query, "--csv").stdout)))[1:]


def insert(store, table, *rows):
    with store.write() as db:
        db.execute(table.insert(), list(rows))


def to_lake(name, **columns):
    write_table(Environment.from_settings().lake, pa.table(columns), name, WriteSpec(), date.min)


def test_control_tables_join_each_other_and_the_lake_in_many_batches(store, tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_ROWS", 32)
    monkeypatch.setenv("GSS_STAGING_DIR", str(staging := tmp_path / "odd [1]*"))
    insert(store, tables.run, {"run_id": "r", "pipeline_name": "ingest"})
    tasks = ({"task_run_id": str(n), "run_id": "r", "dataset": "ñu", "rows_out": 2**53 + n} for n in range(100))
    insert(store, tables.task_run, *tasks)
    to_lake("gold.teams", dataset=["ñu"], team=["finance"])
    query = "SELECT team, pipeline_name, sum(rows_out) FROM Metadata.Task_Run JOIN metadata.run USING (run_id)"
    assert answer(f"{query} JOIN gold.teams USING (dataset) GROUP BY ALL") == [
        ["finance", "ingest", str(100 * 2**53 + 4950)]
    ]
    assert list(staging.iterdir()) == []


def test_every_table_can_be_listed_read_and_described(store):
    names = [name for (name,) in answer("SHOW TABLES FROM metadata")]
    assert {"metadata.task_run", "metadata.gss_lock_history"} < set(names)
    counts = dict(answer(" UNION ALL ".join(f"SELECT '{name}', count(*) FROM {name}" for name in names)))
    assert [name for name, count in counts.items() if count != "0"] == ["metadata.schema_version"]
    types = {name: kind for name, kind, *_ in answer("DESCRIBE metadata.gss_lock_history")}
    assert (types["is_manual"], types["released_ts"]) == ("BOOLEAN", "TIMESTAMP WITH TIME ZONE")


def test_times_on_either_clock_are_the_same_instant(store):
    os.environ["GSS_METADATA_TIMEZONE"] = "America/Montevideo"
    store = Environment.from_settings().store
    insert(store, tables.run, {"run_id": "r", "start_ts": NOON})
    insert(store, additions.lock_history, {"lock_id": "l", "released_ts": NOON, "is_manual": True})
    assert answer("SELECT start_ts, released_ts, end_ts, is_manual FROM metadata.run, metadata.gss_lock_history") == [
        ["2026-01-15 12:00:00.00025+00", "2026-01-15 12:00:00.00025+00", "", "true"]
    ]


def test_secrets_that_others_stored_are_masked_before_the_query_sees_them(store):
    os.environ["ERP_PASSWORD"] = "swordfish"
    kept = {"region": "south", "token_env": "MY_TOKEN", "secret": "{{secrets/scope/key}}"}
    hidden = {
        "Password": {"value": "hunter22"},
        "fs.azure.account.key.shop.dfs.core.windows.net": "hunter22",
        "inner": json.dumps({"pwd": "hunter22"}),
        "urls": ["postgresql://me:hunter22@db/erp", "dapi" + "ab" * 16],
    }
    insert(
        store, tables.pipeline_execution_config, {"pipeline_name": "p", "parameters_json": json.dumps(kept | hidden)}
    )
    insert(store, tables.error_log, {"error_id": "e", "task_name": "swordfish", "message": "Login swordfish failed"})
    ((parameters,),) = answer("SELECT parameters_json FROM metadata.pipeline_execution_config")
    assert ("hunter22" in parameters, "abab" in parameters) == (False, False)
    assert {key: json.loads(parameters)[key] for key in kept} == kept
    assert answer("SELECT task_name, upper(message) FROM metadata.error_log") == [["swordfish", "LOGIN *** FAILED"]]


def test_an_adopted_database_is_read_in_either_layout(grocer_url):
    sql(grocer_url, "ALTER TABLE metadata.execution_workspace_config RENAME fabric_workspace_id TO workspace_id")
    assert "gss init" in gss("query", "FROM metadata.run", status=2).stderr
    gss("init")
    assert answer("SELECT dataset FROM metadata.task_run WHERE status = 'FAILED'") == [["gold.margins"]]
    assert answer("SELECT count(workspace_id) FROM metadata.execution_workspace_config") == [["0"]]


def test_a_lake_table_keeps_its_name(home):
    to_lake("metadata.run", mine=[7])
    assert answer("FROM metadata.run") == [["7"]]
    assert not (home / "metadata.db").exists()


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("FROM metadata.task_runs", "Did you mean 'metadata.task_run'"),
        ("DELETE FROM metadata.run", "exactly one query"),
    ],
)
def test_a_bad_query_is_bad_input(query, message):
    assert message in gss("query", query, status=2).stderr
