from datetime import datetime

import pytest

from gss_assets import PipelineOrchestrator
from gss_assets_tests.support.notebooks import context
from gss_assets_tests.support.postgres import sql

QUERY = "SELECT * FROM t WHERE a LIKE 'A%' AND b = :b"
ADDITIONS = [
    ("dataset_execution_policy", "dataset_execution_policies", ("sales", None, "0 0 6 * * ?")),
    ("execution_workspace_config", "execution_workspace_configs", ("w", "databricks", None, "https://adb.invalid")),
    ("execution_compute_config", "execution_compute_configs", ("c", "databricks", "serverless")),
    ("fabric_pipeline_config", "pipeline_execution_configs", ("f", "group", "item")),
    ("databricks_pipeline_config", "pipeline_execution_configs", ("d", "https://adb.invalid", "/n")),
    ("pipeline_execution_config", "pipeline_execution_configs", ("p", "fabric", "group", "item")),
    ("connection_config", "connection_configs", ("erp", "id", "SQL Server")),
    ("bronze_ingestion_config", "bronze_ingestion_configs", ("sales", "erp", "db", "dbo", "t", QUERY, "path")),
    ("group_target", "group_targets", ("daily", "load", "sales", 1)),
    ("group_schedule", "group_schedules", ("morning", "daily", "0 0 6 * * ?")),
]


def test_each_add_method_stores_its_row_and_then_replaces_it(orchestrator, clock):
    for singular, plural, values in ADDITIONS:
        add, listed = getattr(orchestrator, f"add_{singular}"), getattr(orchestrator, f"list_{plural}")
        add(*values)
        (row,) = listed()
        assert set(values) <= set(row.values())
        clock.shift(60)
        add(*values, is_active=False)
        (changed,) = [found for found in listed(active_only=False) if found["created_ts"] == row["created_ts"]]
        assert (listed(), (changed["updated_ts"] - row["created_ts"]).seconds) == ([], 60)


def test_rows_can_be_removed(orchestrator):
    for singular, plural, values in (ADDITIONS[0], ADDITIONS[5], ADDITIONS[8], ADDITIONS[9]):
        getattr(orchestrator, f"add_{singular}")(*values)
        getattr(orchestrator, f"remove_{singular}")(*values[: 3 if singular == "group_target" else 1])
        assert getattr(orchestrator, f"list_{plural}")(active_only=False) == []


def test_bad_values_are_refused_by_name(orchestrator):
    refusals = {
        "min_interval_minutes": lambda: orchestrator.add_dataset_execution_policy("sales", 0),
        "time zone": lambda: orchestrator.add_group_schedule("s", "g", "0 0 6 * * ?", "Mars/Olympus"),
        "every day": lambda: orchestrator.add_dataset_execution_policy("sales", schedule_expr="every day"),
        "medallion_layer": lambda: orchestrator.add_fabric_pipeline_config("p", "g", "i", medallion_layer="tin"),
        "parameters": lambda: orchestrator.add_fabric_pipeline_config("p", "g", "i", parameters="[1]"),
        "workspace_url": lambda: orchestrator.add_execution_workspace_config("w", "databricks"),
        "dependency_mode": lambda: orchestrator.add_dependency("a", "b", dependency_mode="firm"),
        "itself": lambda: orchestrator.add_dependency("a", "a", "x", "x"),
        "connection_key": lambda: orchestrator.add_connection_config(" ", "id", "type"),
    }
    for complaint, call in refusals.items():
        with pytest.raises(ValueError, match=complaint):
            call()


def test_an_edge_may_join_whole_pipelines_and_is_updated_when_added_again(orchestrator):
    orchestrator.add_dependency("load", "next")
    assert not orchestrator.can_execute("next", "totals")
    orchestrator.add_dependency("load", "next", dependency_mode="soft", freshness_hours=2)
    assert [list(edge.values()) for edge in orchestrator.list_dependencies("next")] == [
        ["load", None, "next", None, "soft", 2]
    ]
    assert orchestrator.get_dependency_diagnostics("next")["warnings"][0]["code"] == "parent_never_ran"
    context().success()
    assert orchestrator.get_dependency_diagnostics("next")["warnings"] == []
    orchestrator.remove_dependency("load", "next")
    assert orchestrator.list_dependencies() == []


def test_an_edge_that_closes_a_cycle_is_not_kept(orchestrator):
    orchestrator.add_dependency("a", "b", "x", "y")
    with pytest.raises(ValueError, match="cycle"):
        orchestrator.add_dependency("b", "a")
    assert orchestrator.assert_acyclic()
    orchestrator.add_dependency("b", "a", "y", "x", validate_cycles=False)
    assert orchestrator.detect_cycles() == [["a::x", "b::y", "a::x"]]
    assert orchestrator.get_blocking_reasons("unrelated")[0]["code"] == "dependency_cycle"
    assert orchestrator.can_execute("unrelated", validate_cycles=False)


@pytest.mark.parametrize("name", ["o'higgins", "100%", "a::b", 'say "ñ" \\ %s'])
def test_names_are_kept_intact(orchestrator, name):
    orchestrator.add_dataset_execution_policy(name, 60)
    orchestrator.add_dependency(name, "next", name, "totals")
    orchestrator.add_group_target(name, "next", "totals", 1)
    with context(name, name):
        assert orchestrator.get_dataset_execution_decision(name)["decision"] == "SKIP_ALREADY_RUNNING"
    first = orchestrator.get_group_execution_plan(name)[0]
    assert (first["pipeline_name"], first["dataset"], first["decision"]) == (name, name, "SKIP_FRESH")
    assert orchestrator.can_execute("next", "totals")


def test_the_later_layout_of_workspaces_works_too(postgres_metadata, database_url, clock):
    sql(database_url, "ALTER TABLE metadata.execution_workspace_config RENAME fabric_workspace_id TO workspace_id")
    orchestrator = PipelineOrchestrator()
    orchestrator.add_execution_workspace_config("w", "fabric", workspace_id="ws-1")
    orchestrator.add_fabric_pipeline_config("load", None, "item", execution_workspace_key="w")
    (row,) = orchestrator.list_execution_workspace_configs(workspace_id="ws-1")
    assert (row["fabric_workspace_id"], row["workspace_id"], row["created_ts"]) == (
        "ws-1",
        "ws-1",
        datetime(2026, 4, 15, 12),
    )
    assert "/workspaces/ws-1/" in orchestrator.execute_dataset(pipeline_name="load", dry_run=True)["url"]
