"""Each of DuckDB's types, from a dataset's query into the lake and back."""

from contextlib import closing

import duckdb
import pytest

from gss_assets.errors import LoadError
from gss_assets.lake.duckdb_session import DuckSession
from gss_assets.lake.query import run_query
from gss_assets_tests.support.loading import Loader, Source

EXACT = [
    *("true", "(-128)::tinyint", "32767::smallint", "1::int", "9223372036854775807", "255::utinyint"),
    *("65535::usmallint", "4294967295::uinteger", "18446744073709551615::ubigint", "(-9223372036854775808)::hugeint"),
    *("md5_number('P-1')", f"'{2**128 - 1}'::uhugeint", f"'-{'9' * 60}'::bignum", "'00101'::bit", "'nan'::float"),
    *("'-0.0'::double", f"0.{'9' * 37}", "'a' || chr(0)", r"'\xFF'::blob", """'{"a": 1.10}'::json""", "NULL"),
    *("'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid", "'b'::enum('a', 'b')", "DATE '0001-01-01'"),
    *("TIME '01:02:03.000004'", "'01:02:03.000000004'::time_ns", "'01:02:03-03:30'::timetz"),
    *(
        "TIMESTAMP '9999-12-31 23:59:59.999999'",
        "'1969-12-31 23:59:59'::timestamp_s",
        "'2026-03-01 01:02-03'::timestamptz",
    ),
    *("'2026-03-01 01:02:03.004'::timestamp_ms", "'2026-03-01 01:02:03.000004'::timestamp_ns"),
    *("'2026-03-01 01:02:03.000004+01'::timestamptz_ns", "INTERVAL '-13 months 2 days 0.000001 seconds'"),
    *("[1, NULL]::int[2]", "[]", "MAP {}", "(1, 'a')", "(1, '1'::bit)", "['1'::bit, NULL]::bit[2]"),
    *("{'a \"b': md5_number(''), 'c': 'b'::enum('a', 'b')}", "MAP {'1'::bit: 1.5}", "'POINT (1 2)'::geometry"),
]
REFUSED = [
    *(f"'{10**38}'::hugeint", f"'{-(2**127)}'::hugeint", "1::variant", "union_value(a := 1)", "{}", "TIME '24:00'"),
    *("'24:00'::time_ns", "DATE '0044-03-15 (BC)'", "'2026-03-01 01:02:03.000000004'::timestamp_ns"),
    *("'2026-03-01 01:02:03.000000004'::timestamptz_ns", "'12000-01-01'::timestamp_s", "'12000-01-01'::timestamp_ms"),
    *(f"'-infinity'::{kind}" for kind in ("date", "timestamp", "timestamptz", "timestamp_s", "timestamp_ns")),
]
NESTINGS = ["{}", "[{}, NULL]", "{{'x': {}}}", "MAP {{'k': [{{'x': array_value({})}}]}}"]


@pytest.fixture
def loader(tmp_path, monkeypatch):
    return Loader("local", Source(f"sqlite:///{tmp_path}/source.db"), monkeypatch)


def columns_of(values):
    return ", ".join(f"{value} AS c{number}" for number, value in enumerate(values))


def test_no_type_is_left_untried():
    with duckdb.connect() as database:
        known = {kind for (kind,) in database.sql("SELECT logical_type FROM duckdb_types()").fetchall()}
        tried = database.sql(f"SELECT {columns_of([*EXACT, *REFUSED, 'get_type(1)'])}").types
    assert known == {kind.id.upper() for kind in tried}


@pytest.mark.parametrize("nesting", NESTINGS)
def test_a_value_casts_back_to_what_it_was(loader, nesting):
    values = [nesting.format(value) for value in EXACT]
    sql = f"SELECT 1 AS id, {columns_of(values)} UNION ALL BY NAME SELECT $id AS id"
    loader.run(loader.dataset("gold.t", sql=sql), id=2)
    with duckdb.connect() as database:
        database.register("given", loader.lake.read("gold.t"))
        database.execute("SET TimeZone = 'UTC'; CREATE TABLE t AS FROM given WHERE id = 1")
        for number, value in enumerate(values):
            back = f"c{number}" if "NULL" in value[:6] else f"cast_to_type(c{number}, {value})"
            found, wanted = database.sql(f"SELECT {back}::text, ({value})::text FROM t").fetchall()[0]
            assert found == wanted, value


@pytest.mark.parametrize("nesting", NESTINGS)
def test_a_value_that_would_change_is_an_error_naming_its_column(nesting):
    with closing(DuckSession()) as session:
        for value in REFUSED:
            with pytest.raises(LoadError, match="Column odd holds"):
                run_query(session, f"SELECT 1 AS id, {nesting.format(value)} AS odd", []).read_all()
                pytest.fail(f"{value} was taken")


def test_a_type_is_stored_as_its_name(loader):
    loader.run(loader.dataset(sql="SELECT get_type(1) AS kind"))
    assert loader.rows() == [("INTEGER",)]


def test_the_date_fix_takes_a_querys_infinite_dates(loader):
    sql = "SELECT 'infinity'::date AS day, '-infinity'::timestamp AS since"
    loader.run(loader.dataset(sql=sql, parquet_date_fix={"columns": ["day", "since"]}))
    assert loader.rows() == [(None, None)]
    assert loader.column("original_value", "audit.date_fix") == ["-infinity", "infinity"]
