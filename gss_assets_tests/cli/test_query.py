from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from gss_assets.environment import Environment
from gss_assets.loading.handwritten import write_table
from gss_assets.model.load import WriteSpec
from gss_assets_tests.support.commands import gss


@pytest.fixture(autouse=True)
def tables():
    lake = Environment.from_settings().lake
    rows = pa.table({"name": ["", None, 'a,"b"'], "amount": [Decimal("1.50")] * 3})
    for day in (1, 2):
        write_table(lake, rows, "bronze.t", WriteSpec(mode="snapshot"), date(2026, 3, day))
    write_table(lake, pa.table({"at": [datetime.min.replace(tzinfo=UTC)]}), "main_lake.gold.t", WriteSpec(), date.min)


def test_csv_is_exact_and_keeps_empty_text_apart_from_null():
    sql = "SELECT name, amount FROM bronze.t WHERE SnapshotDate = '2026-03-01' ORDER BY name;"
    assert gss("query", sql, "--csv").stdout == 'name,amount\n"",1.50\n"a,""b""",1.50\n,1.50\n'


def test_every_snapshot_is_visible_and_order_is_kept():
    sql = "WITH n AS (SELECT SnapshotDate d, count(*) FROM Bronze.T GROUP BY d) SELECT *, 1 d FROM n ORDER BY 1 DESC"
    assert gss("query", sql, "--csv").stdout.splitlines()[1:] == ["2026-03-02,3,1", "2026-03-01,3,1"]


def test_a_table_is_printed_for_people():
    assert "0001-01-01 00:00:00+00" in gss("query", "FROM main_lake.gold.t").stdout


def test_tables_can_be_listed_and_described():
    assert "bronze,t" in gss("query", "SELECT table_schema, table_name FROM information_schema.tables", "--csv").stdout
    assert 'amount,"DECIMAL(3,2)"' in gss("query", "DESCRIBE bronze.t", "--csv").stdout
    assert "gss_" not in gss("query", "SHOW ALL TABLES").stdout


def test_long_results_say_that_they_were_cut():
    assert "--csv prints them all" in gss("query", "FROM range(5000)").stderr


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT * FROM bronze.tt", "Did you mean 'bronze.t'"),
        ("SELECT nme FROM bronze.t", '"nme" not found'),
        ("SELEC 1", "syntax error"),
        ("DELETE FROM bronze.t", "exactly one query"),
        ("", "exactly one query"),
    ],
)
def test_a_bad_query_is_bad_input(sql, message):
    assert message in gss("query", sql, status=2).stderr


def test_show_tables_lists_the_lake_by_the_names_that_queries_use():
    assert gss("query", "SHOW TABLES;", "--csv").stdout.split() == ["name", "bronze.t", "main_lake.gold.t"]
