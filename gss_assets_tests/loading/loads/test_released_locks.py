"""A load whose lock is released publishes nothing, even when that happens just after its last look at the lock."""

import itertools
import shutil
from dataclasses import replace

import pytest

from gss_assets.errors import LockLost
from gss_assets.metadata import write_intents
from gss_assets_tests.support.loading import released_after
from gss_assets_tests.support.tables import trim_log

BY_SEQ = {"column": "seq", "type": "long"}
SIDES = {"checks": [{"sql": "id > 0", "on_failure": "quarantine"}], "parquet_date_fix": {"columns": ["born"]}}
CONTRACTS = {
    "append": {"write": {"mode": "append"}, "watermark": BY_SEQ},
    "merge": {"write": {"mode": "merge", "keys": ["id"]}},
    "snapshot": {"write": {"mode": "snapshot"}},
    "empty snapshot": {"write": {"mode": "snapshot"}, "query": "SELECT * FROM t WHERE id > 99"},
    "side tables": SIDES,
}
TABLES = ("bronze.t", "quarantine.bronze_t", "audit.date_fix")


def contents(loader):
    return {name: rows for name in TABLES if loader.lake.exists(name) and (rows := loader.rows(name))}


@pytest.mark.parametrize("is_new", [True, False], ids=["new", "loaded"])
@pytest.mark.parametrize("contract", CONTRACTS.values(), ids=CONTRACTS)
def test_nothing_is_published_after_any_look_at_the_lock(loader, contract, is_new):
    loader.source.run("CREATE TABLE t (id INTEGER, seq INTEGER, born DATE)")
    node = loader.dataset(**contract)
    rows_at_the_end = (
        0 if "query" in contract else 1 if contract is SIDES else 4 if "watermark" in contract and not is_new else 2
    )
    for look in itertools.count(1):
        shutil.rmtree(loader.lake.root, ignore_errors=True)
        loader.source.run("DELETE FROM t; INSERT INTO t VALUES (1, 1, '1500-01-01'), (-1, 1, '2000-01-01')")
        if not is_new:
            loader.run(node)
            loader.source.run("UPDATE t SET seq = 2, born = '1400-01-01'")
        before, seen = released_after(loader, look, lambda: contents(loader))
        try:
            loader.run(node, before=before)
        except LockLost:
            assert [contents(loader)] == seen
            loader.run(node)
            assert len(loader.rows()) == rows_at_the_end
        else:
            assert (look > 1, seen) == (True, [])
            return


def test_a_stale_creation_leaves_no_stamp_in_a_log_that_was_trimmed_meanwhile(loader):
    loader.source.run("CREATE TABLE t (id INTEGER, seq INTEGER); INSERT INTO t VALUES (1, 1)")
    node, last_look = loader.dataset(**CONTRACTS["append"]), 1 if loader.engine_name == "spark" else 2
    with pytest.raises(LockLost):
        loader.run(
            node, before=released_after(loader, last_look, lambda: trim_log(loader.lake.location("bronze.t")))[0]
        )
    loader.run(node)
    assert loader.column() == [1]


def test_an_older_value_does_not_overwrite_what_an_idle_rerun_confirmed(loader):
    loader.source.run("CREATE TABLE t (id INTEGER, v TEXT); INSERT INTO t VALUES (1, 'right')")
    node = loader.dataset(write={"mode": "merge", "keys": ["id"]})
    loader.run(node)
    loader.source.run("UPDATE t SET v = 'stale'")
    last_look = 1 if loader.engine_name == "spark" else 2
    before, _ = released_after(
        loader, last_look, lambda: (loader.source.run("UPDATE t SET v = 'right'"), loader.run(node))
    )
    with pytest.raises(LockLost):
        loader.run(node, before=before)
    assert loader.rows() == [(1, "right")]


def test_a_release_that_cannot_reach_the_lake_leaves_the_fence_to_the_next_load(loader, monkeypatch, caplog):
    loader.source.run("CREATE TABLE t (id INTEGER, seq INTEGER); INSERT INTO t VALUES (1, 1)")
    node, pending = loader.dataset(**CONTRACTS["append"]), write_intents.pending

    def on_another_machine(db, key):
        return [replace(intent, lake_root=f"{intent.lake_root}-elsewhere") for intent in pending(db, key)]

    def run_an_idle_load():
        monkeypatch.setattr(write_intents, "pending", pending)
        loader.source.run("DELETE FROM t WHERE id = 2")
        loader.run(node)

    loader.run(node)
    loader.source.run("INSERT INTO t VALUES (2, 2)")
    monkeypatch.setattr(write_intents, "pending", on_another_machine)
    with pytest.raises(LockLost):
        loader.run(node, before=released_after(loader, 1 if loader.engine_name == "spark" else 2, run_an_idle_load)[0])
    assert "is not on this machine" in caplog.text
    assert loader.column() == [1]
