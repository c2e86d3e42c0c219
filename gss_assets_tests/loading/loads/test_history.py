import hashlib
from datetime import date

import pytest

from gss_assets.errors import LoadError
from gss_assets.model.names import END_OF_TIME
from gss_assets.model.outcome import Counts

D1, D2, D3 = (date(2026, 3, day) for day in (1, 2, 3))
SCD2 = {"mode": "scd2", "keys": ["id"]}


@pytest.fixture
def node(loader):
    loader.source.run("CREATE TABLE t (id INTEGER, city TEXT); INSERT INTO t VALUES (1, NULL), (2, 'Salta')")
    node = loader.dataset(write=SCD2)
    loader.run(node, D1)
    return node


def versions(loader):
    return loader.rows("bronze.t", "id", "valid_from", "valid_to", "city", "is_current")


def test_changes_open_versions_and_rows_gone_from_the_source_are_closed(loader, node):
    loader.source.run("UPDATE t SET city = 'Jujuy' WHERE id = 1; DELETE FROM t WHERE id = 2")
    assert loader.run(node, D2).counts == Counts(1, 3, 1, 2, 0, 3)
    loader.source.run("INSERT INTO t VALUES (2, 'Salta')")
    loader.run(node, D3)
    assert versions(loader) == [
        (1, D1, D2, None, False),
        (1, D2, END_OF_TIME, "Jujuy", True),
        (2, D1, D2, "Salta", False),
        (2, D3, END_OF_TIME, "Salta", True),
    ]
    assert len(set(loader.column("surrogate_key"))) == 4


def test_an_unchanged_source_changes_nothing_even_with_nulls(loader, node):
    version = loader.version()
    for day in (D1, D2):
        assert loader.run(node, day).counts.rows_out == 0
    assert loader.version() == version


def test_a_second_change_on_one_day_corrects_that_days_version(loader, node):
    key = loader.rows("bronze.t", "id", "surrogate_key")[0]
    loader.source.run("UPDATE t SET city = 'Jujuy' WHERE id = 1; DELETE FROM t WHERE id = 2")
    loader.run(node, D1)
    assert versions(loader) == [(1, D1, END_OF_TIME, "Jujuy", True)]
    assert loader.rows("bronze.t", "id", "surrogate_key") == [key]


def test_the_surrogate_key_depends_only_on_the_key_and_the_day(loader):
    def md5(text):
        return hashlib.md5(text.encode()).hexdigest()

    sql = "SELECT 'ñ' AS a, CAST(-0.5 AS DECIMAL(2,2)) AS b, CAST('1970-01-01 00:00:01+00:00' AS TIMESTAMPTZ) AS c"
    loader.run(loader.dataset(sql=sql, write={"mode": "scd2", "keys": ["c", "a", "b"]}), D1)
    assert loader.column("surrogate_key") == [md5(f"2026-03-01a={md5('ñ')}b={md5('-.50')}c={md5('1000000')}")]


def test_changes_dated_before_the_history_are_refused(loader, node):
    loader.source.run("DELETE FROM t WHERE id = 2")
    loader.run(node, D3)
    loader.source.run("UPDATE t SET city = 'Jujuy'")
    with pytest.raises(LoadError, match="history up to 2026-03-03"):
        loader.run(node, D2)


def test_an_increment_closes_no_missing_rows(loader):
    loader.source.run(
        "CREATE TABLE t (id INTEGER, city TEXT, seq INTEGER); INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2)"
    )
    node = loader.dataset(write=SCD2, watermark={"column": "seq", "type": "long"})
    loader.run(node, D1)
    loader.source.run("UPDATE t SET city = 'c', seq = 3 WHERE id = 2")
    loader.run(node, D2)
    assert [(row[0], row[3]) for row in versions(loader) if row[4]] == [(1, "a"), (2, "c")]


def test_a_quarantined_row_keeps_its_current_version(loader, node):
    loader.source.run("UPDATE t SET city = 'bad' WHERE id = 2")
    loader.run(loader.dataset(write=SCD2, checks=[{"sql": "city <> 'bad'", "on_failure": "quarantine"}]), D2)
    assert versions(loader)[1] == (2, D1, END_OF_TIME, "Salta", True)
