import pytest

from gss_assets import PipelineContext, PipelineOrchestrator
from gss_assets.environment import Environment
from gss_assets.model.names import NodeKey
from gss_assets_tests.support.estates import apply_yaml, problems_of
from gss_assets_tests.support.sample_contracts import SHOP, varied, with_dataset

BOTH = "sql: 'SELECT 1 FROM Bronze.Orders, bronze.regions'"


def contract(keys):
    return with_dataset(SHOP, f"{{pipeline: model, dataset: child, target: gold.child, {keys}}}")


def edges():
    found = Environment.from_settings().store.estate().edges_into(NodeKey("model", "child"))
    return {edge.parent.dataset: (edge.mode, edge.freshness_hours) for edge in found}


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (BOTH, {"orders": ("hard", None), "regions": ("hard", None)}),
        ("python: 'a.b:c', inputs: [gold.sales]", {"sales": ("hard", None)}),
        ("sql: SELECT 1, checks: [{references: {column: id, table: bronze.regions}}]", {"regions": ("hard", None)}),
        ("sql: SELECT 1, checks: [{references: {column: boss, table: gold.child, to: id}}]", {}),
        (
            f"{BOTH}, depends_on: [{{pipeline: load, dataset: regions, mode: soft, freshness_hours: 9}}]",
            {"orders": ("hard", None), "regions": ("soft", 9)},
        ),
        (
            f"{BOTH}, depends_on: [{{pipeline: load, mode: soft}}, {{pipeline: load, dataset: orders}}]",
            {"": ("soft", None), "orders": ("hard", None), "regions": ("soft", None)},
        ),
    ],
)
def test_edges_come_from_what_is_read_and_depends_on_qualifies_them(tmp_path, keys, expected):
    apply_yaml(tmp_path, contract(keys))
    assert edges() == expected


def test_an_edge_goes_when_the_query_stops_reading_its_table(tmp_path):
    apply_yaml(tmp_path, contract(BOTH))
    result = apply_yaml(tmp_path, contract("sql: SELECT 1 FROM bronze.orders"))
    assert "parent regions (load) removed" in result.stdout
    assert list(edges()) == ["orders"]


def test_an_external_table_needs_no_dataset(tmp_path):
    apply_yaml(tmp_path, contract("sql: SELECT 1 FROM ref.Rates") + "external_tables: [ref.rates]\n")
    assert edges() == {}


def test_a_query_that_reads_its_own_table_is_a_cycle(tmp_path):
    (problem,) = problems_of(tmp_path, contract("sql: SELECT 1 FROM gold.child"))
    assert "cycle: child (model) -> child (model)" in problem


def test_an_enabled_dataset_takes_a_table_over_from_a_disabled_one(tmp_path):
    text = varied(
        contract("sql: SELECT 1 FROM bronze.regions"), "dataset: regions", "dataset: regions\n    enabled: no"
    )
    assert "depends on regions (load), which is disabled" in apply_yaml(tmp_path, text).stderr
    apply_yaml(tmp_path, with_dataset(text, "{pipeline: load, dataset: zones, target: bronze.regions, sql: SELECT 1}"))
    assert list(edges()) == ["zones"]


def test_a_query_may_read_the_table_of_a_parent_that_a_notebook_declared(tmp_path):
    apply_yaml(tmp_path, contract("sql: SELECT 1"))
    orchestrator = PipelineOrchestrator()
    orchestrator.add_fabric_pipeline_config("copy", "workspace", "item", medallion_layer="bronze")
    for name in ("clients", "claims"):
        settings = PipelineContext(pipeline_name="copy", dataset=name, auto_start=False)
        settings.set_dataset_config(target_table=f"bronze.{name}")
    orchestrator.add_dependency("copy", "model", "clients", "child", "soft", 6)
    apply_yaml(tmp_path, contract("sql: 'SELECT 1 FROM bronze.clients, bronze.claims'"))
    assert edges() == {"clients": ("soft", 6), "claims": ("hard", None)}
