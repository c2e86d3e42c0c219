"""{snapshot_date} in a pipeline's parameters, from the command line down to the job."""

import ast
from datetime import date

import pytest

from gss_assets import settings
from gss_assets.environment import Environment
from gss_assets.model.names import NodeKey
from gss_assets.remote.launch_requests import build_launch
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.estates import apply_yaml
from gss_assets_tests.support.remote_steps import Steps
from gss_assets_tests.support.stand_in import DROP, Reply

TUESDAY = "2026-03-03"
PAST = ("--snapshot-date", TUESDAY)
CONTRACT = """
    pipelines:
      job: {layer: bronze, engine: ENGINE, PLACE, parameters: {job_id: 7, fecha: "VALUE"}}
      after: {layer: silver, engine: ENGINE, PLACE, parameters: {job_id: 8}}
    datasets:
      - {pipeline: job, dataset: stock, policy: {min_interval_minutes: 1440}}
      - pipeline: after
        dataset: total
        policy: {min_interval_minutes: 1440}
        depends_on: [{pipeline: job, dataset: stock}]
    groups:
      daily: {targets: [{pipeline: job, dataset: stock}]}
      both: {targets: [{pipeline: after, dataset: total}]}
"""


@pytest.fixture
def apply(remote, tmp_path):
    def apply_contract(value="{snapshot_date}"):
        place = {"fabric": "group_id: ws, pipeline_id: item", "databricks": f"workspace: '{remote.service.url}'"}
        text = CONTRACT.replace("ENGINE", remote.name).replace("PLACE", place[remote.name]).replace("VALUE", value)
        apply_yaml(tmp_path / "contracts", text)

    return apply_contract


def days_sent(remote):
    return [run.parameters.get("fecha") for run in remote.service.runs]


def report_success(services):
    """As a job on gss-bi-udfs does, which says nothing of the date."""
    store = Environment.from_settings().store
    Steps(store, services).report(store.estate().nodes[NodeKey("job", "stock")], "SUCCESS")


def test_the_date_is_filled_at_any_depth_and_other_braces_stay(steps, remote):
    kept = {"other": "{date} {{job.id}} {{snapshot_date}} @{a} { {0}", "{snapshot_date}": "name"}
    nested = {"path": "in/{snapshot_date}/{snapshot_date}.csv", "deep": [{"día": ["{snapshot_date}", 1, True, None]}]}
    steps.run(
        steps.node(remote.name, parameters={"job_id": 7} | kept | nested), date(2026, 3, 3), own="{snapshot_date}"
    )
    sent = remote.service.runs[0].parameters
    assert kept.items() | {"path": f"in/{TUESDAY}/{TUESDAY}.csv", "own": TUESDAY}.items() <= sent.items()
    deep = ast.literal_eval(sent["deep"]) if remote.name == "databricks" else sent["deep"]
    assert deep == [{"día": [TUESDAY, 1, True, None]}]


def test_a_launch_with_no_run_gets_today(steps):
    node = steps.node("fabric", parameters={"fecha": "{snapshot_date}"})
    assert build_launch(steps.estate, node.key).payload["executionData"]["parameters"]["fecha"] == str(settings.today())


def test_a_managed_copys_query_is_sent_as_stored(steps):
    node = steps.copy_node(query="SELECT '{snapshot_date}' AS a FROM t")
    steps.crash(node)
    assert "'{snapshot_date}'" in steps.services.fabric.runs[0].parameters["source_query"]


@pytest.mark.parametrize("job_reports", [False, True])
def test_a_past_date_makes_it_fresh_for_that_date_alone(remote, services, apply, job_reports):
    apply()
    if job_reports:
        remote.service.script(work=lambda: report_success(services))
    assert TUESDAY in gss("run", "daily", *PAST, "--dry-run").stdout
    for arguments in (PAST, PAST, (), ()):
        gss("run", "daily", *arguments)
    assert days_sent(remote) == [TUESDAY, str(settings.today())]


def test_a_job_that_is_not_told_the_date_stays_fresh(remote, apply):
    apply("{{snapshot_date}}")
    gss("run", "daily", *PAST)
    gss("run", "daily")
    assert len(remote.service.runs) == 1


def test_the_date_may_come_by_a_runs_parameter(remote, apply):
    apply("none")
    gss("run", "daily", *PAST, "--param", "fecha={snapshot_date}")
    gss("run", "daily")
    assert days_sent(remote) == [TUESDAY, "none"]


def test_after_a_rerun_of_the_past_the_job_and_its_child_are_due(remote, apply):
    apply()
    for arguments in ((), (*PAST, "--force"), (), ()):
        gss("run", "both", *arguments)
    today = str(settings.today())
    assert days_sent(remote) == [today, None, TUESDAY, None, today, None]


@pytest.mark.parametrize("then", ["waited for", "forgotten", "waited for, and today's fails"])
def test_an_unfollowed_run_for_a_past_date_does_not_pass_for_todays(remote, services, apply, then):
    apply()
    remote.service.fail(remote.poll, Reply(403), times=99)
    gss("run", "daily", *PAST, status=1)
    remote.service.mend()
    report_success(services)
    assert "launched for another date" in " ".join(gss("why", "stock").stdout.split())
    if then == "forgotten":
        gss("remote", "forget", "stock", "--reason", "it has ended")
    elif then.endswith("fails"):
        remote.service.fail(remote.launch, Reply(400))
        gss("run", "daily", status=1)
    gss("run", "daily")
    assert days_sent(remote) == [TUESDAY, str(settings.today())]


def test_a_lost_launch_is_recovered_with_its_own_date(steps, databricks, monkeypatch):
    monkeypatch.setenv("GSS_REMOTE_RETRIES", "0")
    node = steps.node("databricks", parameters={"job_id": 7, "fecha": "{snapshot_date}"})
    databricks.fail("run-now", DROP)
    with pytest.raises(RuntimeError, match="may have started"):
        steps.run(node, date(2026, 3, 3))
    steps.run(node, date(2026, 3, 4))
    assert [run.parameters["fecha"] for run in databricks.runs] == [TUESDAY, "2026-03-04"]


def test_a_job_that_skips_itself_does_not_turn_a_past_load_into_todays(remote, services, apply):
    apply()
    gss("run", "daily", *PAST)
    store = Environment.from_settings().store
    node = store.estate().nodes[NodeKey("job", "stock")]
    remote.service.script(work=lambda: Steps(store, services).report(node, "SKIPPED", decision="SKIP_FRESH"))
    assert "loaded nothing for" in " ".join(gss("run", "daily").output.split())
    assert f"was for {TUESDAY}" in " ".join(gss("why", "stock").stdout.split())
