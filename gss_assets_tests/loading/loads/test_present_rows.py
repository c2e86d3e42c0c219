"""What the source holds now reaches the table, and a row that does not is named."""

from decimal import Decimal

import pytest

from gss_assets.errors import LoadError

BY_TIME = {"column": "at", "type": "timestamp", "lookback_minutes": 60}


@pytest.fixture
def account(any_loader):
    any_loader.source.run("""CREATE TABLE t (id INTEGER, balance INTEGER, at TIMESTAMP);
        INSERT INTO t VALUES (1, 200, '2026-03-01 10:00:05')""")
    return any_loader


@pytest.mark.parametrize("mode", ["merge", "scd2"])
def test_a_transaction_that_began_first_and_committed_last_wins(account, mode):
    node = account.dataset(watermark=BY_TIME, write={"mode": mode, "keys": ["id"]})
    account.run(node)
    account.source.run("UPDATE t SET balance = 300, at = '2026-03-01 10:00:00'")
    account.run(node)
    assert account.column("balance") == [300]


def test_a_source_restored_from_a_backup_is_taken_after_a_clear(account):
    node = account.dataset(watermark=BY_TIME, write={"mode": "merge", "keys": ["id"]})
    account.run(node)
    account.source.run("UPDATE t SET balance = 100, at = '2026-02-01 10:00:00'")
    assert "rewind with" in account.run(node).warnings[0]
    account.set_watermark(node, None)
    assert (account.run(node).warnings, account.column("balance")) == ((), [100])
    account.source.run("UPDATE t SET balance = 150, at = '2026-02-02 10:00:00'")
    assert (account.run(node).warnings, account.column("balance")) == ((), [150])


@pytest.mark.parametrize(("more", "window"), [({"order_by": "at"}, None), ({}, ("2026-03-01", "2026-03-01"))])
def test_a_row_that_is_held_back_is_named_with_the_remedy(account, more, window):
    node = account.dataset(watermark=BY_TIME, write={"mode": "merge", "keys": ["id"], "window_column": "at"} | more)
    account.run(node)
    account.source.run("UPDATE t SET balance = 300, at = '2026-03-01 10:00:00'")
    assert all(text in account.run(node, window=window).warnings[-1] for text in ("(id=1)", "--full-refresh"))
    assert account.column("balance") == [200]
    account.run(node, full_refresh=True)
    assert (account.column("balance"), account.watermark(node)) == ([300], "2026-03-01T10:00:00")


def test_rows_with_no_watermark_are_named(account):
    account.source.run("INSERT INTO t VALUES (7, 0, NULL)")
    node = account.dataset(watermark=BY_TIME, write={"mode": "merge", "keys": ["ID"]})
    assert "such as id=7" in account.run(node).warnings[0]


@pytest.mark.parametrize("crashed", [False, True])
def test_a_widened_column_names_the_full_refresh_that_takes_it(pg_loader, crashed):
    pg_loader.source.run("CREATE TABLE t (id int, v numeric(6,2)); INSERT INTO t VALUES (1, 1.5), (5, 0)")
    node = pg_loader.dataset(watermark={"column": "id", "type": "long"}, write={"mode": "merge", "keys": ["id"]})
    pg_loader.run(node)
    pg_loader.source.run("ALTER TABLE t ALTER v TYPE numeric(12,4); INSERT INTO t VALUES (6, 0.1234)")
    with pytest.raises(LoadError, match="--full-refresh"):
        pg_loader.run(node)
    pg_loader.source.run("DELETE FROM t WHERE id = 5; UPDATE t SET id = 2 WHERE id = 6")
    pg_loader.run(node, full_refresh=True, crash_after_commit=crashed)
    pg_loader.source.run("INSERT INTO t VALUES (3, 3)")
    pg_loader.run(node)
    assert pg_loader.rows() == [(1, Decimal("1.5")), (2, Decimal("0.1234")), (3, 3)]


@pytest.mark.parametrize("write", [{"mode": "merge", "keys": ["id"]}, {"mode": "snapshot"}], ids=["merge", "snapshot"])
def test_a_struct_that_gained_a_field_is_taken_by_a_full_refresh(loader, write):
    loader.run(loader.dataset(sql="SELECT 1 AS id, {'a': 1} AS s", write=write))
    node = loader.dataset(sql="SELECT 1 AS id, {'a': 1, 'b': 2} AS s", write=write)
    with pytest.raises(LoadError, match="--full-refresh"):
        loader.run(node)
    loader.run(node, full_refresh=True)
    assert loader.lake.read("bronze.t")["s"].to_pylist() == [{"a": 1, "b": 2}]
