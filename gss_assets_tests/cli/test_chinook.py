"""Gold tables that were worked out elsewhere from the Chinook database."""

import os
import shutil

import pytest

from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.needs import reference
from gss_assets_tests.support.toy import query, statuses


@pytest.fixture
def chinook(tmp_path):
    database = shutil.copyfile(reference("chinook", "chinook.sqlite"), tmp_path / "chinook.sqlite")
    os.environ["CHINOOK_URL"] = f"sqlite:///{database}"
    return database


def assert_gold_is_exact():
    for table, order in (("sales_by_country", "country"), ("sales_by_genre", "genre, year")):
        printed = gss("query", f"SELECT * FROM gold.{table} ORDER BY {order}", "--csv").stdout
        assert printed.splitlines() == reference("chinook", f"{table}.csv").read_text().splitlines()


def test_gold_is_exact_and_a_rerun_duplicates_nothing(chinook, store):
    gss("apply", reference("chinook", "contracts"))
    for _ in range(2):
        gss("run", "sales_daily")
        assert_gold_is_exact()
    counts = [query(f"SELECT count(*) FROM bronze.{table}") for table in ("invoice", "invoice_line", "customer")]
    assert counts == [["412"], ["2240"], ["59"]]
    assert statuses("decision")["chinook.main.Genre"] == "SKIP_FRESH"
