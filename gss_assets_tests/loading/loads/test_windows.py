import pytest

from gss_assets.errors import InputError, LoadError

SECOND = ("2026-03-02", "2026-03-02")
CDC = {"watermark": {"column": "id", "type": "long"}}
BY_DAY = {"mode": "append", "window_column": "at"}
ROWS = """
    CREATE TABLE t (id INTEGER, at TIMESTAMP, v TEXT DEFAULT 'old');
    INSERT INTO t (id, at) VALUES (1, '2026-03-01 23:59:59.999999'), (2, '2026-03-02 00:00:00'),
        (3, '2026-03-02 23:59:59.999999'), (4, '2026-03-03'), (5, NULL)"""


@pytest.mark.parametrize("zone", ["UTC", "America/Argentina/Cordoba"])
def test_a_window_replaces_its_own_days_and_no_others(any_loader, zone):
    loader, node = any_loader, any_loader.dataset(write={"mode": "overwrite", "window_column": "at"})
    loader.source.zone = zone
    loader.source.run(ROWS)
    loader.run(node)
    loader.source.run("UPDATE t SET v = 'new'; DELETE FROM t WHERE id = 2")
    counts = loader.run(node, window=SECOND).counts
    assert loader.rows("bronze.t", "id", "v") == [(1, "old"), (3, "new"), (4, "old"), (5, "old")]
    assert (counts.rows_in, counts.rows_deleted, counts.target_rows_total) == (1, 2, 4)
    loader.source.run("DELETE FROM t")
    loader.run(node, window=SECOND)
    assert loader.column() == [1, 4, 5]


def test_a_windowed_merge_uses_the_placeholders_and_leaves_the_watermark(any_loader):
    any_loader.source.run(ROWS)
    query = "SELECT * FROM t WHERE date(at) BETWEEN {date_from} AND '{date_to}'"
    node = any_loader.dataset(query=query, write={"mode": "merge", "keys": ["id"]}, **CDC)
    assert any_loader.run(node, window=SECOND).watermark_out is None
    assert (any_loader.column(), any_loader.watermark(node)) == ([2, 3], None)


@pytest.mark.parametrize("crashed", [False, True])
def test_a_windowed_append_leaves_newer_rows_to_the_next_increment(loader, crashed):
    loader.source.run(ROWS)
    node = loader.dataset(write=BY_DAY, **CDC)
    loader.run(node, crash_after_commit=crashed)
    loader.source.run("INSERT INTO t VALUES (6, '2026-03-02 12:00', 'new')")
    loader.run(node, window=SECOND)
    assert (loader.column(), loader.watermark(node)) == ([1, 2, 3, 4, 5], "5")
    loader.run(node)
    assert loader.column() == [1, 2, 3, 4, 5, 6]


def test_a_windowed_append_before_the_first_increment_is_refused(loader):
    loader.source.run(ROWS)
    with pytest.raises(LoadError, match="Run it once without a window"):
        loader.run(loader.dataset(write=BY_DAY, **CDC), window=SECOND)


def test_a_sql_dataset_is_cut_to_the_window_by_its_date_column(loader):
    loader.source.run(ROWS)
    loader.run(loader.dataset())
    node = loader.dataset(
        "silver.t", sql="SELECT id, CAST(t.at AS DATE) AS day FROM bronze.t", write=BY_DAY | {"window_column": "day"}
    )
    for _ in range(2):
        loader.run(node, window=SECOND)
    assert loader.column("id", "silver.t") == [2, 3]


def test_a_load_that_cannot_honour_a_window_is_refused(loader):
    with pytest.raises(InputError, match="window_column"):
        loader.run(loader.dataset(), window=SECOND)
