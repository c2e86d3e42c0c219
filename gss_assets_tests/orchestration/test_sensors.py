import asyncio
import json
import os
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import dagster as dg
import pytest
from dagster._core.definitions.freshness_evaluator import TimeWindowFreshnessPolicyEvaluator
from dagster._core.loader import LoadingContextForTest

from gss_assets.environment import Environment
from gss_assets.metadata import ledger, tables
from gss_assets.orchestration.location import build_definitions
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.dagster_runs import evaluate_sensor, launch_request
from gss_assets_tests.support.estates import apply_yaml
from gss_assets_tests.support.manual import blocks, commands
from gss_assets_tests.support.postgres import free_port
from gss_assets_tests.support.toy import apply_toy, query, steer

A = dg.AssetKey(["bronze", "a"])


def outside_task(name, ago, status="SUCCESS", **columns):
    moment = datetime.now(UTC) - ago
    with Environment.from_settings().store.write() as db:
        ledger.open_run(db, name, "p")
        task = {"task_run_id": name, "run_id": name, "dataset": "a", "status": status, "start_ts": moment}
        db.execute(tables.task_run.insert(), task | {"end_ts": moment if status == "SUCCESS" else None} | columns)
    return moment


def freshness(instance):
    node = build_definitions().resolve_asset_graph().get(A)
    return asyncio.run(
        TimeWindowFreshnessPolicyEvaluator().evaluate_freshness(LoadingContextForTest(instance), node)
    ).value


def test_an_outside_load_is_shown_once_and_dated_when_it_happened(instance):
    apply_toy({"a": {"policy": {"min_interval_minutes": 60}}})
    ended = outside_task("old", timedelta(hours=2), rows_out=7)
    outside_task("backfill", timedelta(minutes=9), load_mode="windowed")
    outside_task("in-progress", timedelta(minutes=1), "RUNNING")
    for _ in range(2):
        assert evaluate_sensor(instance, "gss_external_loads").run_requests == []
    (shown,) = instance.fetch_materializations(A, 10).records
    assert (shown.timestamp, shown.asset_materialization.metadata["rows"].value) == (
        pytest.approx(ended.timestamp()),
        7,
    )
    assert freshness(instance) == "FAIL"
    outside_task("new", timedelta(minutes=5))
    evaluate_sensor(instance, "gss_external_loads")
    assert freshness(instance) == "PASS"


def test_dagsters_own_loads_and_older_outside_ones_are_not_reported(instance):
    apply_toy({"a": {}})
    gss("run", "all")
    outside_task("earlier", timedelta(hours=1))
    evaluate_sensor(instance, "gss_external_loads")
    assert len(instance.fetch_materializations(A, 10).records) == 1


def test_a_reload_that_cannot_reach_the_webserver_names_the_setting(instance):
    apply_toy({"a": {}})
    os.environ["GSS_WEBSERVER_URL"] = f"http://127.0.0.1:{free_port()}"
    sensor = build_definitions().resolve_sensor_def("gss_metadata_changes")
    gss("run", "all")
    assert "unchanged" in sensor.evaluate_tick(dg.build_sensor_context(instance)).skip_message
    apply_toy({"a": {}, "b": {}})
    with pytest.raises(dg.Failure, match="GSS_WEBSERVER_URL"):
        sensor.evaluate_tick(dg.build_sensor_context(instance))


def test_a_new_file_runs_its_dataset_and_descendants_once(instance, tmp_path):
    os.environ |= {"GSS_FILES_ROOT": str(tmp_path), "GSS_FILE_SETTLE_SECONDS": "0"}
    (folder := tmp_path / "dev" / "rates").mkdir(parents=True)
    contract = """
        template_version: "1.1"
        pipelines: {p: {layer: bronze, engine: local}}
        datasets:
          - {pipeline: p, dataset: a, target: bronze.a, source: {file: rates}, policy: {min_interval_minutes: 600}}
          - {pipeline: p, dataset: b, target: bronze.b, sql: SELECT * FROM bronze.a}
          - {pipeline: p, dataset: other, target: bronze.other, sql: SELECT 1 AS n}
        groups: {all: {targets: [{pipeline: p, dataset: b}]}}
    """
    apply_yaml(tmp_path / "contracts", contract)
    assert evaluate_sensor(instance, "gss_new_files").run_requests == []
    (folder / "rates_v9.csv").write_text("rate\n9\n")
    gss("run", "all")
    loaded_by_hand = evaluate_sensor(instance, "gss_new_files")
    assert loaded_by_hand.run_requests == []
    (folder / "rates_v10.csv").write_text("rate\n10\n")
    landed = evaluate_sensor(instance, "gss_new_files", cursor=loaded_by_hand.cursor)
    assert landed.run_requests[0].asset_selection == [A, dg.AssetKey(["bronze", "b"])]
    assert evaluate_sensor(instance, "gss_new_files", cursor=landed.cursor).run_requests == []
    launch_request(instance, "all", *landed.run_requests)
    assert query("SELECT rate FROM bronze.b") == ["10"]


def test_with_load_each_a_late_file_is_news_and_an_archived_one_is_not(instance, tmp_path):
    os.environ |= {"GSS_FILES_ROOT": str(tmp_path), "GSS_FILE_SETTLE_SECONDS": "0"}
    (folder := tmp_path / "dev/drop/sales").mkdir(parents=True)
    apply_yaml(tmp_path / "contracts", *blocks("docs/each-file.md", "yaml"))
    for day in (2, 3):
        (folder / f"d{day}.csv").write_text(f"id,amount\n1,{day}\n2,0.5\n")
    printed = [gss(*arguments).stdout for arguments in commands("docs/each-file.md")]
    assert printed[-1].splitlines()[1:] == ["d2.csv,2.50", "d3.csv,3.50"]
    (folder / "d3.csv").unlink()
    assert evaluate_sensor(instance, "gss_new_files").run_requests == []
    (folder / "d1.csv").write_text("id,amount\n1,1\n")
    landed = evaluate_sensor(instance, "gss_new_files")
    assert landed.run_requests[0].asset_selection == [dg.AssetKey(["bronze", "sales"])]
    assert evaluate_sensor(instance, "gss_new_files", cursor=landed.cursor).run_requests == []


@pytest.fixture
def webhook():
    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            server.calls.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(server.answers.pop(0) if server.answers else 200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.calls, server.answers = [], []
        os.environ["GSS_WEBHOOK_URL"] = f"http://127.0.0.1:{server.server_port}/secret-path"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_the_webhook_hears_once_of_each_failed_run_and_zombie(instance, webhook, caplog):
    apply_toy({"a": {}})
    steer("fail", "a", "no such branch")
    webhook.answers.append(503)
    gss("run", "all", status=1)
    assert "HTTP 503" in caplog.text
    assert "secret-path" not in caplog.text
    outside_task("dead", timedelta(hours=5), "RUNNING")
    for _ in range(2):
        evaluate_sensor(instance, "gss_watchdog")
    assert [call["event"] for call in webhook.calls] == ["run_failed", "run_failed", "zombie_lock"]
    assert "no such branch" in webhook.calls[1]["text"]
    assert "gss locks release a --run-id dead" in webhook.calls[2]["text"]


def test_the_daily_audit_fails_on_drift_and_passes_on_a_clean_estate():
    apply_toy({"a": {}})
    assert build_definitions().resolve_schedule_def("gss_audit_daily").default_status.value == "RUNNING"
    assert not build_definitions().resolve_job_def("gss_audit").execute_in_process(raise_on_error=False).success
    gss("run", "all")
    assert build_definitions().resolve_job_def("gss_audit").execute_in_process().success
