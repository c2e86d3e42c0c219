"""A target's ancestors in three stages, for an orchestrator that runs one layer after another."""

from dataclasses import dataclass

from gss_assets.model.estate import Estate
from gss_assets.model.names import LAYERS, NodeKey
from gss_assets.model.request import Window
from gss_assets.planning.graph import parents_first, reachable


@dataclass(frozen=True)
class Stage:
    number: int
    layer: str
    parallel: bool
    nodes: list[NodeKey]


def lineage_order(estate: Estate, target: NodeKey) -> list[NodeKey]:
    """The target and its ancestors, parents first."""
    return parents_first(estate.parents, reachable(estate.parents, [target]), lambda _: 0)


def stages(estate: Estate, ordered: list[NodeKey], runnable: set[NodeKey], window: Window | None) -> list[Stage]:
    """Split a lineage by layer, leaving out what is not `runnable` or is outside the window's scope.

    Every edge holds: a node whose parent is in a later layer moves to that parent's stage, and the
    bronze stage runs in order when one of its nodes needs another.
    """
    members: list[list[NodeKey]] = [[] for _ in LAYERS]
    reached: dict[NodeKey, int] = {}
    bronze_is_parallel = True
    for key in ordered:
        stage = after = max((reached[parent] for parent in estate.parents[key]), default=-1)
        layer = estate.nodes[key].layer
        if key in runnable and layer is not None and (window is None or window.covers(layer)):
            stage = max(after, LAYERS.index(layer))
            members[stage].append(key)
            bronze_is_parallel = bronze_is_parallel and not stage == after == 0
        reached[key] = stage
    return [
        Stage(index + 1, layer, index == 0 and bronze_is_parallel, members[index])
        for index, layer in enumerate(LAYERS)
        if window is None or window.covers(layer)
    ]
