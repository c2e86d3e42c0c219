"""The estate as a component of a `dg` project."""

from dataclasses import dataclass, field
from typing import Annotated, Any

import dagster as dg

from gss_assets.model.estate import Node
from gss_assets.orchestration import internals
from gss_assets.orchestration.location import build_definitions
from gss_assets.orchestration.spec_hook import SpecHook

_Translation = Annotated[SpecHook, internals.translation_resolver("node")]


@dataclass
class EstateComponent(dg.Component, dg.Resolvable):
    """The assets, jobs, schedules and sensors of the gss-assets metadata that the environment names.

    Args:
        translation: Attributes to change in each asset's spec. Templates see `spec` and `node`.
        resources: Replaces or adds resources, as the keywords of `build_definitions` do.
        set_executor: Whether the thread executor becomes that of the whole project.
    """

    translation: _Translation | None = None
    resources: dict[str, Any] = field(default_factory=dict)
    set_executor: bool = True

    def get_asset_spec(self, spec: dg.AssetSpec, node: Node) -> dg.AssetSpec:
        """The spec to use for a node, given the generated one. A subclass may override it."""
        return self.translation(spec, node) if self.translation else spec

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        return build_definitions(get_asset_spec=self.get_asset_spec, set_executor=self.set_executor, **self.resources)
