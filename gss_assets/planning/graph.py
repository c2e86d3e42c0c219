"""Graph walks. None recurses, so chains may be any length."""

import heapq
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any

from gss_assets.model.estate import Links, children_among
from gss_assets.model.names import NodeKey


@dataclass(frozen=True)
class Cycle:
    members: frozenset[NodeKey]
    """Nodes that all depend on each other."""
    path: tuple[NodeKey, ...]
    """One loop among them, parent first, ending where it starts."""


def reachable(links: Links, starts: Iterable[NodeKey], avoid: Collection[NodeKey] = ()) -> set[NodeKey]:
    """The starts and all that they lead to: ancestors along `parents`, descendants along `children`."""
    seen = {start for start in starts if start not in avoid}
    pending = list(seen)
    while pending:
        for linked in links.get(pending.pop(), ()):
            if linked not in seen and linked not in avoid:
                seen.add(linked)
                pending.append(linked)
    return seen


def parents_first(parents: Links, nodes: Collection[NodeKey], rank: Callable[[NodeKey], Any]) -> list[NodeKey]:
    """`nodes` in dependency order, lowest rank first among those ready. Leaves out what a cycle holds up."""
    children = children_among(parents, nodes)
    waiting = Counter(chain.from_iterable(children.values()))
    ready = sorted((rank(key), key) for key in children if not waiting[key])
    ordered = []
    while ready:
        _, key = heapq.heappop(ready)
        ordered.append(key)
        for child in children[key]:
            waiting[child] -= 1
            if not waiting[child]:
                heapq.heappush(ready, (rank(child), child))
    return ordered


def find_cycles(parents: Links) -> list[Cycle]:
    held_up = sorted(set(parents).difference(parents_first(parents, parents, lambda _: 0)))
    children = children_among(parents, held_up)
    cycles: list[Cycle] = []
    for key in held_up:
        if not any(key in cycle.members for cycle in cycles) and (path := _loop_through(children, key)):
            cycles.append(Cycle(frozenset(reachable(children, [key]) & reachable(parents, [key])), path))
    return cycles


def describe_cycle(path: Iterable[NodeKey]) -> str:
    return " -> ".join(map(str, path))


def _loop_through(children: Links, start: NodeKey) -> tuple[NodeKey, ...]:
    came_from: dict[NodeKey, NodeKey] = {}
    pending = deque([start])
    while pending and start not in came_from:
        key = pending.popleft()
        for child in children[key]:
            if child not in came_from:
                came_from[child] = key
                pending.append(child)
    if start not in came_from:
        return ()
    path = [start, came_from[start]]
    while path[-1] != start:
        path.append(came_from[path[-1]])
    return tuple(reversed(path))
