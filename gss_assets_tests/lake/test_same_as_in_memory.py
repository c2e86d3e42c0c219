"""SQL over the lake gives what DuckDB gives on the same rows in memory."""

from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from gss_assets.errors import LoadError
from gss_assets.operations.maintenance import maintain_table
from gss_assets_tests.support.awkward_rows import as_text, check_merges, check_queries, files_of, fill, stored
from gss_assets_tests.support.loading import DAY, Loader, Source

LAYOUTS = {
    "plain": {},
    "partitioned": {"partition_by": ["day", "flag"]},
    "with deletion vectors": {"configuration": {"delta.enableDeletionVectors": "true"}},
}


@pytest.fixture
def loader(tmp_path, monkeypatch):
    return Loader("local", Source(f"sqlite:///{tmp_path}/source.db"), monkeypatch)


@pytest.mark.parametrize(("seed", "layout"), list(enumerate(LAYOUTS)))
def test_queries_agree_before_and_after_compaction(loader, layout, seed):
    database = fill(loader.lake, files_of(seed), **LAYOUTS[layout])
    check_queries(loader.lake, database, seed, 60)
    maintain_table(loader.lake, "bronze.t")
    check_queries(loader.lake, database, seed + 1, 30)


@pytest.mark.parametrize("key", ["double", "float", "text", "wide", "moment"])
def test_a_merge_finds_the_keys_that_duckdb_calls_equal(loader, key):
    check_merges(loader, fill(loader.lake, files_of(5)), key)


def test_a_key_with_floats_inside_it_is_refused_by_name(loader):
    write = {"mode": "merge", "keys": ["k"]}
    loader.run(loader.dataset(sql="SELECT [0.0::double] AS k, 1 AS v", write=write))
    with pytest.raises(LoadError, match="Key k has floats"):
        loader.run(loader.dataset(sql="SELECT ['-0.0'::double] AS k, 2 AS v", write=write))


@pytest.mark.parametrize("column", ["double", "pair"])
def test_history_has_a_version_for_each_change_and_no_other(loader, column):
    files = files_of(0)
    database = fill(loader.lake, files)
    for day in range(len(files)):
        sql = f'SELECT id % 4 AS k, "{column}" AS v FROM bronze.t WHERE id // 4 = {day}'
        node = loader.dataset("silver.t", sql=sql, write={"mode": "scd2", "keys": ["k"]})
        loader.run(node, DAY + timedelta(days=day))
    versions = f"""SELECT id % 4 AS k, "{column}" AS v, DATE '{DAY}' + (id // 4)::int FROM bronze.t
        QUALIFY id < 4 OR v IS DISTINCT FROM lag(v) OVER (PARTITION BY k ORDER BY id)"""
    assert stored(loader, "silver.t", "k, v, valid_from") == as_text(database, versions)


@pytest.mark.parametrize("column", ["double", "pair"])
def test_checks_judge_the_rows_that_duckdb_would(loader, column):
    database, name = fill(loader.lake, files_of(0)), f'"{column}"'
    loader.run(loader.dataset("silver.known", sql="SELECT * FROM bronze.t WHERE id < 4"))
    rules = {
        "known": ({"references": {"column": column, "table": "silver.known"}}, "id < 4", "> 0"),
        "once": ({"unique": column}, "TRUE", "= 1"),
    }
    for label, (check, among, matches) in rules.items():
        checks = [check | {"on_failure": "quarantine"}]
        loader.run(loader.dataset(f"gold.{label}", sql="SELECT * FROM bronze.t", checks=checks))
        same = f"(SELECT count(*) FROM bronze.t o WHERE {among} AND o.{name} = t.{name})"
        passing = f"SELECT * FROM bronze.t t WHERE {name} IS NULL OR {same} {matches}"
        assert stored(loader, f"gold.{label}") == as_text(database, passing)


@pytest.mark.parametrize(
    ("values", "seen"),
    [
        (["2026-02-01", "2026-02-02"], [2]),
        ([datetime(2026, 2, day, tzinfo=UTC) for day in (1, 2)], [2]),
        ([datetime(2026, 2, day, 9, tzinfo=UTC) for day in (1, 2)], [1, 2]),
        ([20260201, 20260202], [1, 2]),
        (["week 5", "week 6"], [1, 2]),
    ],
)
def test_another_writers_partitions_are_snapshots_only_if_they_are_days(loader, values, seen):
    rows = pa.table({"id": [1, 2], "SnapshotDate": values})
    write_deltalake(loader.lake.location("bronze.t"), rows, partition_by=["SnapshotDate"])
    loader.run(loader.dataset("gold.t", sql="SELECT * FROM bronze.t"))
    assert loader.rows("gold.t") == [(key, values[key - 1]) for key in seen]
