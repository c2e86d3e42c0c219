"""A whole estate, from its source to gold."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import dagster as dg
import pytest

from gss_assets.metadata import tables
from gss_assets.orchestration.instance import open_instance
from gss_assets_tests.support.bookshop import assert_gold_is_exact, open_bookshop
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.postgres import PASSWORD, sql
from gss_assets_tests.support.toy import query, rows, statuses


@pytest.fixture
def bookshop(tmp_path):
    return open_bookshop(tmp_path)


@pytest.mark.parametrize("dagster_storage", ["sqlite", "postgresql"])
def test_gold_is_exact_and_a_rerun_duplicates_nothing(store, bookshop, dagster_storage, request, home):
    if dagster_storage == "postgresql":
        os.environ["GSS_DAGSTER_POSTGRES_URL"] = url = request.getfixturevalue("postgres").new_database()
    for _ in range(2):
        gss("run", "closing")
        assert_gold_is_exact()
    counts = [query(f"SELECT count(*) FROM bronze.{table}") for table in ("receipt", "item", "reader")]
    assert counts == [["3"], ["4"], ["2"]]
    assert statuses("decision")["books.main.Shelf"] == "SKIP_FRESH"
    if dagster_storage == "postgresql":
        assert sql(url, "SELECT count(*) FROM runs WHERE status = 'SUCCESS'") == [(2,)]
        assert PASSWORD not in (home / "dagster-postgres" / "dagster.yaml").read_text()


def test_an_increment_shows_in_the_ledger_and_on_the_assets(bookshop):
    gss("run", "closing")
    with closing(sqlite3.connect(bookshop)) as db, db:
        db.execute("INSERT INTO Item VALUES (5, 2, '02', 12.50, 1)")
    gss("run", "closing")
    task = max(rows(tables.task_run, dataset="books.main.Item"), key=lambda task: task["start_ts"])
    assert (task["watermark_in"], task["watermark_out"], task["rows_inserted"]) == ("4", "5", 1)
    assert {row["input_table"] for row in rows(tables.lineage, task_name="by_subject")} == {
        "silver.sales",
        "bronze.shelf",
    }
    keys = [dg.AssetKey(["bronze", "books_main_Item"]), dg.AssetKey(["silver", "sales"])]
    with open_instance() as instance:
        lines, sales = (instance.get_latest_materialization_event(key).asset_materialization.metadata for key in keys)
    assert [lines[name].value for name in ("rows", "watermark", "decision")] == [1, "5", "PROCESS"]
    assert sales["dagster/column_schema"].value.columns[0].name == "serial"
    origins = sales["dagster/column_lineage"].value.deps_by_column["amount"]
    assert {(dep.asset_key, dep.column_name) for dep in origins} == {(keys[0], "Price"), (keys[0], "Copies")}


def test_dagsters_own_command_materializes_the_assets(bookshop, tmp_path):
    command = [sys.executable, "-m", "dagster", "asset", "materialize", "-m", "gss_assets.definitions", "--select", "*"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert_gold_is_exact()
