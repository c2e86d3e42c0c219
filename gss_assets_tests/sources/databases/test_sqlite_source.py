import random
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import pytest

from gss_assets.errors import LoadError, TransientError
from gss_assets.lake.columns import describe
from gss_assets.lake.values import BATCH_ROWS
from gss_assets.model.request import RowSelection
from gss_assets.model.watermark import Watermark, WatermarkSpec
from gss_assets.sources.databases.batches import BATCH_BYTES
from gss_assets.sources.databases.sqlite import database as sqlite
from gss_assets_tests.support.loading import Source


@pytest.fixture
def source(tmp_path):
    return Source(f"sqlite:///{tmp_path}/a b#.db")


@pytest.mark.parametrize("what", ["t", "SELECT * FROM t WHERE id > $least ORDER BY id; -- all"])
def test_declared_types_hold_for_a_table_and_for_a_query(read, source, what):
    source.run("""
        CREATE TABLE t (id INT, price NUMERIC(10,2), at DATETIME, day DATE, ok BOOLEAN, "Año x" NVARCHAR(9), b BLOB);
        INSERT INTO t VALUES (1, 0.1 + 0.2, '0001-01-01 00:00:00', '9999-12-31', 1, '', x'00'),
            (2, 3, '9999-12-31T23:59:59.999999', '2026-03-01 00:00:00', 0, NULL, NULL)""")
    table = read(source.url, what, least=0)
    assert [kind for _, kind in describe(table.schema)] == [
        "bigint",
        "decimal(10,2)",
        "timestamp",
        "date",
        "boolean",
        "string",
        "binary",
    ]
    assert [tuple(row.values()) for row in table.to_pylist()] == [
        (1, Decimal("0.30"), datetime.min.replace(tzinfo=UTC), date.max, True, "", b"\0"),
        (2, Decimal("3.00"), datetime.max.replace(tzinfo=UTC), date(2026, 3, 1), False, None, None),
    ]


def test_expressions_take_the_type_that_they_state_or_that_all_their_values_fit(read, source):
    source.run("CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (1), (3)")
    query = """SELECT n + 1 AS whole, CASE n WHEN 1 THEN 1 ELSE 0.5 END AS mixed,
        CAST(n * 0.99 AS DECIMAL(6,2)) AS money,
        datetime(n, 'unixepoch') AS at, date('2026-03-01') AS day, CAST(n AS TEXT) AS text FROM t"""
    assert [kind for _, kind in describe(read(source.url, query).schema)] == [
        "bigint",
        "double",
        "decimal(6,2)",
        "timestamp",
        "date",
        "string",
    ]


@pytest.mark.parametrize(
    ("declared", "value"),
    [
        ("NUMERIC(10,2)", "1.005"),
        ("NUMERIC(4,2)", "100"),
        ("NUMERIC(4,2)", "'n/a'"),
        ("INTEGER", "1.5"),
        ("INTEGER", "''"),
        ("REAL", "'x'"),
        ("DATETIME", "20260301"),
        ("DATETIME", "'2026-02-30'"),
        ("DATE", "'2026-03-01 10:00'"),
        ("BOOLEAN", "2"),
        ("TEXT", "CAST(x'ff' AS TEXT)"),
    ],
)
def test_a_value_that_does_not_fit_is_an_error_naming_its_column(read, source, declared, value):
    source.run(f"CREATE TABLE t (odd_one {declared}); INSERT INTO t VALUES ({value})")
    with pytest.raises(LoadError, match="odd_one"):
        read(source.url, "t")


def test_two_columns_of_one_name_are_an_error(read, source):
    source.run("CREATE TABLE t (id INTEGER)")
    with pytest.raises(LoadError, match="two columns the name id"):
        read(source.url, "SELECT * FROM t a, t b")


def test_a_missing_file_is_an_error_and_is_not_created(read, source, tmp_path):
    with pytest.raises(LoadError, match="no file"):
        read(source.url, "t")
    assert list(tmp_path.iterdir()) == []


def test_a_locked_file_is_transient(read, source):
    source.run("CREATE TABLE t (id INTEGER)")
    with closing(sqlite3.connect(source.url.removeprefix("sqlite:///"))) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        with pytest.raises(TransientError, match=r"locked.*finish"):
            read(source.url + "?timeout=0", "t")


def test_a_batch_is_bounded_in_bytes_when_values_turn_long(opened, source):
    source.run("""CREATE TABLE t (b BLOB);
        WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 40150)
        INSERT INTO t SELECT zeroblob(iif(i > 40000, 200000, 1)) FROM n""")
    with opened(source.url, "t") as database:
        batches = list(database.read(RowSelection()))
    assert (sum(map(len, batches)), len(batches[0])) == (40150, BATCH_ROWS)
    assert max(batch.nbytes for batch in batches) < 2 * BATCH_BYTES


BY_TIME = WatermarkSpec(column="at", type="timestamp")


def fill(source, stamps):
    rows = ", ".join(f"({number}, '{stamp}')" for number, stamp in enumerate(stamps))
    source.run(f"CREATE TABLE t (id INT, at DATETIME); CREATE INDEX i ON t (at); INSERT INTO t VALUES {rows}")


def ids_after(database, lower):
    return sorted(database.read(RowSelection(BY_TIME, lower)).read_all()["id"].to_pylist())


@pytest.mark.parametrize("zone", ["UTC", "Europe/Madrid", "America/Lima"])
@pytest.mark.parametrize("around", [datetime(2021, 1, 2), datetime(2026, 10, 25, 1), datetime(2000, 1, 1)])
def test_sparing_old_rows_misses_none_however_they_are_spelled(opened, source, monkeypatch, zone, around):
    chance = random.Random(1)
    spellings = (
        str,
        lambda at: f" {at:%Y-%m-%dT%H:%M}",
        lambda at: f"{at:%Y%m%dT%H%M%S}",
        lambda at: f"{at:%G-W%V-%uT%H:%M}",
        lambda at: f"{at:%Y-%m-%d}",
        lambda at: at.replace(tzinfo=timezone(timedelta(hours=chance.randint(-14, 14)))).isoformat(),
    )
    fill(source, [chance.choice(spellings)(around + timedelta(hours=chance.uniform(-40, 40))) for _ in range(300)])
    marks = [Watermark.of("timestamp", around + timedelta(hours=hours)) for hours in range(-30, 40, 3)]
    with opened(source.url, "t", zone=zone) as database:
        spared = database.upper_bound(BY_TIME), [ids_after(database, mark) for mark in marks]
        monkeypatch.setattr(sqlite, "not_plainly_before", lambda *_: "1")
        assert spared == (database.upper_bound(BY_TIME), [ids_after(database, mark) for mark in marks])


def test_old_rows_cost_no_python_call(opened, source, monkeypatch):
    fill(source, [datetime(2026, 1, 1) + timedelta(minutes=minutes) for minutes in range(5000)])
    seen, sortable = set(), sqlite.sortable_time
    monkeypatch.setattr(sqlite, "sortable_time", lambda value, *rest: seen.add(value) or sortable(value, *rest))
    with opened(source.url, "t") as database:
        assert ids_after(database, database.upper_bound(BY_TIME)) == []
    assert seen == {"2026-01-04 11:19:00", "2026-01-04T11:19:00"}


@pytest.mark.parametrize("stamp", ["15/04/2026", "20/04/2026", "24/12/2026", "1700000000", "2026/01/01", ""])
def test_a_stamp_that_is_no_time_is_not_taken_for_an_old_one(opened, source, stamp):
    fill(source, ["2026-06-01 10:00", stamp])
    with opened(source.url, "t") as database, pytest.raises(LoadError, match="an ISO 8601 date or time"):
        database.upper_bound(BY_TIME)
