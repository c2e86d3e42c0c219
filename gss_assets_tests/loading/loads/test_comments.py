from dataclasses import replace
from datetime import date

import pytest

from gss_assets.model.outcome import Action

ROWS = "CREATE TABLE t (id INTEGER, amount INTEGER); INSERT INTO t VALUES (1, 10), (2, 20)"
CDC = {"watermark": {"column": "id", "type": "long"}, "write": {"mode": "append"}}


def comments(loader, name="bronze.t"):
    table = loader.lake.open(name).delta
    columns = {field.name: field.metadata["comment"] for field in table.schema().fields if "comment" in field.metadata}
    return table.metadata().description, columns


def test_descriptions_are_comments_and_outlast_a_change_of_schema(loader):
    loader.source.run(ROWS)
    described = {"description": 'Año\'s "sales"', "columns": {"AMOUNT": "Net of tax"}}
    loader.run(replace(loader.dataset(), **described))
    assert comments(loader) == ('Año\'s "sales"', {"amount": "Net of tax"})
    assert not loader.run(replace(loader.dataset(query="SELECT *, 'x' AS note FROM t"), **described)).warnings
    assert comments(loader) == ('Año\'s "sales"', {"amount": "Net of tax"})
    protocol = loader.lake.open("bronze.t").delta.protocol()
    assert (protocol.min_reader_version, protocol.min_writer_version, loader.column()) == (1, 2, [1, 2])


def test_new_descriptions_reload_neither_the_table_nor_its_child(loader):
    loader.source.run(ROWS)
    parent = loader.dataset(**CDC)
    child = loader.dataset("silver.x", sql="SELECT * FROM bronze.t", skip_unchanged=True)
    loader.run(parent)
    loader.run(child)
    words = {"description": "Words", "columns": {"id": "Key"}, "owners": ("team:a",), "tags": {"a": "b"}}
    for _ in range(2):
        outcome = loader.run(replace(parent, **words))
        assert (outcome.counts.rows_in, outcome.warnings) == (0, ())
        assert loader.run(replace(child, **words)).action == Action.SKIP_UNCHANGED
        assert loader.version() == 2
    assert comments(loader) == comments(loader, "silver.x") == ("Words", {"id": "Key"})
    loader.source.run("INSERT INTO t VALUES (3, 30)")
    assert not loader.run(replace(parent, **words)).warnings
    assert (loader.column(), loader.version()) == ([1, 2, 3], 3)


@pytest.mark.parametrize("mode", ["overwrite", "append", "snapshot", "merge", "scd2"])
def test_a_table_with_comments_loads_as_one_without_and_is_not_described_twice(loader, mode):
    write = {"mode": mode} | ({"keys": ["id"]} if mode in ("merge", "scd2") else {})
    plain = loader.dataset("bronze.plain", write=write)
    described = replace(loader.dataset(write=write), description="Words", columns={"id": "Key", "amount": "Sum"})
    for day, change in enumerate((ROWS, "UPDATE t SET amount = 5", "DELETE FROM t"), 1):
        loader.source.run(change)
        outcomes = [loader.run(node, date(2026, 3, day)) for node in (plain, described)]
        assert outcomes[0].counts == outcomes[1].counts
        assert loader.rows("bronze.t", "id", "amount") == loader.rows("bronze.plain", "id", "amount")
    assert comments(loader) == ("Words", {"id": "Key", "amount": "Sum"})
    assert loader.version() == loader.lake.open("bronze.plain").version + 3


def test_a_crash_after_the_comments_doubles_no_row(loader):
    loader.source.run(ROWS)
    node = replace(loader.dataset(write={"mode": "append"}), description="Words")
    loader.run(node, crash_after_commit=True)
    loader.run(node)
    assert loader.column() == [1, 2]


def test_a_misspelt_column_warns_and_a_long_description_is_cut(loader):
    loader.source.run(ROWS)
    (warning,) = loader.run(replace(loader.dataset(), description="é" * 5000, columns={"amont": "x"})).warnings
    assert "'amont'" in warning and "Did you mean 'amount'" in warning
    assert comments(loader) == ("é" * 4000, {})
