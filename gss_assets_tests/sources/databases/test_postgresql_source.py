from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from gss_assets.errors import InputError, LoadError, TransientError
from gss_assets.lake.columns import spell_type
from gss_assets.model.request import RowSelection
from gss_assets.model.watermark import WatermarkSpec
from gss_assets_tests.support.postgres import PASSWORD, free_port, sql

UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
VALUES = [
    ("32767::int2", "smallint", 32767),
    ("(-9223372036854775808)::int8", "bigint", -(2**63)),
    ("1234567890123456.01::numeric(18,2)", "decimal(18,2)", Decimal("1234567890123456.01")),
    (f"{'9' * 28}.0123456789::numeric(38,10)", "decimal(38,10)", Decimal(f"{'9' * 28}.0123456789")),
    (f"{'9' * 40}::numeric(45,0)", "string", "9" * 40),
    ("1.500000000000000000000000::numeric", "decimal(38,18)", Decimal("1.5")),
    ("12.34::money", "decimal(23,4)", Decimal("12.34")),
    ("0.1::float8", "double", 0.1),
    ("''::varchar(3)", "string", ""),
    ("NULL::text", "string", None),
    ("'ñ'::char(2)", "string", "ñ "),
    (r"'\x00ff'::bytea", "binary", b"\x00\xff"),
    ("'0001-01-01'::date", "date", date.min),
    ("'0001-01-01'::timestamp", "timestamp_ntz", datetime.min),
    ("'9999-12-31 23:59:59.999999'::timestamp", "timestamp_ntz", datetime.max),
    ("'2026-03-01 07:00-03'::timestamptz", "timestamp", datetime(2026, 3, 1, 10, tzinfo=UTC)),
    ("'24:00'::time", "string", "24:00:00"),
    ("'1 month 2 days 3 seconds'::interval", "string", "P1M2DT3S"),
    (f"'{UUID}'::uuid", "string", UUID),
    ("""'{"a": 1.10}'::jsonb""", "string", '{"a": 1.10}'),
    ("'{{1,2},{3,NULL}}'::int[]", "string", "[[1,2],[3,null]]"),
    ("'[1,5)'::int4range", "string", "[1,5)"),
    ("'sad'::mood", "string", "sad"),
    ("1.5::price", "decimal(6,2)", Decimal("1.50")),
]


def test_every_type_arrives_exactly(read, database_url):
    sql(database_url, "CREATE TYPE mood AS ENUM ('sad'); CREATE DOMAIN price AS numeric(6,2)")
    table = read(database_url, "SELECT " + ", ".join(f"{value} AS c{n}" for n, (value, _, _) in enumerate(VALUES)))
    assert [(spell_type(column.type), column[0].as_py()) for column in table.columns] == [row[1:] for row in VALUES]


@pytest.mark.parametrize(
    "value",
    [
        "'NaN'::numeric(5,2)",
        "1e20 + 1 / 3::numeric",
        "1e20 - 1e-19",
        "1e30::numeric",
        "340282366920938463463374607431768211457::numeric",
        "'infinity'::date",
        "'-infinity'::date",
        "'infinity'::timestamp",
        "'-infinity'::timestamptz",
        "'10000-01-01'::timestamp",
        "'0001-01-01 BC'::date",
    ],
)
def test_a_value_that_does_not_fit_is_an_error_naming_its_column(read, database_url, value):
    with pytest.raises(LoadError, match="odd_one") as failure:
        read(database_url, f"SELECT 1 AS id, {value} AS odd_one")
    assert not isinstance(failure.value, TransientError)


def test_names_keep_their_accents_spaces_and_dots(read, database_url):
    sql(database_url, 'CREATE SCHEMA "Año"; CREATE TABLE "Año"."a.b" AS SELECT 1 AS "Nro. ""Póliza"" {} %s"')
    assert read(database_url, 'Año."a.b"').to_pylist() == [{'Nro. "Póliza" {} %s': 1}]


def test_parameters_stay_values(read, database_url):
    query = "SELECT $text::text AS a, '$n %' AS b, $$ $n; $$ AS c FROM generate_series(1, 3) g WHERE g = $n; -- $x"
    text = "it's \\'; --"
    assert read(database_url, query, text=text, n="2").to_pylist() == [{"a": text, "b": "$n %", "c": " $n; "}]
    with pytest.raises(LoadError, match="--param n=VALUE"):
        read(database_url, query, text=text)


def test_a_source_is_only_ever_read(read, database_url):
    sql(database_url, "CREATE SEQUENCE s")
    with pytest.raises(LoadError, match="read-only"):
        read(database_url, "SELECT nextval('s')")
    with pytest.raises(LoadError, match="exactly one SELECT"):
        read(database_url, "SELECT 1; SELECT 2")


def test_a_zoned_watermark_is_stored_in_utc(opened, database_url):
    with opened(database_url, "SELECT '2026-03-01 07:00'::timestamptz AS at", zone="America/Lima") as database:
        assert database.upper_bound(WatermarkSpec(column="AT", type="timestamp")).text == "2026-03-01T12:00:00+00:00"


def test_a_connection_dropped_while_reading_is_transient(opened, database_url):
    with opened(database_url, "SELECT generate_series(1, 50000000) AS id") as database:
        rows = database.read(RowSelection())
        rows.read_next_batch()
        others = "datname = current_database() AND pid <> pg_backend_pid()"
        sql(database_url, f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")
        with pytest.raises(TransientError, match="run again"):
            rows.read_all()


def test_an_error_late_in_the_result_is_never_a_short_read(read, database_url):
    with pytest.raises(LoadError, match="division by zero") as failure:
        read(database_url, "SELECT 1 / (900000 - g) AS x FROM generate_series(1, 900000) g")
    assert not isinstance(failure.value, TransientError)


def test_a_server_that_is_down_is_transient_and_a_wrong_password_is_not(read, database_url, postgres):
    with pytest.raises(TransientError) as down:
        read(database_url.replace(f":{postgres.port}/", f":{free_port()}/"), "t")
    with pytest.raises(LoadError, match="authentication failed") as refused:
        read(database_url.replace(PASSWORD, "wrong-password"), "t")
    assert not isinstance(refused.value, TransientError)
    assert PASSWORD not in str(down.value)
    assert "wrong-password" not in str(refused.value)


def test_a_password_may_hold_any_character(read, database_url, postgres):
    sql(database_url, "CREATE ROLE odd_password LOGIN PASSWORD 'a b+c@d/ñ%'")
    url = database_url.replace(f"postgres:{PASSWORD}", "odd_password:a%20b+c%40d%2F%C3%B1%25")
    assert read(url.replace("postgresql:", "postgresql+psycopg2:"), "SELECT 1 AS x").num_rows == 1


@pytest.mark.parametrize("url", ["", "not a url s3cret", "postgresql://user:s3@cret@127.0.0.1/db"])
def test_a_missing_or_malformed_url_names_its_variable_and_not_its_value(read, url):
    with pytest.raises(InputError, match="SOURCE_URL") as failure:
        read(url, "t")
    assert "cret" not in str(failure.value)


@pytest.mark.timeout(60)
def test_a_read_that_is_given_up_does_not_wait_for_the_rest(opened, database_url):
    with opened(database_url, "SELECT generate_series(1, 100000000000) AS id") as database:
        assert database.read(RowSelection()).read_next_batch().num_rows
