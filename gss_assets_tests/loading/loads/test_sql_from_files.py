"""Loads whose SQL was applied from a file."""

import pytest

from gss_assets.errors import LoadError
from gss_assets.model.outcome import Action
from gss_assets_tests.support.loading import Loader, Source

HEADER = "-- What it is for\n/* and who\n   wrote it */\n"


def failure_of(loader, **contract):
    with pytest.raises(LoadError) as raised:
        loader.run(loader.dataset(**contract))
    return str(raised.value)


@pytest.mark.parametrize("dialect", ["duckdb", "spark"])
def test_comments_and_a_semicolon_may_surround_the_query(loader, dialect):
    loader.run(loader.dataset(sql=f"{HEADER}SELECT 1 AS id; -- the end\n/* ; */\n", sql_file="q.sql", dialect=dialect))
    assert loader.column() == [1]


def test_a_failed_query_names_its_file_and_line(loader):
    sql = f"{HEADER}SELECT $snapshot_date AS day,\n  nope\nFROM (SELECT 1 AS id) t"
    assert failure_of(loader, sql=sql, sql_file="sql/q.sql").startswith("sql/q.sql:5: The SQL failed: Binder Error")
    assert failure_of(loader, sql=sql, sql_file="sql/q.sql", dialect="spark").startswith("sql/q.sql: The ")
    assert "q.sql" not in failure_of(loader, sql="SELECT 1 AS id", sql_file="q.sql", checks=[{"sql": "nope > 1"}])


def test_a_failed_cast_names_its_line(tmp_path, monkeypatch):
    loader = Loader("local", Source(f"sqlite:///{tmp_path}/source.db"), monkeypatch)
    sql = f"{HEADER}SELECT 1 AS id,\n  CAST('a' || range AS INTEGER) AS n\nFROM range(3)"
    assert failure_of(loader, sql=sql, sql_file="q.sql").startswith("q.sql:5: The SQL failed: Conversion Error")


@pytest.mark.parametrize("server", ["database_url", "mariadb_url"])
def test_a_server_s_line_is_counted_from_the_top_of_the_file(engine_name, server, request, monkeypatch):
    loader = Loader(engine_name, Source(request.getfixturevalue(server)), monkeypatch)
    source = {"connection": "db", "query": f"{HEADER}SELECT 1 AS id,\n  2 +* FROM;\n", "sql_file": "q.sql"}
    assert failure_of(loader, source=source).startswith("q.sql:5: Connection db: ")


def test_moving_a_query_into_a_file_does_not_append_its_rows_again(loader):
    def load(sql, **more):
        return loader.run(loader.dataset(sql=sql, skip_unchanged=True, write={"mode": "append"}, **more)).action

    load("SELECT 1 AS id")
    assert load("SELECT 1 AS id\n", sql_file="a.sql") == load("SELECT 1 AS id\n\n", sql_file="b.sql")
    load("SELECT 2 AS id\n", sql_file="b.sql")
    assert load("SELECT 2 AS id") == Action.SKIP_UNCHANGED
    assert loader.column() == [1, 2]


def test_moving_an_incremental_query_into_a_file_rebuilds_nothing(loader):
    loader.run(loader.dataset("bronze.a", sql="SELECT 1 AS id"))
    sql, sliced = "SELECT id FROM bronze.a", {"incremental": {"by": "id", "inputs": {"bronze.a": "id"}}}
    loader.run(loader.dataset(sql=sql, **sliced))
    assert loader.run(loader.dataset(sql=f"{sql}\n", sql_file="q.sql", **sliced)).action == Action.SKIP_UNCHANGED
