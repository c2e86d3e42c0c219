"""`type: sqlalchemy`, through real drivers."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from gss_assets.errors import LoadError
from gss_assets.lake.columns import describe
from gss_assets.sources.databases.sqlalchemy.flavors import FLAVORS
from gss_assets_tests.support.loading import Loader, Source, refuse_after_parts
from gss_assets_tests.support.mysql_values import EVERY_TYPE, VALUES
from gss_assets_tests.support.sqlserver.samples import SAMPLES, ZONE, create_samples

DRIVERS = ["sqlite+pysqlite", "postgresql+psycopg2", "postgresql+psycopg", "mysql+pymysql"]


@pytest.fixture
def through(engine_name, request, tmp_path, monkeypatch):
    """Gives a database to fill, and a loader that reads it through a driver."""

    def connect(driver, zone="UTC"):
        fixture = {"postgresql": "database_url", "mysql": "mariadb_url"}.get(driver.partition("+")[0])
        url = request.getfixturevalue(fixture) if fixture else f"sqlite:///{tmp_path}/a #1.db"
        return Source(url), loader_of(f"{driver}:{url.partition(':')[2]}", zone)

    def loader_of(url, zone):
        source = Source(url, zone)
        source.type = "sqlalchemy"
        return Loader(engine_name, source, monkeypatch)

    connect.url = loader_of
    return connect


@pytest.mark.parametrize(
    ("driver", "is_known"), [*((driver, True) for driver in DRIVERS), ("postgresql+psycopg", False)]
)
def test_types_hold_from_an_empty_table_through_increments_and_deletes(through, monkeypatch, driver, is_known):
    if not is_known:
        monkeypatch.delitem(FLAVORS, "postgresql")  # as a database that only SQLAlchemy knows
    database, loader = through(driver, "America/Lima")
    odd, moment = ("`a:b %s`", "datetime(6)") if "mysql" in driver else ('"a:b %s"', "timestamp")
    database.run(f"CREATE TABLE t (id bigint, {odd} text, n decimal(12,2), x double precision, d date, at {moment})")
    node = loader.dataset(
        watermark={"column": "AT", "type": "timestamp"}, write={"mode": "merge", "keys": ["id"], "deletes": "hard"}
    )
    loader.run(node)
    kinds = [kind for _, kind in describe(loader.lake.read("bronze.t").schema)]
    assert kinds == ["bigint", "string", "decimal(12,2)", "double", "date", "timestamp"]
    database.run("INSERT INTO t (id, at) VALUES (1, '2026-01-01 10:00:00'), (2, '2026-01-01T09:00:00')")
    assert loader.run(node).counts.rows_in == 2
    database.run("INSERT INTO t VALUES (3, '', 0.1, 2, '2026-02-03', '2026-01-01 10:00:00.000001')")
    database.run("DELETE FROM t WHERE id = 2")
    loader.run(node)
    at = datetime(2026, 1, 1, 15, tzinfo=UTC)
    assert loader.rows() == [
        (1, None, None, None, None, at),
        (3, "", Decimal("0.10"), 2.0, date(2026, 2, 3), at.replace(microsecond=1)),
    ]
    assert (loader.run(node).counts.rows_in, loader.verify(node).status) == (0, "equal")


@pytest.mark.parametrize("driver", DRIVERS)
def test_a_window_of_a_query_with_parameters(through, driver):
    database, loader = through(driver)
    database.run("CREATE TABLE t (id int, v varchar(9), d date)")
    database.run("INSERT INTO t VALUES (1, 'it''s :a%', '2026-01-01'), (2, 'it''s :a%', '2026-01-02'), (3, '', NULL)")
    query = "SELECT id, ':x ? 5% %(y)s' AS said FROM t WHERE v = $v AND d BETWEEN {date_from} AND {date_to} -- $no"
    loader.run(
        loader.dataset(query=query, write={"mode": "merge", "keys": ["id"]}), window=["2026-01-02"] * 2, v="it's :a%"
    )
    assert loader.rows() == [(2, ":x ? 5% %(y)s")]


@pytest.mark.parametrize("driver", DRIVERS[1:3])
def test_postgresql_gives_what_its_own_source_does(through, engine_name, monkeypatch, driver):
    database, loader = through(driver)
    query = (
        "SELECT 1::int2 a, 0.1::float4 b, 2 / 3.0 c, 1e40::numeric(50) d, 1200::numeric(2,-2) e, 1.5::money f, "
        """'{"n": 1.10}'::jsonb g, ARRAY[1.10] h, interval '1 month' i, '\\x00'::bytea j, 'a'::char(2) k, true l, """
        "timestamptz '2026-01-01 00:00+05' m, time '24:00' n, NULL::date o, 0.001::numeric(2,4) p"
    )
    warnings = loader.run(loader.dataset(query=query)).warnings
    with pytest.raises(LoadError, match="Column at holds 'infinity'"):
        loader.run(loader.dataset("bronze.far", query="SELECT timestamp 'infinity' AS at"))
    own = Loader(engine_name, database, monkeypatch)
    assert own.run(own.dataset("bronze.own", query=query)).warnings == warnings != ()
    assert own.lake.read("bronze.own") == own.lake.read("bronze.t")


def test_mysql_gives_every_type_and_refuses_a_zero_date(through):
    database, loader = through("mysql+pymysql")
    database.run(EVERY_TYPE)
    loader.run(loader.dataset())
    assert loader.lake.read("bronze.t").schema.types[1:] == [kind for _, _, kind, _ in VALUES]
    assert loader.rows() == [(1, *(value for *_, value in VALUES)), (2, *[None] * len(VALUES))]
    with pytest.raises(LoadError, match="Column d holds '0000-00-00'"):
        loader.run(loader.dataset(query="SELECT DATE '0000-00-00' AS d"))


def test_sql_server_gives_its_types_and_a_watermark_finer_than_python(through, sqlserver, monkeypatch):
    pytest.importorskip("sqlalchemy.dialects.mssql.mssqlpython")
    # The stand-in has no system views in which to look up its version and settings.
    monkeypatch.setattr("sqlalchemy.dialects.mssql.base.MSDialect.initialize", lambda *_: None)
    loader = through.url(sqlserver.url().replace("mssql:", "mssql+mssqlpython:"), ZONE)
    samples = [each for each in SAMPLES if each[0] != "nvarchar(max)"]
    create_samples(sqlserver, samples)
    loader.run(loader.dataset(table="dbo.t"))
    assert loader.rows() == [(1, *(each[3] for each in samples)), (2, *[None] * len(samples))]
    sqlserver.create("w", "id int, at datetime2(7)", [(1, "2026-03-01T08:15:30.1234567")])
    node = loader.dataset("bronze.w", "w", watermark={"column": "at", "type": "timestamp"}, write={"mode": "append"})
    assert [loader.run(node).counts.rows_in for _ in range(2)] == [1, 0]


@pytest.mark.parametrize("kind", ["mysql", "sqlalchemy"])
def test_chunks_of_a_text_watermark_resume_with_a_column_left_out(through, kind):
    database, loader = through("mysql+pymysql")
    loader.source.type = kind
    rows = ", ".join(f"({number}, '{name}', 'secret')" for number, name in enumerate("aBbAéZz1_c"))
    database.run(f"CREATE TABLE t (id int, name varchar(9), password text); INSERT INTO t VALUES {rows}")
    node = loader.dataset(
        source={"connection": "db", "table": "t", "exclude": ["password"]},
        watermark={"column": "name", "type": "string", "chunk_rows": 3},
        write={"mode": "append"},
    )
    with pytest.raises(LoadError, match="with 6 rows, are committed"):
        loader.run(node, before=refuse_after_parts(2))
    loader.run(node)
    assert loader.rows() == list(enumerate("aBbAéZz1_c"))
