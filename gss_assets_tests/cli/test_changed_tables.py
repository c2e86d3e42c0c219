"""A table that is stopped, restored, damaged or rebuilt, as an operator meets it."""

import json
import os
import shutil
import signal
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import dagster as dg
import pyarrow as pa
import pytest
from deltalake import DeltaTable

from gss_assets import CdcWatermarkIOManager
from gss_assets.errors import MetadataUnavailable
from gss_assets.metadata import locks
from gss_assets.model.estate import Estate
from gss_assets.model.history import HolderKind
from gss_assets.model.names import NodeKey
from gss_assets_tests.support.commands import gss, start_gss
from gss_assets_tests.support.estates import apply_yaml
from gss_assets_tests.support.postgres import sql
from gss_assets_tests.support.toy import held, query, wait_for

CONTRACT = """
    connections: {db: {type: TYPE, url_env: DB_URL}}
    pipelines: {p: {layer: bronze, engine: local}}
    datasets:
      - {pipeline: p, dataset: t, source: {connection: db, table: t}, target: bronze.t, write: {mode: append},
         watermark: {column: id, type: long}}
      - {pipeline: p, dataset: days, source: {connection: db, table: t}, target: bronze.days, write: {mode: snapshot}}
    groups: {all: {targets: [{pipeline: p, dataset: t}, {pipeline: p, dataset: days}]}}
"""


@pytest.fixture
def source(tmp_path):
    def run(script):
        with closing(sqlite3.connect(tmp_path / "db.sqlite")) as db:
            db.executescript(script)

    os.environ["DB_URL"] = f"sqlite:///{tmp_path}/db.sqlite"
    run("CREATE TABLE t (id INTEGER); INSERT INTO t VALUES (1)")
    apply_yaml(tmp_path / "contracts", CONTRACT.replace("TYPE", "sqlite"))
    gss("run", "all", "--snapshot-date", "2026-03-01")
    return run


def findings():
    found = json.loads(gss("audit", "--json", status=1).stdout)
    return [(each["kind"], each["dataset"]) for each in found]


def test_the_audit_finds_what_happened_to_a_table_until_a_load_mends_it(source, home, tmp_path):
    table = home / "lake/bronze/t"
    shutil.copytree(table, tmp_path / "copy")
    source("INSERT INTO t VALUES (2)")
    gss("run", "all")
    gss("maintain")
    gss("audit")
    for damage in (
        lambda: DeltaTable(table).restore(0),
        lambda: (shutil.rmtree(table), shutil.copytree(tmp_path / "copy", table)),
    ):
        damage()
        assert findings() == [("table_changed", "t")]
        gss("run", "all", "--only", "t")
        gss("audit")
        assert query("SELECT id FROM bronze.t ORDER BY 1") == ["1", "2"]
    Path(DeltaTable(table).file_uris()[0]).unlink()
    assert findings() == [("files_missing", "t")]
    gss("run", "all", "--only", "t", "--full-refresh")
    gss("audit")
    assert query("SELECT id FROM bronze.t ORDER BY 1") == ["1", "2"]


def test_a_full_refresh_drops_history_only_when_told_to(source):
    source("DELETE FROM t; INSERT INTO t VALUES (0)")
    assert "earlier loads that days (p) keeps" in gss("run", "all", "--full-refresh", status=2).stderr
    assert query("SELECT id FROM bronze.t") == ["1"]
    gss("run", "all", "--full-refresh", "--discard-history")
    assert query("SELECT id FROM bronze.t UNION ALL SELECT id FROM bronze.days") == ["0", "0"]
    assert json.loads(gss("watermark", "show", "--json").stdout)[0]["last_watermark"] == "0"


def test_a_stopped_process_publishes_nothing_once_its_lock_is_released(postgres, postgres_metadata, home, tmp_path):
    os.environ["DB_URL"] = postgres.new_database()
    sql(os.environ["DB_URL"], "CREATE TABLE t AS SELECT n AS id, md5(n::text) FROM generate_series(1, 400000) n")
    apply_yaml(tmp_path / "contracts", CONTRACT.replace("TYPE", "postgresql"))
    stale = start_gss("run", "all", "--only", "t")
    try:
        wait_for(lambda: any((home / "lake").rglob("*.parquet*")), pause=0.001)
        stale.send_signal(signal.SIGSTOP)
        time.sleep(0.1)
        was_in_time = not (home / "lake/bronze/t/_delta_log" / f"{0:020}.json").exists()
        for hold in held():
            gss("locks", "release", "t", "--run-id", hold["run_id"], "--reason", "it seemed dead")
        if was_in_time:
            assert query("SELECT count(*) FROM bronze.t") == ["0"]
        # The stopped process may hold the lock of Dagster's own event log.
        os.environ["DAGSTER_HOME"] = str(tmp_path / "other dagster")
        gss("run", "all", "--only", "t")
    finally:
        stale.send_signal(signal.SIGCONT)
        stale.communicate()
    assert query("SELECT count(*), count(DISTINCT id) FROM bronze.t") == ["400000,400000"]


def test_a_hand_written_asset_fetches_from_where_its_restored_table_ends(tmp_path):
    rows = [1, 2]

    @dg.asset(io_manager_key="cdc", metadata={"watermark": {"column": "id", "type": "long"}})
    def events(context):
        after = int(CdcWatermarkIOManager.lower_bound(context) or 0)
        return pa.table({"id": pa.array([row for row in rows if row > after], pa.int64())})

    def load():
        dg.materialize([events], resources={"cdc": CdcWatermarkIOManager(root=str(tmp_path / "lake"))})
        return DeltaTable(tmp_path / "lake/public/events")

    load()
    rows += [3]
    load().restore(0)
    rows += [4]
    assert sorted(load().to_pyarrow_table()["id"].to_pylist()) == [1, 2, 3, 4]
    os.environ["GSS_LAKE"] = str(tmp_path / "lake")
    rows += [5]
    load()
    undone = gss("undo", json.loads(gss("history", "events", "--json").stdout)[0]["run_id"], "--reason", "too soon")
    assert "from 5 rows to 4. The watermark goes from 5 to 4." in undone.stdout


def test_an_owner_frozen_in_its_heartbeat_does_not_hold_up_the_release(postgres_metadata, monkeypatch):
    monkeypatch.setattr(locks, "_LONGEST_FREEZE", "200ms")
    mine = locks.new_holder(NodeKey("p", "t"), HolderKind.STEP, "run", None)
    with postgres_metadata.write() as db:
        locks.acquire(db, Estate(), mine)
    with pytest.raises(MetadataUnavailable), postgres_metadata.write() as frozen:
        locks.beat(frozen, mine)
        gss("locks", "release", "t", "--run-id", "run", "--reason", "it is frozen")
    assert held() == []
