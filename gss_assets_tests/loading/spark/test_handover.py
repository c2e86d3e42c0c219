"""Each engine reads and continues the tables that the other wrote."""

from datetime import date, timedelta
from decimal import Decimal

import pytest

from gss_assets.operations.maintenance import maintain_table
from gss_assets_tests.support.loading import DAY

BY_SEQ = {"watermark": {"column": "seq", "type": "long"}}


@pytest.mark.parametrize(
    "write", [{"mode": "append"}, {"mode": "scd2", "keys": ["id"]}], ids=lambda write: write["mode"]
)
def test_each_engine_recovers_the_others_crash(loader, write):
    loader.source.run("CREATE TABLE t (id INTEGER, seq INTEGER)")
    node = loader.dataset(write=write, **BY_SEQ)
    for seq, loader.engine_name in enumerate(("spark", "local", "spark", "local"), start=1):
        loader.source.run(f"DELETE FROM t; INSERT INTO t VALUES (1, {seq})")
        outcome = loader.run(node, DAY + timedelta(days=seq), crash_after_commit=seq < 4)
        assert seq == 1 or f"Recovered the watermark {seq - 1}" in outcome.warnings[0]
        maintain_table(loader.lake, "bronze.t")
    assert (loader.column("seq"), loader.watermark(node)) == ([1, 2, 3, 4], "4")
    table = loader.lake.open("bronze.t").delta
    assert (table.protocol().min_reader_version, table.protocol().min_writer_version) == (1, 2)
    assert table.metadata().configuration == {"delta.enableExpiredLogCleanup": "false"}


@pytest.mark.parametrize(("first", "second"), [("local", "spark"), ("spark", "local")])
def test_statistics_written_by_one_engine_hide_no_row_from_the_other(loader, first, second):
    rows = """SELECT CAST(k AS DECIMAL(18,2)) AS id, repeat('z', 70) || k AS name,
        TIMESTAMPTZ '9999-12-31 23:59:59.999999+00' AS until, $v AS v FROM (VALUES ('1234567890123456.01')) AS x(k)"""
    node = loader.dataset(sql=rows, write={"mode": "merge", "keys": ["id", "name", "until"]})
    for loader.engine_name in (first, second):
        loader.run(node, v=loader.engine_name)
    assert loader.rows("bronze.t", "v") == [(second,)]
    loader.engine_name = first
    exact = "id = 1234567890123456.01 AND name > repeat('z', 70) AND until > TIMESTAMPTZ '9999-12-31 23:59:59.9995+00'"
    loader.run(loader.dataset("silver.x", sql=f"SELECT id FROM bronze.t WHERE {exact}"))
    assert loader.rows("silver.x") == [(Decimal("1234567890123456.01"),)]


def test_a_filter_on_spark_finds_a_decimal_that_the_local_engine_wrote(loader):
    loader.engine_name = "local"
    loader.run(loader.dataset(sql="SELECT 1234567890123456.01 AS id"))
    loader.engine_name = "spark"
    loader.run(loader.dataset("silver.x", sql="SELECT * FROM bronze.t WHERE id = 1234567890123456.01"))
    assert len(loader.rows("silver.x")) == 1


def test_a_snapshot_of_one_engine_is_replaced_by_the_other(loader):
    node = loader.dataset(sql="SELECT $v AS v", write={"mode": "snapshot"})
    later = date(2026, 3, 2)
    for loader.engine_name, day in (("local", DAY), ("spark", later), ("spark", DAY), ("local", later)):
        loader.run(node, day, v=loader.engine_name)
    assert loader.rows() == [("local", later), ("spark", DAY)]
