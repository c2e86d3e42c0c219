"""Partitions and backfills: each day gets its rows, and no stored day or current table loses its own."""

import os
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import dagster as dg
import pytest

from gss_assets import settings
from gss_assets.orchestration.location import build_definitions
from gss_assets_tests.support import shown
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.dagster_runs import evaluate_sensor, launch_in_ui, launch_request
from gss_assets_tests.support.estates import apply_yaml
from gss_assets_tests.support.toy import query

SNAPSHOT = "write: {mode: snapshot}"
DATASETS = {
    "stock": f"source: {{connection: db, table: stock}}, {SNAPSHOT}, checks: [{{not_null: n}}]",
    "weekly": f"source: {{connection: db, table: stock}}, {SNAPSHOT}, policy: {{min_interval_minutes: 10080}}",
    "labelled": f'source: {{connection: db, query: "SELECT n, $snapshot_date AS d FROM stock"}}, {SNAPSHOT}',
    "dated": f'source: {{connection: db, query: "SELECT n FROM moves WHERE day = $snapshot_date"}}, {SNAPSHOT}, '
    "checks: [{not_null: n}]",
    "total": "sql: SELECT sum(n) AS n FROM shop.stock",
    "copy": f"sql: SELECT n FROM shop.stock, {SNAPSHOT}",
    "over_total": f"sql: SELECT n FROM shop.total, {SNAPSHOT}",
    "over_weekly": f"sql: SELECT n FROM shop.weekly, {SNAPSHOT}",
    "over_dated": f"sql: SELECT n FROM shop.dated, {SNAPSHOT}",
    "eager": "sql: SELECT n FROM shop.stock, automation: eager",
    "latest_move": "sql: SELECT n FROM shop.dated",
}
BACKFILL = {"dagster/backfill": "abcd"}


def ago(days):
    return str(settings.today() - timedelta(days=days))


def stored(table):
    """Its value for each day, by how many days ago that was."""
    lines = query(f"SELECT DATE '{ago(0)}' - SnapshotDate, n FROM shop.{table}")
    return dict(tuple(map(int, line.split(","))) for line in lines)


def on(days):
    return {"dagster/partition": ago(days)}


class Shop:
    def __init__(self, folder):
        self.folder = folder
        os.environ["SHOP_URL"] = f"sqlite:///{folder}/shop.db"
        self.execute("CREATE TABLE stock (n INTEGER); INSERT INTO stock VALUES (1);")
        self.execute("CREATE TABLE moves (day TEXT, n INTEGER);")
        self.execute("".join(f"INSERT INTO moves VALUES ('{ago(n)}', {n});" for n in range(6)))

    def execute(self, script):
        with closing(sqlite3.connect(self.folder / "shop.db")) as db:
            db.executescript(script)

    def apply(self, *names, calendar=False):
        rows = ", ".join(f"{{pipeline: p, dataset: {name}, target: shop.{name}, {DATASETS[name]}}}" for name in names)
        contract = f"""
            calendar: {f"{{start: {ago(9)}}}" if calendar else "null"}
            connections: {{db: {{type: sqlite, url_env: SHOP_URL}}}}
            pipelines: {{p: {{layer: bronze, engine: local}}}}
            datasets: [{rows}]
            groups: {{all: {{targets: [{{pipeline: p}}], schedules: {{nightly: {{cron: "0 * * * * ?"}}}}}}}}
        """
        apply_yaml(self.folder / "contracts", contract)


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path)


def test_a_range_fills_gaps_and_keeps_history_and_current_tables(shop):
    shop.apply("stock", "labelled", "total", "copy", "over_total")
    gss("run", "all", "--snapshot-date", ago(2))
    shop.execute("UPDATE stock SET n = 2")
    gss("run", "all")
    shop.execute("UPDATE stock SET n = 3")

    output = gss("run", "all", "--snapshot-date", f"{ago(2)}..{ago(1)}").output
    assert "Left as they are: total" in output and "filled with later rows" in output and "is kept" in output
    assert stored("stock") == stored("labelled") == stored("copy") == {2: 1, 1: 3, 0: 2}
    assert (stored("over_total"), query("SELECT n FROM shop.total")) == ({2: 1, 1: 2, 0: 2}, ["2"])

    gss("run", "all", "--snapshot-date", f"{ago(2)}..{ago(2)}", "--force", "--only", "stock")
    assert stored("stock")[2] == 3


def test_a_gap_filled_today_does_not_replace_the_history_of_a_child(shop):
    shop.apply("weekly", "over_weekly")
    gss("run", "all", "--snapshot-date", ago(3))
    gss("run", "all", "--snapshot-date", ago(2), "--only", "over_weekly")
    shop.execute("UPDATE stock SET n = 2")
    gss("run", "all", "--snapshot-date", f"{ago(2)}..{ago(2)}")
    assert (stored("weekly"), stored("over_weekly")) == ({3: 1, 2: 2}, {3: 1, 2: 1})


@pytest.mark.parametrize("is_ranged", [True, False])
def test_failed_redoes_only_the_failed_day_and_stays_a_backfill(shop, is_ranged):
    shop.apply("dated", "over_dated", "latest_move")
    gss("run", "all")
    days = ("--snapshot-date", f"{ago(2)}..{ago(0 if is_ranged else 1)}")
    shop.execute("UPDATE moves SET n = NULL WHERE n = 1")
    assert f"Failed: {ago(1)}." in gss("run", "all", *days, status=1).output
    shop.execute("UPDATE moves SET n = coalesce(n, 1) + 10")
    gss("run", "all", "--failed", *(days if is_ranged else ()))
    assert stored("dated") == stored("over_dated") == {2: 2, 1: 11, 0: 0}
    assert query("SELECT n FROM shop.latest_move") == ["0"]

    gss("run", "all", "--snapshot-date", f"{ago(2)}..{ago(2)}")
    assert stored("dated")[2] == stored("over_dated")[2] == 12


def test_a_range_that_could_do_harm_is_refused(shop):
    shop.apply("stock", "total")
    week = f"{ago(6)}..{ago(1)}"
    for arguments, cause in (
        ([f"{ago(1)}..{ago(2)}"], "Swap"),
        ([f"{ago(1)}..{ago(-1)}"], "future"),
        ([f"{ago(1)}.."], "not a date"),
        ([week, "--full-refresh", "--discard-history"], "keeps the others"),
        ([week, "--only", "total"], "none is selected"),
    ):
        assert cause in gss("run", "all", "--snapshot-date", *arguments, status=2).output


def test_partitions_show_the_days_of_the_lake(shop, instance):
    shop.apply("stock", "total")
    assert build_definitions().resolve_assets_def(["bronze", "stock"]).partitions_def is None
    gss("run", "all", "--snapshot-date", ago(4))
    shop.apply("stock", "total", calendar=True)
    gss("run", "all", "--snapshot-date", ago(20))
    gss("run", "all", "--snapshot-date", ago(2))
    for filled in (1, 0):
        assert evaluate_sensor(instance, "gss_stored_days").skip_message == f"Filled {filled} partition(s)."
    (latest,) = instance.fetch_materializations(dg.AssetKey(["bronze", "stock"]), limit=1).records
    assert (
        shown.check(instance, "not_null_n", "bronze", "stock").target_materialization_data.storage_id
        == latest.storage_id
    )

    tick = dg.build_schedule_context(instance, datetime.now(UTC) + timedelta(minutes=1))
    (request,) = build_definitions().resolve_schedule_def("nightly").evaluate_tick(tick).run_requests
    run, _ = launch_request(instance, "all", request)
    assert run.is_success and run.tags["gss/snapshot_date"] == ago(0)
    assert shown.partitions(instance, "bronze", "stock") == [[ago(4), ago(2), ago(0)], []]
    facts = instance.get_latest_materialization_event(dg.AssetKey(["bronze", "stock"])).asset_materialization.metadata
    assert (facts["dagster/row_count"].value, facts["rows_in_all_snapshots"].value) == (1, 4)

    gss("export", shop.folder / "exported")
    assert ago(9) in (shop.folder / "exported" / "shared.yml").read_text()
    shop.apply("stock", "total")
    assert build_definitions().resolve_assets_def(["bronze", "stock"]).partitions_def is None


def test_a_past_partition_from_the_ui_is_a_backfill_and_makes_nothing_fresh(shop, instance):
    shop.apply("stock", "weekly", "total", calendar=True)
    gss("run", "all", "--snapshot-date", ago(3))
    shop.execute("UPDATE stock SET n = 2")
    assert launch_in_ui(instance, "all", run_tags=on(0)).is_success
    weekly = dg.AssetKey(["bronze", "weekly"])
    loaded = instance.get_latest_materialization_event(weekly).timestamp
    shop.execute("UPDATE stock SET n = 3")

    assert launch_in_ui(instance, "all", run_tags=on(3)).is_success
    kept = launch_in_ui(instance, "all", run_tags=on(3) | BACKFILL)
    assert len(instance.all_logs(kept.run_id, dg.DagsterEventType.ASSET_MATERIALIZATION)) == 2
    assert launch_in_ui(instance, "all", run_tags=on(1) | BACKFILL).is_success
    assert stored("stock") == stored("weekly") == {3: 1, 1: 3, 0: 2}
    assert query("SELECT n FROM shop.total") == ["2"]
    assert instance.get_latest_materialization_event(weekly).timestamp == pytest.approx(loaded, abs=0.01)

    refused = launch_in_ui(instance, "all", run_tags=on(2), snapshot_date=ago(3))
    assert "Remove snapshot_date" in shown.log(instance, refused)
    assert shown.partitions(instance, "bronze", "weekly") == [[ago(3), ago(1), ago(0)], []]


def test_a_plain_asset_still_reads_one_day_of_a_partitioned_one(shop):
    shop.apply("stock", calendar=True)
    gss("run", "all", "--snapshot-date", f"{ago(1)}..{ago(0)}")

    @dg.asset(key=["shop", "mine"], ins={"stock": dg.AssetIn(["bronze", "stock"])}, io_manager_key="delta_io_manager")
    def mine(stock):
        return stock.select(["n"])

    job = dg.Definitions.merge(build_definitions(), dg.Definitions([mine], jobs=[dg.define_asset_job("own", [mine])]))
    assert job.resolve_job_def("own").execute_in_process().success
    assert query("SELECT n FROM shop.mine") == ["1"]


def test_a_missing_day_of_its_parent_does_not_hold_back_an_eager_dataset(shop, instance):
    shop.apply("stock", "eager", calendar=True)
    gss("run", "all", "--only", "stock", "--snapshot-date", ago(1))
    before = dg.evaluate_automation_conditions(build_definitions(), instance)
    shop.execute("UPDATE stock SET n = 2")
    gss("run", "all", "--only", "stock")
    assert dg.evaluate_automation_conditions(build_definitions(), instance, cursor=before.cursor).total_requested == 1


def test_a_calendar_is_checked(tmp_path):
    for contract, cause in (
        ("calendar: {start: soon}", "start"),
        ('{template_version: "1.1", calendar: {start: 2026-01-01}}', "needs template_version 1.2"),
        ("calendar: {start: 2026-01-01}\n---\ncalendar: {start: 2026-01-02}", "Duplicate"),
    ):
        (tmp_path / "calendar.yml").write_text(contract)
        assert cause in gss("validate", tmp_path, status=2).output
