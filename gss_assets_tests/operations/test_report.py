import os
import random
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from playwright.sync_api import expect
from sqlalchemy import event, select

from gss_assets.environment import Environment
from gss_assets.metadata import additions, ledger, locks, remote_runs, tables
from gss_assets.model.history import HolderKind
from gss_assets.model.names import NodeKey
from gss_assets.model.request import WINDOWED, LoadRequest
from gss_assets.operations.report import page as report_page
from gss_assets.orchestration.location import build_definitions
from gss_assets_tests.support import grocer
from gss_assets_tests.support.browser import browser_page
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.estates import write_yaml
from gss_assets_tests.support.report_page import ReportPage
from gss_assets_tests.support.toy import apply_toy, rows

# Two days after New York's clocks went forward.
NOW = datetime(2026, 3, 10, 16, tzinfo=UTC)


@pytest.fixture
def frozen():
    with time_machine.travel(NOW, tick=False):
        yield


def insert(table, row):
    with Environment.from_settings().store.write() as db:
        db.execute(table.insert(), row)


def task(dataset, hours_ago, status="SUCCESS", seconds=60, pipeline="p", **columns):
    """As gss-bi-udfs writes one. Returns the id of both the task and its run."""
    ended, run_id = NOW - timedelta(hours=hours_ago), ledger.new_id()
    times = {"run_id": run_id, "start_ts": ended - timedelta(seconds=seconds), "end_ts": ended, "status": status}
    insert(tables.run, times | {"pipeline_name": pipeline})
    insert(tables.task_run, times | {"task_run_id": run_id, "task_name": dataset, "dataset": dataset} | columns)
    return run_id


def error(dataset, message, hours_ago=1, kind="ValueError", run_id=None):
    row = {"error_id": ledger.new_id(), "run_id": run_id, "task_name": dataset, "error_type": kind, "message": message}
    insert(tables.error_log, row | {"created_ts": NOW - timedelta(hours=hours_ago)})


def check(dataset, name, hours_ago, status, value=0, run_id=None):
    row = {"run_id": run_id, "task_name": dataset, "check_name": name, "status": status, "metric_value": value}
    insert(tables.data_quality, row | {"created_ts": NOW - timedelta(hours=hours_ago)})


def test_the_calendar_has_each_local_days_outcome(store, frozen):
    os.environ |= {"GSS_TIMEZONE": "America/New_York", "GSS_METADATA_TIMEZONE": "Asia/Tokyo"}
    apply_toy({"a": {}, "b": {}, "idle": {}})
    # The days began 12, 36, 59 and 83 hours ago.
    for hours, status in [(83.1, "FAILED"), (59.1, "SUCCESS"), (58.9, "SKIPPED"), (36, "TIMED_OUT"), (13, "SUCCESS")]:
        task("a", hours, status)
    for hours, status in [(83, "CANCELED"), (40, "UPSTREAM_FAILED"), (3, "SUCCESS"), (2, "FAILED"), (1, "SKIPPED")]:
        task("b", hours, status)
    task("b", 0.5, load_mode="repair")
    task("retired", 1, "RUNNING")
    page = ReportPage("--days", 4)
    assert page.calendar() == {
        "a p": ["loaded", "skipped", "recovered", "none"],
        "b p": ["cancelled", "blocked", "none", "failed"],
        "idle p": ["none"] * 4,
        "retired p": ["none", "none", "none", "running"],
    }
    assert 'title="Tue 2026-03-10: 1 failed, 1 loaded, 1 skipped"' in page.path.read_text()
    assert ReportPage("--days", 46).calendar()["a p"] == ["none"] * 20 + ["failed", "loaded", "recovered"]


def test_the_calendar_shows_undone_loads_and_those_of_a_clock_that_is_ahead(store, frozen):
    apply_toy({"a": {}})
    for hours, undone_by in ((48, "an undo"), (24, None), (-72, "an undo")):
        insert(additions.task, {"task_run_id": task("a", hours), "pipeline_name": "p", "undone_by": undone_by})
    assert ReportPage("--days", 3).calendar() == {"a p": ["undone", "loaded", "undone"]}


def test_its_two_connections_see_the_same_rows_though_others_write(store):
    store.ready()
    chances = iter(range(12))

    def write_after(connection, *_):
        if not connection.get_execution_options().get("is_rival") and next(chances, None) is not None:
            with store.engine.execution_options(is_rival=True).begin() as rival:
                rival.execute(tables.run.insert(), {"run_id": ledger.new_id()})

    event.listen(store.engine, "after_cursor_execute", write_after)
    with store.twin_snapshots() as twins:
        first, second = (set(db.scalars(select(tables.run.c.run_id))) for db in twins)
    event.remove(store.engine, "after_cursor_execute", write_after)
    assert first == second != set()


def test_late_is_past_the_policy_unless_the_source_had_not_changed(frozen):
    daily = {"policy": {"min_interval_minutes": 1440}}
    always = {"policy": {"min_interval_minutes": 60, "skip_if_fresh": False}}
    apply_toy(dict.fromkeys(("fresh", "late", "new", "unchanged"), daily) | {"always": always, "free": {}})
    for dataset, hours in {"fresh": 23, "late": 30, "unchanged": 90, "always": 4, "free": 900}.items():
        task(dataset, hours)
    task("late", 1, load_mode=WINDOWED)
    task("late", 2, "FAILED")
    task("unchanged", 2, "SKIPPED", decision="SKIP_UNCHANGED")
    assert ReportPage().columns("late", 0, 1) == [("new p", "never loaded"), ("late p", "6 h"), ("always p", "3 h")]


def test_errors_are_counted_by_their_gist_and_keep_no_secret(store, frozen):
    apply_toy({"a": {}, "sales": {}})
    error("a", "Table a was locked for 12 s by 3fa85f64-5717-4562-b3fc-2c963f66afa6", 5)
    error("a", "Table a was locked for 7 s by 0c1d85f6-5717-4562-b3fc-2c963f66aaaa", 4)
    error("sales", "Table sales was locked for 130 s by deadbeef-0000-4562-b3fc-2c963f66afa6", 3)
    error("sales", "No way into postgresql://me:hunter22@db/erp", run_id=task("sales", 1, "FAILED"))
    error("a", "Its parent failed", kind="Blocked")
    error("a", "Long ago", 24 * 40)
    error(None, None, 2, kind=None)
    page = ReportPage()
    assert page.columns("errors", 0, 1, 2) == [
        ("3", "ValueError Table sales was locked for 130 s by deadbeef-0000-4562-b3fc-2c963f66afa6", "a, sales"),
        ("1", "ValueError No way into postgresql://me:***@db/erp", "sales"),
        ("1", "Error", "unnamed"),
    ]
    assert page.columns("failing", 0, 1, 3) == [("sales p", "failed", "No way into postgresql://me:***@db/erp")]
    assert "hunter22" not in page.path.read_text()


def test_a_load_is_unusual_only_beside_its_own_history(store, frozen):
    usual = {"slow": 60, "big": 3000, "emptied": 60, "quick": 1, "weekly": 60, "once": 60}
    apply_toy({name: {} for name in (*usual, "young")})
    chance = random.Random(1)
    for day in range(55, 0, -1):
        for name, seconds in usual.items():
            counts = {"weekly": 0 if day % 7 < 2 else 900, "emptied": chance.randrange(600, 1400)}
            took = seconds * (20 if (name, day) == ("once", 12) else chance.uniform(0.9, 1.1))
            if name == "weekly" or day < 25 or name == "slow":
                task(name, 24 * day, seconds=took, rows_out=counts.get(name, 100))
    task("slow", 1, seconds=600, rows_out=100)
    task("emptied", 1, rows_out=3)
    task("quick", 1, seconds=4, rows_out=100)
    task("big", 1, seconds=5, rows_out=9_000_000, load_mode=WINDOWED)
    for hours, seconds in ((4, 60), (3, 60), (2, 6000)):
        task("young", hours, seconds=seconds)
    found = {("slow p", "Slower", "10 min"), ("emptied p", "Fewer rows", "3")}
    assert set(ReportPage("--days", 7).columns("unusual", 0, 2, 3)) == found
    assert set(ReportPage().columns("unusual", 0, 2, 3)) == found | {("once p", "Slower", "20 min")}


def test_the_critical_path_is_the_slowest_chain_not_the_longest(frozen):
    graph = {"a": {}, "b": {"after": ["a"]}, "heavy": {}, "end": {"after": ["b", "heavy"]}, "new": {}}
    apply_toy(graph, {"all": {"targets": ["end", "new"]}, "light": {"targets": ["b"]}})
    for dataset, durations in {"a": [120, 120, 9000], "b": [180], "heavy": [600], "end": [240]}.items():
        for hours, seconds in enumerate(durations):
            task(dataset, hours, seconds=seconds)
    text = ReportPage().text["paths"]
    assert "all: 14 min 2 of its 5 datasets. All of them, one after another, would take 19 min." in text
    assert "known for 1. heavy p 10 min end p 4 min light: 5 min 2 of its 2 datasets. a p 2 min b p 3 min" in text


def test_an_adopted_estate_with_only_the_old_librarys_rows(grocer_url, tmp_path):
    assert "gss init" in gss("report", tmp_path / "early.html", status=2).stderr
    assert [path.name for path in tmp_path.iterdir() if path.is_file()] == []
    gss("init")
    assert "The last one ran at 2025-05-14" in ReportPage().text["top"]
    with time_machine.travel(grocer.NOW, tick=False):
        store = Environment.from_settings().store
        insert(tables.run, {"run_id": "r", "pipeline_name": "whole", "git_sha": "abc123", "start_ts": grocer.NOW})
        insert(tables.pipeline_dependency_group, {"group_name": "g", "pipeline_name": "whole", "dataset": ""})
        insert(tables.task_run, {"task_run_id": "bare"})
        insert(tables.data_quality, {"created_ts": grocer.NOW})
        done = {"run_id": "r", "status": "SUCCESS", "start_ts": grocer.NOW, "duration_ms": 420_000}
        insert(tables.task_run, done | {"task_run_id": "of-whole", "task_name": "whole"})
        with store.write() as db:
            verified = {"task_name": "dim_member", "check_name": "verify"}
            for hours, status, count in ((9, "PASSED", 0), (2, "FAILED", 4), (1, "PASSED", 0)):
                when = grocer.NOW - timedelta(hours=hours)
                db.execute(
                    tables.data_quality.insert(),
                    verified | {"status": status, "metric_value": count, "created_ts": when},
                )
        page = ReportPage("--days", 3)
    assert page.calendar()["till.dbo.stores 0.Copy_Tables"] == ["loaded", "none", "skipped"]
    assert page.calendar()["dim_member gold/dim_member"] == ["none", "loaded", "none"]
    assert page.columns("failing", 0, 3) == [("gold.margins gold/margins", "'margin'")]
    assert [name.split()[0] for (name,) in page.columns("late", 0)] == ["club.dbo.members", "books.dbo.accounts"]
    assert page.calendar("checks")["rows of dim_member (silver/dim_member)"] == ["none", "passed", "none"]
    assert page.columns("verified", 1, 2) == [("differs", "4"), ("equal", "0")]
    assert ("margins_daily: 18 min" in page.text["paths"], "g: 7 min" in page.text["paths"]) == (True, True)
    assert "abc123" in page.text["deployed"]
    assert ("Zombie lock", "LOCK-01") in page.columns("drift", 0, 2)


SHOP = """
template_version: "1.2"
connections: {shop: {type: sqlite, url_env: SHOP_URL}}
pipelines: {ingest: {layer: bronze, engine: local}}
datasets:
  - pipeline: ingest
    dataset: orders
    owners: ["team:sales"]
    source: {connection: shop, table: orders}
    watermark: {column: id, type: long}
    target: bronze.orders
    write: {mode: merge, keys: [id]}
    parquet_date_fix: {columns: [paid]}
    checks: [{range: {column: amount, min: 0}, on_failure: quarantine}]
  - {pipeline: ingest, dataset: copy, source: {connection: shop, table: orders}, target: bronze.copy}
groups: {all: {targets: [{pipeline: ingest, dataset: orders}]}}
"""


def test_what_real_loads_and_operators_left_behind(tmp_path, home, monkeypatch):
    def source(script):
        with closing(sqlite3.connect(tmp_path / "shop.db")) as db:
            db.executescript(script)

    os.environ["SHOP_URL"] = f"sqlite:///{tmp_path}/shop.db"
    source("CREATE TABLE orders (id integer, amount integer, paid date)")
    source("INSERT INTO orders VALUES (1, 5, '1500-01-01'), (2, -1, NULL), (3, -2, NULL), (4, 7, NULL)")
    git = ["git", "-C", write_yaml(tmp_path / "contracts", SHOP), "-c", "user.name=A", "-c", "user.email=a@example.com"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Shop"], ["rev-parse", "HEAD"]):
        commit = subprocess.run([*git, *arguments], check=True, capture_output=True, text=True).stdout.strip()
    gss("apply", tmp_path / "contracts")
    gss("run", "all")
    source("INSERT INTO orders VALUES (5, 9, NULL)")
    gss("run", "all")
    run_id = max(rows(additions.execution), key=lambda row: row["start_ts"])["execution_id"]
    gss("undo", run_id, "--reason", "a test order")
    source("UPDATE orders SET amount = 6 WHERE id = 1")
    gss("verify", "orders", status=1)
    assert ReportPage().columns("verified", 1, 2) == [("differs", "1")]
    gss("verify", "orders", "--repair")
    gss("watermark", "set", "orders", "2", "--reason", "read them again")
    store, node = Environment.from_settings().store, NodeKey("ingest", "copy")
    launch = remote_runs.LaunchDetails("root", "path", "print")
    with store.write() as db:
        locks.acquire(db, store.estate(), locks.new_holder(node, HolderKind.DELEGATED, "stuck", None))
        request = LoadRequest(NOW.date()).to_json()
        remote_runs.insert(db, remote_runs.RemoteRun("launch", node, "fabric", request, NOW, launch))
    gss("locks", "release", "copy", "--run-id", "stuck", "--reason", "its host is gone")
    gss("remote", "forget", "copy", "--reason", "checked: it never began")
    (tmp_path / "contracts/estate.yml").write_text(SHOP.replace("min: 0", "min: 1"))

    page, me = ReportPage("--contracts", tmp_path / "contracts"), locks.current_user()
    assert page.columns("acts", 1, 2, 3, 4) == [
        ("Forgot a remote run fabric run of unknown id", "copy ingest", me, "checked: it never began"),
        ("Released a lock held by run stuck", "copy ingest", me, "its host is gone"),
        ("Set a watermark from 4 to 2", "orders ingest", me, "read them again"),
        (
            "Repaired a table 0 inserted, 1 updated, 0 deleted",
            "orders ingest",
            me,
            "The table differed from its source.",
        ),
        (f"Undid a run run {run_id}", "orders ingest", me, "a test order"),
    ]
    assert "undone" in page.calendar()["orders ingest"]
    assert page.columns("checks", 0, 3) == [("range_amount of orders (ingest)", "team:sales")]
    assert page.columns("quarantine", 0, 3, 4) == [("orders ingest", "quarantine.bronze_orders", "2")]
    assert page.columns("fixed", 0, 1, 3, 5) == [("orders", "paid", "1", "1500-01-01")]
    assert page.columns("verified", 1, 2) == [("repaired", "1")]
    assert page.columns("owners", 0, 1, 4) == [
        ("team:sales", "1", "orders (ingest)"),
        ("No owner", "1", "copy (ingest)"),
    ]
    assert page.columns("deployed", 0) == [(f"{commit} in force",)]
    assert page.columns("drift", 0) == [("Contract differs",), ("Never succeeded",)]

    (home / "lake/bronze").rename(home / "lake/moved")
    monkeypatch.setattr(report_page, "_MOST_OPENED_TABLES", 1)
    assert "2 tables were not opened" in ReportPage().text["drift"]
    assert ("Table missing",) in ReportPage("--all-tables").columns("drift", 0)


def test_broken_contracts_leave_a_gap_and_not_a_missing_report(tmp_path):
    apply_toy({"a": {}})
    (tmp_path / "contracts/estate.yml").write_text("datasets: [")
    page = ReportPage("--contracts", tmp_path / "contracts")
    assert "part of the report is missing" in page.result.stderr
    assert "Only the metadata was checked" in page.text["drift"]
    assert page.columns("drift", 0) == [("Never succeeded",)]


def test_bad_arguments_change_nothing(tmp_path):
    (kept := tmp_path / "estate.yml").write_text("mine")
    assert "ends in .html" in gss("report", kept, status=2).stderr
    assert "cannot be written" in gss("report", kept / "report.html", status=2).stderr
    assert "--days" in gss("report", tmp_path / "report.html", "--days", 0, status=2).stderr
    assert kept.read_text() == "mine"
    empty = ReportPage("--days", 3660).text["top"]
    assert ("no datasets yet" in empty, "– Differ from source" in empty) == (True, True)


def test_the_dagster_job_writes_it(home):
    apply_toy({"a": {}}, {"gss_report": {}})
    job = build_definitions().resolve_job_def("gss_report")
    assert job.execute_in_process().success
    assert "1 dataset over 30 days" in (home / "report.html").read_text()
    config = {"ops": {"gss_write_report": {"config": {"days": 0}}}}
    failure = job.execute_in_process(config, raise_on_error=False).failure_data_for_node("gss_write_report")
    assert "cannot cover 0 days" in failure.error.message


def test_in_a_browser_it_needs_no_network_and_text_stays_text(frozen):
    markup = "</td></script><img src=x.png><b id=bold>\"Ñ' & {{ 7 * 7 }}"
    apply_toy({"orders": {}})
    insert(tables.pipeline_dependency_group, {"group_name": markup, "pipeline_name": markup, "dataset": markup})
    error(markup, f"{markup}\nsecond line", kind=markup, run_id=task(markup, 1, "FAILED", pipeline=markup))
    check(markup, markup, 1, "QUARANTINED", 3)
    change = {"change_id": "c", "pipeline_name": "p", "dataset": "orders", "changed_ts": NOW}
    insert(additions.watermark_change, change | dict.fromkeys(("new_value", "changed_by", "reason"), markup))
    task("orders", 2)
    address, requests, complaints = ReportPage().path.as_uri(), [], []
    with browser_page(None) as page:
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.goto(address)
        for part in ("calendar", "failing", "errors", "paths", "checks", "quarantine", "owners", "drift", "acts"):
            expect(page.locator(f"#{part}")).to_contain_text(markup)
        assert (page.locator("img, #bold").count(), page.locator("script").count()) == (0, 1)
        bars = page.locator("#calendar svg .bar rect").evaluate_all("all => all.map(bar => bar.getBBox().height)")
        assert len([height for height in bars if height]) == 2
        page.locator("#errors summary").click()
        expect(page.locator("#errors").get_by_text("second line")).to_be_visible()
        page.get_by_role("link", name="1 Manual acts").click()
        expect(page.locator("#acts")).to_be_in_viewport()
        page.get_by_role("searchbox").fill("ORDERS")
        expect(page.locator("#calendar tbody tr:visible td.name")).to_have_text(["orders p"])
    assert (requests, complaints) == ([address], [])


def test_the_chart_library_leaves_no_obsolete_import_hook():
    assert "pygal" in sys.modules
    assert all(hasattr(hook, "find_spec") for hook in sys.meta_path)
