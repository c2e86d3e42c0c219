"""What PostgreSQL can hold and the lake cannot."""

from datetime import UTC, date, datetime

import pytest

from gss_assets.errors import LoadError, TransientError
from gss_assets_tests.support.postgres import sql

DISTANT = ["0001-12-31 BC", "4713-01-01 BC", "-infinity", "10000-01-03", "202601-02-28", "infinity"]
COLUMNS = ["day", "wall", "at"]


@pytest.fixture
def distant_dates(pg_loader):
    pg_loader.source.run(f"""
        CREATE TABLE t AS SELECT id, text::date AS day, text::timestamp AS wall, text::timestamptz AS at
        FROM unnest(ARRAY{DISTANT}) WITH ORDINALITY AS given (text, id);
        INSERT INTO t VALUES (7, '9999-12-31', '1969-12-31 23:59:59.000001', '9999-12-31 23:59:59.999999+00'),
            (8, NULL, NULL, NULL)""")


@pytest.mark.parametrize(("zone", "action"), [("UTC", "NULL"), ("Asia/Tokyo", "NULL"), ("America/Lima", "CLAMP")])
def test_the_date_fix_takes_dates_that_the_lake_cannot_hold(pg_loader, distant_dates, zone, action):
    pg_loader.source.zone = zone
    fix = {"columns": ["Day", "wall", "at"], "cutoff_date": "1900-01-01", "action": action}
    outcome = pg_loader.run(pg_loader.dataset(parquet_date_fix=fix, write={"mode": "merge", "keys": ["id"]}))
    rows, last = pg_loader.rows(), datetime.max.replace(tzinfo=UTC)
    if action == "NULL":
        assert {row[1:] for row in rows[:6]} == {(None, None, None)}
    else:
        assert [row[1] for row in rows[:3]] == [date(1900, 1, 1)] * 3
        assert [row[1:] for row in rows[3:6]] == [(date.max, last, last)] * 3
    [(wall,)] = sql(pg_loader.source.url, "SELECT wall AT TIME ZONE %s FROM t WHERE id = 7", (zone,))
    assert rows[6:] == [(7, date.max, wall, last), (8, None, None, None)]
    audit = pg_loader.rows("audit.date_fix", "column_name", "row_identifier", "original_value")
    assert (outcome.details["dates_fixed"], len(audit)) == (18, 18)
    assert [text for column, _, text in audit if column == "day"] == DISTANT
    assert {("at", "id=2", "4713-01-01 00:00:00+00 BC"), ("wall", "id=6", "infinity")} < set(audit)


def test_a_distant_date_that_the_fix_does_not_take_is_an_error(pg_loader, distant_dates):
    with pytest.raises(LoadError, match="Column at holds"):
        pg_loader.run(pg_loader.dataset(parquet_date_fix={"columns": COLUMNS[:2]}))
    with pytest.raises(LoadError, match=r"FAIL: 0001-12-31 BC \(row 1"):
        pg_loader.run(pg_loader.dataset(parquet_date_fix={"columns": COLUMNS, "action": "FAIL"}))
    with pytest.raises(LoadError, match=r"Column day holds .* watermark"):
        marked = {"watermark": {"column": "day", "type": "date"}, "write": {"mode": "append"}}
        pg_loader.run(pg_loader.dataset(query="SELECT day FROM t WHERE id = 5", **marked))


def test_a_numeric_with_no_precision_is_rounded_as_the_server_would_with_a_warning(pg_loader):
    values = "1 / 3.0, -2 / 3.0, 5e-19, -5e-19, 4.9e-19, 1e20 - 6e-19, 1e-500, 1.5 + 0e-30, NULL"
    pg_loader.source.run(f"CREATE TABLE t AS SELECT unnest(ARRAY[{values}]) AS share, 0.25 AS exact")
    (warning,) = pg_loader.run(pg_loader.dataset()).warnings
    assert warning.startswith("7 values of share were rounded to 18 decimal places")
    assert pg_loader.rows() == sql(pg_loader.source.url, "SELECT round(share, 18), exact FROM t ORDER BY 1 NULLS FIRST")


def test_latin_1_in_a_sql_ascii_database_loads_once_the_url_says_so(pg_loader, postgres, monkeypatch):
    url = postgres.new_database("ENCODING 'SQL_ASCII' TEMPLATE template0")
    sql(url, r"CREATE TABLE t AS SELECT E'Mu\xf1oz \\' AS name, ARRAY[E'\xe9'] AS list, E'\xe9'::char(2) AS padded")
    monkeypatch.setenv("SOURCE_URL", url)
    with pytest.raises(LoadError, match=r"0xf1.* SQL_ASCII .*client_encoding=LATIN1") as failure:
        pg_loader.run(pg_loader.dataset())
    assert not isinstance(failure.value, TransientError)
    monkeypatch.setenv("SOURCE_URL", f"{url}?client_encoding=LATIN1")
    pg_loader.run(pg_loader.dataset())
    assert pg_loader.rows() == [("Muñoz \\", '["é"]', "é ")]
