import json
import os
from datetime import date, timedelta

import pytest
import time_machine

from gss_assets.environment import Environment
from gss_assets.metadata import additions, tables
from gss_assets.metadata.history import newest_changes, newest_tasks
from gss_assets.metadata.pruning import prune_ledger
from gss_assets.model.clock import now
from gss_assets.model.outcome import Action
from gss_assets.orchestration.instance import open_instance
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.dagster_runs import launch
from gss_assets_tests.support.loading import Loader, Source
from gss_assets_tests.support.tables import trim_log
from gss_assets_tests.support.toy import rows

CDC = {"watermark": {"column": "id", "type": "long"}, "write": {"mode": "append"}}


@pytest.fixture
def loader(store, tmp_path, monkeypatch):
    loader = Loader("local", Source(f"sqlite:///{tmp_path}/source.db"), monkeypatch)
    loader.source.run("CREATE TABLE t (id INTEGER PRIMARY KEY); INSERT INTO t VALUES (1)")
    return loader


on_sqlite = pytest.mark.parametrize("store", ["sqlite"], indirect=True)


def prune_all(loader, monkeypatch, node):
    monkeypatch.setattr(type(loader.store), "estate", lambda _: loader.estate(node))
    return prune_ledger(loader.store, now(), "ana")


def add_and_load(loader, node, times, **options):
    for _ in range(times):
        loader.source.run("INSERT INTO t VALUES (NULL)")
        loader.run(node, **options)


def grounds(store, estate):
    with store.read() as db:
        return store.history(estate), newest_tasks(db, estate), newest_changes(db, estate, estate.nodes)


def test_old_loads_go_with_their_details_and_the_next_load_carries_on(loader, monkeypatch):
    node = loader.dataset(checks=[{"not_null": "id"}], **CDC)
    add_and_load(loader, node, 2)
    add_and_load(loader, node, 1, crash_after_commit=True)
    add_and_load(loader, node, 3)
    add_and_load(loader, node, 1, crash_after_commit=True)
    before = grounds(loader.store, loader.estate(node))
    pruned = prune_all(loader, monkeypatch, node)
    assert (pruned.removed, pruned.kept) == (5, 2)
    assert grounds(loader.store, loader.estate(node)) == before
    left = (tables.task_run, tables.run, additions.task, additions.execution, tables.lineage, tables.data_quality)
    assert [len(rows(table)) for table in (*left, tables.error_log, additions.lock_history)] == [2, 2, 2, 2, 1, 1, 1, 0]
    assert prune_all(loader, monkeypatch, node).removed == 0
    add_and_load(loader, node, 1)
    assert loader.column() == list(range(1, 10))


@on_sqlite
def test_a_crashed_append_behind_later_loads_is_still_not_repeated(loader, monkeypatch):
    node, days = loader.dataset(write={"mode": "append"}), [date(2026, 3, day) for day in range(1, 6)]
    for day in days:
        loader.run(node, day, crash_after_commit=day in days[:2])
    assert prune_all(loader, monkeypatch, node).removed
    loader.run(node, days[0])
    assert len(loader.rows()) == 5


@on_sqlite
def test_a_file_that_only_the_ledger_remembers_is_not_appended_again(loader, monkeypatch, tmp_path):
    os.environ |= {"GSS_FILES_ROOT": str(tmp_path), "GSS_FILE_SETTLE_SECONDS": "0"}
    (folder := Environment.from_settings().files_folder("drop/in")).mkdir(parents=True)
    node = loader.dataset(source={"file": "drop/in", "schema": "id int"}, write={"mode": "append"})
    for number in (1, 2, 3):
        (folder / f"v{number}.csv").write_text(f"id\n{number}\n")
        loader.run(node)
        loader.run(node)
    trim_log(loader.lake.location("bronze.t"))
    assert prune_all(loader, monkeypatch, node).removed == 2
    for number in (2, 3):
        (folder / f"v{number}.csv").unlink()
    assert (loader.run(node).action, loader.column()) == (Action.SKIP_UNCHANGED, [1, 2, 3])


def test_a_file_that_a_crashed_full_refresh_dropped_is_still_known_to_be_gone(loader, monkeypatch, tmp_path):
    monkeypatch.setenv("GSS_FILES_ROOT", str(tmp_path))
    monkeypatch.setenv("GSS_FILE_SETTLE_SECONDS", "0")
    (folder := tmp_path / "dev/sales").mkdir(parents=True)
    node = loader.dataset(source={"file": "sales"}, write={"mode": "append"})
    for number in (1, 2, 3):
        (folder / f"v{number}.csv").write_text(f"id,item\n{number},tea\n")
        loader.run(node, full_refresh=number == 2, crash_after_commit=number == 2)
    prune_all(loader, monkeypatch, node)
    trim_log(loader.lake.location("bronze.t"))
    (folder / "v1.csv").rename(folder / "v4.csv")
    loader.run(node)
    assert loader.column() == [1, 2, 3]


def test_an_adopted_ledger_gives_the_same_answers(grocer_url):
    gss("init")
    store = Environment.from_settings().store
    with store.write() as db:
        older = [
            row
            | {"task_run_id": f"old-{row['task_run_id']}", "start_ts": None, "end_ts": row["end_ts"] - timedelta(400)}
            for row in rows(tables.task_run)
            if row["end_ts"]
        ]
        db.execute(tables.task_run.insert(), older)
    before = grounds(store, store.estate())
    assert prune_ledger(store, now(), "ana").removed
    assert grounds(store, store.estate()) == before


def test_a_recent_run_is_undone_and_verified_after_the_job_has_pruned(tmp_path, monkeypatch):
    def order_and_run():
        Source("sqlite:///shop.sqlite").run(f"INSERT INTO orders VALUES (NULL, 'AR', 1, 'paid', '{now():%F %T}')")
        gss("run", "daily", "--only", "orders")
        return json.loads(gss("history", "orders", "--json").stdout)[0]["run_id"]

    gss("new", tmp_path / "shop")
    monkeypatch.chdir(tmp_path / "shop")
    gss("apply", "contracts")
    with time_machine.travel(now() - timedelta(days=100)):
        order_and_run()
    with time_machine.travel(now() - timedelta(days=99)):
        old = order_and_run()
    recent = order_and_run()
    assert "at least 7 days" in gss("maintain", "--prune-days", "6", status=2).stderr
    assert "Would prune 1 task" in gss("maintain", "--prune-days", "90", "--dry-run").stdout
    assert (len(rows(tables.task_run)), rows(additions.pruning)) == (3, [])
    os.environ["GSS_PRUNE_DAYS"] = "90"
    with open_instance() as instance:
        assert launch(instance, "gss_maintain")[0].is_success
    assert (len(rows(tables.task_run)), len(Environment.from_settings().lake.open("bronze.orders").files)) == (2, 1)
    assert "has been pruned" in gss("undo", old, "--reason", "test", "--and-later", status=2).stderr
    gss("undo", recent, "--reason", "test")
    assert gss("query", "SELECT count(*) FROM bronze.orders", "--csv").stdout.split()[-1] == "6"
    assert json.loads(gss("verify", "orders", "--json").stdout)[0]["status"] == "equal"
