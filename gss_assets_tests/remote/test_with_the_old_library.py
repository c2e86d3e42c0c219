"""gss-bi-udfs 4.2.1 itself plays the launched job, against the same database."""

from contextlib import contextmanager
from dataclasses import replace

import psycopg
import pytest
from gss_spark_flow import PipelineContext, PipelineOrchestrator

from gss_assets.errors import LoadError
from gss_assets.metadata import tables
from gss_assets.model.estate import Policy
from gss_assets.operations.holds import release_by_hand
from gss_assets.remote.launch_requests import build_launch
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.estates import apply_yaml
from gss_assets_tests.support.fabric import failed
from gss_assets_tests.support.loading import Crash
from gss_assets_tests.support.remote_steps import Steps

ESTATE = """
    fabric_connections:
      sql: {connection_id: sql-id, type: SQL Server}
      adls_bronze: {connection_id: adls-id, type: ADLS}
    pipelines:
      master: {layer: bronze, engine: fabric, group_id: ws, pipeline_id: item}
      silver: {layer: silver, engine: databricks, workspace: "WORKSPACE", path: /Shared/x, parameters: {job_id: 7}}
    datasets:
      - pipeline: master
        dataset: recibos
        watermark: {column: nro_cambio, type: long}
        ingestion:
          {source_connection_key: sql, source_connection_type: SQL Server, source_query: SELECT * FROM r, is_cdc: true}
      - pipeline: silver
        dataset: recibos_limpios
        depends_on: [{pipeline: master, dataset: recibos}]
    groups:
      daily: {targets: [{pipeline: silver, dataset: recibos_limpios}]}
"""


class OldLibrary:
    def __init__(self, url):
        self.url, self.decisions = url, []

    @contextmanager
    def connected(self):
        with psycopg.connect(self.url) as connection:
            yield {"metadata_connection": connection}

    def job(self, run, *, upper=None, closes=True):
        """What the team's pipelines and notebooks do: ask for a decision, open a task, and close it."""
        names = {name: run.parameters[name] for name in ("pipeline_name", "dataset")}
        with self.connected() as connection:
            orchestrator = PipelineOrchestrator(**connection)
            orchestrator.assert_can_execute(**names)
            self.decisions.append(orchestrator.get_dataset_execution_decision(**names)["decision"])
            context = PipelineContext(task_name=names["dataset"], **names, **connection)
            context.update_task_run_metrics({"rows_out": 12})
            if closes and upper:
                ids = {"run_id": context.run_id, "task_run_id": context.task_run_id}
                orchestrator.complete_cdc_ingestion(**names, **ids, upper_watermark=upper)
            elif closes:
                context.success()

    def play(self, service, *states, **options):
        service.on_launch = lambda run: vars(run).update(
            work=lambda: self.job(run, **options), states=list(states) or run.states
        )


@pytest.fixture
def steps(postgres_metadata, services, tmp_path):
    apply_yaml(tmp_path / "contracts", ESTATE.replace("WORKSPACE", services.databricks.url))
    steps = Steps(postgres_metadata, services)
    steps.estate = postgres_metadata.estate()
    return steps


@pytest.fixture
def old(steps, database_url):
    return OldLibrary(database_url)


@pytest.fixture
def bronze(steps):
    return steps.estate.nodes[steps.estate.find("recibos")]


def test_its_jobs_are_neither_blocked_nor_counted_twice(steps, old, fabric, databricks):
    old.play(fabric, upper="500")
    old.play(databricks)
    gss("run", "daily")
    tasks = sorted((task["dataset"], task["status"], task["rows_out"]) for task in steps.rows(tables.task_run))
    assert tasks == [("recibos", "SUCCESS", 12), ("recibos_limpios", "SUCCESS", 12)]
    assert (old.decisions, steps.watermark()) == (["PROCESS", "PROCESS"], "500")
    assert {run["status"] for run in steps.rows(tables.run)} == {"SUCCESS"}


def test_a_task_that_its_failed_pipeline_left_open_does_not_block_the_next_run(steps, old, fabric, bronze):
    old.play(fabric, failed("Boom"), closes=False)
    with pytest.raises(LoadError):
        steps.run(bronze)
    old.play(fabric, upper="500")
    steps.run(bronze)
    assert (old.decisions, steps.statuses()) == (["PROCESS", "PROCESS"], ["FAILED", "SUCCESS"])


def test_a_task_that_a_release_closed_is_not_taken_for_the_jobs_word(steps, old, fabric, bronze):
    def die_once_it_reports(message):
        if "InProgress" in message:
            raise Crash

    old.play(fabric, "InProgress", "Completed", closes=False)
    with pytest.raises(Crash):
        steps.run(bronze, on_log=die_once_it_reports)
    (open_task,) = steps.rows(tables.task_run, status="RUNNING")
    release_by_hand(steps.store, "recibos", None, open_task["run_id"], "the worker died", "a test")
    steps.run(bronze)
    assert (steps.statuses()[-1], len(fabric.runs)) == ("SUCCESS", 1)


def test_it_rejects_a_parent_recorded_as_skipped(steps, old, bronze):
    """The limit that docs/remote-runs.md warns of."""
    steps.estate = replace(steps.estate, policies={"recibos": Policy("recibos", 60)})
    steps.run(bronze)
    assert steps.run(bronze).skipped
    child = {"pipeline_name": "silver", "dataset": "recibos_limpios"}
    with old.connected() as connection:
        orchestrator = PipelineOrchestrator(**connection)
        with pytest.raises(RuntimeError, match=r"parent_latest_not_success|SKIPPED"):
            orchestrator.assert_can_execute(**child)
        assert orchestrator.can_execute(**child, require_parent_latest_success=False)


@pytest.mark.parametrize(
    "parameters",
    [
        {"databricks_job_id": "8", "existing_cluster_id": "c", "timeout_seconds": 60, "libraries": [{"whl": "a"}]},
        {"job_id": None, "existing_cluster_id": "c", "libraries": []},
        {"job_id": None, "new_cluster": {"num_workers": 1}, "timeout_seconds": "60", "serverless": "no"},
        {"none": None, "list": ["a"], "object": {"b": 1.5}, "text": "ñ", "dataset": "other"},
    ],
)
def test_it_builds_the_same_requests_for_unusual_parameters(steps, old, parameters):
    with old.connected() as connection:
        orchestrator = PipelineOrchestrator(**connection)
        for key in steps.estate.nodes:
            step = {"pipeline_name": key.pipeline, "dataset": key.dataset}
            theirs = orchestrator.execute_dataset(step, runtime_parameters=parameters, dry_run=True)
            assert build_launch(steps.estate, key, parameters=parameters).payload == theirs["payload"]
