"""The tutorial, step by step, with its figures held to PostgreSQL's own."""

import os
import re
import shlex
from pathlib import Path

import pytest

from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.needs import CHECKOUT
from gss_assets_tests.support.postgres import sql
from gss_assets_tests.support.toy import query

# A block, and the file that the sentence before it says to save it as.
BLOCK = re.compile(r"(?:this as `([^`]+)`:\n\n)?```(\w+)\n(.*?)```", re.DOTALL)
REMEMBER_SEGMENTS = """
    CREATE TABLE IF NOT EXISTS segments AS SELECT id, segment, date '1900-01-01' AS changed_on FROM customers;
    INSERT INTO segments SELECT id, segment, changed_on FROM customers"""
IN_POSTGRESQL = """
    SELECT concat_ws(',', ordered_on, id, segment, count(*), sum(amount)) FROM (
        SELECT ordered_on, customer_id AS id, amount, (
            SELECT segment FROM segments s WHERE s.id = customer_id AND changed_on <= ordered_on
            ORDER BY changed_on DESC LIMIT 1)
        FROM orders WHERE status = 'paid') o
    GROUP BY ordered_on, id, segment ORDER BY 1"""
IN_THE_LAKE = """
    SELECT ordered_on, id, segment, orders, revenue
    FROM gold.fact_sales LEFT JOIN gold.dim_customer ON customer_key = surrogate_key ORDER BY 1, 2"""


@pytest.mark.parametrize("engine", ["local", "spark"])
def test_the_tutorial(engine, database_url, tmp_path, monkeypatch, request):
    if engine == "spark":
        request.getfixturevalue("spark")
    monkeypatch.chdir(tmp_path)
    os.environ["SHOP_URL"], printed, compared = database_url, "", 0
    Path("contracts").mkdir()
    for file, language, text in BLOCK.findall((CHECKOUT / "docs/tutorial.md").read_text()):
        if file:
            Path(file).write_text(text.replace("gold, engine: local", f"gold, engine: {engine}"))
        elif language == "sql":
            sql(database_url, text)
        elif language == "csv":
            assert printed == text
        elif language == "text":
            assert text in printed
        for line in text.splitlines() if language == "console" else ():
            printed = gss(*shlex.split(line)[2:]).stdout
            if line == "$ gss run star":
                sql(database_url, REMEMBER_SEGMENTS)
                assert query(IN_THE_LAKE) == [row for (row,) in sql(database_url, IN_POSTGRESQL)]
                compared += 1
    assert compared == 3
