"""An estate on Fabric and Databricks, run through the command line against the stand-ins."""

import json
import os
import signal
from contextlib import contextmanager

import pytest

from gss_assets_tests.support import fabric as fabric_support
from gss_assets_tests.support import manual
from gss_assets_tests.support.commands import gss, start_gss
from gss_assets_tests.support.databricks import SUCCESS
from gss_assets_tests.support.estates import apply_yaml
from gss_assets_tests.support.postgres import sql
from gss_assets_tests.support.remote_services import remote_services
from gss_assets_tests.support.stand_in import DROP
from gss_assets_tests.support.toy import wait_for

DAILY = "margins_daily"
ESTATE = """
    pipelines:
      master:
        {layer: bronze, engine: fabric, group_id: ws, pipeline_id: item, retry: {max_retries: 1, delay_seconds: 0}}
      silver: {layer: silver, engine: databricks, workspace: "WORKSPACE", path: /Shared/x, parameters: {job_id: 7}}
    datasets:
      - {pipeline: master, dataset: polizas}
      - {pipeline: silver, dataset: cartera, depends_on: [{pipeline: master, dataset: polizas}]}
    groups:
      daily: {targets: [{pipeline: silver, dataset: cartera}]}
"""


@pytest.fixture
def services():
    with remote_services() as started:
        yield started


@pytest.fixture
def estate(services, tmp_path):
    apply_yaml(tmp_path / "contracts", ESTATE.replace("WORKSPACE", services.databricks.url))


@pytest.fixture
def grocer(grocer_url, services):
    repoint = "UPDATE metadata.pipeline_execution_config SET databricks_workspace = %s WHERE execution_engine = %s"
    sql(grocer_url, repoint, (services.databricks.url, "databricks"))
    gss("init")
    assert release_everything() == 2
    return grocer_url


def as_json(*arguments):
    return json.loads(gss(*arguments, "--json").stdout)


def statuses():
    return {row["dataset"]: row["status"] for row in as_json("status")}


def release_everything():
    held = as_json("locks", "list")
    for lock in held:
        where = ("--pipeline", lock["pipeline_name"], "--run-id", lock["run_id"])
        gss("locks", "release", lock["dataset"], *where, "--reason", "nothing is loading it")
    return len(held)


@contextmanager
def polling(service, *arguments):
    """A real `gss run` that has started a job there and is waiting for it."""
    with start_gss("run", *arguments) as process:
        try:
            wait_for(lambda: (service.runs and service.runs[0].polls > 1) or process.poll() is not None, 300)
            assert process.poll() is None, process.stdout.read()
            yield process
        finally:
            process.kill()


def test_the_grocers_daily_group_runs_end_to_end(grocer, services):
    planned = [step["dataset"] for step in as_json("plan", DAILY)["steps"]]
    printed = gss("run", DAILY, "--dry-run").output
    assert (printed.count('"url"'), services.fabric.requests, services.databricks.requests) == (len(planned), [], [])

    before = sql(grocer, "SELECT * FROM metadata.task_run")
    output = gss("run", DAILY, "--param", "periodo=2026-05").output
    runs = [*services.fabric.runs, *services.databricks.runs]
    assert sorted(run.parameters["dataset"] for run in runs) == sorted(planned)
    assert {(run.parameters["periodo"], run.parameters["group_name"]) for run in runs} == {("2026-05", DAILY)}
    after = sql(grocer, "SELECT * FROM metadata.task_run")
    assert set(before) <= set(after)
    assert [task[6] for task in set(after) - set(before)] == ["SUCCESS"] * len(planned)
    assert sql(grocer, "SELECT run_id FROM metadata.run WHERE status = 'RUNNING'") == []
    assert (as_json("locks", "list"), as_json("remote", "list")) == ([], [])
    assert "token-for-tests" not in output


def test_a_windowed_scope_sends_the_window_to_its_layers_only(estate, services):
    gss("run", "daily")
    gss("run", "daily", "--from", "2026-03-01", "--to", "2026-03-31", "--scope", "bronze_to_silver")
    sent = services.databricks.runs[1].parameters
    assert (sent["date_from"], sent["watermark_policy"], len(services.fabric.runs)) == ("2026-03-01", "no_advance", 1)


def test_a_failed_job_fails_the_run_shows_why_and_starts_no_child(estate, services):
    services.fabric.script(fabric_support.failed("SqlError", "Invalid object name dbo.polizas"))
    assert "Invalid object name dbo.polizas" in gss("run", "daily", status=1).output
    assert (statuses()["polizas"], len(services.fabric.runs), services.databricks.requests) == ("FAILED", 1, [])


def test_the_retry_policy_starts_a_new_run_after_a_passing_failure(estate, services):
    endings = ["Completed", "Deduped"]
    services.fabric.on_launch = lambda run: setattr(run, "states", [endings.pop()])
    gss("run", "daily")
    assert (statuses(), len(services.fabric.runs)) == ({"polizas": "SUCCESS", "cartera": "SUCCESS"}, 2)


@pytest.mark.parametrize(
    ("engine", "active", "done"), [("fabric", "InProgress", "Completed"), ("databricks", "RUNNING", SUCCESS)]
)
def test_after_a_kill_and_a_release_the_next_run_attaches(estate, services, engine, active, done):
    service = getattr(services, engine)
    service.script(active)
    with polling(service, "daily") as process:
        process.kill()
    (lock,) = as_json("locks", "list")
    assert lock["remote_status"].endswith(f"{service.runs[0].id} is {active}")
    assert "release its lock first" in gss("remote", "forget", lock["dataset"], "--reason", "why", status=2).output
    release_everything()
    service.runs[0].states = [active, done]
    assert "Attaching to" in gss("run", "daily").output
    assert (statuses(), len(service.runs)) == ({"polizas": "SUCCESS", "cartera": "SUCCESS"}, 1)


@pytest.mark.parametrize("executor", ["threads", "in_process"])
def test_interrupting_the_run_cancels_the_remote_run(estate, services, executor):
    os.environ["GSS_EXECUTOR"] = executor
    services.fabric.script("InProgress")
    with polling(services.fabric, "daily") as process:
        process.send_signal(signal.SIGINT)
        output = process.communicate()[0]
    assert process.returncode != 0
    assert (services.fabric.runs[0].cancel_requests, statuses()["polizas"]) == (1, "CANCELED"), output
    assert (as_json("locks", "list"), as_json("remote", "list"), services.databricks.runs) == ([], [], [])


class TestAnAmbiguousLaunch:
    @pytest.fixture
    def fabric(self, estate, services):
        fabric = services.fabric

        def with_a_stranger(run):
            fabric.script("InProgress")
            run.states = ["InProgress"]
            fabric.start_run("item")
            fabric.script()

        fabric.on_launch = with_a_stranger
        fabric.fail(fabric_support.LAUNCH, DROP, after_acting=True)
        assert "ambiguous" in gss("run", "daily", status=1).output
        return fabric

    def manual_command(self, verb, **placeholders):
        shown = manual.commands("docs/remote-runs.md", **placeholders)
        return next(line for line in shown if line[:2] == ["remote", verb])

    def test_is_settled_by_naming_its_run(self, fabric):
        (ours,) = (run for run in fabric.runs if run.parameters)
        assert "has not answered" in gss(*self.manual_command("list")).output
        assert "not the id of a Fabric run" in gss("remote", "attach", "polizas", "../x", status=2).output
        gss(*self.manual_command("attach", DATASET="polizas", RUN_ID=ours.id))
        ours.states = ["Completed"]
        gss("run", "daily")
        assert len(fabric.runs) == 2

    def test_is_settled_by_forgetting_it(self, fabric):
        gss("remote", "forget", "polizas", "--reason", " ", status=2)
        gss(*self.manual_command("forget", DATASET="polizas"))
        assert "no unsettled remote run" in gss("remote", "forget", "polizas", "--reason", "again", status=2).output
        gss("run", "daily")
        assert len(fabric.runs) == 3


def test_the_manuals_contract_is_valid_and_can_be_previewed(services, tmp_path):
    apply_yaml(tmp_path / "contracts", manual.blocks("docs/remote.md", "yaml")[0])
    assert "/api/2.1/jobs/run-now" in gss("run", "daily", "--dry-run").output


def test_an_undo_names_the_jobs_that_it_cannot_take_back(estate):
    gss("run", "daily")
    (load,) = as_json("history", "cartera")
    printed = gss("undo", load["run_id"], "--reason", "wrong period").stdout
    assert "Cannot be taken back:\n  polizas (master): its job ran on fabric" in printed
    assert "cartera (silver): its job ran on databricks" in printed and "is undone" not in printed
    assert statuses() == {"polizas": "SUCCESS", "cartera": "SUCCESS"}
