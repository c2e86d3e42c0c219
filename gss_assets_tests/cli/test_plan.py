import json
import re

import pytest

from gss_assets import PipelineOrchestrator
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.estates import apply_yaml
from gss_assets_tests.support.notebooks import context, differences


@pytest.fixture
def orchestrator(store):
    orchestrator = PipelineOrchestrator()
    orchestrator.add_fabric_pipeline_config("load", "group", "item", medallion_layer="bronze")
    orchestrator.add_fabric_pipeline_config("next", "group", "item", medallion_layer="gold")
    orchestrator.add_dependency("load", "next", "sales", "totals", freshness_hours=1)
    orchestrator.add_group_target("daily", "next", "totals", 1)
    return orchestrator


def fates(group="daily"):
    lines = [re.split(r"\s{2,}", line.strip()) for line in gss("plan", group).output.splitlines()]
    return {cells[-3]: cells[-2] for cells in lines if cells[0].isdigit()}


def test_a_parent_that_the_same_run_loads_is_no_blocker(orchestrator):
    context().fail("it broke")
    orchestrator.add_dependency("load", "next")
    assert fates() == {"sales": "load", "totals": "load"}


def test_fresh_and_held_nodes_say_so(orchestrator):
    orchestrator.add_dataset_execution_policy("sales", 60)
    context().success()
    holder = context("next", "totals")
    assert fates() == {"sales": "skip", "totals": "wait"}
    assert re.search(f"next due.*held by run {holder.run_id}", gss("plan", "daily").output, re.DOTALL)


def test_broken_and_inactive_nodes_are_shown_with_what_they_block(orchestrator):
    orchestrator.add_fabric_pipeline_config("retired", "group", "item", is_active=False)
    orchestrator.add_dependency("unknown", "next", "lost", "totals")
    orchestrator.add_dependency("retired", "next", "old", "totals", "soft")
    assert fates() == {"sales": "load", "lost": "broken", "totals": "blocked", "old": "left out"}
    steps = {step["dataset"]: step for step in json.loads(gss("plan", "daily", "--json").stdout)["steps"]}
    assert "pipeline_execution_config" in steps["lost"]["problem"]
    assert re.search(r"totals +none +left out +retired +old", gss("plan", "daily", "--medallion").output)


def test_json_is_what_a_notebook_gets(orchestrator):
    flat, staged = (json.loads(gss("plan", "daily", "--json", *more).stdout) for more in ((), ("--medallion",)))
    assert differences(json.loads(orchestrator.get_group_execution_plan_json("daily")), flat) == []
    assert staged == json.loads(orchestrator.get_group_medallion_execution_plan_json("daily"))


def test_local_and_spark_pipelines_are_planned(tmp_path):
    contract = """
        pipelines:
          files: {layer: bronze, engine: local}
          models: {layer: gold, engine: spark}
        datasets:
          - {pipeline: files, dataset: sales, source: {file: sales, format: csv}, target: bronze.sales}
          - {pipeline: models, dataset: totals, sql: SELECT * FROM bronze.sales, target: gold.totals}
        groups:
          daily: {targets: [{pipeline: models, dataset: totals}]}
    """
    apply_yaml(tmp_path / "contracts", contract)
    assert fates() == {"sales": "load", "totals": "load"}
    steps = json.loads(gss("plan", "daily", "--json").stdout)["steps"]
    assert [(step["can_execute"], step["verdict"]) for step in steps] == [(True, "load"), (False, "load")]
    assert "no freshness policy" in steps[1]["why"]
    assert [step["execution_engine"] for step in steps] == ["local", "spark"]


def test_an_unknown_group_is_bad_input(orchestrator):
    assert "Did you mean 'daily'?" in gss("plan", "dayly", status=2).stderr
