import os
from datetime import UTC, datetime, timedelta

import dagster as dg
import pytest
import time_machine

from gss_assets.environment import Environment
from gss_assets.metadata import tables
from gss_assets.orchestration.instance import open_instance
from gss_assets_tests.support.commands import gss, start_gss
from gss_assets_tests.support.toy import apply_toy, calls, held, query, rows, statuses, steer

WEEKLY = {"policy": {"min_interval_minutes": 10080}}


def test_a_run_fills_the_ledger_with_one_run_row_for_each_pipeline(store):
    apply_toy({"a": {}, "b": {}, "c": {"pipeline": "q", "after": ["a"]}})
    gss("run", "all", "--param", "periodo=2026-04")
    with open_instance() as instance:
        (dagster_run,) = instance.get_runs()
    assert dagster_run.remote_job_origin.location_name == "gss_assets.definitions"
    runs = rows(tables.run)
    assert sorted((run["pipeline_name"], run["status"]) for run in runs) == [("p", "SUCCESS"), ("q", "SUCCESS")]
    assert {(run["external_run_id"], run["plan_hash"]) for run in runs} == {
        (dagster_run.run_id, store.configuration().content_hash)
    }
    (task,) = rows(tables.task_run, dataset="c")
    assert (task["decision"], task["rows_out"], task["runtime_parameters_json"]) == (
        "PROCESS",
        1,
        '{"periodo": "2026-04"}',
    )
    assert task["duration_ms"] == round((task["end_ts"] - task["start_ts"]) / timedelta(milliseconds=1))
    assert held() == []


def test_a_failed_hard_parent_blocks_only_its_descendants_and_a_soft_one_warns(store):
    soft = [{"dataset": "bad", "mode": "soft"}]
    apply_toy({"bad": {}, "child": {"after": ["bad"]}, "grandchild": {"after": ["child"]}, "lenient": {"after": soft}})
    steer("fail", "bad", "no such branch")
    output = gss("run", "all", status=1).output
    assert statuses() == {
        "bad": "FAILED",
        "child": "UPSTREAM_FAILED",
        "grandchild": "UPSTREAM_FAILED",
        "lenient": "SUCCESS",
    }
    assert calls() == ["bad", "lenient"]
    assert [run["status"] for run in rows(tables.run)] == ["SUCCESS_WITH_FAILURES"]
    assert all(
        text in output for text in ("no such branch", "Soft dependency", "IDEMPOTENCY-01", "gss run all --failed")
    )
    assert "no such branch" in rows(tables.error_log, task_name="bad")[0]["stacktrace"]
    assert "no such branch" in statuses("error")["bad"]


def test_failed_redoes_only_failures_and_descendants_for_the_same_date_after_midnight():
    apply_toy({"good": {}, "bad": {}, "child": {"after": ["good", "bad"]}})
    cause = steer("fail", "bad")
    with time_machine.travel(datetime(2026, 3, 1, 23, 50, tzinfo=UTC)):
        gss("run", "all", "--param", "branch=north", status=1)
    cause.unlink()
    with time_machine.travel(datetime(2026, 3, 2, 0, 10, tzinfo=UTC)):
        gss("run", "all", "--only", "good")
        before = len(calls())
        gss("run", "all", "--failed")
        assert calls()[before:] == ["bad", "child"]
        assert query("SELECT day, parameters LIKE '%north%' FROM bronze.child") == ["2026-03-01,true"]
        assert "Nothing in this group has failed" in gss("run", "all", "--failed").output


def test_a_fresh_dataset_is_skipped_without_a_materialization_and_its_children_run():
    apply_toy({"slow": WEEKLY, "child": {"after": ["slow"]}})
    gss("run", "all")
    gss("run", "all")
    assert calls() == ["slow", "child", "child"]
    load, skip = sorted(rows(tables.task_run, dataset="slow"), key=lambda task: task["start_ts"])
    assert (skip["status"], skip["decision"], skip["reused_task_run_id"]) == (
        "SKIPPED",
        "SKIP_FRESH",
        load["task_run_id"],
    )
    with open_instance() as instance:
        key = dg.AssetKey(["bronze", "slow"])
        assert len(instance.fetch_materializations(key, 10).records) == 1
        assert "Still fresh" in instance.fetch_observations(key, 10).records[0].asset_observation.description
    gss("run", "all", "--only", "child")
    gss("run", "all", "--force")
    assert calls()[3:] == ["child", "slow", "child"]


def test_a_dataset_launched_alone_obeys_its_edges_even_with_force():
    apply_toy({"parent": {}, "child": {"after": [{"dataset": "parent", "freshness_hours": 6}]}})
    assert "has never run" in gss("run", "all", "--only", "child", "--force", status=1).output
    gss("run", "all")
    with time_machine.travel(datetime.now(UTC) + timedelta(hours=7)):
        assert "freshness_hours is 6" in gss("run", "all", "--only", "child", status=1).output
    assert calls() == ["parent", "child"]


def test_an_edge_without_a_dataset_is_judged_by_the_pipelines_newest_run():
    children = {"whole": {"pipeline": "q", "after": [{"pipeline": "p"}]}, "part": {"pipeline": "q", "after": ["a"]}}
    apply_toy({"a": {}, "b": {}} | children)
    cause = steer("fail", "b")
    gss("run", "all", status=1)
    assert (statuses()["whole"], statuses()["part"]) == ("UPSTREAM_FAILED", "SUCCESS")
    cause.unlink()
    gss("run", "all", "--failed")
    assert calls()[-2:] == ["b", "whole"]


def test_transient_errors_retry_by_the_pipelines_policy_and_terminal_ones_do_not():
    datasets = {"flaky": {}, "hopeless": {}, "wrong": {}, "child": {"after": ["flaky"]}}
    apply_toy(datasets, pipelines={"p": {"retry": {"max_retries": 2, "delay_seconds": 0.01}}})
    steer("flaky", "flaky", 2)
    steer("flaky", "hopeless", 99)
    steer("fail", "wrong")
    assert "the source hung up" in gss("run", "all", status=1).output
    assert [calls().count(name) for name in datasets] == [3, 3, 1, 1]
    assert statuses() == {"flaky": "SUCCESS", "hopeless": "FAILED", "wrong": "FAILED", "child": "SUCCESS"}


def test_execution_order_is_the_priority_within_each_group():
    def ordered(*names):
        return {"targets": [{"dataset": name, "execution_order": order} for order, name in enumerate(names)]}

    apply_toy(
        {"a": {}, "b": {}, "c": {"after": ["root"]}, "root": {}}, {"one": ordered(*"cba"), "two": ordered(*"abc")}
    )
    os.environ["GSS_MAX_STEPS"] = "1"
    gss("run", "one")
    gss("run", "two")
    assert calls() == ["root", "c", "b", "a", "a", "b", "root", "c"]


def test_a_broken_row_fails_its_own_node_and_the_rest_run():
    apply_toy({"a": {"pipeline": "q"}, "b": {}})
    with Environment.from_settings().store.write() as db:
        config = tables.pipeline_execution_config
        db.execute(config.update().where(config.c.pipeline_name == "q").values(parameters_json="{oops"))
    assert "parameters_json is not JSON" in gss("run", "all", status=1).output
    assert statuses() == {"a": "FAILED", "b": "SUCCESS"}


def test_a_dry_run_records_nothing():
    apply_toy({"a": {}})
    assert "bronze.a" in gss("run", "all", "--dry-run").output
    assert (calls(), rows(tables.run)) == ([], [])


def test_a_secret_in_an_error_reaches_neither_the_ledger_nor_dagster_nor_the_terminal():
    apply_toy({"a": {}})
    steer("fail", "a", "cannot reach postgresql://bi:hunter-2026@db/x")
    output = gss("run", "all", status=1).output
    with open_instance() as instance:
        events = repr(instance.all_logs(instance.get_runs()[0].run_id))
    for text in (output, events, repr(rows(tables.error_log))):
        assert "bi:***@db" in text
        assert "hunter-2026" not in text


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["al"], "Did you mean 'all'"),
        (["all", "--only", "clients"], "Did you mean 'clientes'"),
        (["all", "--only", "none"], "leave --only out"),
        (["all", "--snapshot-date", "03/04/2026"], "YYYY-MM-DD"),
        (["all", "--param", "periodo"], "K=V"),
        (["all", "--param", "db=postgresql://bi:hunter-2026@db/x"], "holds a password"),
        (["all", "--from", "2026-03-01"], "both ends"),
        (["all", "--from", "2026-10-01", "--to", "2026-9-01"], "Swap"),
        (["all", "--from", "2026-03-01", "--to", "2026-03-31"], "window_column"),
    ],
)
def test_bad_arguments_run_nothing_and_give_the_remedy(arguments, advice):
    apply_toy({"clientes": {}})
    assert advice in gss("run", *arguments, status=2).output
    assert rows(tables.run) == []


def test_a_backfill_does_not_make_a_dataset_fresh():
    apply_toy({"a": WEEKLY | {"write": {"mode": "append", "window_column": "day"}}})
    gss("run", "all", "--from", "2020-01-01", "--to", "2020-01-31", "--snapshot-date", "2020-01-15")
    with open_instance() as instance:
        assert instance.get_latest_materialization_event(dg.AssetKey(["bronze", "a"])) is None
    gss("run", "all")
    assert calls() == ["a", "a"]


@pytest.mark.parametrize("executor", ["in_process", "multiprocess"])
def test_dagsters_own_executors_run_the_same_assets(executor):
    apply_toy({"slow": WEEKLY, "bad": {"after": ["slow"]}, "child": {"after": ["bad"]}})
    gss("run", "all", "--only", "slow")
    steer("fail", "bad", "no such branch")
    process = start_gss("run", "all", env=os.environ | {"GSS_EXECUTOR": executor})
    output = process.communicate()[0]
    assert process.returncode == 1, output
    assert "no such branch" in output
    assert statuses() == {"slow": "SKIPPED", "bad": "FAILED", "child": None}
    assert "RUNNING" not in [run["status"] for run in rows(tables.run)]
