"""An asset is red only when its own last attempt failed, a check keeps its result, and remedies are for the UI."""

import re

import dagster as dg
import pytest

from gss_assets.environment import Environment
from gss_assets.metadata import locks
from gss_assets.model.history import HolderKind
from gss_assets.model.names import NodeKey
from gss_assets.orchestration.location import build_definitions
from gss_assets.planning.ui_wording import for_both, for_terminal, for_ui
from gss_assets_tests.support import shown
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.dagster_runs import launch_in_ui
from gss_assets_tests.support.estates import apply_yaml
from gss_assets_tests.support.toy import apply_toy, calls, held, steer

FRESH = {"policy": {"min_interval_minutes": 600}}


def operate(instance, job, op=None, **config):
    job = build_definitions().resolve_job_def(job)
    run_config = {"ops": {op: {"config": config}}} if op else {}
    return job.execute_in_process(run_config, instance, raise_on_error=False).dagster_run


def test_only_the_asset_that_failed_is_red(instance):
    apply_toy({"fresh": FRESH, "other": {}, "bad": {}})
    refused = launch_in_ui(instance, "all", only=["none"])
    assert refused.is_failure and shown.red(instance) == set()
    assert "leave `only` out" in shown.log(instance, refused)

    gss("run", "all", "--only", "fresh")
    broken = steer("fail", "bad", "no luck")
    failed = launch_in_ui(instance, "all", only=["fresh", "bad"])
    assert shown.red(instance) == {"bad"}
    page = shown.log(instance, failed)
    assert re.search(r"Skipped\. Still fresh: .* is next due at .* use `force`", page)
    assert "1 failed (bad); 1 skipped (fresh)" in page and "__source_asset" not in page

    assert launch_in_ui(instance, "all", dry_run=True).is_success
    assert shown.red(instance) == {"bad"}
    broken.unlink()
    assert launch_in_ui(instance, "all", parent=failed, steps=["bronze__bad"]).is_success
    assert (shown.red(instance), calls()) == (set(), ["fresh", "bad", "bad"])
    assert "Nothing in this group has failed" in shown.log(instance, launch_in_ui(instance, "all", failed=True))


def test_a_check_keeps_its_last_real_result(instance, tmp_path):
    contract = """
        pipelines: {p: {layer: bronze, engine: local}}
        datasets:
          - pipeline: p
            dataset: numbers
            target: bronze.numbers
            sql: SELECT range AS id, range - 167 AS n FROM range(200)
            checks: [{range: {column: n, min: 0}, on_failure: HOW}]
          - {pipeline: p, dataset: other, target: bronze.other, sql: SELECT 1 AS n}
        groups: {all: {targets: [{pipeline: p}]}}
    """
    apply_yaml(tmp_path / "contracts", contract.replace("HOW", "fail"))
    first = launch_in_ui(instance, "all")
    for options in ({"dry_run": True}, {"only": ["other"]}, {"only": ["unknown"]}):
        launch_in_ui(instance, "all", **options)
        result = shown.check(instance, "range_n", "bronze", "numbers")
        assert (result.passed, result.blocking, result.metadata["evaluated_in_run"].value) == (
            False,
            True,
            first.run_id,
        )
    assert result.metadata["sample"].records[0].data == {"id": "0", "n": "-167"}

    for how in ("warn", "quarantine"):
        apply_yaml(tmp_path / "contracts", contract.replace("HOW", how))
        gss("run", "all", "--only", "numbers")
        way = shown.check(instance, "range_n", "bronze", "numbers").metadata["all_offending_rows"].value
        assert len(gss("query", way, "--csv").stdout.splitlines()) == 1 + 167


def test_a_lock_is_listed_and_released_by_the_names_that_the_ui_shows(instance):
    apply_toy({"orders": {}})
    store, run_id = Environment.from_settings().store, "1a2b3c4d-0000-4000-8000-000000000000"
    with store.write() as db:
        locks.acquire(db, store.estate(), locks.new_holder(NodeKey("p", "orders"), HolderKind.STEP, "r", None, run_id))
    assert "launch the job gss_release_lock with `dataset: orders`" in shown.log(
        instance, operate(instance, "gss_list_locks")
    )
    for given, is_accepted in (("1a2b", False), ("1a2b3c4e", False), ("1a2b3c4d", True)):
        run = operate(
            instance, "gss_release_lock", "release_lock", dataset="bronze/orders", run_id=given, reason="gone"
        )
        assert run.is_success == is_accepted == (held() == [])
    assert "orders" in gss("why", "bronze / orders").output


def test_a_blocked_step_names_the_dagster_run_of_its_parent(instance):
    apply_toy({"parent": {}, "child": {"after": ["parent"]}})
    steer("fail", "parent", "no luck")
    first = launch_in_ui(instance, "all", only=["parent"])
    assert f"(run: {first.run_id})" in shown.log(instance, launch_in_ui(instance, "all", only=["child"]))


def test_a_watermark_set_by_hand_shows_on_its_asset(instance, tmp_path):
    contract = """
        connections: {db: {type: sqlite, url_env: DB_URL}}
        pipelines: {p: {layer: bronze, engine: local}}
        datasets:
          - {pipeline: p, dataset: t, target: bronze.t, source: {connection: db, table: t},
             watermark: {column: id, type: long}, write: {mode: merge, keys: [id]}}
    """
    apply_yaml(tmp_path / "contracts", contract)
    key = dg.AssetKey(["bronze", "t"])
    gss("watermark", "set", "bronze/t", "7", "--reason", "a restore")
    assert operate(
        instance, "gss_set_watermark", "gss_move_watermark", dataset="t", value="5", reason="more"
    ).is_success
    events = [record.asset_observation.metadata for record in instance.fetch_observations(key, 5).records]
    assert [(each["watermark"].value, each["reason"].value) for each in events] == [("5", "more"), ("7", "a restore")]
    assert build_definitions().resolve_assets_def(key).specs_by_key[key].description == (
        "Reads `t` on `db` where `id` is above its watermark. Writes `bronze.t` in mode merge, by the key `id`."
    )
    assert "The contracts were not compared" in shown.log(instance, operate(instance, "gss_audit"))


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Rebuild it with --full-refresh.", "Rebuild it with `full_refresh`. Options are set in the Launchpad."),
        ("Run `gss run g --only 'a b' --force`.", "Launch the job g with `only: [a b]`, `force: true`."),
        (
            "Finish it: gss undo 12ab --reason 'a slip'",
            "Finish it: launch the job gss_undo with `run_id: 12ab`, `reason: a slip`",
        ),
        ("See `gss remote list`.", "See `gss remote list` (in a terminal)."),
        ("The value a--force and -- only stay.", "The value a--force and -- only stay."),
    ],
)
def test_remedies_are_reworded_for_the_ui(message, expected):
    assert for_ui(message) == expected
    assert for_terminal(for_both(message)) == message and for_both(message).endswith(expected)
