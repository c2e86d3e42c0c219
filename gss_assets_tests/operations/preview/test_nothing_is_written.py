import os
import signal
import sqlite3
import time
from contextlib import closing

import pytest

from gss_assets.environment import Environment
from gss_assets.errors import LoadError
from gss_assets.lake.scratch import ScratchLake
from gss_assets_tests.support import postgres
from gss_assets_tests.support.commands import gss, start_gss
from gss_assets_tests.support.previews import FROM_SHOP, counts, dump, from_query, hashes_under


def test_the_lake_files_and_metadata_stay_as_they_were_under_a_held_lock_and_a_role_that_only_reads(
    store, project, home, tmp_path
):
    os.environ["GSS_FILES_ROOT"] = str(home / "files")
    aside = {"range": {"column": "amount", "min": 60}, "on_failure": "quarantine"}
    increments = {"watermark": {"column": "stamp", "type": "long"}, "write": {"mode": "merge", "keys": ["id"]}}
    project.set("orders", source=FROM_SHOP, checks=[aside], **increments)
    project.set("daily", sql="SELECT id FROM t.orders", write={"mode": "snapshot"})
    project.deploy()
    project.source.run(
        "UPDATE orders SET amount = 70, stamp = 4 WHERE id = 1; UPDATE orders SET stamp = 5 WHERE id = 2"
    )
    project.source.run("INSERT INTO orders VALUES (4, 'CL', 1, NULL, 6)")
    project.set(
        "orders",
        source=from_query("SELECT *, date('1800-01-01') AS day FROM orders"),
        description="Orders",
        parquet_date_fix={"columns": ["day"]},
    )
    project.set("daily", export={"excel": "out"}, description="Daily")
    attempt, _ = project.begin("orders")
    attempt._heartbeat.set()
    if dsn := os.environ.get("GSS_SPARK_FLOW_POSTGRES_DSN"):
        grants = "GRANT USAGE ON SCHEMA metadata TO viewer; GRANT SELECT ON ALL TABLES IN SCHEMA metadata TO viewer"
        postgres.sql(dsn, f"CREATE ROLE viewer LOGIN PASSWORD '{postgres.PASSWORD}'; {grants}")
        postgres.sql(dsn, "ALTER ROLE viewer SET default_transaction_read_only = on")
        os.environ["GSS_SPARK_FLOW_POSTGRES_DSN"] = dsn.replace("//postgres:", "//viewer:")
    before = hashes_under(home / "lake"), dump(store), sorted(home.iterdir())
    found = project.preview()
    assert (counts(found["orders"]), found["orders"]["checks"][0]["status"]) == ((1, 1), "QUARANTINED")
    assert (hashes_under(home / "lake"), dump(store), sorted(home.iterdir())) == before
    assert list((home / "staging").iterdir()) == []


def test_no_metadata_is_created_and_old_metadata_is_not_upgraded(project, home):
    project.set("orders", source=FROM_SHOP)
    result = gss("preview", project.written())
    assert ("3 added, 0 removed" in result.stdout, "no metadata yet" in result.stderr) == (True, True)
    assert [path.name for path in home.rglob("*")] == ["staging"]
    gss("init")
    with closing(sqlite3.connect(home / "metadata.db", isolation_level=None)) as db:
        db.execute("DELETE FROM schema_version WHERE version = 'gss-assets.3'")
        assert "Run `gss init`" in gss("preview", project.folder, status=2).stderr
        assert db.execute("SELECT count(*) FROM schema_version").fetchall() == [(2,)]


def test_an_empty_postgresql_database_stays_empty(project, database_url):
    os.environ["GSS_SPARK_FLOW_POSTGRES_DSN"] = database_url
    project.set("orders", source=FROM_SHOP)
    assert counts(project.preview()["orders"]) == (3, 0)
    assert postgres.sql(database_url, "SELECT 1 FROM pg_namespace WHERE nspname = 'metadata'") == []


def test_a_table_that_was_not_taken_over_cannot_be_written(shop, tmp_path):
    lake = ScratchLake(str(tmp_path / "scratch"), Environment.from_settings().lake, lambda: None)
    assert lake.open("t.orders").count() == 3
    with pytest.raises(LoadError, match="may not write"):
        lake.location("t.orders")


def test_a_cancel_removes_the_scratch_lake_even_from_under_a_function_that_never_returns(shop, home, tmp_path):
    number = signal.SIGINT
    (tmp_path / "stuck.py").write_text("import time\ndef wait(large):\n    open('began', 'w')\n    time.sleep(500)")
    shop.set("large", sql="SELECT id, country, amount FROM t.orders")
    shop.set("a_wait", python="stuck:wait", inputs=["t.large"])
    os.environ["GSS_CANCEL_SECONDS"] = "0.1"
    before = hashes_under(home / "lake")
    process = start_gss(
        "preview", shop.written(), cwd=tmp_path, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    )
    while not (tmp_path / "began").exists():
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.05)
    assert list((home / "staging").rglob("*.parquet"))
    process.send_signal(number)
    assert ("cancelled" in process.communicate()[0], process.returncode) == (True, 1)
    assert (list((home / "staging").iterdir()), hashes_under(home / "lake")) == ([], before)
