"""The rules are tried on an embedded source, which answers at once; the command is then run on Delta."""

import os
from datetime import UTC, datetime

import pytest

from gss_assets.errors import InputError
from gss_assets.metadata import tables
from gss_assets.metadata.rows import find_rows, update_rows
from gss_assets.metadata.store import embedded_store, postgres_store
from gss_assets.metadata.unity.copying import copy_metadata
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.postgres import sql
from gss_assets_tests.support.runtimes import full_package_only
from gss_assets_tests.support.unity import SCHEMA

# In New York this is the second 01:30 of that night.
MOMENT = datetime(2026, 11, 1, 6, 30, tzinfo=UTC)


@pytest.fixture
def source(tmp_path):
    store = embedded_store(tmp_path / "source.db")
    store.migrate()
    with store.write() as db:
        db.execute(tables.run.insert(), {"run_id": "r", "status": "RUNNING", "start_ts": MOMENT})
        db.execute(tables.lineage.insert(), [{"run_id": "r", "created_ts": MOMENT}] * 2)
    return store


@pytest.fixture
def target(database_url):
    os.environ["GSS_METADATA_TIMEZONE"] = "America/New_York"
    return postgres_store(database_url, "metadata")


def rows_of(store, table):
    with store.read() as db:
        return find_rows(db, table)


def test_a_second_copy_adds_only_what_is_new(source, target):
    copy_metadata(source, target)
    with source.write() as db:
        db.execute(tables.lineage.insert(), {"run_id": "r", "created_ts": MOMENT})
    assert {copy.table: copy.added for copy in copy_metadata(source, target) if copy.added} == {"lineage": 1}
    assert len(rows_of(target, tables.lineage)) == 3


def test_a_row_that_differs_stops_the_copy_until_someone_chooses(source, target):
    copy_metadata(source, target)
    with source.write() as db:
        update_rows(db, tables.run, {"run_id": "r"}, {"status": "SUCCESS"})
        db.execute(tables.error_log.insert(), {"error_id": "copied before run"})
    with pytest.raises(InputError, match=r"1 rows of run .*'run_id': 'r'.*--on-conflict"):
        copy_metadata(source, target)
    assert rows_of(target, tables.error_log) == []
    for choice, status in (("keep", "RUNNING"), ("replace", "SUCCESS")):
        copy_metadata(source, target, on_conflict=choice)
        assert [row["status"] for row in rows_of(target, tables.run)] == [status]


def test_a_dry_run_counts_and_leaves_not_even_the_tables(source, target):
    assert sum(copy.added for copy in copy_metadata(source, target, dry_run=True)) == 3
    assert len(target.pending_migrations()) == 3


def test_rows_that_postgresql_did_not_keep_fail_the_copy(source, target, database_url):
    target.migrate()
    sql(database_url, "CREATE RULE swallow AS ON INSERT TO metadata.lineage DO INSTEAD NOTHING")
    with pytest.raises(RuntimeError, match="lineage should have 2 rows; it has 0"):
        copy_metadata(source, target)


@full_package_only
def test_the_command_needs_a_postgresql_target():
    assert "GSS_SPARK_FLOW_POSTGRES_DSN" in gss("copy-metadata", "--catalog", "c", status=2).output


@full_package_only
def test_the_command_copies_what_only_delta_could_hold(spark, unity_store, target, database_url):
    os.environ["GSS_SPARK_FLOW_POSTGRES_DSN"] = database_url
    edge = "('p', NULL, 'c', 'd', '{}', NULL)".format
    spark.sql(f"INSERT INTO `{SCHEMA}`.pipeline_dependency VALUES {edge('hard')}, {edge('hard')}")
    check = "'r', 't', 'a\\u0000b', double('NaN'), 0.1, 'PASS', TIMESTAMP '2026-04-15 12:00:00Z'"
    spark.sql(f"INSERT INTO `{SCHEMA}`.data_quality VALUES ({check})")
    command = ("copy-metadata", "--catalog", "spark_catalog", "--schema", SCHEMA)
    assert "Added and verified 3 rows" in gss(*command).output
    assert sql(database_url, "SELECT * FROM metadata.pipeline_dependency") == [("p", "", "c", "d", "hard", None)]
    checks = sql(database_url, "SELECT check_name, metric_value::text, created_ts FROM metadata.data_quality")
    assert checks == [("a\\0b", "NaN", datetime(2026, 4, 15, 8))]

    spark.sql(f"INSERT INTO `{SCHEMA}`.pipeline_dependency VALUES {edge('soft')}")
    assert "pipeline_dependency has rows that differ and share the key" in gss(*command, status=2).output
