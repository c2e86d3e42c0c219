"""Which nodes a group runs, and in what order."""

from collections.abc import Collection
from dataclasses import dataclass

from gss_assets.errors import InputError, did_you_mean
from gss_assets.model.estate import Estate, Target
from gss_assets.model.names import NodeKey
from gss_assets.planning.graph import describe_cycle, find_cycles, parents_first, reachable


@dataclass(frozen=True, slots=True)
class PlanStep:
    number: int
    node: NodeKey
    execution_order: int | None
    is_target: bool


def active_targets(estate: Estate, group: str) -> list[Target]:
    """In order of priority; a target that names a whole pipeline gives one for each of its nodes."""
    if group not in estate.groups:
        hint = did_you_mean(group, estate.groups) or f" The groups are: {', '.join(sorted(estate.groups)) or 'none'}."
        raise InputError(f"There is no group {group!r}.{hint}")
    targets = [
        Target(key, target.execution_order)
        for target in estate.groups[group]
        if target.active
        for key in estate.members(target.node)
    ]
    if not targets:
        raise InputError(f"Group {group!r} has no active target. Add or enable one.")
    return sorted(targets, key=lambda target: (_rank(target.execution_order), target.node))


def _rank(execution_order: int | None) -> float:
    return float("inf") if execution_order is None else execution_order


def inherited_orders(estate: Estate, group: str, avoid: Collection[NodeKey] = ()) -> dict[NodeKey, int | None]:
    """The targets and their ancestors, each with the lowest `execution_order` of the targets that it feeds."""
    orders: dict[NodeKey, int | None] = dict.fromkeys(avoid)
    for target in active_targets(estate, group):
        orders |= dict.fromkeys(reachable(estate.parents, [target.node], avoid=orders), target.execution_order)
    return {key: order for key, order in orders.items() if key not in avoid}


def group_plan(estate: Estate, group: str) -> list[PlanStep]:
    """Every target and ancestor once, parents first."""
    orders = inherited_orders(estate, group)
    ordered = parents_first(estate.parents, orders, lambda key: _rank(orders[key]))
    if len(ordered) < len(orders):
        cycle = describe_cycle(find_cycles({key: estate.parents[key] for key in orders})[0].path)
        raise InputError(f"Group {group!r} has a cycle: {cycle}. Remove one of those dependencies.")
    targets = {target.node for target in active_targets(estate, group)}
    return [PlanStep(number, key, orders[key], key in targets) for number, key in enumerate(ordered, 1)]


def job_nodes(estate: Estate, group: str) -> list[NodeKey]:
    """What the group's job runs, in plan order: not inactive nodes, nor ancestors that only they need.

    Nodes that a cycle holds up come last. They fail with that reason, and the rest still run.
    """
    orders = inherited_orders(estate, group, avoid={key for key, node in estate.nodes.items() if not node.active})
    ordered = parents_first(estate.parents, orders, lambda key: _rank(orders[key]))
    return [*ordered, *sorted(orders.keys() - set(ordered))]
