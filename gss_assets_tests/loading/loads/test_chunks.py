"""`watermark.chunk_rows`: a large load in several commits."""

import pytest
from deltalake import DeltaTable

from gss_assets.errors import LoadError, TransientError
from gss_assets.model.checks import ChecksFailed
from gss_assets_tests.support.loading import refuse_after_parts

APPEND, MERGE = {"mode": "append"}, {"mode": "merge", "keys": ["id"]}


def fill(loader, ids, create=True):
    """Rows 2 and 3, 4 and 5, and so on, share a stamp."""
    rows = ", ".join(f"({n}, '2026-01-01 10:{n // 2:02}:00')" for n in ids)
    loader.source.run("CREATE TABLE t (id int, at timestamp); " * create + f"INSERT INTO t VALUES {rows}")


def chunked(loader, write, lookback=0, **contract):
    watermark = {"column": "at", "type": "timestamp", "chunk_rows": 3, "lookback_minutes": lookback}
    return loader.dataset(write=write, watermark=watermark, **contract)


@pytest.mark.parametrize("write", [APPEND, MERGE | {"deletes": "soft"}, {"mode": "scd2", "keys": ["id"]}])
def test_a_load_that_fails_late_goes_on_from_its_last_chunk(any_loader, write):
    loader = any_loader
    fill(loader, range(10))
    node, child = chunked(loader, write), loader.dataset("silver.n", sql="SELECT count(*) AS n FROM bronze.t")
    with pytest.raises(LoadError, match="the 2 before it, with 8 rows, are committed"):
        loader.run(node, before=refuse_after_parts(2))
    with pytest.raises(LoadError, match="only the first parts"):
        loader.run(child)
    assert (loader.run(node).counts.rows_in, loader.column()) == (2, list(range(10)))
    loader.run(child)
    assert (loader.rows("silver.n"), loader.watermark(node)) == ([(10,)], "2026-01-01T10:04:00")


def test_the_chunks_are_one_load_to_count_check_and_undo(loader):
    fill(loader, range(4))
    checks = [{"row_count": {"min": 4}}, {"sql": "id % 4 <> 1", "name": "odd", "on_failure": "warn"}]
    node = chunked(loader, MERGE | {"deletes": "hard"}, 1, checks=[*checks, {"row_count_change": {"max_percent": 250}}])
    loader.run(node)
    fill(loader, range(4, 14), create=False)
    loader.source.run("DELETE FROM t WHERE id = 0")
    outcome = loader.run(node)
    counts = outcome.counts
    assert (counts.rows_inserted, counts.rows_deleted, counts.target_rows_total, loader.version()) == (10, 1, 13, 3)
    assert [check.value for check in outcome.checks] == [13, 3, 225]
    loader.undo(node)
    assert (loader.column(), loader.watermark(node)) == ([0, 1, 2, 3], "2026-01-01T10:01:00")


def test_a_change_of_size_is_judged_against_the_table_before_the_first_chunk_on_a_rerun_too(loader):
    fill(loader, range(4))
    loader.run(node := chunked(loader, APPEND, checks=[{"row_count_change": {"max_percent": 100}}]))
    fill(loader, range(4, 10), create=False)
    for _ in range(2):
        with pytest.raises(ChecksFailed, match="10 rows after 4"):
            loader.run(node)


def test_a_full_refresh_that_fails_is_finished_by_a_plain_load(loader):
    fill(loader, range(10))
    loader.run(node := chunked(loader, APPEND))
    with pytest.raises(LoadError):
        loader.run(node, full_refresh=True, before=refuse_after_parts(1))
    assert (loader.run(node).counts.rows_in, loader.column()) == (6, list(range(10)))


def test_an_append_that_reads_rows_again_takes_one_commit(loader):
    fill(loader, range(10))
    loader.run(node := chunked(loader, APPEND))
    DeltaTable(loader.lake.location("bronze.t")).delete("id in (1, 9)")
    loader.set_watermark(node, None)
    version = loader.version()
    loader.run(node)
    assert (loader.column(), loader.version()) == (list(range(10)), version + 1)


def test_a_restore_between_two_chunks_stops_the_load(loader):
    fill(loader, range(10))

    def restore_after_the_second(work):
        def log(line):
            if line.startswith("Part 2"):
                DeltaTable(loader.lake.location("bronze.t")).restore(0)

        object.__setattr__(work, "log", log)

    with pytest.raises(TransientError, match="restored or replaced"):
        loader.run(node := chunked(loader, APPEND), before=restore_after_the_second)
    loader.run(node)
    assert loader.column() == list(range(10))


def test_a_column_with_no_value_in_the_first_chunk_keeps_its_type(loader):
    loader.source.run("CREATE TABLE t (id int, at int, x); INSERT INTO t VALUES (1, 1, NULL), (2, 2, 5)")
    watermark = {"column": "at", "type": "long", "chunk_rows": 1}
    loader.run(loader.dataset(query="SELECT id, at, x + 0 AS x FROM t", write=APPEND, watermark=watermark))
    assert loader.rows() == [(1, 1, None), (2, 2, 5)]
