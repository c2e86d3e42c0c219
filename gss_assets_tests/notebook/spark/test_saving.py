import os
from unittest import mock

import pytest

from gss_assets import io
from gss_assets.errors import InputError


def test_a_new_table_goes_under_the_root_location_and_stays_there(spark, frame, table, rows_of, tmp_path):
    real_sql = spark.sql
    root = frame("item, value", f"'RootLocation', '{tmp_path}/root/'")

    def as_on_databricks(statement):
        return root if statement.startswith("DESCRIBE SCHEMA") else real_sql(statement)

    with mock.patch.object(spark, "sql", as_on_databricks):
        io.save_table_to_delta(spark, frame("old", "1"), *table.split("."))
        with pytest.raises(InputError, match="cannot name a folder"):
            io.save_table_to_delta(spark, frame("old", "1"), "spark_catalog", "default", "`..`")
    io.save_table_to_delta(spark, frame("`Nro. de póliza`", "'a'"), *table.split("."))
    io.save_table_to_delta(spark, frame("`Nro. de póliza`", "'b'"), *table.split("."), mode="append")
    assert rows_of(table) == [("a",), ("b",)]
    assert len(list(tmp_path.glob(f"root/{table.split('.')[2]}/_delta_log/*.json"))) == 3


def test_the_catalog_takes_the_environment_as_a_suffix(spark, frame):
    with pytest.raises(InputError, match=r"sales_dev\.s\.t cannot be written.*ENV"):
        io.save_table_to_delta(spark, frame("a", "1"), "sales", "s", "t")
    os.environ["ENV"] = "qa"
    with pytest.raises(InputError, match=r"sales_qa\.s\.t"):
        io.save_snapshot_to_delta(spark, frame("a", "1"), "sales", "s", "t", "a")


@pytest.mark.parametrize("period", ["timestamp'2026-01-0{} 10:00:00.000001'", "'o\\'{}'"])
def test_a_snapshot_replaces_its_period_and_no_other(spark, frame, table, rows_of, period):
    def save(*rows):
        snapshot = frame("v, `time key`", *(f"'{value}', {period.format(day)}" for value, day in rows))
        io.save_snapshot_to_delta(spark, snapshot, *table.split("."), snapshot_column="Time Key")

    save(("a", 1), ("b", 2), ("c", 3), ("d", 4))
    save(("x", 2), ("y", 3))
    assert [row[0] for row in rows_of(table)] == ["a", "d", "x", "y"]


def test_a_snapshot_without_a_period_is_refused(spark, frame, table):
    rows = frame("day", "1", "NULL")
    for snapshot, message in ((rows, "1 rows have a null day"), (rows.limit(0), "is empty")):
        with pytest.raises(InputError, match=message):
            io.save_snapshot_to_delta(spark, snapshot, *table.split("."), "day")
    assert not spark.catalog.tableExists(table)
