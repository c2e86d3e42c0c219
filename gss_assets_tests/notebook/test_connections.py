import builtins
import os
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace

import psycopg
import psycopg2
import psycopg2.extras
import pytest
from sqlalchemy.exc import DBAPIError

from gss_assets import PipelineOrchestrator, create_metadata_store, init_metadata_layer_postgres
from gss_assets_tests.support.notebooks import context
from gss_assets_tests.support.postgres import sql

DSN = "GSS_SPARK_FLOW_POSTGRES_DSN"
IDLE = 0


@pytest.fixture(params=[(driver, auto) for driver in (3, 2) for auto in (False, True)], ids=str)
def connection(request, database_url):
    """One that gives its owner rows as dictionaries."""
    init_metadata_layer_postgres(dsn=database_url)
    driver, autocommit = request.param
    if driver == 3:
        opened = psycopg.connect(database_url, row_factory=psycopg.rows.dict_row)
    else:
        opened = psycopg2.connect(database_url, cursor_factory=psycopg2.extras.RealDictCursor)
    opened.autocommit = autocommit
    with closing(opened):
        yield opened


def test_a_connection_is_left_open_and_idle(connection, database_url):
    ctx = context(metadata_connection=connection)
    ctx.get_watermark()
    assert connection.info.transaction_status == IDLE
    ctx.success()
    assert sql(database_url, "SELECT status FROM metadata.task_run") == [("SUCCESS",)]
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 AS one")
        assert cursor.fetchone() == {"one": 1}


def test_a_failed_statement_is_rolled_back_with_its_transaction(connection, database_url):
    sql(database_url, "ALTER TABLE metadata.task_run ADD CHECK (dataset <> 'bad')")
    with pytest.raises(DBAPIError):
        context(dataset="bad", metadata_connection=connection)
    assert sql(database_url, "SELECT 1 FROM metadata.run UNION SELECT 1 FROM metadata.gss_lock") == []
    context(metadata_connection=connection).success()


def test_what_the_owner_left_pending_is_not_lost(connection, database_url):
    orchestrator = PipelineOrchestrator(metadata_connection=connection)
    connection.cursor().execute("INSERT INTO metadata.connection_config (connection_key) VALUES ('mine')")
    assert len(orchestrator.list_connection_configs()) == 1
    with pytest.raises((psycopg.Error, psycopg2.Error)):
        connection.cursor().execute("SELECT nonsense")
    assert len(orchestrator.list_connection_configs()) == 1
    assert sql(database_url, "SELECT connection_key FROM metadata.connection_config") == [("mine",)]


def test_a_closed_connection_says_so(connection, caplog):
    orchestrator = PipelineOrchestrator(metadata_connection=connection)
    connection.close()
    with pytest.raises(RuntimeError, match="closed"):
        orchestrator.list_dependencies()
    assert caplog.records == []


@pytest.mark.parametrize("given", ["dbname=metadata", object()])
def test_something_that_is_no_connection_is_refused(given):
    with pytest.raises(ValueError, match="DSN"):
        PipelineOrchestrator(metadata_connection=given)


def test_the_given_schema_is_used_throughout(database_url):
    init_metadata_layer_postgres(dsn=database_url, schema="meta2")
    orchestrator = PipelineOrchestrator(schema="meta2", metadata_dsn=database_url)
    orchestrator.add_dependency("load", "next", "sales", "totals")
    os.environ["GSS_SPARK_FLOW_SCHEMA"] = "meta2"
    context(metadata_dsn=database_url).success()
    assert orchestrator.assert_can_execute("next", "totals")
    with pytest.raises(ValueError, match=r"schema 'metadata'.*gss init.*init_metadata_layer_postgres"):
        context(metadata_dsn=database_url, metadata_schema="metadata")


def test_the_first_source_that_is_given_wins(postgres, monkeypatch):
    urls = {name: postgres.new_database() for name in ("connection", "dsn", "secret", "variable")}
    for name, url in urls.items():
        init_metadata_layer_postgres(dsn=url)
        PipelineOrchestrator(metadata_dsn=url).add_connection_config(name, "id", "type")

    def chosen(**options):
        return PipelineOrchestrator(**options).list_connection_configs()[0]["connection_key"]

    os.environ[DSN] = urls["variable"]
    assert chosen() == "variable"
    secrets = SimpleNamespace(get=lambda scope, key: {("vault", "dsn"): urls["secret"]}[scope, key])
    monkeypatch.setattr(builtins, "dbutils", SimpleNamespace(secrets=secrets), raising=False)
    os.environ |= {f"{DSN}_SECRET_SCOPE": "vault", f"{DSN}_SECRET_KEY": "dsn"}
    assert chosen() == "secret"
    assert chosen(metadata_dsn=urls["dsn"]) == "dsn"
    with psycopg.connect(urls["connection"]) as connection:
        assert chosen(metadata_connection=connection, metadata_dsn=urls["dsn"]) == "connection"


@pytest.mark.parametrize(("names", "complaint"), [(["SCOPE"], "both"), (["SCOPE", "KEY"], "no dbutils")])
def test_a_secret_that_cannot_be_read_never_falls_back(postgres_metadata, names, complaint):
    os.environ |= {f"{DSN}_SECRET_{name}": "x" for name in names}
    with pytest.raises(ValueError, match=complaint):
        create_metadata_store()


def test_a_dotenv_file_may_name_the_database(database_url, tmp_path, monkeypatch):
    init_metadata_layer_postgres(dsn=database_url)
    (tmp_path / ".env").write_text(f"{DSN}={database_url}\n")
    monkeypatch.chdir(tmp_path)
    assert create_metadata_store().label == "PostgreSQL schema 'metadata'"


@pytest.mark.parametrize("opening", [PipelineOrchestrator, context, init_metadata_layer_postgres])
def test_a_notebook_with_no_settings_creates_no_database(opening, home):
    with pytest.raises(ValueError, match=f"metadata_dsn.*{DSN}"):
        opening()
    assert not home.exists()


def test_an_edit_by_any_client_is_seen_at_once(postgres_metadata, database_url):
    orchestrator = PipelineOrchestrator()
    orchestrator.add_dependency("load", "next", "sales", "totals")
    seen = [orchestrator.can_execute("next", "totals")]
    for statement in (
        "UPDATE {} SET dependency_mode = 'soft'",
        "UPDATE {} SET dependency_mode = 'hard'",
        "TRUNCATE {}",
    ):
        sql(database_url, statement.format("metadata.pipeline_dependency"))
        seen.append(orchestrator.can_execute("next", "totals"))
    assert seen == [False, True, False, True]


def test_a_notebook_loads_no_heavy_library(postgres_metadata):
    code = """if True:
        import sys, gss_assets
        assert "sqlalchemy" not in sys.modules
        from gss_assets import *
        from gss_assets import io
        from gss_assets.metadata_store import create_metadata_store
        from gss_assets.utils import get_spark
        PipelineContext(pipeline_name="load", task_name="sales", dataset="sales").success()
        PipelineOrchestrator().get_dataset_execution_decision("sales")
        print([name for name in ("dagster", "pyspark", "pandas") if name in sys.modules])
    """
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
