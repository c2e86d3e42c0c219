"""A past or future date never passes for today."""

import os
import re
import shlex
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import dagster as dg
import deltalake
import pyarrow as pa
import pytest
import time_machine

from gss_assets import settings
from gss_assets.environment import Environment
from gss_assets.orchestration.instance import open_instance
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.estates import apply_yaml
from gss_assets_tests.support.toy import apply_toy, calls, query, statuses, steer

DAILY = "policy: {min_interval_minutes: 1440}"
FROM_SOURCE = "source: {connection: db, table: stock}"
DATASETS = {
    "stock": f"{FROM_SOURCE}, write: {{mode: snapshot}}, {DAILY}",
    "plain": f"{FROM_SOURCE}, {DAILY}",
    "history": f"{FROM_SOURCE}, write: {{mode: scd2, keys: [id]}}",
    "total": f"sql: SELECT sum(n) AS n FROM shop.stock, {DAILY}",
    "report": f"sql: SELECT n FROM shop.total, {DAILY}",
    "steady": "sql: SELECT n FROM shop.stock, skip_unchanged: true",
    "foreign": f"sql: SELECT n FROM other.days, {DAILY}",
    "copy": "sql: SELECT n FROM shop.stock, write: {mode: snapshot}",
}
PAST = ("--snapshot-date", "2025-01-01")


@pytest.fixture
def shop(tmp_path):
    """Call it with the datasets to apply. Returns a function that sets the source's one value."""
    os.environ["SHOP_URL"] = f"sqlite:///{tmp_path}/shop.db"

    def set_stock(n):
        with closing(sqlite3.connect(tmp_path / "shop.db")) as db:
            db.execute("CREATE TABLE IF NOT EXISTS stock (id INTEGER PRIMARY KEY, n INTEGER)")
            db.executescript(f"REPLACE INTO stock VALUES (1, {n})")

    def apply(*names):
        rows = ", ".join(f"{{pipeline: p, dataset: {name}, target: shop.{name}, {DATASETS[name]}}}" for name in names)
        contract = f"""
            connections: {{db: {{type: sqlite, url_env: SHOP_URL}}}}
            pipelines: {{p: {{layer: bronze, engine: local}}}}
            external_tables: [other.days]
            datasets: [{rows}]
            groups: {{all: {{targets: [{{pipeline: p}}]}}}}
        """
        apply_yaml(tmp_path / "contracts", contract)
        set_stock(1)
        return set_stock

    return apply


def take_the_way_back(output):
    if undo := re.search(r"`gss (undo .*?)`", output):
        gss(*shlex.split(undo[1]))
        return
    eval(re.search(r"deltalake\.DeltaTable\(.*?\)\.\w+\(.*?\)", output)[0], {"deltalake": deltalake})


def test_a_past_load_makes_fresh_only_what_does_not_depend_on_the_date(shop):
    set_stock = shop("stock", "plain", "total", "report")
    assert "Warning" not in gss("run", "all", *PAST).output
    assert "last load was for 2025-01-01" in gss("why", "report").output
    with open_instance() as instance:
        shown = instance.get_latest_materialization_events([dg.AssetKey(["bronze", n]) for n in ("stock", "plain")])
    assert [key.path[1] for key, event in shown.items() if event] == ["plain"]
    set_stock(2)
    gss("run", "all")
    assert statuses("decision") == {"stock": "PROCESS", "plain": "SKIP_FRESH", "total": "PROCESS", "report": "PROCESS"}
    assert query("SELECT n FROM shop.report") == ["2"]


def test_a_past_load_serves_only_its_own_date(shop):
    shop("stock")
    decisions = []
    for day in ("2025-01-01", "2025-01-01", "2025-01-02"):
        gss("run", "all", "--snapshot-date", day)
        decisions.append(statuses("decision")["stock"])
    assert decisions == ["PROCESS", "SKIP_FRESH", "PROCESS"]


def test_a_table_taken_back_in_time_says_so_and_comes_back_with_what_was_built_on_it(shop):
    set_stock = shop("stock", "total", "report")
    gss("run", "all", *PAST)
    set_stock(2)
    gss("run", "all")
    output = gss("run", "all", *PAST, "--force", "--only", "total").output
    assert output.index("takes shop.total back in time") < output.index("total (p) done")
    assert "holds the rows of 2025-01-01" in gss("run", "all", "--force", "--only", "report").output
    assert query("SELECT n FROM shop.report") == ["1"]
    assert "Warning" not in gss("run", "all").output
    assert query("SELECT n FROM shop.report") == ["2"]


def test_replacing_an_old_snapshot_warns_with_a_way_back_and_leaves_today_fresh(shop):
    set_stock = shop("stock", "copy")
    gss("run", "all", *PAST)
    set_stock(2)
    gss("run", "all")
    output = gss("run", "all", *PAST, "--force").output
    assert "replaces the snapshot of 2025-01-01 in shop.stock" in output
    assert statuses("warnings")["copy"] == []
    assert "would be skipped" in gss("why", "stock").output
    take_the_way_back(output)
    assert query("SELECT n FROM shop.stock ORDER BY SnapshotDate") == ["1", "2"]


def test_a_future_date_warns_with_ways_back_that_work(shop):
    set_stock = shop("stock", "history", "plain")
    gss("run", "all")
    set_stock(2)
    gss("run", "all", "--snapshot-date", "2062-12-22", "--force")
    warnings = statuses("warnings")
    assert warnings["plain"] == []
    set_stock(3)
    assert "--only history --full-refresh --discard-history" in gss("run", "all", status=1).output
    for name in ("stock", "history"):
        take_the_way_back(warnings[name][0])
    gss("run", "all")
    assert query("SELECT SnapshotDate FROM shop.stock") == [str(settings.today())]
    assert query("SELECT n, valid_from FROM shop.history") == [f"3,{settings.today()}"]


def test_a_full_refresh_mends_a_history_that_began_in_the_future(shop):
    shop("history")
    output = gss("run", "all", "--snapshot-date", "2062-12-22").output
    gss(*re.search(r"`gss (.*?)`", output)[1].split())
    assert query("SELECT valid_from FROM shop.history") == [str(settings.today())]


def test_a_snapshot_loaded_ahead_does_not_serve_its_day_when_that_comes(shop):
    shop("stock")
    with time_machine.travel(datetime(2026, 3, 1, 23, tzinfo=UTC)) as clock:
        gss("run", "all", "--snapshot-date", "2026-03-02")
        clock.shift(timedelta(hours=2))
        assert "would run" in gss("why", "stock").output


def test_a_query_over_another_writers_snapshots_depends_on_the_date(shop):
    days = pa.table({"n": [1, 2], "SnapshotDate": [datetime(2025, month, 1).date() for month in (1, 2)]})
    deltalake.write_deltalake(
        Environment.from_settings().lake.location("other.days"), days, partition_by="SnapshotDate"
    )
    shop("foreign")
    gss("run", "all", *PAST)
    gss("run", "all")
    assert query("SELECT n FROM shop.foreign") == ["2"]


def test_a_past_load_counts_once_the_present_is_found_to_be_the_same(shop):
    shop("stock", "steady")
    gss("run", "all", *PAST)
    gss("run", "all", "--only", "steady")
    assert statuses("decision")["steady"] == "SKIP_UNCHANGED"
    store = Environment.from_settings().store
    dates = {key.dataset: task.other_date for key, task in store.history(store.estate()).last_load.items()}
    assert dates == {"stock": datetime(2025, 1, 1).date(), "steady": None}


@pytest.mark.parametrize(
    ("store", "parent"), [("sqlite", {"dataset": "a"}), ("postgresql", {"pipeline": "p"})], indirect=["store"]
)
def test_a_parents_past_load_meets_freshness_hours_only_for_a_past_run(store, parent):
    child = {"pipeline": "q", "after": [parent | {"freshness_hours": 24}]}
    apply_toy({"a": {"write": {"mode": "snapshot"}}, "b": child})
    gss("run", "all", *PAST)
    assert "last loaded for 2025-01-01" in gss("run", "all", "--only", "b", status=1).output
    gss("run", "all", "--only", "a")
    gss("run", "all", "--only", "a", "--snapshot-date", "2025-01-02")
    assert "b (q) would run" in gss("why", "b").output


def test_redoing_a_failure_after_midnight_leaves_the_new_day_due():
    apply_toy({"a": {"write": {"mode": "snapshot"}, "policy": {"min_interval_minutes": 1440}}})
    with time_machine.travel(datetime(2026, 3, 1, 23, tzinfo=UTC)) as clock:
        failure = steer("fail", "a")
        gss("run", "all", status=1)
        failure.unlink()
        clock.shift(timedelta(hours=2))
        assert "Warning" not in gss("run", "all", "--failed").output
        gss("run", "all")
    assert (len(calls()), query("SELECT day FROM bronze.a ORDER BY 1")) == (3, ["2026-03-01", "2026-03-02"])
