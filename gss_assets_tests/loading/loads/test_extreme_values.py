import math
from datetime import date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from gss_assets.operations.maintenance import maintain_table

HUGE = "9" * 36 + ".99"


@pytest.mark.parametrize("zone", ["UTC", "America/Argentina/Cordoba", "Asia/Tokyo"])
def test_the_ends_of_each_type_survive_a_merge_a_compaction_and_a_query(pg_loader, zone):
    loader = pg_loader
    loader.source.zone = zone
    loader.source.run(f"""
        CREATE TABLE t (id int8, at timestamp, day date, amount numeric(38,2), ratio float8, name text);
        INSERT INTO t VALUES (-9223372036854775808, '0001-01-01', '0001-01-01', -{HUGE}, 'NaN', '')""")
    node = loader.dataset(write={"mode": "merge", "keys": ["id"]})
    loader.run(node)
    loader.source.run(f"""INSERT INTO t VALUES
        (9223372036854775807, '9999-12-31 23:59:59.999999', '9999-12-31', {HUGE}, 'Infinity', NULL)""")
    loader.run(node)
    maintain_table(loader.lake, "bronze.t")
    assert loader.run(node).counts.rows_out == 0
    loader.source.run("UPDATE t SET name = name || ''''")
    assert loader.run(node).counts.rows_updated == 1
    loader.run(loader.dataset("silver.t", sql="SELECT * FROM bronze.t"))
    rows = loader.lake.read("silver.t").sort_by("id")
    first, last = rows["at"].cast(pa.int64()).to_pylist()
    assert abs(last - first - (datetime.max - datetime.min) // timedelta(microseconds=1)) < 2 * 3600 * 10**6
    assert last % 10**6 == 999_999
    assert rows["day"].to_pylist() == [date.min, date.max]
    assert rows["amount"].to_pylist() == [Decimal(f"-{HUGE}"), Decimal(HUGE)]
    assert math.isnan(rows["ratio"][0].as_py())
    assert rows["name"].to_pylist() == ["'", None]


def test_a_merge_finds_scattered_keys_in_every_file(loader):
    for start in (0, 100, 200):
        rows = f"SELECT x + {start} AS id, 0 AS v FROM (VALUES {', '.join(f'({x})' for x in range(100))}) AS n(x)"
        loader.run(loader.dataset(sql=rows, write={"mode": "merge", "keys": ["id"]}))
    changed = "SELECT id, 1 AS v FROM bronze.t WHERE id % 13 = 0 OR id = 1 UNION ALL SELECT 1000, 1"
    loader.run(loader.dataset(sql=changed, write={"mode": "merge", "keys": ["id"]}))
    assert loader.rows() == [(key, int(key % 13 == 0 or key in (1, 1000))) for key in (*range(300), 1000)]


def test_a_row_of_a_thousand_columns_is_quarantined_and_the_others_are_merged(loader):
    names = [f"c{number}" for number in range(1000)]
    loader.source.run(f"""CREATE TABLE t (id INTEGER, {", ".join(f"{name} INTEGER DEFAULT 1" for name in names)});
        INSERT INTO t (id, c999) VALUES (1, 1), (2, NULL)""")
    checks = [{"name": "whole", "not_null": names, "on_failure": "quarantine"}]
    node = loader.dataset(write={"mode": "merge", "keys": ["id"]}, checks=checks)
    loader.run(node)
    loader.source.run("UPDATE t SET c0 = 2 WHERE id = 1")
    loader.run(node)
    assert (loader.column("id", "quarantine.bronze_t"), loader.column("c0")) == ([2], [2])


@pytest.mark.parametrize("kind", ["float", "double"])
def test_a_merge_takes_every_nan_for_one_key_and_both_zeros_for_another(loader, kind):
    sql = "SELECT k::{0} AS k, n AS v FROM (VALUES {1}) AS n(k, n)"
    nan, write = "'nan'::double", {"mode": "merge", "keys": ["k"]}
    loader.run(loader.dataset(sql=sql.format(kind, f"({nan}, 1), (0, 2), (5, 3)"), write=write))
    loader.run(loader.dataset(sql=sql.format(kind, f"(-{nan}, 4), ('-0.0'::double, 5)"), write=write))
    assert loader.column("v") == [3, 4, 5]


def test_a_merge_matches_a_nested_key(loader):
    for value in (1, 2):
        sql = f"SELECT 1 AS id, {{'a': [n, NULL]}} AS k, {value} AS v FROM (VALUES (1), ({value} + 1)) AS n(n)"
        loader.run(loader.dataset(sql=sql, write={"mode": "merge", "keys": ["id", "k"]}))
    assert loader.column("v") == [1, 2, 2]


def test_a_filter_on_floats_does_not_trust_statistics(loader):
    for first, value in ((0, math.nan), (2, -0.0)):
        rows = {"id": [first, first + 1], "v.1": [-5.0, value], "s": [{"x": -5.0}, {"x": value}]}
        write_deltalake(loader.lake.location("bronze.t"), pa.table(rows), mode="append")
    filters = {'"v.1" = -5': [0, 2], '"v.1" > 6': [1], "s.x >= 0": [1, 3]}
    sql = " UNION ALL ".join(f"SELECT {n} AS n, id FROM bronze.t WHERE {test}" for n, test in enumerate(filters))
    loader.run(loader.dataset("gold.t", sql=sql))
    assert loader.rows("gold.t") == [(n, key) for n, keys in enumerate(filters.values()) for key in keys]


def test_a_check_may_name_infinity(loader):
    checks = [{"range": {"column": "v", "max": math.inf}, "on_failure": "quarantine"}]
    loader.run(loader.dataset(sql="SELECT v::double AS v FROM (VALUES ('inf'), ('nan')) AS n(v)", checks=checks))
    assert loader.column("v") == [math.inf]
