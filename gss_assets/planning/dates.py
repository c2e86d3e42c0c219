"""Whose rows depend on the date of the run, and how a remote job is told that date."""

import re
from collections.abc import Mapping
from datetime import date
from typing import Any

from gss_assets.model.estate import Estate, Node
from gss_assets.model.load import LoadSpec
from gss_assets.model.names import NodeKey
from gss_assets.model.request import LoadRequest
from gss_assets.planning.queries import query_of
from gss_assets.sql.tokens import uses_parameter

# Doubled braces are the references of Databricks and of templates.
_PLACEHOLDER = re.compile(r"(\{\{snapshot_date\}\})|\{snapshot_date\}")


def with_date(value: Any, day: date) -> Any:
    """A parameter's value, with the day in place of each {snapshot_date} at any depth."""
    if isinstance(value, str):
        return _PLACEHOLDER.sub(lambda found: found[1] or day.isoformat(), value)
    if isinstance(value, Mapping):
        return {name: with_date(each, day) for name, each in value.items()}
    return [with_date(each, day) for each in value] if isinstance(value, list | tuple) else value


def job_takes_the_date(estate: Estate, node: Node) -> bool:
    """Whether it is a remote job whose stored parameters hold {snapshot_date}."""
    pipeline = estate.pipelines.get(node.key.pipeline)
    return node.is_remote and pipeline is not None and _holds_placeholder(pipeline.parameters)


def names_the_date(estate: Estate, load: LoadSpec) -> bool:
    """Whether its query takes the run's date as a parameter."""
    return uses_parameter(*query_of(estate, load), "snapshot_date")


def selects_by_date(estate: Estate, load: LoadSpec) -> bool:
    """Whether its query picks rows by the run's date. One that only labels them with it still gives today's."""
    query, syntax = query_of(estate, load)
    is_picking = False
    for token in syntax.finditer(query):
        if (word := token[0].casefold()) in ("select", "from", "where", "on", "having", "qualify"):
            is_picking = word != "select"
        elif is_picking and (token["name"] or "").casefold() == "snapshot_date":
            return True
    return False


def is_per_day(estate: Estate, node: Node) -> bool:
    """Whether each date has its own rows: a snapshot, or a remote job that takes the date."""
    return node.load.write.rules.copy_per_day if node.load else job_takes_the_date(estate, node)


def depends_on_date(estate: Estate, node: Node) -> bool:
    """Whether it is a snapshot, is told the date, or is computed from such a dataset. Any function may use the date."""
    pending, seen = [node], set[NodeKey]()
    while pending:
        each = pending.pop()
        if each.key in seen:
            continue
        load = each.load
        if job_takes_the_date(estate, each) or (
            load and (load.write.rules.copy_per_day or load.python or names_the_date(estate, load))
        ):
            return True
        seen.add(each.key)
        parents = [estate.nodes[key] for key in estate.parents.get(each.key, ()) if key in estate.nodes]
        if load and load.sql:
            pending += parents
        elif each.is_remote:
            # A job that is not told the date cannot ask for a day's snapshot.
            pending += [parent for parent in parents if parent.holds_one_state]
    return False


def other_date_of(estate: Estate, node: Node, request: LoadRequest) -> date | None:
    """The date that the rows of this load would be of, when that is not the present."""
    if not request.is_for_other_date:
        return None
    is_told = node.is_remote and _holds_placeholder(request.parameters)
    return request.snapshot_date if is_told or depends_on_date(estate, node) else None


def _holds_placeholder(parameters: Mapping[str, Any]) -> bool:
    return bool(parameters and with_date(parameters, date.min) != with_date(parameters, date.max))
