from datetime import UTC, date, datetime

import pytest

from gss_assets.errors import LoadError, TransientError
from gss_assets_tests.support.loading import Loader, Source
from gss_assets_tests.support.mariadb import SYSTEM_ZONE
from gss_assets_tests.support.mysql_values import EVERY_TYPE, VALUES

APPEND = {"mode": "append"}
# Madrid's clocks show 02:30 at this instant, and again an hour later.
FIRST_PASS = datetime(2025, 10, 26, 0, 30, tzinfo=UTC)
ZERO_DATES = (
    "SET sql_mode = 'ALLOW_INVALID_DATES'; CREATE TABLE t (id int, d date NOT NULL, w datetime, s timestamp NULL);"
    "INSERT INTO t VALUES (1, '2026-01-02', '2026-01-02', '2026-01-02'), (2, 0, 0, 0), (3, '2026-04-00', NULL, NULL),"
    "(4, '2026-02-30', '2026-00-09', NULL), (5, '0000-01-01', '2027-02-31', NULL)"
)
DAY, MOMENT = date(2026, 1, 2), datetime(2026, 1, 2, tzinfo=UTC)


@pytest.fixture
def source(mariadb_url):
    return Source(mariadb_url)


@pytest.fixture
def loader(engine_name, source, monkeypatch):
    return Loader(engine_name, source, monkeypatch)


def test_every_mysql_type_arrives_exactly(loader, source):
    source.run(EVERY_TYPE)
    loader.run(loader.dataset())
    assert loader.lake.read("bronze.t").schema.types[1:] == [kind for _, _, kind, _ in VALUES]
    assert loader.rows() == [(1, *(value for *_, value in VALUES)), (2, *[None] * len(VALUES))]


def test_text_that_is_not_unicode_names_its_column(loader, source):
    source.run("CREATE TABLE t (v varchar(3) CHARACTER SET utf8mb3); INSERT INTO t VALUES ('a'), (X'EDA080')")
    with pytest.raises(LoadError, match="Column v holds"):
        loader.run(loader.dataset())


def test_zero_dates_are_null_unless_the_date_fix_takes_them(loader, source, mariadb):
    source.run(ZERO_DATES)
    with mariadb.configured(sql_mode="TRADITIONAL"):
        warnings = loader.run(loader.dataset()).warnings
    assert [each.partition(" are zero")[0] for each in warnings] == ["4 values of d", "3 values of w", "1 values of s"]
    assert loader.rows() == [(1, DAY, MOMENT, MOMENT), *((at, None, None, None) for at in range(2, 6))]
    fix = {"columns": ["d", "s"], "action": "CLAMP", "cutoff_date": "2000-01-01"}
    loader.run(loader.dataset(parquet_date_fix=fix))
    assert loader.rows()[1] == (2, date(2000, 1, 1), None, datetime(2000, 1, 1, tzinfo=UTC))
    assert loader.column("column_name", "audit.date_fix") == [*"dddd", "s"]


@pytest.mark.parametrize(("column", "kind"), [("d", "date"), ("w", "timestamp"), ("s", "timestamp")])
def test_a_zero_date_is_a_null_watermark(loader, source, column, kind):
    source.run(ZERO_DATES)
    node = loader.dataset(watermark={"column": column, "type": kind}, write={"mode": "merge", "keys": ["id"]})
    assert f"4 rows have a null {column} and were not loaded, such as id=2;" in loader.run(node).warnings[0]
    assert (loader.column(), loader.watermark(node)[:10]) == ([1], "2026-01-02")
    assert loader.verify(node).difference.missing == 4


@pytest.mark.parametrize("zone", [SYSTEM_ZONE, "America/New_York"])
def test_timestamps_are_instants_through_a_repeated_hour(loader, source, mariadb, zone):
    source.zone = zone
    source.run("CREATE TABLE t (id int, at timestamp(6) NULL, wall datetime, KEY (at))")
    node = loader.dataset(watermark={"column": "at", "type": "timestamp"}, write=APPEND)
    seconds = [FIRST_PASS.timestamp() + passed for passed in (0, 2400.5, 3600)]
    for at, second in enumerate(seconds):
        source.run(f"INSERT INTO t VALUES ({at}, FROM_UNIXTIME({second}), '2025-07-01 12:00')")
        with mariadb.configured(time_zone="SYSTEM"):
            assert loader.run(node).counts.rows_in == 1
    noon = datetime(2025, 7, 1, 10 if zone == SYSTEM_ZONE else 16, tzinfo=UTC)
    assert loader.rows() == [(at, datetime.fromtimestamp(second, UTC), noon) for at, second in enumerate(seconds)]
    assert loader.watermark(node) == "2025-10-26T01:30:00+00:00"


def test_a_window_replaces_the_days_of_the_connections_zone(loader, source):
    source.zone = "America/Lima"
    source.run(
        "CREATE TABLE t (id int, at timestamp NULL, v int); INSERT INTO t VALUES (1, '2026-01-02 04:59:59', 0), "
        "(2, '2026-01-02 05:00', 0), (3, '2026-01-03 04:59:59', 0), (4, '2026-01-03 05:00', 0)"
    )
    node = loader.dataset(write={"mode": "overwrite", "window_column": "at"})
    loader.run(node)
    source.run("UPDATE t SET v = 1")
    loader.run(node, window=("2026-01-02", "2026-01-02"))
    assert loader.rows("bronze.t", "id", "v") == [(1, 0), (2, 1), (3, 1), (4, 0)]


def test_a_sliced_merge_with_deletes_ends_equal_under_any_server_settings(loader, source, mariadb):
    source.run(
        "CREATE TABLE `a``b\\%s` (id bigint unsigned, `x``?%(y)s\\` text, w int); INSERT INTO `a``b\\%s` VALUES "
        "(1, 'a', 1), (2, 'b', 2), (3, 'c', 3), (18446744073709551614, 'd', 4), (18446744073709551615, 'e', 5)"
    )
    node = loader.dataset(
        source={"connection": "db", "table": "a`b\\%s", "partitions": {"column": "id", "count": 3}},
        watermark={"column": "w", "type": "long"},
        write={"mode": "merge", "keys": ["id"], "deletes": "hard"},
    )
    with mariadb.configured(sql_mode="ANSI,NO_BACKSLASH_ESCAPES", sql_select_limit=1):
        loader.run(node)
        source.run("DELETE FROM `a``b\\%s` WHERE w = 4; UPDATE `a``b\\%s` SET w = 6 WHERE id = 1")
        loader.run(node)
        assert loader.verify(node).status == "equal"
    assert loader.rows() == [(1, "a", 6), (2, "b", 2), (3, "c", 3), (2**64 - 1, "e", 5)]


def test_a_reader_with_any_password_loads_all_but_the_excluded_columns(loader, source, monkeypatch):
    source.run("CREATE TABLE t (id int, secret text); INSERT INTO t VALUES (1, 's')")
    source.run(
        "CREATE OR REPLACE USER few@'127.0.0.1' IDENTIFIED BY 'contraseña€'; GRANT SELECT ON t TO few@'127.0.0.1'"
    )
    monkeypatch.setenv("SOURCE_URL", f"mariadb://few:contraseña€@{source.url.partition('@')[2]}")
    loader.run(loader.dataset(source={"connection": "db", "table": "t", "exclude": ["secret"]}))
    assert loader.rows() == [(1,)]


@pytest.mark.parametrize("what", ["CONNECTION", "QUERY"])
def test_a_read_that_is_killed_midway_publishes_nothing(loader, source, what):
    source.run(
        "CREATE FUNCTION dies(n int) RETURNS int NO SQL BEGIN "
        f"IF n = 5000 THEN KILL {what} connection_id(); END IF; RETURN n; END"
    )
    with pytest.raises(TransientError, match=r"Connection db: .*Nothing was published"):
        loader.run(loader.dataset(query="SELECT dies(seq) AS n, repeat('x', 99) AS v FROM seq_1_to_9999"))
    assert loader.lake.find(loader.dataset().load.target) is None
