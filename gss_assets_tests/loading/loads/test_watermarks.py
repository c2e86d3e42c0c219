from contextlib import closing
from datetime import UTC, datetime

import psycopg2
import pytest

from gss_assets.errors import LoadError
from gss_assets.model.outcome import Counts

BY_TIME = {"column": "at", "type": "timestamp"}
LOOKBACK = {"watermark": BY_TIME | {"lookback_minutes": 1}, "write": {"mode": "merge", "keys": ["id"]}}
APPEND = {"watermark": BY_TIME, "write": {"mode": "append"}}
TABLE = "CREATE TABLE t (id INTEGER, at TIMESTAMP);"


def test_each_load_reads_only_what_is_new_and_an_empty_one_changes_nothing(any_loader):
    loader, node = any_loader, any_loader.dataset(**APPEND)
    loader.source.run(TABLE)
    assert loader.run(node).watermark_out is None
    loader.source.run("INSERT INTO t VALUES (1, '2026-03-01 10:00:00')")
    loader.run(node)
    loader.source.run("INSERT INTO t VALUES (2, '2026-03-01 10:00:01')")
    second = loader.run(node)
    assert (second.watermark_in.text, second.watermark_out.text) == ("2026-03-01T10:00:00", "2026-03-01T10:00:01")
    version, third = loader.version(), loader.run(node)
    assert (third.counts, third.watermark_out) == (Counts(0, 0, 0, 0, 0, 2), None)
    assert (loader.column(), loader.version()) == ([1, 2], version)


def test_a_lookback_catches_a_late_commit(pg_loader):
    node = pg_loader.dataset(**LOOKBACK)
    pg_loader.source.run(TABLE)
    with closing(psycopg2.connect(pg_loader.source.url)) as slow:
        slow.cursor().execute("INSERT INTO t VALUES (1, '2026-03-01 10:00:00')")
        pg_loader.source.run("INSERT INTO t VALUES (2, '2026-03-01 10:00:05')")
        pg_loader.run(node)
        slow.commit()
    pg_loader.run(node)
    assert pg_loader.column() == [1, 2]


def test_a_lookback_catches_a_tie_and_then_changes_nothing(any_loader):
    loader, node = any_loader, any_loader.dataset(**LOOKBACK)
    loader.source.run(TABLE + "INSERT INTO t VALUES (1, '2026-03-01 10:00:00')")
    loader.run(node)
    loader.source.run("INSERT INTO t VALUES (2, '2026-03-01 10:00:00')")
    loader.run(node)
    version = loader.version()
    assert loader.run(node).counts == Counts(2, 0, 0, 0, 0, 2)
    assert (loader.column(), loader.version()) == ([1, 2], version)


def test_the_watermark_keeps_every_digit(any_loader):
    stamp = "2026-03-01T08:15:30.123456" + ("7" if any_loader.source.type == "sqlite" else "")
    any_loader.source.run(TABLE + f"INSERT INTO t VALUES (1, '{stamp}')")
    node = any_loader.dataset(**APPEND)
    for _ in range(3):
        any_loader.run(node)
    assert (any_loader.column(), any_loader.watermark(node)) == ([1], stamp)


@pytest.mark.parametrize(
    ("kind", "declared", "first", "second"),
    [
        ("long", "BIGINT", "9007199254740992", "9007199254740993"),
        ("decimal", "NUMERIC(12,4)", "9.9999", "10.0001"),
        ("double", "DOUBLE PRECISION", "0.3", "0.30000000000000004"),
        ("date", "DATE", "'2026-02-28'", "'2026-03-01'"),
        ("string", "TEXT", "'Z''s \\'", "'a'"),
        ("boolean", "BOOLEAN", "false", "true"),
    ],
)
def test_every_type_of_watermark_reads_each_row_once(any_loader, kind, declared, first, second):
    node = any_loader.dataset(watermark={"column": "mark", "type": kind}, write={"mode": "append"})
    any_loader.source.run(f"CREATE TABLE t (id INTEGER, mark {declared})")
    for number, value in enumerate((first, second)):
        any_loader.source.run(f"INSERT INTO t VALUES ({number}, {value})")
        any_loader.run(node)
        any_loader.run(node)
    assert any_loader.column() == [0, 1]


def test_sqlite_timestamps_compare_by_time_however_they_are_spelled(loader):
    node = loader.dataset(**APPEND)
    loader.source.run(TABLE)
    spellings = ["2026-03-01", "2026-03-01T09:00:00", "2026-03-01 09:30", "2026-03-01T07:00:00-03:00"]
    spellings += ["2026-03-01 10:00:00.50Z", "2026-03-01 10:00:00.500001"]
    for number, spelling in enumerate(spellings):
        loader.source.run(f"INSERT INTO t VALUES ({number}, '{spelling}')")
        assert loader.run(node).counts.rows_in == 1


def test_an_unreadable_sqlite_timestamp_names_its_column_and_value(loader):
    loader.source.run(TABLE + "INSERT INTO t VALUES (1, '01/03/2026')")
    with pytest.raises(LoadError, match=r"at.* holds '01/03/2026'"):
        loader.run(loader.dataset(**APPEND))


def test_zoneless_timestamps_are_read_in_the_connections_zone(any_loader):
    any_loader.source.zone = "America/Argentina/Cordoba"
    any_loader.source.run(TABLE + "INSERT INTO t VALUES (1, '2026-03-01 22:00:00')")
    node = any_loader.dataset(**APPEND)
    any_loader.run(node)
    any_loader.source.run("INSERT INTO t VALUES (2, '2026-03-01 23:00:00')")
    any_loader.run(node)
    assert any_loader.column("at") == [datetime(2026, 3, 2, hour, tzinfo=UTC) for hour in (1, 2)]


def test_rows_with_a_null_watermark_are_counted_and_reported(any_loader):
    any_loader.source.run(TABLE + "INSERT INTO t VALUES (1, NULL), (2, NULL)")
    node = any_loader.dataset(**APPEND)
    any_loader.run(node)
    any_loader.source.run("INSERT INTO t VALUES (3, '2026-03-01')")
    outcome = any_loader.run(node)
    assert "2 rows have a null at" in outcome.warnings[0]
    assert (outcome.details["rows_without_watermark"], any_loader.column()) == (2, [3])


def test_the_watermark_never_moves_back(loader):
    node = loader.dataset(**LOOKBACK)
    loader.source.run(TABLE + "INSERT INTO t VALUES (1, '2026-03-01'), (2, '2026-03-02')")
    loader.run(node)
    loader.source.run("DELETE FROM t WHERE id = 2")
    assert "below the watermark" in loader.run(node).warnings[0]
    assert loader.watermark(node) == "2026-03-02T00:00:00"


@pytest.mark.parametrize("rewound_to", [None, "2026-02-01"])
def test_rewinding_an_append_picks_up_missed_rows_and_doubles_none(loader, rewound_to):
    node = loader.dataset(**APPEND)
    loader.source.run(TABLE + "INSERT INTO t VALUES (1, '2026-03-01'), (3, '2026-03-03')")
    loader.run(node)
    loader.source.run("INSERT INTO t VALUES (2, '2026-03-02')")
    loader.set_watermark(node, rewound_to)
    assert loader.run(node).counts == Counts(3, 1, 1, 0, 0, 3)
    assert loader.column() == [1, 2, 3]


def test_a_misspelled_watermark_column_gets_a_suggestion(any_loader):
    any_loader.source.run("CREATE TABLE t (updated_at TIMESTAMP)")
    node = any_loader.dataset(watermark={"column": "update_at", "type": "timestamp"}, write={"mode": "append"})
    with pytest.raises(LoadError, match="Did you mean 'updated_at'"):
        any_loader.run(node)


def test_sqlite_times_with_an_offset_are_not_lost_when_the_clocks_go_back(loader):
    loader.source.zone = "America/New_York"
    node = loader.dataset(**APPEND)
    loader.source.run(TABLE)
    for number, stamp in enumerate(["2025-11-02T05:50:00Z", "2025-11-02 01:10:00.5-05:00"]):
        loader.source.run(f"INSERT INTO t VALUES ({number}, '{stamp}')")
        loader.run(node)
        loader.run(node)
    assert (loader.column(), loader.watermark(node)) == ([0, 1], "2025-11-02T06:10:00.5+00:00")


def test_a_rewind_in_local_time_doubles_nothing(pg_loader):
    pg_loader.source.zone = "Asia/Tokyo"
    node = pg_loader.dataset(**APPEND)
    pg_loader.source.run("CREATE TABLE t (id int, at timestamptz); INSERT INTO t VALUES (1, '2026-03-01 14:00+09')")
    pg_loader.run(node)
    pg_loader.source.run("INSERT INTO t VALUES (2, '2026-03-02 14:00+09')")
    pg_loader.set_watermark(node, "2026-03-01T10:00:00")
    pg_loader.run(node)
    assert pg_loader.column() == [1, 2]


def test_infinity_never_becomes_the_watermark(pg_loader):
    node = pg_loader.dataset(**APPEND)
    pg_loader.source.run(TABLE + "INSERT INTO t VALUES (1, '2026-03-01'), (2, 'infinity')")
    with pytest.raises(LoadError, match="at holds 'infinity'"):
        pg_loader.run(node)
    assert pg_loader.watermark(node) is None


def test_every_load_warns_of_a_watermark_in_the_future(loader):
    node = loader.dataset(**APPEND)
    loader.source.run(TABLE + "INSERT INTO t VALUES (1, '9999-12-31')")
    for _ in range(2):
        assert "is in the future" in loader.run(node).warnings[0]
