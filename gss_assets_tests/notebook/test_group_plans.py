import json
from itertools import pairwise

import pytest
from sqlalchemy import event

from gss_assets import PipelineOrchestrator
from gss_assets.metadata.tables import pipeline_dependency
from gss_assets_tests.support.notebooks import context

SCOPED = {"scope": "onpremise_to_gold"}


def link(orchestrator, *chains):
    """Each chain lists nodes, parent first. A node's first letter is its layer, and its pipeline."""
    for layer in ("bronze", "silver", "gold"):
        orchestrator.add_fabric_pipeline_config(layer[0], "group", "item", {"list": [1]}, layer)
    pairs = {pair for chain in chains for pair in pairwise(chain)}
    names = pipeline_dependency.primary_key.columns.keys()
    with orchestrator.metadata_store.write() as db:
        db.execute(pipeline_dependency.insert(), [dict(zip(names, (a[0], a, b[0], b), strict=True)) for a, b in pairs])
    orchestrator.add_group_target("daily", chains[0][-1][0], chains[0][-1], 1)


def stages(orchestrator, **options):
    (target,) = orchestrator.get_group_medallion_execution_plan("daily", **options)
    return [(stage["parallel"], [item["dataset"] for item in stage["items"]]) for stage in target["steps"]]


def test_a_node_is_staged_after_a_parent_of_a_later_layer(orchestrator):
    link(orchestrator, ["b1", "g1", "s1", "g2"], ["b2", "s2", "g2"])
    assert stages(orchestrator) == [(True, ["b1", "b2"]), (False, ["s2"]), (False, ["g1", "s1", "g2"])]
    window = {"scope": "bronze_to_silver", "date_from": "2026-01-01", "date_to": "2026-01-02"}
    assert stages(orchestrator, **window) == [(False, ["s1", "s2"])]


def test_bronze_runs_in_order_when_one_of_its_nodes_needs_another(orchestrator):
    link(orchestrator, ["b2", "b1", "g1"])
    assert stages(orchestrator) == [(False, ["b2", "b1"]), (False, []), (False, ["g1"])]


def test_a_window_s_ends_are_compared_as_dates(orchestrator):
    link(orchestrator, ["b1", "g1"])
    plan = orchestrator.get_group_medallion_execution_plan
    assert plan("daily", **SCOPED, date_from="2026-9-01", date_to="2026-10-01")[0]["date_from"] == "2026-09-01"
    with pytest.raises(ValueError, match="after its end"):
        plan("daily", **SCOPED, date_from="2026-10-01", date_to="2026-9-01")


def test_a_pipeline_with_no_configuration_is_refused_or_named(orchestrator):
    link(orchestrator, ["x1", "g1"])
    with pytest.raises(ValueError, match="'x' has no active row"):
        orchestrator.get_group_execution_plan_json("daily")
    first = orchestrator.get_group_execution_plan_with_configs("daily", require_execution_config=False)[0]
    assert (first["execution_config"], first["execution_parameters"]) == (None, {})
    (target,) = orchestrator.get_group_medallion_execution_plan("daily", require_execution_config=False)
    assert target["unstaged"] == [{"pipeline_name": "x", "dataset": "x1"}]


def test_a_chain_may_be_any_length(orchestrator):
    chain = [f"s{number}" for number in range(3000)]
    link(orchestrator, chain)
    orchestrator.add_dependency("b", "s", "b1", chain[0])
    assert [step["dataset"] for step in orchestrator.get_group_execution_plan("daily")] == ["b1", *chain]
    assert stages(orchestrator)[1] == (False, chain)
    assert orchestrator.can_execute("unrelated", "node")


def test_editing_a_plan_does_not_change_the_next(orchestrator):
    link(orchestrator, ["b1", "g1"])
    before = orchestrator.get_group_execution_plan_json("daily")
    for step in orchestrator.get_group_execution_plan_with_configs("daily"):
        step["execution_parameters"]["list"].clear()
        step["execution_config"]["parameters"]["list"].clear()
    assert orchestrator.get_group_execution_plan_json("daily") == before


@pytest.mark.parametrize("size", [10, 2000])
def test_the_json_plan_takes_the_same_few_statements_at_any_size(postgres_metadata, size):
    orchestrator = PipelineOrchestrator()
    link(orchestrator, *([f"b{number}", f"s{number // 3}", "g1"] for number in range(size)))
    # The costliest case: an edge from a whole pipeline, nodes that never ran, and a held one.
    orchestrator.add_dependency("b", "g")
    context("b", "b1")
    orchestrator.add_dataset_execution_policy("b1", 60)
    statements = []
    event.listen(orchestrator.metadata_store.engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
    assert len(json.loads(orchestrator.get_group_execution_plan_json("daily"))["steps"]) > size
    # A PREPARE is sent once for a connection, not for each plan.
    assert len([each for each in statements if not each.startswith("PREPARE")]) == 11
