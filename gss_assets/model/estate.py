"""One version of the configuration: nodes, edges, policies, groups and schedules."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from gss_assets.errors import InputError, did_you_mean
from gss_assets.model.calendar import Calendar
from gss_assets.model.load import Connection, LoadSpec, SqlSource
from gss_assets.model.names import UNASSIGNED_LAYER, WHOLE_PIPELINE, NodeKey, asset_name_suffix, slug
from gss_assets.model.pipeline import (
    LAKE_ENGINES,
    REMOTE_ENGINES,
    Compute,
    FabricConnection,
    Ingestion,
    Pipeline,
    Workspace,
)
from gss_assets.model.watermark import WatermarkSpec

Links = Mapping[NodeKey, Collection[NodeKey]]


@dataclass(frozen=True, slots=True)
class Node:
    key: NodeKey
    layer: str | None = None
    engine: str | None = None
    load: LoadSpec | None = None
    """For the local and Spark engines."""
    watermark: WatermarkSpec | None = None
    source_table: str | None = None
    target_table: str | None = None
    description: str | None = None
    active: bool = True
    problem: str | None = None
    """Why it cannot run, and what to change."""
    owners: tuple[str, ...] = ()
    tags: Mapping[str, str] = field(default_factory=dict, hash=False)
    columns: Mapping[str, str] = field(default_factory=dict, hash=False)
    """The description of each column that has one."""
    automation: str | None = None

    @property
    def is_remote(self) -> bool:
        return self.engine in REMOTE_ENGINES

    @property
    def holds_one_state(self) -> bool:
        """Whether a load for one date takes the place of that for another. That of a remote job may."""
        if self.load is None:
            return self.is_remote
        return not (self.load.write.rules.copy_per_day or self.load.write.rules.repeats_rows)


@dataclass(frozen=True, slots=True)
class Edge:
    """Either end may have WHOLE_PIPELINE as its dataset."""

    parent: NodeKey
    child: NodeKey
    mode: str = "hard"
    freshness_hours: int | None = None


@dataclass(frozen=True, slots=True)
class Policy:
    dataset: str
    min_interval_minutes: int | None = None
    schedule: str | None = None
    timezone: str | None = None
    skip_if_fresh: bool = True
    active: bool = True


@dataclass(frozen=True, slots=True)
class Target:
    node: NodeKey
    execution_order: int | None = None
    active: bool = True


@dataclass(frozen=True, slots=True)
class Schedule:
    name: str
    group: str
    cron: str
    timezone: str | None = None
    active: bool = True
    owned: bool = False
    """Whether a contract wrote it."""


def children_among(parents: Links, nodes: Collection[NodeKey]) -> dict[NodeKey, list[NodeKey]]:
    """The links between `nodes`, turned round: each one's children, in the order of `nodes`."""
    children: dict[NodeKey, list[NodeKey]] = {key: [] for key in nodes}
    for key in nodes:
        for parent in parents.get(key, ()):
            if parent in children:
                children[parent].append(key)
    return children


@dataclass(frozen=True)
class Estate:
    nodes: Mapping[NodeKey, Node] = field(default_factory=dict)
    edges: tuple[Edge, ...] = ()
    pipelines: Mapping[str, Pipeline] = field(default_factory=dict)
    policies: Mapping[str, Policy] = field(default_factory=dict)
    """By dataset name, like `ingestions`."""
    groups: Mapping[str, tuple[Target, ...]] = field(default_factory=dict)
    schedules: tuple[Schedule, ...] = ()
    connections: Mapping[str, Connection] = field(default_factory=dict)
    fabric_connections: Mapping[str, FabricConnection] = field(default_factory=dict)
    ingestions: Mapping[str, Ingestion] = field(default_factory=dict)
    workspaces: Mapping[str, Workspace] = field(default_factory=dict)
    computes: Mapping[str, Compute] = field(default_factory=dict)
    calendar: Calendar | None = None

    def edges_into(self, key: NodeKey) -> list[Edge]:
        """The node's own edges, and those of its whole pipeline."""
        shared = self._edges_by_child.get(NodeKey(key.pipeline, WHOLE_PIPELINE), []) if key.dataset else []
        return [*self._edges_by_child.get(key, []), *shared]

    def members(self, end: NodeKey) -> list[NodeKey]:
        """The nodes that one end of an edge, or a target, stands for."""
        return [end] if end.dataset else self._nodes_by_pipeline.get(end.pipeline, [end])

    def connection_of(self, load: LoadSpec) -> Connection | None:
        """The database that a load reads. None for another kind of source, or a connection that is not declared."""
        return self.connections.get(load.source.connection) if isinstance(load.source, SqlSource) else None

    def has_active_target(self, group: str) -> bool:
        return any(target.active for target in self.groups.get(group, ()))

    def ingestion_of(self, key: NodeKey) -> Ingestion | None:
        """The node's Copy Data settings. They go by dataset name, which a later layer may use too."""
        pipeline = self.pipelines.get(key.pipeline)
        if pipeline and (pipeline.layer in ("silver", "gold") or pipeline.engine in LAKE_ENGINES):
            return None
        return self.ingestions.get(key.dataset)

    @cached_property
    def parents(self) -> Mapping[NodeKey, tuple[NodeKey, ...]]:
        return {
            key: tuple(dict.fromkeys(parent for edge in self.edges_into(key) for parent in self.members(edge.parent)))
            for key in self.nodes
        }

    @cached_property
    def children(self) -> Mapping[NodeKey, list[NodeKey]]:
        return children_among(self.parents, self.nodes)

    @cached_property
    def nodes_by_dataset(self) -> Mapping[str, list[NodeKey]]:
        named = defaultdict(list)
        for key in self.nodes:
            named[key.dataset].append(key)
        return dict(named)

    def knows(self, name: str) -> bool:
        """Whether any node has that dataset name, target table or asset key."""
        is_table = any(node.target_table == name for node in self.nodes.values())
        return name in self.nodes_by_dataset or is_table or bool(self._by_asset_key(name))

    def _by_asset_key(self, text: str) -> list[NodeKey]:
        layer, _, name = (part.strip() for part in text.partition("/"))
        names = {key: slug(key.name) for key, node in self.nodes.items() if (node.layer or UNASSIGNED_LAYER) == layer}
        return [key for key, plain in names.items() if name in (plain, plain + asset_name_suffix(key))]

    def find(self, dataset: str, pipeline: str | None = None) -> NodeKey:
        """The node that a person means by a dataset's name or, failing that, by its target table or its asset key."""
        named = self.nodes_by_dataset.get(dataset) or [
            key for key, node in self.nodes.items() if dataset == (node.target_table if key.dataset else key.pipeline)
        ]
        named = named or self._by_asset_key(dataset)
        if not named:
            hint = did_you_mean(dataset, self.nodes_by_dataset) or " `gss status` lists the datasets."
            raise InputError(f"There is no dataset {dataset!r}.{hint}")
        found = [key for key in named if pipeline in (None, key.pipeline)]
        if len(found) != 1:
            homes = ", ".join(sorted(repr(key.pipeline) for key in named))
            raise InputError(f"Dataset {dataset!r} is in {homes}. Pick one with --pipeline.")
        return found[0]

    @cached_property
    def _edges_by_child(self) -> Mapping[NodeKey, list[Edge]]:
        into = defaultdict(list)
        for edge in sorted(self.edges, key=lambda edge: edge.parent):
            into[edge.child].append(edge)
        return dict(into)

    @cached_property
    def _nodes_by_pipeline(self) -> Mapping[str, list[NodeKey]]:
        held = defaultdict(list)
        for key in self.nodes:
            held[key.pipeline].append(key)
        return dict(held)
