import os
import subprocess
import sys
from datetime import timedelta

import dagster as dg
import pytest

from gss_assets.environment import Environment
from gss_assets.metadata import tables
from gss_assets.model.estate import Policy
from gss_assets.orchestration.freshness import freshness_policy
from gss_assets.orchestration.instance import instance_template
from gss_assets.orchestration.location import build_definitions
from gss_assets.orchestration.run_options import run_config
from gss_assets_tests.support.bookshop import open_bookshop
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.dagster_runs import launch
from gss_assets_tests.support.needs import CHECKOUT
from gss_assets_tests.support.toy import apply_toy, calls, rows, statuses, steer


def specs():
    defs = build_definitions()
    dg.Definitions.validate_loadable(defs)
    return {spec.key.to_user_string(): spec for spec in defs.resolve_all_asset_specs()}


def insert(table, *new_rows):
    with Environment.from_settings().store.write() as db:
        for row in new_rows:
            db.execute(table.insert(), row)


def edge(parent, child, **more):
    return dict(zip(tables.pipeline_dependency.c.keys(), (*parent, *child), strict=False)) | more


def test_the_graph_of_a_contract(tmp_path):
    open_bookshop(tmp_path)
    found = specs()
    bronze = {f"bronze/books_main_{name}" for name in ("Receipt", "Item", "Reader")}
    assert {key: {dep.asset_key.to_user_string() for dep in spec.deps} for key, spec in found.items()} == {
        **{key: set() for key in (*bronze, "bronze/books_main_Shelf")},
        "silver/sales": bronze,
        "gold/by_town": {"silver/sales"},
        "gold/by_subject": {"silver/sales", "bronze/books_main_Shelf"},
    }
    item = found["bronze/books_main_Item"]
    assert (item.group_name, item.kinds, item.metadata["dataset"]) == ("bronze", {"local"}, "books.main.Item")
    assert len(build_definitions().resolve_job_def("closing").nodes) == 7


def test_an_adopted_estate_shows_every_node_and_starts_nothing(grocer_url):
    gss("init")
    found = specs()
    assert len(found) == 12
    assert found["gold/gold_coupons"].tags["gss/state"] == "inactive"
    assert (found["silver/dim_member"].kinds, found["bronze/till_dbo_stores"].kinds) == ({"databricks"}, {"fabric"})
    assert sum(spec.freshness_policy is not None for spec in found.values()) == 4
    names = ("margins_06h", "tills_open", "gss_audit_daily", "gss_maintain_weekly")
    assert {s.name: s.default_status.value for s in build_definitions().schedules} == dict.fromkeys(names, "STOPPED")
    os.environ["GSS_START_ADOPTED_SCHEDULES"] = "true"
    assert [s.name for s in build_definitions().schedules if s.default_status.value == "STOPPED"] == [names[-1]]


def test_an_empty_store_loads():
    assert specs() == {}


def test_colliding_names_get_keys_that_stay_put():
    insert(tables.dataset_config, {"pipeline_name": "p", "dataset": "año.x"})
    assert specs()["unassigned/ano_x"].metadata["dataset"] == "año.x"
    insert(
        tables.dataset_config, {"pipeline_name": "a", "dataset": "ano_x"}, {"pipeline_name": "b", "dataset": "ano_x"}
    )
    before = {key: spec.metadata for key, spec in specs().items()}
    assert (len(before), before["unassigned/ano_x"]["dataset"]) == (3, "año.x")
    with Environment.from_settings().store.write() as db:
        db.execute(tables.dataset_config.delete().where(tables.dataset_config.c.pipeline_name == "p"))
    del before["unassigned/ano_x"]
    assert {key: spec.metadata for key, spec in specs().items()} == before


def test_bad_rows_disable_their_own_nodes_and_not_the_location():
    apply_toy({"a": {}, "b": {"after": ["a"]}, "c": {}, "d": {}, "fine": {}}, {"for": {}, "día 1": {}})
    insert(
        tables.pipeline_dependency,
        edge(("p", "b"), ("p", "a")),
        edge(("p", "fine"), ("p", "d"), dependency_mode="firm"),
    )
    insert(tables.dataset_execution_policy, {"dataset": "c", "schedule_expr": "daily"})
    insert(tables.pipeline_dependency_group_schedule, {"schedule_name": "s", "group_name": "for", "schedule_expr": "x"})
    found = specs()
    assert {key for key, spec in found.items() if "broken" in spec.kinds} == {f"bronze/{name}" for name in "abcd"}
    assert "a (p) -> b (p) -> a (p)" in found["bronze/a"].description
    assert "not a Quartz cron" in build_definitions().resolve_sensor_def("s").description
    gss("run", "for", status=1)
    assert calls() == ["fine"]


def test_a_run_keeps_the_version_of_the_metadata_that_it_was_loaded_with(instance):
    apply_toy({"a": {}})
    job, version = (
        build_definitions().resolve_job_def("all"),
        Environment.from_settings().store.configuration().content_hash,
    )
    apply_toy({"a": {"target": "bronze.moved"}})
    launch(instance, job)
    assert [run["plan_hash"] for run in rows(tables.run)] == [version]
    gss("query", "SELECT * FROM bronze.a")


def test_run_config_offers_what_the_command_does(instance):
    apply_toy({"a": {}, "b": {}, "c": {"after": ["b"]}})
    cause = steer("fail", "b")
    assert launch(instance, "all", run_config(dry_run=True))[0].is_success
    assert launch(instance, "all", run_config(only=["a"]))[0].is_success
    assert not launch(instance, "all", run_config(only=["b"], snapshot_date="2026-03-01"))[0].is_success
    cause.unlink()
    assert launch(instance, "all", run_config(failed=True))[0].is_success
    assert calls() == ["a", "b", "b", "c"]
    assert gss("query", "SELECT day FROM bronze.c", "--csv").stdout.split() == ["day", "2026-03-01"]


def test_quality_checks_are_asset_checks_also_when_they_stop_the_load(instance):
    warn = {"name": "some", "row_count": {"min": 2}, "on_failure": "warn"}
    apply_toy(
        {"a": {"checks": [{"not_null": "day"}, warn]}, "b": {"checks": [{"name": "many", "row_count": {"min": 2}}]}}
    )
    launch(instance, "all")
    keys = [
        dg.AssetCheckKey(dg.AssetKey(["bronze", a]), c)
        for a, c in (("a", "not_null_day"), ("a", "some"), ("b", "many"))
    ]
    results = [instance.get_latest_asset_check_evaluation_record(key).evaluation for key in keys]
    assert [(result.passed, result.severity.value) for result in results] == [
        (True, "WARN"),
        (False, "WARN"),
        (False, "ERROR"),
    ]
    assert sorted(row["status"] for row in rows(tables.data_quality)) == ["FAILED", "PASSED", "WARNED"]
    assert statuses() == {"a": "SUCCESS", "b": "FAILED"}


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        (Policy("d", 60), dg.FreshnessPolicy.time_window(timedelta(hours=1))),
        (Policy("d", 0), dg.FreshnessPolicy.time_window(timedelta(minutes=1))),
        (
            Policy("d", 1440, "0 0 6 * * ?", "Asia/Tokyo"),
            dg.FreshnessPolicy.cron("0 6 * * *", timedelta(days=1), "Asia/Tokyo"),
        ),
        (Policy("d", 10080, "0 0 6 * * ?"), dg.FreshnessPolicy.time_window(timedelta(days=7))),
        (Policy("d", None, "0 0 6 L-2 * ?"), dg.FreshnessPolicy.time_window(timedelta(days=31))),
        (Policy("d", 60, active=False), None),
    ],
)
def test_freshness_policies(policy, expected):
    assert freshness_policy(policy) == expected


def test_the_checkouts_instance_is_the_packaged_one_and_has_telemetry_off():
    assert (CHECKOUT / "dagster.yaml").read_text() == instance_template()
    assert "telemetry:\n  enabled: false" in instance_template()


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import gss_assets", "dagster pyspark pandas"),
        (
            "from gss_assets.cli import main; main(['--help'], standalone_mode=False)",
            "dagster pandas pyarrow sqlalchemy pydantic",
        ),
        ("import gss_assets.definitions", "pyspark pandas duckdb requests"),
    ],
)
def test_heavy_libraries_load_only_when_needed(code, unwanted):
    check = f"{code}; import sys; sys.exit(' '.join(set({unwanted.split()}) & set(sys.modules)) or None)"
    done = subprocess.run([sys.executable, "-c", check], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
