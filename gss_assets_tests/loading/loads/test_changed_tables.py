import pytest

from gss_assets.errors import LoadError


def test_a_merge_into_a_table_that_repeats_the_key_names_it(loader):
    loader.source.run("CREATE TABLE t (id INTEGER, name TEXT); INSERT INTO t VALUES (1, 'a')")
    for _ in range(2):
        loader.run(loader.dataset(write={"mode": "append"}))
    loader.source.run("UPDATE t SET name = 'b'")
    with pytest.raises(LoadError, match="already has several rows with the key id=1"):
        loader.run(loader.dataset(write={"mode": "merge", "keys": ["id"]}))


@pytest.mark.parametrize("mode", ["overwrite", "append", "merge", "scd2"])
def test_an_expression_of_an_empty_first_load_takes_its_type_from_the_first_rows(loader, mode):
    write = {"mode": mode, "keys": ["id"] if mode in ("merge", "scd2") else []}
    node = loader.dataset(query="SELECT id, id * 2 AS twice FROM t", write=write)
    loader.source.run("CREATE TABLE t (id INTEGER)")
    loader.run(node)
    loader.source.run("INSERT INTO t VALUES (4)")
    loader.run(node)
    assert loader.rows("bronze.t", "id", "twice") == [(4, 8)]


def test_an_overwrite_retypes_a_column_only_while_it_has_had_no_value(loader):
    node = loader.dataset()
    loader.source.run("CREATE TABLE t (a, b); INSERT INTO t VALUES (NULL, 'x')")
    loader.run(node)
    loader.source.run("UPDATE t SET a = 1")
    loader.run(node)
    loader.source.run("UPDATE t SET b = 2")
    with pytest.raises(LoadError, match="column b is string there"):
        loader.run(node)
    assert loader.rows() == [(1, "x")]


def test_a_merge_refuses_a_column_named_like_its_own(loader):
    node = loader.dataset(sql="SELECT 1 AS id, 'x' AS _gss_kind", write={"mode": "merge", "keys": ["id"]})
    with pytest.raises(LoadError, match="_gss_kind starts with _gss_"):
        loader.run(node)
