"""Which datasets a change of contracts touches, and why."""

from collections.abc import Collection
from typing import Any

from gss_assets.model.estate import Estate, Node
from gss_assets.model.names import NodeKey
from gss_assets.planning.code_versions import code_facts
from gss_assets.planning.graph import parents_first, reachable
from gss_assets.planning.queries import query_of
from gss_assets.sql.tokens import uses_parameter


def changed_datasets(before: Estate, after: Estate) -> dict[NodeKey, str]:
    """The active ones whose rows would be made otherwise, each with the reason."""
    reasons = {key: _reason(before, after, node) for key, node in after.nodes.items() if node.active}
    return {key: reason for key, reason in reasons.items() if reason}


def ended_datasets(before: Estate, after: Estate) -> list[NodeKey]:
    """Those that are removed or disabled."""
    staying = {key for key, node in after.nodes.items() if node.active}
    return [key for key, node in before.nodes.items() if node.active and key not in staying]


def with_descendants(estate: Estate, starts: Collection[NodeKey]) -> list[NodeKey]:
    """Parents first. No change passes through a dataset that is not loaded."""
    inactive = {key for key, node in estate.nodes.items() if not node.active}
    touched = reachable(estate.children, starts, avoid=inactive)
    ordered = parents_first(estate.parents, touched, lambda _: 0)
    return [*ordered, *sorted(touched.difference(ordered))]


def _reason(before: Estate, after: Estate, node: Node) -> str | None:
    if (was := before.nodes.get(node.key)) is None:
        return "it is new"
    if not was.active:
        return "it is enabled again"
    old, new = _facts(before, was), _facts(after, node)
    keys = [key for key in sorted(old.keys() | new.keys()) if old.get(key) != new.get(key)]
    return f"its contract changes: {', '.join(keys)}" if keys else None


def _facts(estate: Estate, node: Node) -> dict[str, Any]:
    facts = code_facts(estate, node)
    given = facts.get("parameters", {})
    if node.load and not node.load.python:
        query = query_of(estate, node.load)
        given = {name: value for name, value in given.items() if uses_parameter(*query, name.casefold())}
    # As text, since 1, 1.0 and true are equal to Python and not to a query.
    return facts | {"engine": node.engine, "parameters": {name: repr(value) for name, value in given.items()}}
