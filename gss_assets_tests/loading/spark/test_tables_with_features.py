"""Tables that Spark users have given features of their own."""

from datetime import UTC, datetime

import pytest

from gss_assets.commit_log.trail import Trail
from gss_assets.errors import LoadError, LockLost
from gss_assets.lake.features import NeedsSpark
from gss_assets_tests.support.loading import Loader, Source, released_after


@pytest.mark.parametrize("feature", ["enableDeletionVectors", "enableRowTracking"])
def test_such_a_table_is_followed_through_a_restore_by_time_and_fenced(spark, feature, tmp_path, monkeypatch, caplog):
    loader = Loader("spark", Source(f"sqlite:///{tmp_path}/source.db"), monkeypatch)
    node = loader.dataset(watermark={"column": "seq", "type": "long"}, write={"mode": "merge", "keys": ["id"]})
    loader.source.run("CREATE TABLE t (id INTEGER, seq INTEGER); INSERT INTO t VALUES (1, 1), (2, 2)")
    Loader("local", loader.source, monkeypatch).run(node)
    table = f"delta.`{loader.lake.location('bronze.t')}`"
    spark.sql(f"ALTER TABLE {table} SET TBLPROPERTIES ('delta.{feature}' = 'true')")
    between = datetime.now(UTC)
    loader.source.run("UPDATE t SET seq = 3 WHERE id = 1")
    assert loader.run(node).warnings == ()
    spark.sql(f"RESTORE {table} TO TIMESTAMP AS OF '{between:%Y-%m-%d %H:%M:%S.%f}'")
    assert "after 2" in loader.run(node).warnings[0]
    loader.set_watermark(node, 1)
    assert (loader.run(node).counts.rows_out, loader.run(node).warnings) == (0, ())
    loader.source.run("UPDATE t SET seq = 4 WHERE id = 1")
    with pytest.raises(LockLost):
        loader.run(node, before=released_after(loader, 1)[0])
    if feature == "enableRowTracking":
        assert "Only Spark can write to it" in caplog.text
    else:
        assert sorted(map(tuple, spark.table(table).collect())) == [(1, 3), (2, 2)]


def test_rows_under_deletion_vectors_are_neither_counted_nor_read(spark, loader):
    loader.engine_name, table = "local", f"delta.`{loader.lake.location('bronze.t')}`"
    rows = "SELECT id, IF(id = 4, double('nan'), 5) AS v FROM range(0, 10, 1, 2)"
    spark.sql(f"CREATE TABLE {table} USING delta TBLPROPERTIES ('delta.enableDeletionVectors' = 'true') AS {rows}")
    spark.sql(f"DELETE FROM {table} WHERE id < 3")
    assert (loader.lake.open("bronze.t").count(), len(loader.lake.open("bronze.t").files)) == (7, 2)
    loader.run(loader.dataset("gold.t", sql="SELECT id FROM bronze.t WHERE v = 5"))
    assert loader.column("id", "gold.t") == [3, 5, 6, 7, 8, 9]
    counts = loader.run(loader.dataset(sql="SELECT 1 AS id, 1::double AS v")).counts
    assert (counts.rows_deleted, counts.target_rows_total) == (7, 1)


def made_by_spark(spark, loader, clause):
    """bronze.t, with one row."""
    table = f"delta.`{loader.lake.location('bronze.t')}`"
    rows = "SELECT 1L AS id, 'a' AS v, named_struct('x', 1L) AS nested"
    spark.sql(f"CREATE TABLE {table} USING delta {clause} AS {rows}")
    loader.engine_name = "local"
    return lambda: sorted(map(tuple, spark.sql(f"SELECT id, v, nested.x FROM {table}").collect()))


def test_a_column_mapped_table_takes_appends_but_no_new_column(spark, loader):
    read_by_spark = made_by_spark(spark, loader, "TBLPROPERTIES ('delta.columnMapping.mode' = 'name')")
    for columns in ("2::bigint AS id, 'b' AS v, {'x': 2::bigint} AS nested", "'c' AS V, 3::int AS id"):
        loader.run(loader.dataset(sql=f"SELECT {columns}", write={"mode": "append"}))
    with pytest.raises(NeedsSpark, match=r"column mapping.*`spark`"):
        loader.run(loader.dataset(sql="SELECT 4 AS id, 4 AS added", write={"mode": "append"}))
    assert read_by_spark() == [(1, "a", 1), (2, "b", 2), (3, "c", None)]


@pytest.mark.parametrize(
    ("clause", "feature"),
    [
        ("CLUSTER BY (id)", "liquid clustering"),
        ("TBLPROPERTIES ('delta.enableRowTracking' = 'true')", "row tracking"),
        ("TBLPROPERTIES ('delta.enableTypeWidening' = 'true')", "type widening"),
    ],
)
def test_a_feature_that_needs_spark_is_named_and_that_engine_loads_it(spark, loader, clause, feature):
    read_by_spark = made_by_spark(spark, loader, clause)
    loader.source.run("CREATE TABLE t (id INTEGER, v TEXT); INSERT INTO t VALUES (2, 'b')")
    merge = {"write": {"mode": "merge", "keys": ["id"]}}
    refused = [merge, {"write": {"mode": "append"}}, {}]
    if feature == "type widening":
        refused.append({"target": "gold.t", "sql": "SELECT id FROM bronze.t"})
    for contract in refused:
        with pytest.raises(NeedsSpark, match=rf"bronze/t has {feature}, .*`spark`"):
            loader.run(loader.dataset(**contract))
    loader.engine_name = "spark"
    loader.run(loader.dataset(**merge))
    assert read_by_spark() == [(1, "a", 1), (2, "b", None)]


def test_an_append_only_table_says_why_it_is_not_overwritten(spark, loader):
    made_by_spark(spark, loader, "TBLPROPERTIES ('delta.appendOnly' = 'true')")
    with pytest.raises(LoadError, match=r"delta\.appendOnly.*`mode: append`"):
        loader.run(loader.dataset(sql="SELECT 2 AS id"))


@pytest.mark.parametrize("feature", ["enableDeletionVectors", "enableRowTracking"])
def test_a_load_of_such_a_table_is_undone(spark, loader, feature):
    node = loader.dataset(watermark={"column": "seq", "type": "long"}, write={"mode": "merge", "keys": ["id"]})
    loader.source.run("CREATE TABLE t (id INTEGER, seq INTEGER); INSERT INTO t VALUES (1, 1), (2, 2)")
    loader.engine_name, table = "local", f"delta.`{loader.lake.location('bronze.t')}`"
    loader.run(node)
    spark.sql(f"ALTER TABLE {table} SET TBLPROPERTIES ('delta.{feature}' = 'true')")
    loader.engine_name = "spark"
    loader.source.run("UPDATE t SET seq = 3 WHERE id = 1")
    loader.run(node)
    loader.undo(node)
    assert (sorted(map(tuple, spark.table(table).collect())), loader.watermark(node)) == ([(1, 1), (2, 2)], "2")
    later = Trail(loader.lake.open("bronze.t")).since_last_load("loads::bronze.t")
    assert [entry for entry in later if entry.is_edit_by_another_than("loads::bronze.t")] == []
    loader.undo(node, loader.runs(node)[0])
    assert (loader.rows(), Trail(loader.lake.open("bronze.t")).was_emptied_by_undo) == ([], True)
