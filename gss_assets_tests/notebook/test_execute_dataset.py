import pytest

from gss_assets_tests.support.databricks import ended
from gss_assets_tests.support.notebooks import context, rows
from gss_assets_tests.support.remote_services import remote_services

pytestmark = pytest.mark.parametrize("store", ["sqlite"], indirect=True)
LOAD, NEXT = {"pipeline_name": "load", "dataset": "sales"}, {"pipeline_name": "next", "dataset": "totals"}


@pytest.fixture(autouse=True)
def services(orchestrator):
    with remote_services() as started:
        orchestrator.add_fabric_pipeline_config("load", "group", "item", medallion_layer="bronze")
        orchestrator.add_databricks_pipeline_config("next", started.databricks.url, "/n", {"job_id": 7}, "gold")
        orchestrator.add_dependency("load", "next", "sales", "totals")
        orchestrator.add_group_target("daily", "next", "totals", 1)
        yield started


def test_it_starts_the_job_and_checks_and_records_nothing(orchestrator, services, store):
    result = orchestrator.execute_dataset(NEXT, runtime_parameters={"month": 4})
    (run,) = services.databricks.runs
    assert (result["response"]["body"]["run_id"], run.parameters) == (run.id, NEXT | {"month": "4"})
    assert orchestrator.execute_dataset(LOAD)["response"]["headers"]["Location"].endswith(services.fabric.runs[0].id)
    assert rows(store, "task_run") == rows(store, "gss_lock") == []


def test_a_dry_run_sends_nothing(orchestrator, services):
    assert orchestrator.execute_dataset(LOAD, dry_run=True, wait=True)["payload"]["executionData"]["parameters"] == LOAD
    assert services.fabric.requests == []


def test_a_refused_token_is_a_runtime_error(orchestrator):
    with pytest.raises(RuntimeError, match="403"):
        orchestrator.execute_dataset(NEXT, databricks_token="not-the-token")


def test_workspace_and_compute_keys_are_resolved(orchestrator, services):
    orchestrator.add_execution_workspace_config("w", "databricks", workspace_url=services.databricks.url)
    orchestrator.add_execution_compute_config("c", "databricks", "existing_cluster", "cluster-1")
    orchestrator.add_databricks_pipeline_config("next", None, "/n", None, None, "w", "c")
    orchestrator.execute_dataset(NEXT)
    assert services.databricks.runs[0].body["tasks"][0]["existing_cluster_id"] == "cluster-1"
    assert orchestrator.resolve_pipeline_execution("next")["compute_config"]["compute_key"] == "c"


@pytest.mark.parametrize("wait", [False, True])
def test_a_windowed_item_sends_its_window(orchestrator, services, wait):
    window = {"scope": "onpremise_to_bronze", "date_from": "2020-01-01", "date_to": "2020-01-31"}
    (target,) = orchestrator.get_group_medallion_execution_plan("daily", **window, runtime_parameters={"why": "redo"})
    orchestrator.execute_dataset(target["steps"][0]["items"][0], wait=wait)
    backfill = {"load_mode": "windowed", "watermark_policy": "no_advance", "why": "redo"}
    assert services.fabric.runs[0].parameters == LOAD | window | backfill


def test_waiting_runs_a_plan_to_its_end(orchestrator, store):
    results = [orchestrator.execute_dataset(step, wait=True) for step in orchestrator.get_group_execution_plan("daily")]
    assert [result["status"] for result in results] == ["SUCCESS"] * 2
    assert {row["task_run_id"] for row in rows(store, "task_run")} == {result["task_run_id"] for result in results}
    assert rows(store, "gss_lock") == []


def test_a_job_that_reports_for_itself_is_recorded_once(orchestrator, services, store):
    services.fabric.script(work=lambda: context().success())
    result = orchestrator.execute_dataset(LOAD, wait=True)
    assert [(row["task_run_id"], row["status"]) for row in rows(store, "task_run")] == [
        (result["task_run_id"], "SUCCESS")
    ]


def test_waiting_raises_for_a_blocked_node_and_for_a_failed_job(orchestrator, services, store):
    with pytest.raises(RuntimeError, match="blocked"):
        orchestrator.execute_dataset(NEXT, wait=True)
    context().success()
    services.databricks.script(ended("FAILED", "Out of memory."))
    with pytest.raises(RuntimeError, match="Out of memory"):
        orchestrator.execute_dataset(NEXT, wait=True)
    assert sorted(row["status"] for row in rows(store, "task_run", dataset="totals")) == ["FAILED", "UPSTREAM_FAILED"]
    assert rows(store, "gss_lock") == []
