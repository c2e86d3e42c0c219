import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import dagster as dg
import pytest

from gss_assets.metadata import tables
from gss_assets.orchestration.instance import open_instance
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.needs import reference
from gss_assets_tests.support.postgres import PASSWORD, sql
from gss_assets_tests.support.toy import query, rows, statuses


@pytest.fixture
def chinook(tmp_path):
    database = shutil.copyfile(reference("chinook", "chinook.sqlite"), tmp_path / "chinook.sqlite")
    os.environ["CHINOOK_URL"] = f"sqlite:///{database}"
    return database


def assert_gold_is_exact():
    for table, order in (("sales_by_country", "country"), ("sales_by_genre", "genre, year")):
        printed = gss("query", f"SELECT * FROM gold.{table} ORDER BY {order}", "--csv").stdout
        assert printed.splitlines() == reference("chinook", f"{table}.csv").read_text().splitlines()


@pytest.mark.parametrize("dagster_storage", ["sqlite", "postgresql"])
def test_gold_is_exact_and_a_rerun_duplicates_nothing(chinook, store, dagster_storage, request, home):
    if dagster_storage == "postgresql":
        os.environ["GSS_DAGSTER_POSTGRES_URL"] = url = request.getfixturevalue("postgres").new_database()
    gss("apply", reference("chinook", "contracts"))
    for _ in range(2):
        gss("run", "sales_daily")
        assert_gold_is_exact()
    counts = [query(f"SELECT count(*) FROM bronze.{table}") for table in ("invoice", "invoice_line", "customer")]
    assert counts == [["412"], ["2240"], ["59"]]
    assert statuses("decision")["chinook.main.Genre"] == "SKIP_FRESH"
    if dagster_storage == "postgresql":
        assert sql(url, "SELECT count(*) FROM runs WHERE status = 'SUCCESS'") == [(2,)]
        assert PASSWORD not in (home / "dagster-postgres" / "dagster.yaml").read_text()


def test_an_increment_shows_in_the_ledger_and_on_the_assets(chinook):
    gss("apply", reference("chinook", "contracts"))
    gss("run", "sales_daily")
    with closing(sqlite3.connect(chinook)) as db, db:
        db.execute("INSERT INTO InvoiceLine VALUES (2241, 1, 1, 0.99, 1)")
    gss("run", "sales_daily")
    task = max(rows(tables.task_run, dataset="chinook.main.InvoiceLine"), key=lambda task: task["start_ts"])
    assert (task["watermark_in"], task["watermark_out"], task["rows_inserted"]) == ("2240", "2241", 1)
    assert {row["input_table"] for row in rows(tables.lineage, task_name="sales_by_genre")} == {
        "silver.sales",
        "bronze.genre",
    }
    keys = [dg.AssetKey(["bronze", "chinook_main_InvoiceLine"]), dg.AssetKey(["silver", "sales"])]
    with open_instance() as instance:
        lines, sales = (instance.get_latest_materialization_event(key).asset_materialization.metadata for key in keys)
    assert [lines[name].value for name in ("rows", "watermark", "decision")] == [1, "2241", "PROCESS"]
    assert sales["dagster/column_schema"].value.columns[0].name == "line_id"
    origins = sales["dagster/column_lineage"].value.deps_by_column["amount"]
    assert {(dep.asset_key, dep.column_name) for dep in origins} == {(keys[0], "UnitPrice"), (keys[0], "Quantity")}


def test_dagsters_own_command_materializes_the_assets(chinook, tmp_path):
    gss("apply", reference("chinook", "contracts"))
    command = [sys.executable, "-m", "dagster", "asset", "materialize", "-m", "gss_assets.definitions", "--select", "*"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert_gold_is_exact()
