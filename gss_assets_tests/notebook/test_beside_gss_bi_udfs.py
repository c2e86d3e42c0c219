"""Both libraries answer the same calls on seeded estates that stay clear of the corrected behaviour."""

import inspect
import json
import random
from datetime import datetime, timedelta
from itertools import product

import gss_spark_flow as old_library
import psycopg
import pytest

import gss_assets
from gss_assets.metadata.tables import catalog
from gss_assets_tests.support.notebooks import context, differences

NOON = datetime(2026, 4, 15, 12)
LAYERS = ("bronze", "silver", "gold")
RULES = ("require_parent_latest_success", "require_parent_changes", "require_parent_newer_than_child")


@pytest.fixture
def both(postgres_metadata, database_url, clock):
    with psycopg.connect(database_url, autocommit=True) as connection:
        yield old_library.PipelineOrchestrator(metadata_connection=connection), gss_assets.PipelineOrchestrator()


def fill(orchestrator, rng):
    """Returns the nodes. A dataset's name may be in two layers, but then has no policy."""
    nodes = []
    for layer, number in product(LAYERS, range(8)):
        pipeline = f"{rng.choice('aZ_')}{layer}/{rng.randrange(3)}"
        node = (
            pipeline,
            f"shared{number}" if layer != "bronze" and number < 2 else f"{rng.choice('añZ')}.{layer}{number}",
        )
        parameters = rng.choice([{"job_id": 5, "flag": True}, {"existing_cluster_id": "c", "n": None, "list": ["é"]}])
        if layer == "bronze":
            orchestrator.add_fabric_pipeline_config(pipeline, "group", "item", parameters, layer)
        else:
            orchestrator.add_databricks_pipeline_config(pipeline, "https://adb.invalid/", "/n", parameters, layer)
        for parent in rng.sample(nodes, rng.randrange(4)) if layer != "bronze" else ():
            edge = (rng.choice(["hard", "soft"]), rng.choice([None, 6, 48]))
            orchestrator.add_dependency(parent[0], pipeline, parent[1], node[1], *edge)
        if "shared" not in node[1] and rng.random() < 0.7:
            switches = {"skip_if_fresh": rng.random() < 0.8, "is_active": rng.random() < 0.8}
            orchestrator.add_dataset_execution_policy(node[1], rng.choice([60, 720, 4000]), **switches)
        nodes.append(node)
    for group, node in product(("one", "two"), nodes):
        if rng.random() < 0.25 or node == nodes[-1]:
            orchestrator.add_group_target(group, *node, rng.randrange(3), is_active=rng.random() < 0.9)
    return nodes


def fill_history(store, nodes, rng, tasks=70):
    with store.write() as db:
        for number, (pipeline, dataset) in enumerate(rng.choices(nodes, k=tasks)):
            status = rng.choice(["SUCCESS"] * 7 + ["FAILED", "FAILED", "CANCELED", "RUNNING"])
            start = NOON - timedelta(seconds=rng.randrange(4000, 250_000))
            end = None if status == "RUNNING" else start + timedelta(seconds=rng.randrange(3600))
            shared = {"run_id": f"run{number}", "start_ts": start, "end_ts": end, "status": status}
            counts = {name: rng.choice([None, 0, 0, 3]) for name in ("rows_out", "rows_inserted", "rows_deleted")}
            task = {"task_run_id": f"task{number}", "task_name": dataset, "dataset": dataset}
            db.execute(catalog.tables["run"].insert(), shared | {"pipeline_name": pipeline})
            db.execute(catalog.tables["task_run"].insert(), shared | task | counts)


def calls(nodes, groups, rng):
    window = {"date_from": "2026-03-01", "date_to": "2026-03-31", "runtime_parameters": {"why": "redo"}}
    for group in groups:
        yield "get_group_execution_plan", {"group_name": group}
        yield "get_group_execution_plan_json", {"group_name": group, "runtime_parameters": {"p": 1}}
        yield "get_group_execution_plan_with_configs", {"group_name": group, "require_parent_changes": True}
        yield "get_group_medallion_execution_plan", {"group_name": group, "include_execution_details": True}
        yield "get_group_medallion_execution_plan_json", {"group_name": group, "scope": "bronze_to_gold", **window}
    for pipeline, dataset in nodes:
        node = {"pipeline_name": pipeline, "dataset": dataset}
        rules = {name: rng.random() < 0.5 for name in RULES} | {"novelty_mode": rng.choice(["abm", "rows_out"])}
        yield "get_dataset_execution_decision", node
        yield "get_dataset_execution_decision", {"dataset": dataset, "reference_ts": NOON + timedelta(hours=5)}
        yield "get_dependency_diagnostics", node | rules
        yield "get_dependency_diagnostics", {"pipeline_name": pipeline}
        yield "execute_dataset", node | {"dry_run": True, "runtime_parameters": {"day": 3}}
        yield "resolve_pipeline_execution", {"pipeline_name": pipeline}
    for name in ("dependencies", "group_targets", "dataset_execution_policies", "pipeline_execution_configs"):
        yield f"list_{name}", {}


def answer(orchestrator, method, arguments):
    try:
        result = getattr(orchestrator, method)(**arguments)
    except ValueError:
        return "ValueError"
    return in_any_order(json.loads(result) if isinstance(result, str) else result)


def in_any_order(value):
    """gss-bi-udfs leaves the order of edges open within one pipeline."""
    if isinstance(value, dict):
        return {name: in_any_order(part) for name, part in value.items()}
    if not isinstance(value, list):
        return value
    if value and isinstance(value[0], dict) and "parent_pipeline" in value[0]:
        names = ("child_pipeline", "parent_pipeline", "parent_dataset", "child_dataset", "code", "freshness_hours")
        return sorted(value, key=lambda edge: [str(edge.get(name)) for name in names])
    return [in_any_order(part) for part in value]


def disagreements(both, asked):
    return [
        (method, arguments, found[:3])
        for method, arguments in asked
        if (found := differences(*(answer(library, method, arguments) for library in both)))
    ]


@pytest.mark.parametrize("seed", range(2))
def test_a_random_estate_gets_the_same_answers(both, postgres_metadata, seed):
    rng = random.Random(seed)
    nodes = fill(both[1], rng)
    fill_history(postgres_metadata, nodes, rng)
    assert disagreements(both, calls(nodes, ("one", "two", "unknown"), rng)) == []


def test_a_long_group_with_history_gets_the_same_answers(both, postgres_metadata):
    rng, written = random.Random(2), []
    for layer, number in product(LAYERS, range(20)):
        pipeline, dataset = f"{layer}/{number}", f"{layer}.table{number}"
        both[1].add_fabric_pipeline_config(pipeline, "group", "item", medallion_layer=layer)
        for parent in rng.sample(written[-20:], 2) if layer != "bronze" else ():
            both[1].add_dependency(parent[0], pipeline, parent[1], dataset)
        if number % 3 == 0:
            both[1].add_dataset_execution_policy(dataset, 720)
        both[1].add_group_target("all", pipeline, dataset, number)
        written.append((pipeline, dataset))
    fill_history(postgres_metadata, written, rng, tasks=300)
    nodes = [(step["pipeline_name"], step["dataset"]) for step in both[0].get_group_execution_plan("all", False)]
    assert len(nodes) == 60
    assert disagreements(both, calls(nodes[::4], ("all",), random.Random(0))) == []


def test_each_library_sees_the_other_s_running_task(both, database_url):
    with context():
        assert both[0].get_dataset_execution_decision("sales", None, "load")["decision"] == "SKIP_ALREADY_RUNNING"
    with psycopg.connect(database_url) as connection:
        theirs = old_library.PipelineContext(None, "load", "sales", dataset="sales", metadata_connection=connection)
        with pytest.raises(RuntimeError, match=theirs.run_id):
            context()


@pytest.mark.parametrize("name", ["PipelineOrchestrator", "PipelineContext"])
def test_every_method_takes_the_same_arguments(name):
    def arguments(function):
        return [(parameter.name, parameter.default) for parameter in inspect.signature(function).parameters.values()]

    old, new = getattr(old_library, name), getattr(gss_assets, name)
    for method, function in inspect.getmembers(old, inspect.isfunction):
        if method == "__init__" or not method.startswith("_"):
            theirs, ours = arguments(function), arguments(getattr(new, method))
            # What they require may be optional here.
            ours = [
                (n, given if given is inspect.Parameter.empty else d)
                for (n, d), (_, given) in zip(ours, theirs, strict=False)
            ]
            assert ours == theirs, method
