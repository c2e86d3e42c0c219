"""Real processes die, connections drop and the disk fills; afterwards every row is there exactly once."""

import os
import signal
import subprocess
import sys

import pytest
import yaml

from gss_assets.lifecycle import attempt
from gss_assets.metadata import tables
from gss_assets_tests.support.commands import gss, start_gss
from gss_assets_tests.support.estates import apply_yaml
from gss_assets_tests.support.manual import commands
from gss_assets_tests.support.needs import CHECKOUT
from gss_assets_tests.support.postgres import PASSWORD, sql
from gss_assets_tests.support.toy import held, query, rows, statuses, wait_for

CDC = {"watermark": {"column": "id", "type": "long"}}
MODES = {
    "snapshot": {"write": {"mode": "snapshot"}},
    "overwrite": {},
    "append": {"write": {"mode": "append"}, "source": {"connection": "db", "table": "delivery"}},
    "cdc_append": {"write": {"mode": "append"}} | CDC,
    "merge": {"write": {"mode": "merge", "keys": ["id"]}} | CDC,
    "scd2": {"write": {"mode": "scd2", "keys": ["id"]}},
}


@pytest.fixture
def source(postgres, postgres_metadata):
    os.environ |= {"SOURCE_URL": postgres.new_database(), "GSS_MAX_LOCAL_STEPS": "8"}
    sql(os.environ["SOURCE_URL"], "CREATE TABLE t (id bigint, body text); CREATE TABLE delivery (LIKE t)")
    return os.environ["SOURCE_URL"]


def deliver(source, first, last, body="'x'"):
    """`t` gains the rows; `delivery` holds only them, as a plain append expects."""
    rows = f"SELECT n, {body} FROM generate_series({first}, {last}) n"
    sql(source, f"TRUNCATE delivery; INSERT INTO delivery {rows}; INSERT INTO t SELECT * FROM delivery")


def apply_modes(tmp_path, modes):
    nodes = [{"pipeline": name, "dataset": name} for name in modes]
    contract = {
        "template_version": "1.1",
        "connections": {"db": {"type": "postgresql", "url_env": "SOURCE_URL"}},
        "pipelines": {name: {"layer": "bronze", "engine": "local"} for name in modes},
        "datasets": [
            node | {"target": f"bronze.{name}", "source": {"connection": "db", "table": "t"}} | more
            for node, (name, more) in zip(nodes, modes.items(), strict=True)
        ],
        "groups": {"all": {"targets": [dict(node) for node in nodes]}},
    }
    apply_yaml(tmp_path / "contracts", yaml.safe_dump(contract))


def assert_each_row_once(modes, count):
    found = {name: query(f"SELECT count(*), count(DISTINCT id) FROM bronze.{name}") for name in modes}
    assert found == {name: [f"{count},{count}"] for name in modes}


@pytest.mark.parametrize("boundary", ["mid-read", "mid-write", "after-commit", "before-release"])
def test_a_process_killed_at_any_boundary_loses_and_doubles_nothing(source, tmp_path, boundary):
    apply_modes(tmp_path, MODES)
    for total in (100, 200):  # the table's first load, then a later one
        deliver(source, total - 99, total)
        crash = [sys.executable, "-m", "gss_assets_tests.support.crashing", boundary, str(len(MODES)), "run", "all"]
        done = subprocess.run(crash, cwd=CHECKOUT, capture_output=True, text=True)
        assert done.returncode == -signal.SIGKILL, done.stdout + done.stderr
        holds = held()
        assert len(holds) == len(MODES)
        for hold in holds:
            gss("locks", "release", hold["dataset"], "--run-id", hold["run_id"], "--reason", "killed")
        gss("run", "all")
        assert_each_row_once(MODES, total)
        assert statuses("watermark")["cdc_append"] == str(total)


def test_a_source_connection_dropped_mid_read_is_mended_by_the_runbook(source, tmp_path):
    deliver(source, 1, 100)
    sql(source, "CREATE TABLE pause AS SELECT 600 AS seconds")
    slow = "SELECT * FROM t WHERE id < 50 OR (SELECT pg_sleep(seconds)::text FROM pause) = ''"
    modes = {"good": {}, "cut": {"write": {"mode": "append"}, "source": {"connection": "db", "query": slow}}}
    apply_modes(tmp_path, modes)
    process = start_gss("run", "all")
    sleeping = "FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"
    wait_for(lambda: sql(source, f"SELECT pg_terminate_backend(pid) {sleeping}"))
    output = process.communicate()[0]
    assert (process.returncode, statuses(), held()) == (1, {"good": "SUCCESS", "cut": "FAILED"}, []), output
    assert PASSWORD not in output
    sql(source, "UPDATE pause SET seconds = 0")
    for arguments in commands("docs/runbooks/IDEMPOTENCY-01.md", GROUP="all", DATASET="cut"):
        gss(*arguments)
    assert_each_row_once(modes, 100)


def test_a_metadata_connection_dropped_while_confirming_is_survived(source, tmp_path):
    modes = {"cdc_append": MODES["cdc_append"]}
    deliver(source, 1, 100)
    apply_modes(tmp_path, modes)
    sql(
        os.environ["GSS_SPARK_FLOW_POSTGRES_DSN"],
        """CREATE SEQUENCE tries;
           CREATE FUNCTION hang_up() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
               IF nextval('tries') = 1 THEN PERFORM pg_terminate_backend(pg_backend_pid()); END IF; RETURN NEW; END $$;
           CREATE TRIGGER hang_up BEFORE INSERT ON metadata.watermark_state FOR EACH ROW EXECUTE FUNCTION hang_up()""",
    )
    gss("run", "all")
    assert sql(os.environ["GSS_SPARK_FLOW_POSTGRES_DSN"], "SELECT last_value FROM tries") == [(2,)]
    assert [task["status"] for task in rows(tables.task_run)] == ["SUCCESS"]
    gss("run", "all")
    assert_each_row_once(modes, 100)


def test_a_metadata_outage_that_outlasts_the_load_leaves_a_lock_and_no_doubles(source, tmp_path, postgres, monkeypatch):
    modes = {"cdc_append": MODES["cdc_append"]}
    deliver(source, 1, 100)
    apply_modes(tmp_path, modes)
    database, confirm = os.environ["GSS_SPARK_FLOW_POSTGRES_DSN"].rpartition("/")[2], attempt.Attempt.confirm

    def go_down_then_confirm(self, outcome):
        sql(postgres.url(), f"ALTER DATABASE {database} ALLOW_CONNECTIONS false")
        sql(
            postgres.url(),
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s",
            [database],
        )
        confirm(self, outcome)

    with monkeypatch.context() as patch:
        patch.setattr(attempt, "_RECORDING_PAUSES", (0,))
        patch.setattr(attempt.Attempt, "confirm", go_down_then_confirm)
        assert "Its lock is still held" in gss("run", "all", status=1).output
    sql(postgres.url(), f"ALTER DATABASE {database} ALLOW_CONNECTIONS true")
    gss("locks", "release", "cdc_append", "--run-id", held()[0]["run_id"], "--reason", "the metadata was down")
    gss("run", "all")
    assert_each_row_once(modes, 100)


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.parametrize("setting", ["GSS_LAKE", "GSS_STAGING_DIR"])
def test_a_full_disk_publishes_nothing_and_says_so(source, tmp_path, small_disk, setting):
    os.environ[setting] = str(small_disk)
    apply_modes(tmp_path, MODES)
    deliver(source, 1, 10)
    gss("run", "all")
    deliver(source, 11, 80_000, body="md5(n::text) || md5((-n)::text)")
    assert "space" in gss("run", "all", status=1).output
    assert (set(statuses().values()), held()) == ({"FAILED"}, [])
    assert_each_row_once(MODES, 10)
    subprocess.run(["mount", "-o", "remount,size=500m", small_disk], check=True)
    gss("run", "all", "--failed")
    assert_each_row_once(MODES, 80_000)
