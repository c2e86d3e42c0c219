import threading
from contextlib import closing
from datetime import UTC, date, datetime

import psycopg2
import pytest

from gss_assets.errors import LoadError, TransientError
from gss_assets_tests.support import postgres
from gss_assets_tests.support.loading import before_commit

SLICED = {"connection": "db", "table": "t", "partitions": {"column": "at", "count": 3}}


def test_postgresql_gives_the_local_engines_types_and_values(pg_loader, same_on_both):
    pg_loader.source.zone = "America/New_York"
    pg_loader.source.run("""
        CREATE TABLE t (id int2, big int8, r real, x float8, ok bool, exact numeric(38,10), free numeric, cash money,
            wide numeric(50,2), d date, wall timestamp, at timestamptz, clock time, span interval, raw bytea,
            padded char(4), "Año, de.alta`" varchar(5), u uuid, doc jsonb, list int[]);
        INSERT INTO t VALUES
            (1, 9007199254740993, 0.1, 0.30000000000000004, true, 1234567890123456789012345678.0123456789, 1e-18, 1.5,
             1e40, '0001-01-01', '0001-01-02', '9999-12-31 23:59:59.999999+00', '01:02:03.5', '1 day', '\\x00ff', 'a',
             'ñ?', gen_random_uuid(), '{"a": 1}', '{1,NULL}');
        INSERT INTO t (id, x, d, wall, at) VALUES (2, 'NaN', '1582-10-10', '2026-03-08 02:30', '1582-10-10 12:00+00'),
            (3, '-inf', '9999-12-31', '2026-11-01 01:30', '0001-01-01 00:00+00'), (4, NULL, NULL, NULL, NULL)""")
    rows = same_on_both(pg_loader, query="SELECT *, doc ? 'a' AS has, doc ?| '{b}' AS any_of, '?' AS mark FROM t")
    assert (rows[1]["d"], rows[1]["wall"]) == (date(1582, 10, 10), datetime(2026, 3, 8, 7, 30, tzinfo=UTC))


@pytest.mark.parametrize("value", ["'infinity'::date", "'0044-03-15 BC'::timestamp", "1e20::numeric", "'NaN'::numeric"])
def test_a_value_that_the_lake_cannot_hold_is_an_error_naming_its_column(pg_loader, value):
    with pytest.raises(LoadError, match=r"Column odd holds .* does not fit"):
        pg_loader.run(pg_loader.dataset(query=f"SELECT {value} AS odd"))


def test_slices_read_each_row_once_while_rows_move_between_them(pg_loader):
    pg_loader.source.run("""
        CREATE TABLE rows AS SELECT n AS id, DATE '2026-01-01' + nullif(n, 5) AS at FROM generate_series(1, 90) n;
        CREATE SEQUENCE reads;
        CREATE FUNCTION gate() RETURNS bool LANGUAGE sql AS $$
            SELECT CASE WHEN current_setting('transaction_isolation') = 'repeatable read'
                THEN pg_advisory_xact_lock_shared(1)::text = '' ELSE true END $$;
        CREATE VIEW t AS SELECT * FROM rows WHERE gate()""")
    with closing(psycopg2.connect(pg_loader.source.url)) as writer, writer.cursor() as cursor:
        writer.autocommit, done = True, threading.Event()
        cursor.execute("SELECT pg_advisory_lock(1)")

        def move_rows_once_the_first_slices_have_started():
            while not done.wait(0.05):
                cursor.execute("SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted")
                if cursor.fetchone():
                    cursor.execute("UPDATE rows SET at = '2026-12-31'; SELECT pg_advisory_unlock(1)")
                    return

        (mover := threading.Thread(target=move_rows_once_the_first_slices_have_started)).start()
        try:
            pg_loader.run(pg_loader.dataset(source=SLICED))
        finally:
            done.set()
            mover.join()
    assert postgres.sql(pg_loader.source.url, "SELECT DISTINCT at FROM rows") == [(date(2026, 12, 31),)]
    assert (pg_loader.column(), len(pg_loader.lake.open("bronze.t").files)) == (list(range(1, 91)), 3)


def test_the_rows_that_were_checked_are_the_rows_committed(pg_loader):
    pg_loader.source.run("CREATE TABLE t AS SELECT 1 AS id")
    spoil = before_commit(lambda: pg_loader.source.run("UPDATE t SET id = NULL"))
    pg_loader.run(pg_loader.dataset(checks=[{"not_null": "id"}]), before=spoil)
    assert pg_loader.column() == [1]


@pytest.mark.parametrize(
    ("column", "kind", "message"),
    [
        ("1 / (n - 2)", LoadError, "division by zero"),
        ("pg_terminate_backend(pg_backend_pid())", TransientError, "run again"),
    ],
)
def test_a_failed_read_is_explained_and_shows_no_password(
    spark, spark_context, pg_loader, capfd, column, kind, message
):
    with pytest.raises(LoadError, match=f"Connection db: .*{message}") as failure:
        pg_loader.run(pg_loader.dataset(query=f"SELECT {column} AS x FROM generate_series(1, 3) n"))
    plan = spark._jsparkSession.sharedState().statusStore().executionsList().last().physicalPlanDescription()
    assert (type(failure.value), "JDBCRelation" in plan) == (kind, True)
    assert postgres.PASSWORD not in "".join((str(failure.value), plan, *capfd.readouterr()))


def test_a_text_column_cannot_be_sliced(pg_loader):
    pg_loader.source.run("CREATE TABLE t AS SELECT 'a' AS at")
    with pytest.raises(LoadError, match=r"partitions\.column at cannot be cut"):
        pg_loader.run(pg_loader.dataset(source=SLICED))
