"""Whose rows depend on the date of the run."""

from gss_assets.model.estate import Estate, Node
from gss_assets.model.load import LoadSpec
from gss_assets.model.names import NodeKey
from gss_assets.planning.queries import query_of
from gss_assets.sql.tokens import uses_parameter


def names_the_date(estate: Estate, load: LoadSpec) -> bool:
    """Whether its query takes the run's date as a parameter."""
    return uses_parameter(*query_of(estate, load), "snapshot_date")


def depends_on_date(estate: Estate, node: Node) -> bool:
    """Whether it is a snapshot, is told the date, or is computed from such a dataset. Any function may use the date."""
    pending, seen = [node], set[NodeKey]()
    while pending:
        each = pending.pop()
        if each.key in seen or (load := each.load) is None:
            continue
        if load.write.rules.copy_per_day or load.python or names_the_date(estate, load):
            return True
        seen.add(each.key)
        if load.sql:
            pending += [estate.nodes[key] for key in estate.parents.get(each.key, ()) if key in estate.nodes]
    return False
