import pytest
from gss_spark_flow import io as their_io

from gss_assets import io
from gss_assets.errors import InputError, LoadError


def test_they_leave_the_rows_and_the_counts_that_gss_bi_udfs_does(spark, frame, table, rows_of):
    def write(library, name):
        counts = [library.write_merge(spark, frame("id, v, w", "1, 'a', 1", "2, 'b', 1"), name, "id")]
        counts += [library.write_append(frame("id, extra", "3, 'x'"), name)]
        counts += [library.write_merge(spark, frame("id, v, w", "2, 'no', 5", "4, 'd', 5"), name, ["id"], ["w"])]
        counts += [library.write_merge(spark, frame("id, v", "1, 'no'"), name, ["id"], insert_only=True)]
        merged = rows_of(name)
        counts += [library.write_overwrite(frame("other", "9"), name)]
        return counts, merged, rows_of(name)

    ours = write(io, table)
    assert ours[1] == [(1, "a", 1, None), (2, "b", 5, None), (3, None, None, "x"), (4, "d", 5, None)]
    spark.conf.set("spark.sql.sources.default", "delta")  # as on Databricks, which that library takes for granted
    try:
        assert ours == write(their_io, f"{table}_theirs")
    finally:
        spark.conf.unset("spark.sql.sources.default")


def test_a_merge_that_would_double_rows_is_refused(spark, frame, table):
    with pytest.raises(LoadError, match="differ have the key id=1"):
        io.write_merge(spark, frame("id, v", "1, 'a'", "1, 'b'"), table, "id")
    with pytest.raises(InputError, match="merge_keys is required"):
        io.write_merge(spark, frame("id", "1"), table, [])
    assert not spark.catalog.tableExists(table)
