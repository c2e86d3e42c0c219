"""Lets a user change the generated asset specs."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import dagster as dg

from gss_assets.errors import InputError
from gss_assets.model.estate import Node
from gss_assets.model.names import NodeKey
from gss_assets.orchestration.deployment import Deployment

SpecHook = Callable[[dg.AssetSpec, Node], dg.AssetSpec]
Specs = Mapping[NodeKey, dg.AssetSpec]


def apply_hook(deployment: Deployment, specs: Specs, hook: SpecHook) -> tuple[Deployment, Specs]:
    """The changed specs, and the deployment that knows their keys. Children follow a parent whose key changed."""
    changed = {key: _checked(key, spec, hook(spec, deployment.estate.nodes[key])) for key, spec in specs.items()}
    holders: dict[dg.AssetKey, NodeKey] = {}
    for key, spec in changed.items():
        if (rival := holders.setdefault(spec.key, key)) != key:
            name = spec.key.to_user_string()
            raise InputError(f"The asset spec hook gives both {rival} and {key} the key {name}. Give each its own.")
    moved = {specs[key].key: spec.key for key, spec in changed.items() if spec.key != specs[key].key}
    for key, spec in changed.items() if moved else ():
        deps = [
            dg.AssetDep(moved.get(dep.asset_key, dep.asset_key), partition_mapping=dep.partition_mapping)
            for dep in spec.deps
        ]
        changed[key] = spec.replace_attributes(deps=deps)
    renamed = {key: spec.key for key, spec in specs.items() if spec.key in moved}
    asset_keys = {key: spec.key for key, spec in changed.items()}
    return replace(deployment, asset_keys=asset_keys, renamed_from=renamed), changed


def _checked(key: NodeKey, spec: dg.AssetSpec, changed: object) -> dg.AssetSpec:
    if not isinstance(changed, dg.AssetSpec):
        raise InputError(f"The asset spec hook returned {type(changed).__name__} for {key}. Return an AssetSpec.")
    if changed.partitions_def != spec.partitions_def:
        raise InputError(f"The asset spec hook changes the partitions of {key}, which only a contract can set.")
    return changed
