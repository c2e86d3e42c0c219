"""The chain of dependent loads that sets how long each group takes."""

from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from gss_assets.model.estate import Estate
from gss_assets.model.names import NodeKey
from gss_assets.operations.report.recent_loads import Samples
from gss_assets.planning.plans import job_nodes

TIMED_LOADS = 10


class PathStep(NamedTuple):
    node: NodeKey
    start: float
    seconds: float | None
    """None when it has no timed load."""


@dataclass(frozen=True)
class CriticalPath:
    group: str
    steps: list[PathStep]
    seconds: float
    nodes: int
    untimed_nodes: int
    seconds_in_series: float


def critical_paths(estate: Estate, samples: Samples) -> list[CriticalPath]:
    """One for each group that has work, longest first."""
    timed = {key: [load.seconds for load in loads if load.seconds is not None] for key, loads in samples.items()}
    usual = {key: max(median(seconds[-TIMED_LOADS:]), 0) for key, seconds in timed.items() if seconds}
    groups = filter(estate.has_active_target, estate.groups)
    paths = (_longest_path(estate, group, usual) for group in groups)
    return sorted(filter(None, paths), key=lambda path: (-path.seconds, path.group))


def _longest_path(estate: Estate, group: str, usual: dict[NodeKey, float]) -> CriticalPath | None:
    ends: dict[NodeKey, tuple[float, int]] = {}  # of equally long chains, the one with more steps
    waits_for: dict[NodeKey, NodeKey | None] = {}
    for key in job_nodes(estate, group):
        parents = (parent for parent in estate.parents.get(key, ()) if parent in ends)
        waits_for[key] = slowest = max(parents, key=ends.__getitem__, default=None)
        start, depth = ends[slowest] if slowest else (0, 0)
        ends[key] = start + usual.get(key, 0), depth + 1
    if not ends:
        return None
    last = max(ends, key=ends.__getitem__)
    steps: list[PathStep] = []
    step: NodeKey | None = last
    while step:
        steps.append(PathStep(step, ends[step][0] - usual.get(step, 0), usual.get(step)))
        step = waits_for[step]
    known = [usual[key] for key in ends if key in usual]
    return CriticalPath(group, steps[::-1], ends[last][0], len(ends), len(ends) - len(known), sum(known))
