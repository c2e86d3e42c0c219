"""An asset for each node."""

from collections.abc import Iterator

import dagster as dg

from gss_assets.model.checks import Check
from gss_assets.model.estate import Node
from gss_assets.model.files import FileSource
from gss_assets.model.names import NodeKey
from gss_assets.orchestration import internals, tags
from gss_assets.orchestration.catalog import catalog_metadata, catalogued
from gss_assets.orchestration.deployment import Deployment
from gss_assets.orchestration.freshness import freshness_policy
from gss_assets.orchestration.io_managers import CDC_IO_MANAGER, DELTA_IO_MANAGER, EXCEL_IO_MANAGER
from gss_assets.orchestration.partitions import partitions_of
from gss_assets.orchestration.pools import pool_of
from gss_assets.orchestration.run_options import RUN_OPTIONS
from gss_assets.orchestration.spec_hook import Specs
from gss_assets.orchestration.step import ENGINE_RESOURCES, Event, NodeStep
from gss_assets.planning.explanations import describe_load
from gss_assets.planning.graph import find_cycles
from gss_assets.planning.plans import inherited_orders

_CONSEQUENCES = {
    "fail": "the load publishes nothing",
    "warn": "the load goes on with a warning",
    "quarantine": "the offending rows go to the quarantine table",
}


def build_specs(deployment: Deployment) -> Specs:
    estate = deployment.estate
    # Dagster would refuse the whole graph over one cycle.
    cycle_of = {key: cycle.members for cycle in find_cycles(estate.parents) for key in cycle.members}
    specs = {}
    for key, node in estate.nodes.items():
        parents = [parent for parent in estate.parents[key] if parent not in cycle_of.get(key, ())]
        specs[key] = _spec(deployment, node, parents)
    return specs


def build_assets(deployment: Deployment, specs: Specs) -> list[dg.AssetsDefinition | dg.AssetSpec]:
    priorities = _priorities(deployment)
    return [
        _executable(deployment, node, specs[key], priorities.get(key)) if node.active else specs[key]
        for key, node in deployment.estate.nodes.items()
    ]


def _spec(deployment: Deployment, node: Node, parents: list[NodeKey]) -> dg.AssetSpec:
    asset_key = deployment.asset_keys[node.key]
    state = "inactive" if not node.active else "broken" if node.problem else None
    metadata = {"pipeline_name": node.key.pipeline, "dataset": node.key.dataset}
    if node.target_table:
        metadata[tags.TABLE] = node.target_table
    policy = deployment.estate.policies.get(node.key.dataset)
    return dg.AssetSpec(
        asset_key,
        deps=[deployment.asset_keys[parent] for parent in parents],
        group_name=asset_key.path[0],
        description=_description(
            node, [table for key in parents if (table := deployment.estate.nodes[key].target_table)]
        ),
        kinds={kind for kind in (node.engine if node.engine in (*ENGINE_RESOURCES, "local") else None, state) if kind},
        tags={**node.tags, **({tags.STATE: state} if state else {})},
        metadata=metadata | catalog_metadata(deployment, node),
        **catalogued(deployment, node),
        partitions_def=partitions_of(deployment.estate, node),
        freshness_policy=freshness_policy(policy) if policy and state is None else None,
    )


def _description(node: Node, inputs: list[str]) -> str:
    if not node.active:
        return "Inactive: it is switched off in the metadata. Its data and history are kept."
    if node.problem:
        return f"Broken: {node.problem}"
    load = node.load
    if load is None:
        return node.description or f"Run by pipeline `{node.key.pipeline}` on {str(node.engine).capitalize()}."
    summary = "\n\n".join(filter(None, (node.description, describe_load(load, inputs))))
    return f"{summary}\n\n```sql\n{load.sql.strip()}\n```" if load.sql else summary


def _executable(deployment: Deployment, node: Node, spec: dg.AssetSpec, priority: int | None) -> dg.AssetsDefinition:
    def load(context: dg.AssetExecutionContext, _inputs: object) -> Iterator[Event]:
        return NodeStep(context, deployment, node.key).events()

    op_tags = {internals.JUDGES_PARENTS_TAG: "true", tags.ENGINE: str(node.engine)}
    if priority is not None:
        op_tags[tags.PRIORITY] = str(priority)
    inputs = {f"parent_{position}": dep.asset_key for position, dep in enumerate(spec.deps)}
    checks = node.load.checks if node.load else ()
    check_outputs = {f"check_{position}": _check_spec(spec.key, check) for position, check in enumerate(checks)}
    resource = None if node.problem else ENGINE_RESOURCES.get(node.engine or "")
    op = dg.OpDefinition(
        compute_fn=load,
        name=deployment.step_key(node.key),
        ins={name: dg.In(dg.Nothing) for name in inputs},
        outs={"result": _output(node)} | {name: dg.Out(dg.Nothing, is_required=False) for name in check_outputs},
        required_resource_keys={RUN_OPTIONS, resource} if resource else {RUN_OPTIONS},
        tags=op_tags,
        pool=pool_of(deployment.estate, node),
    )
    return dg.AssetsDefinition(
        keys_by_input_name=inputs,
        keys_by_output_name={"result": spec.key},
        node_def=op,
        specs=[spec],
        check_specs_by_output_name=check_outputs,
    )


def _check_spec(asset_key: dg.AssetKey, check: Check) -> dg.AssetCheckSpec:
    description = f"Before the commit, checks that {check.description}. If not, {_CONSEQUENCES[check.on_failure]}."
    return dg.AssetCheckSpec(check.label, asset=asset_key, description=description, blocking=check.on_failure == "fail")


def _output(node: Node) -> dg.Out:
    load = node.load
    if load is None:
        return dg.Out(dg.Nothing)
    if isinstance(load.source, FileSource) or load.export:
        return dg.Out(io_manager_key=EXCEL_IO_MANAGER)
    return dg.Out(io_manager_key=CDC_IO_MANAGER if load.watermark else DELTA_IO_MANAGER)


def _priorities(deployment: Deployment) -> dict[NodeKey, int]:
    """Each node's priority for Dagster's own executors, which have one for all jobs and start the highest first."""
    known: dict[NodeKey, int] = {}
    for group in deployment.plans:
        for key, order in inherited_orders(deployment.estate, group).items():
            if order is not None:
                known[key] = min(order, known.get(key, order))
    last = max(known.values(), default=0)
    return {key: last + 1 - order for key, order in known.items()}
