"""`gss history` and `gss undo`, on a small estate, as an operator uses them."""

import json
import os
import shlex
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from deltalake import DeltaTable

from gss_assets.environment import Environment
from gss_assets.metadata import additions, tables
from gss_assets.operations.audit import audit
from gss_assets.orchestration.location import build_definitions
from gss_assets_tests.support import manual
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.estates import apply_yaml
from gss_assets_tests.support.toy import held, query, rows, statuses

CONTRACT = """
template_version: "1.1"
connections:
  mill: {type: sqlite, url_env: MILL_URL}
pipelines:
  ingest: {layer: bronze, engine: local}
  model: {layer: gold, engine: local}
datasets:
  - pipeline: ingest
    dataset: sacks
    source: {connection: mill, table: sacks}
    watermark: {column: id, type: long}
    target: bronze.sacks
    write: {mode: append}
    checks: [{sql: kilos > 0, on_failure: quarantine}]
  - pipeline: model
    dataset: total
    sql: SELECT sum(kilos) AS kilos FROM bronze.sacks
    target: gold.total
    policy: {min_interval_minutes: 600}
groups:
  daily:
    targets: [{pipeline: model}]
"""
_KILLED = """
import os, signal, sys
from gss_assets.cli import main
from gss_assets.lake.rollback import SideTable
SideTable.remove_rows = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
main(sys.argv[1:])
"""


class Mill:
    def __init__(self, folder):
        self.folder = folder
        os.environ["MILL_URL"] = f"sqlite:///{folder}/mill.db"
        self.change("CREATE TABLE sacks (id INTEGER, kilos INTEGER)")
        apply_yaml(folder / "contracts", CONTRACT)
        self.good = self.load("(1, 10), (2, 20), (3, 0)")
        self.bad = self.load("(4, 4000), (5, -5)", "--force")

    def change(self, script):
        with closing(sqlite3.connect(self.folder / "mill.db")) as db:
            db.executescript(script)

    def load(self, values, *options):
        self.change(f"INSERT INTO sacks VALUES {values}")
        gss("run", "daily", *options)
        return history("sacks")[0]["run_id"]


@pytest.fixture
def mill(tmp_path):
    return Mill(tmp_path)


def history(dataset):
    return json.loads(gss("history", dataset, "--json").stdout)


def findings():
    return {finding.kind: finding.message for finding in audit(Environment.from_settings(), None)}


def state():
    ids = [query(f"SELECT id FROM {table} ORDER BY 1") for table in ("bronze.sacks", "quarantine.bronze_sacks")]
    return *map("".join, ids), query("FROM gold.total"), statuses("watermark")["sacks"]


GOOD, BAD = ("12", "3", ["30"], "3"), ("124", "35", ["4030"], "5")


def test_the_runbook_takes_a_bad_load_back_and_everything_tells_the_truth(store, mill):
    assert [
        (load["status"], load["version"], load["rows_inserted"], load["watermark"]) for load in history("sacks")
    ] == [
        ("SUCCESS", 1, 1, "5"),
        ("SUCCESS", 0, 2, "3"),
    ]
    ledger = rows(tables.task_run), rows(tables.run)
    names = {"DATASET": "sacks", "RUN_ID": mill.bad[:8], "GROUP": "daily"}
    listing, changes, dry_run, undo, *afterwards = manual.commands("docs/runbooks/UNDO-01.md", **names)
    assert mill.bad in gss(*listing).stdout
    assert "4000" in gss("query", changes[1].replace("orders", "sacks")).stdout
    assert "from 3 rows to 2" in gss(*dry_run).stdout
    assert (state(), rows(additions.undo)) == (BAD, [])
    assert "The watermark goes from 5 to 3" in gss(*undo).stdout
    assert (state(), held(), findings(), (rows(tables.task_run), rows(tables.run))) == (GOOD, [], {}, ledger)
    assert statuses() == {"sacks": "UNDONE", "total": "UNDONE"}
    assert [load["undo"] and load["undo"]["reason"] for load in history("gold.total")] == [undo[-1], None]
    assert "would run" in (why := gss("why", "total").stdout) and undo[-1] in why
    assert "nothing left to take back" in gss(*undo).stdout
    mill.change("UPDATE sacks SET kilos = 40 WHERE id = 4; UPDATE sacks SET kilos = 5 WHERE id = 5")
    for command in afterwards:
        assert "Warning" not in gss(*command).output
    assert state() == ("1245", "3", ["75"], "5")
    gss(*undo)
    assert state() == ("1245", "3", ["75"], "5")


def test_later_loads_go_only_when_asked_and_a_created_table_is_left_empty(mill):
    refusal = gss("undo", mill.good, "--reason", "wrong scales", status=2).stderr
    assert f"sacks (ingest): run {mill.bad}" in refusal and "--and-later" in refusal
    assert (state(), held()) == (BAD, [])
    gss("undo", mill.good, "--reason", "wrong scales", "--and-later")
    assert state() == ("", "", [], None)
    assert "all of its loads were undone" in findings()["never_succeeded"]
    assert "blocked if launched alone" in (why := gss("why", "total").stdout) and "never been loaded" not in why
    gss("run", "daily")
    assert (state(), findings()) == (BAD, {})


def test_a_descendant_that_another_run_built_is_named_and_due(mill):
    worse = mill.load("(6, 600)", "--only", "sacks")
    gss("run", "daily", "--only", "total", "--force")
    assert "Now stale:\n  total (model)" in gss("undo", worse, "--reason", "a test sack").stdout
    assert "(a test sack)" in statuses("warnings")["total"][0]
    gss("run", "daily", "--only", "total")
    assert (state(), statuses("warnings")["total"]) == (BAD, [])
    assert "total (model)" in gss("undo", mill.bad, "--only", "sacks", "--reason", "that one too").stdout
    assert state() == ("12", "3", ["4030"], "3")


def test_a_vacuumed_file_is_found_before_anything_changes(mill, home):
    DeltaTable(home / "lake/gold/total").vacuum(0, dry_run=False, enforce_retention_duration=False)
    assert "version 0 of gold.total have been vacuumed" in gss("undo", mill.bad, "--reason", "x", status=2).stderr
    assert (state(), rows(additions.undo)) == (BAD, [])
    assert "vacuumed" in gss("query", "FROM gold.total AT (VERSION => 0)", status=2).stderr


def test_a_killed_undo_holds_loads_off_and_is_finished_by_running_it_again(mill):
    command = [sys.executable, "-c", _KILLED, "undo", mill.bad, "--reason", "it's wrong"]
    assert subprocess.run(command, check=False).returncode == -signal.SIGKILL
    assert state() == ("12", "35", ["4030"], "5")
    assert "That is an undo" in gss("watermark", "set", "sacks", "1", "--reason", "x", status=1).stderr
    gss(*shlex.split(findings()["undo_unfinished"].partition("with: gss ")[2]))
    assert (state(), held(), findings()) == (GOOD, [], {})


def test_bad_input_and_another_lake_change_nothing(mill, tmp_path):
    for arguments, words in [
        ((mill.bad,), "needs a reason"),
        ((mill.bad[:2], "--reason", "x"), "at least 4"),
        (("%%%%", "--reason", "x"), "There is no run"),
        ((mill.bad, "--only", "sack", "--reason", "x"), "Did you mean 'sacks'"),
    ]:
        assert words in gss("undo", *arguments, status=2).stderr
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GSS_LAKE", str(tmp_path / "elsewhere"))
        assert "Check GSS_LAKE" in gss("undo", mill.bad, "--reason", "x", status=2).stderr
    with Environment.from_settings().store.write() as db:
        db.execute(additions.execution.insert(), {"execution_id": f"{mill.bad[:8]}-twin"})
    assert "2 runs begin with" in gss("undo", mill.bad[:8], "--reason", "x", status=2).stderr
    assert state() == BAD
    assert mill.bad in gss("undo", statuses("run_id")["sacks"], "--dry-run").stdout


def test_a_query_reads_earlier_versions(mill):
    both = 'SELECT sacks.id FROM bronze.sacks ANTI JOIN Bronze."sacks" AS old at(version=>0) USING (id)'
    assert query(both) == query("SELECT max(s.id) FROM bronze.sacks AT (VERSION => 1) s") == ["4"]
    assert query("SELECT total.kilos, 'a.b AT (VERSION => 9)' FROM gold.total /* . */ AT (VERSION => 0)") == [
        "30,a.b AT (VERSION => 9)"
    ]
    for clause, words in [
        ("VERSION => 7", "its newest is 1"),
        ("VERSION => -1", "as in"),
        ("TIMESTAMP => now()", "as in"),
    ]:
        assert words in gss("query", f"FROM gold.total AT ({clause})", status=2).stderr


def test_the_job_in_the_ui(mill):
    job = build_definitions().resolve_job_def("gss_undo")

    def launch(**config):
        return job.execute_in_process({"ops": {"gss_undo_run": {"config": config}}}, raise_on_error=False)

    refused = launch(run_id=mill.good[:8], reason="no")
    assert "`and_later`" in refused.failure_data_for_node("gss_undo_run").user_failure_data.description
    assert launch(run_id=mill.bad[:8], reason="a look", dry_run=True).success and state() == BAD
    done = launch(run_id=mill.bad[:8], reason="wrong")
    assert (state(), history("sacks")[0]["undo"]["person"]) == (GOOD, f"Dagster run {done.run_id}")
    assert {seen.asset_key.path[1] for seen in done.asset_observations_for_node("gss_undo_run")} == {"sacks", "total"}
