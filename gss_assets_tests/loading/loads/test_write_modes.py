from datetime import date
from decimal import Decimal

import pytest

from gss_assets.errors import LoadError
from gss_assets.model.outcome import Counts
from gss_assets_tests.support.loading import DAY

NEXT_DAY = date(2026, 3, 2)
MERGE = {"mode": "merge", "keys": ["id"]}
MODES = [{"mode": "snapshot"}, {"mode": "overwrite"}, {"mode": "append"}, MERGE, {"mode": "scd2", "keys": ["id"]}]
each_mode = pytest.mark.parametrize("write", MODES, ids=lambda write: write["mode"])


@pytest.fixture(autouse=True)
def two_rows(loader):
    loader.source.run("CREATE TABLE t (id INTEGER, name TEXT); INSERT INTO t VALUES (1, 'a'), (2, 'b')")


def test_a_snapshot_rerun_replaces_its_own_date_and_no_other(loader):
    node = loader.dataset(write={"mode": "snapshot"})
    loader.run(node)
    loader.run(node, NEXT_DAY)
    loader.source.run("DELETE FROM t WHERE id = 1")
    outcome = loader.run(node, NEXT_DAY)
    assert loader.rows() == [(1, "a", DAY), (2, "b", DAY), (2, "b", NEXT_DAY)]
    assert outcome.counts == Counts(1, 1, 1, 0, 2, 3)


def test_an_empty_snapshot_replaces_its_date_and_is_what_readers_see(loader):
    node = loader.dataset(write={"mode": "snapshot"})
    loader.run(node)
    loader.run(node, NEXT_DAY)
    loader.source.run("DELETE FROM t")
    loader.run(node, NEXT_DAY)
    assert loader.rows() == [(1, "a", DAY), (2, "b", DAY)]
    counted = loader.dataset("silver.n", sql="SELECT count(*) AS n FROM bronze.t")
    for day, expected in ((DAY, 2), (NEXT_DAY, 0), (date(2026, 4, 1), 0)):
        loader.run(counted, day)
        assert loader.column("n", "silver.n") == [expected]


def test_overwrite_replaces_every_row_and_append_adds_them(loader):
    for mode, expected in (("overwrite", [1, 2]), ("append", [1, 1, 2, 2])):
        node = loader.dataset(f"bronze.{mode}", write={"mode": mode})
        loader.run(node)
        loader.run(node, NEXT_DAY)
        assert loader.column("id", f"bronze.{mode}") == expected


def test_merge_counts_only_rows_that_change(loader):
    node = loader.dataset(write=MERGE)
    loader.run(node)
    loader.source.run("UPDATE t SET name = NULL WHERE id = 2; INSERT INTO t VALUES (3, 'c')")
    assert loader.run(node).counts == Counts(3, 2, 1, 1, 0, 3)
    assert loader.rows() == [(1, "a"), (2, None), (3, "c")]
    version = loader.version()
    assert loader.run(node).counts == Counts(3, 0, 0, 0, 0, 3)
    assert loader.version() == version


@pytest.mark.parametrize("key", [1, 7], ids=["a stored key", "a new key"])
def test_a_repeated_key_without_an_order_is_an_error_naming_it(loader, key):
    node = loader.dataset(write=MERGE)
    loader.run(node)
    loader.source.run(f"DELETE FROM t; INSERT INTO t VALUES ({key}, 'x'), ({key}, 'y')")
    with pytest.raises(LoadError, match=f"id={key}.*order_by"):
        loader.run(node)
    assert loader.rows() == [(1, "a"), (2, "b")]


def test_the_newest_of_repeated_keys_wins(loader):
    node = loader.dataset(write=MERGE | {"order_by": "name"})
    loader.run(node)
    loader.source.run("INSERT INTO t VALUES (1, 'c'), (1, 'b'), (7, 'y'), (7, NULL), (7, 'y'), (7, 'x')")
    loader.run(node)
    assert loader.rows() == [(1, "c"), (2, "b"), (7, "y")]


def test_different_rows_that_tie_on_the_order_are_an_error(loader):
    node = loader.dataset(query="SELECT 1 AS id, name, 5 AS seen FROM t", write=MERGE | {"order_by": "seen"})
    with pytest.raises(LoadError, match=r"id=1.*same .seen"):
        loader.run(node)


def test_an_older_version_never_replaces_a_newer_one(loader):
    node = loader.dataset(write=MERGE | {"order_by": "name"})
    loader.run(node)
    loader.source.run("UPDATE t SET name = 'a' WHERE id = 2")
    assert "1 rows were not applied" in loader.run(node).warnings[0]
    assert loader.rows() == [(1, "a"), (2, "b")]


def test_a_null_key_is_an_error(loader):
    loader.source.run("INSERT INTO t VALUES (NULL, 'c')")
    with pytest.raises(LoadError, match="1 rows have a null key"):
        loader.run(loader.dataset(write=MERGE))
    assert not loader.lake.exists("bronze.t")


def test_a_large_decimal_key_is_merged_and_found_exactly(loader):
    loader.source.run("CREATE TABLE one (x INT); INSERT INTO one VALUES (1)")
    rows = "SELECT CAST(k AS DECIMAL(18,2)) AS id, $v AS v FROM (VALUES ('1.00'), ('1234567890123456.01')) AS x(k)"
    for value in ("old", "new"):
        loader.run(loader.dataset(sql=rows, write=MERGE), v=value)
    loader.run(loader.dataset("silver.x", sql="SELECT * FROM bronze.t WHERE id = 1234567890123456.01"))
    assert loader.rows("silver.x") == [(Decimal("1234567890123456.01"), "new")]


@each_mode
def test_a_new_source_column_is_added(loader, write):
    node = loader.dataset(write=write)
    loader.run(node)
    loader.source.run("ALTER TABLE t ADD email TEXT; UPDATE t SET email = 'b@x' WHERE id = 2")
    assert ("email", "string") in loader.run(node, NEXT_DAY).columns
    assert set(loader.rows("bronze.t", "id", "email")) - {(2, None)} == {(1, None), (2, "b@x")}
    assert [name for name in loader.lake.read("bronze.t").column_names if name.startswith("_")] == []


@each_mode
def test_an_incompatible_type_fails_by_name_and_changes_nothing(loader, write):
    loader.run(loader.dataset(write=write))
    version = loader.version()
    with pytest.raises(LoadError, match="column name is string there and bigint in this load"):
        loader.run(loader.dataset(query="SELECT id, id AS name FROM t", write=write), NEXT_DAY)
    assert loader.version() == version


@each_mode
def test_an_empty_first_load_makes_the_table(loader, write):
    node = loader.dataset(query="SELECT * FROM t WHERE id > $above", write=write)
    loader.run(node, above=5)
    assert loader.rows() == []
    loader.run(node, above=1)
    assert loader.column() == [2]


@each_mode
def test_tables_keep_the_lowest_protocol_and_names_that_spark_accepts(loader, write):
    loader.source.run("""ALTER TABLE t ADD "Año de (alta)" DATETIME DEFAULT '2026-01-02 03:04:05'""")
    node = loader.dataset(write=write)
    loader.run(node)
    loader.source.run("""UPDATE t SET "Año de (alta)" = '2027-01-01'""")
    outcome = loader.run(node, NEXT_DAY)
    protocol = loader.lake.open("bronze.t").delta.protocol()
    assert (protocol.min_reader_version, protocol.min_writer_version) == (1, 2)
    assert ("Año_de__alta_", "timestamp") in outcome.columns


def test_names_that_would_collide_are_an_error(loader):
    with pytest.raises(LoadError, match="'a b' and 'A_B'"):
        loader.run(loader.dataset(query='SELECT id AS "a b", name AS A_B FROM t'))


def test_a_dropped_column_keeps_its_old_values_in_a_merge(loader):
    loader.run(loader.dataset(query="SELECT *, 1 AS n FROM t", write=MERGE))
    outcome = loader.run(loader.dataset(query="SELECT id + 1 AS id, 2 AS n FROM t", write=MERGE))
    assert loader.rows() == [(1, "a", 1), (2, "b", 2), (3, None, 2)]
    assert "no column name" in outcome.warnings[0]


def test_a_number_that_does_not_fit_the_stored_type_is_an_error(loader):
    def load(value, kind):
        loader.run(loader.dataset(sql=f"SELECT CAST({value} AS {kind}) AS amount", write={"mode": "append"}))

    load(1.25, "DECIMAL(5,2)")
    load(2.5, "DECIMAL(9,3)")
    with pytest.raises(LoadError, match=r"amount.*decimal\(5,2\)"):
        load(2.555, "DECIMAL(9,3)")
    assert loader.column("amount") == [Decimal("1.25"), Decimal("2.50")]


def test_on_schema_change_can_refuse_new_columns_or_replace_types(loader):
    loader.run(loader.dataset())
    with pytest.raises(LoadError, match="column extra is new"):
        loader.run(loader.dataset(query="SELECT *, 1 AS extra FROM t", write={"on_schema_change": "fail"}))
    loader.run(loader.dataset(query="SELECT id AS name FROM t", write={"on_schema_change": "replace"}))
    assert loader.rows() == [(1,), (2,)]


def test_a_change_of_mode_cannot_wipe_the_snapshots(loader):
    loader.run(loader.dataset(write={"mode": "snapshot"}))
    with pytest.raises(LoadError, match="another mode"):
        loader.run(loader.dataset(write={"mode": "overwrite"}))
