"""A decision's lookups are planned once for each connection, and still read what is there now."""

from functools import partial
from types import SimpleNamespace

import psycopg2
import pytest

from gss_assets import PipelineOrchestrator
from gss_assets_tests.support.notebooks import context
from gss_assets_tests.support.postgres import sql


@pytest.fixture
def orchestrator(postgres_metadata):
    orchestrator = PipelineOrchestrator()
    orchestrator.add_dataset_execution_policy("sales", 60)
    context().success()
    return orchestrator


def decision(orchestrator, dataset="sales"):
    return orchestrator.get_dataset_execution_decision(dataset, None, "load")["decision"]


def statements_kept(orchestrator):
    with orchestrator.metadata_store.read() as db:
        return db.exec_driver_sql("SELECT count(*) FROM pg_prepared_statements").scalar()


def test_they_see_another_sessions_changes_and_outlive_a_new_type_and_a_lost_connection(orchestrator, database_url):
    # The server settles on one plan after five runs.
    assert {decision(orchestrator) for _ in range(7)} == {"SKIP_FRESH"}
    assert decision(orchestrator, "sales') --%s :name $1") == "PROCESS"
    assert statements_kept(orchestrator) == 2
    sql(database_url, "UPDATE metadata.task_run SET status = 'RUNNING'")
    assert decision(orchestrator) == "SKIP_ALREADY_RUNNING"
    sql(database_url, "ALTER TABLE metadata.task_run ALTER task_name TYPE varchar(999), ALTER rows_in TYPE numeric")
    sql(database_url, "UPDATE metadata.task_run SET status = 'FAILED'")
    assert decision(orchestrator) == "PROCESS"
    others = "datname = current_database() AND pid <> pg_backend_pid()"
    sql(database_url, f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {others}")
    sql(database_url, "UPDATE metadata.task_run SET status = 'SUCCESS'")
    assert decision(orchestrator) == "SKIP_FRESH"


def test_the_one_plan_does_not_read_other_datasets_tasks(orchestrator, database_url):
    sql(
        database_url,
        """INSERT INTO metadata.task_run (task_run_id, dataset, end_ts, status)
        SELECT n, repeat(mod(n, 2)::text, 99), timestamp '2020-01-01' + n * interval '1 hour', 'SUCCESS'
        FROM generate_series(1, 20000) n;
        DELETE FROM metadata.task_run WHERE dataset = 'sales'; ANALYZE""",
    )
    for _ in range(7):
        decision(orchestrator, "1" * 99)
    with orchestrator.metadata_store.read() as db:
        name = db.exec_driver_sql("SELECT name FROM pg_prepared_statements WHERE statement ~ 'LIMIT'").scalar_one()
        plan = " ".join(db.exec_driver_sql(f"EXPLAIN EXECUTE {name}('new')").scalars())
    assert "gss_task_run_by_dataset" in plan


def test_none_is_left_in_a_callers_connection(orchestrator, database_url):
    connection = psycopg2.connect(database_url)
    borrowing = PipelineOrchestrator(metadata_connection=connection)
    assert (decision(borrowing), statements_kept(borrowing)) == ("SKIP_FRESH", 0)
    connection.close()


def test_none_is_left_behind_a_pooler(orchestrator, monkeypatch):
    class Pooled(psycopg2.extensions.connection):
        info = SimpleNamespace(backend_pid=-1)

    monkeypatch.setattr(psycopg2, "connect", partial(psycopg2.connect, connection_factory=Pooled))
    orchestrator.metadata_store.engine.dispose()
    assert (decision(orchestrator), statements_kept(orchestrator)) == ("SKIP_FRESH", 0)
