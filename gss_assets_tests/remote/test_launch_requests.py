import json
import os
from datetime import date

import pytest

from gss_assets.environment import Environment
from gss_assets.errors import InputError, LoadError
from gss_assets.model.names import NodeKey
from gss_assets.model.pipeline import Compute, Workspace
from gss_assets.model.request import Window
from gss_assets.remote import DatabricksEngine, FabricEngine, trigger
from gss_assets.remote.launch_requests import build_launch, layered_parameters
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.needs import reference
from gss_assets_tests.support.stand_in import DROP

MARCH = ("2026-03-01", "2026-03-31")


def test_every_recorded_request_of_the_old_library_is_built_the_same(insurer_url):
    gss("init")
    estate = Environment.from_settings().store.estate()
    calls = json.loads(reference("gss-bi-udfs", "answers.json").read_text())
    recorded = [call for call in calls if call["call"] == "execute_dataset" and "result" in call]
    assert len(recorded) > 30
    for call in recorded:
        step = call["kwargs"]["step"]
        launch = build_launch(
            estate,
            NodeKey(step["pipeline_name"], step["dataset"]),
            group=step.get("group_name"),
            step_number=step.get("step"),
            parameters=call["kwargs"].get("runtime_parameters"),
        )
        assert launch.describe() | {"dry_run": True} == call["result"]


def test_parameters_are_layered_stored_then_names_then_runtime_then_window(steps):
    node = steps.node("fabric", parameters={"a": 1, "b": 1, "dataset": "stored"})
    runtime = {"b": 2, "group_name": "mine", "date_to": "2030-01-01"}
    layered = layered_parameters(
        steps.estate, node.key, group="daily", step_number=3, window=Window.of(*MARCH), parameters=runtime
    )
    assert layered == {
        "a": 1,
        "b": 2,
        "pipeline_name": "on_fabric",
        "dataset": "polizas",
        "group_name": "mine",
        "orchestrator_step": 3,
        "load_mode": "windowed",
        "scope": "onpremise_to_gold",
        "date_from": "2026-03-01",
        "date_to": "2026-03-31",
        "watermark_policy": "no_advance",
    }


def test_a_dry_run_sends_nothing_and_needs_no_token(steps, remote):
    del os.environ[f"GSS_SPARK_FLOW_{remote.name.upper()}_TOKEN"]
    engine = {"fabric": FabricEngine, "databricks": DatabricksEngine}[remote.name]()
    described = engine.describe(steps.order(steps.node(remote.name)), steps.store)
    assert described["url"].startswith(remote.service.url)
    assert (described["execution_engine"], remote.service.requests) == (remote.name, [])


def test_the_window_reaches_the_job(steps, remote):
    steps.run(steps.node(remote.name), window=(*MARCH, "onpremise_to_bronze"))
    sent = remote.service.runs[0].parameters
    assert (sent["date_from"], sent["date_to"], sent["scope"]) == (*MARCH, "onpremise_to_bronze")


def test_a_query_that_cannot_honour_the_window_is_refused(steps):
    node = steps.copy_node(managed=False)
    with pytest.raises(InputError, match="would read every row"):
        build_launch(steps.estate, node.key, window=Window.of(*MARCH))


def test_a_fabric_notebook_gets_typed_parameters(steps, fabric):
    values = {"n": 3, "x": 0.5, "on": True, "none": None, "list": ["ñ"], "day": date(2026, 3, 1)}
    steps.run(steps.node("fabric", parameters=values, options={"item_type": "notebook"}))
    (run,) = fabric.runs
    assert run.job_type == "RunNotebook"
    assert [tuple(run.parameters[name].values()) for name in values] == [
        ("int", 3),
        ("float", 0.5),
        ("bool", True),
        ("string", ""),
        ("string", '["ñ"]'),
        ("string", "2026-03-01"),
    ]


@pytest.mark.parametrize(
    ("compute", "expected"),
    [
        (Compute("c", "existing_cluster", "0412"), {"existing_cluster_id": "0412"}),
        (
            Compute("c", "job_cluster", None, {"num_workers": 2}, "p1", ({"whl": "a"},), max_retries=2),
            {"new_cluster": {"num_workers": 2, "policy_id": "p1"}, "libraries": [{"whl": "a"}], "max_retries": 2},
        ),
        (Compute("c", "serverless"), {}),
    ],
)
def test_workspace_and_compute_keys_are_resolved(steps, databricks, compute, expected):
    keys = {"workspace_key": "w", "compute_key": "c", "executable_path": "/Shared/y"}
    node = steps.node("databricks", parameters={}, databricks_workspace=None, databricks_path=None, **keys)
    steps.add(workspaces={"w": Workspace("w", "databricks", f"{databricks.url}/?o=1")}, computes={"c": compute})
    steps.run(node)
    (task,) = databricks.runs[0].body["tasks"]
    assert task.pop("notebook_task")["notebook_path"] == "/Shared/y"
    assert task == {"task_key": "run_notebook", **expected}


def test_a_fabric_workspace_key_gives_the_workspace_id(steps):
    node = steps.node("fabric", fabric_group_id=None, workspace_key="w")
    steps.add(workspaces={"w": Workspace("w", "fabric", workspace_id="a/b")})
    assert "/workspaces/a%2Fb/items/" in build_launch(steps.estate, node.key).url


@pytest.mark.parametrize("infrastructure", [{"serverless": True}, {"new_cluster": '{"num_workers": 1}'}])
def test_infrastructure_is_withheld_from_the_notebook(steps, databricks, infrastructure):
    steps.run(steps.node("databricks", parameters={"timeout_seconds": "60", "none": None, **infrastructure}))
    (run,) = databricks.runs
    assert run.parameters == {"none": "", "pipeline_name": "on_databricks", "dataset": "polizas"}
    assert run.body["timeout_seconds"] == 60


@pytest.mark.parametrize(("options", "requests"), [({}, 2), ({"job_parameters": True}, 1)])
def test_a_job_with_job_level_parameters_gets_those(steps, databricks, options, requests):
    databricks.jobs_with_parameters.add(7)
    steps.run(steps.node("databricks", options=options))
    (run,) = databricks.runs
    assert run.body["job_parameters"]["dataset"] == "polizas"
    assert len(databricks.seen("run-now")) == requests


@pytest.mark.parametrize(
    ("engine", "settings", "message"),
    [
        ("fabric", {"fabric_pipeline_id": None}, "Set fabric_pipeline_id"),
        ("fabric", {"workspace_key": "gone"}, "'gone' has no active row"),
        ("fabric", {"active": False}, "is inactive"),
        ("fabric", {"parameters": {"x": float("nan")}}, "cannot be sent as JSON"),
        ("databricks", {"parameters": {}}, "says nowhere what to run on"),
        ("databricks", {"parameters": {"job_id": "7.5"}}, "whole number"),
        ("databricks", {"parameters": {"new_cluster": "[]"}}, "JSON object"),
        ("databricks", {"parameters": {}, "compute_key": "sql"}, "cannot run a notebook"),
        ("databricks", {"options": {"managed": True}}, "only a Fabric data pipeline"),
        ("databricks", {"databricks_workspace": "http://adb.example.invalid"}, "only over HTTPS"),
        ("databricks", {"databricks_workspace": "https://me:pw@adb.example.invalid"}, "no user name or password"),
    ],
)
def test_a_pipeline_that_cannot_be_launched_says_what_to_change(steps, engine, settings, message):
    steps.add(computes={"sql": Compute("sql", "sql_warehouse")})
    node = steps.node(engine, **settings)
    with pytest.raises(InputError, match=message):
        build_launch(steps.estate, node.key)


def test_trigger_returns_while_the_run_goes_on(steps, remote):
    remote.service.script(remote.active)
    node = steps.node(remote.name)
    started = trigger(build_launch(steps.estate, node.key), token=remote.service.accept("explicit-token"), timeout=30)
    (run,) = remote.service.runs
    assert (started.remote_id, started.status_code) == (str(run.id), 202 if remote.name == "fabric" else 200)
    assert started.link.endswith(started.remote_id)
    assert remote.service.requests[0].headers["Authorization"] == "Bearer explicit-token"


def test_trigger_does_not_repeat_an_unanswered_fabric_launch(steps, fabric):
    fabric.fail("POST", DROP, after_acting=True)
    node = steps.node("fabric")
    with pytest.raises(LoadError, match="may have started"):
        trigger(build_launch(steps.estate, node.key))
    assert len(fabric.runs) == 1
