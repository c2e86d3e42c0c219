"""What can be told of traced expressions: which fix which, and how one can be had from a single table's row."""

from collections.abc import Iterator, Sequence

from sqlglot import exp

from gss_assets.sql.slicing.tracing import MANY_ROWS, UNKNOWN, TableRead, seen_from
from gss_assets.sql.slicing.truncation import Truncation


def columns_in(node: exp.Expr) -> set[exp.Column]:
    return set(node.find_all(exp.Column))


def is_of(read: TableRead, node: exp.Expr) -> bool:
    """Whether one row of that read gives it."""
    is_united = any(part.name.startswith("gss_") for part in node.find_all(exp.Anonymous))
    is_own = {column.table for column in columns_in(node)} == {str(read.number)}
    return is_own and not (any(_marks(node)) or is_united)


def determine(keys: Sequence[exp.Expr], node: exp.Expr) -> bool:
    """Whether rows that are equal in the keys are certain to be equal in the node."""
    if isinstance(node, exp.Var) and any(_marks(node)):
        return False
    cut = Truncation.found_in(node)
    if not any(_marks(node)) and any(key == node or Truncation.found_in(key).determines(cut) for key in keys):
        return True
    return not isinstance(node, exp.Column) and all(determine(keys, part) for part in node.iter_expressions())


def are_alike(one: exp.Expr, other: exp.Expr) -> bool:
    return determine([one], other) and determine([other], one)


def may_determine(key: exp.Expr, node: exp.Expr) -> bool:
    """Whether the key may be another spelling of the node, or of something finer."""
    if any(part.name == UNKNOWN for part in _marks(key)):
        return True
    is_coarser = is_cut_otherwise(key, node) or (isinstance(node, exp.Column) and not isinstance(key, exp.Cast))
    return not is_coarser and not columns_in(key).isdisjoint(columns_in(node))


def is_cut_otherwise(one: exp.Expr, other: exp.Expr) -> bool:
    ours, theirs = Truncation.found_in(one), Truncation.found_in(other)
    return ours.of == theirs.of and bool(ours.units and theirs.units)


def equal_sides(comparisons: Sequence[exp.Expr]) -> Iterator[tuple[exp.Expr, exp.Expr]]:
    """Each equality of columns both ways round. Under a collation, equal values need not be the same."""
    for each in comparisons:
        if isinstance(each, exp.EQ | exp.NullSafeEQ) and not each.find(exp.Collate):
            sides = ((each.left, each.right), (each.right, each.left))
            yield from ((side, other) for side, other in sides if columns_in(other))


def in_terms_of(read: TableRead, node: exp.Expr, comparisons: Sequence[exp.Expr]) -> exp.Expr | None:
    """The node as an expression over one row of that read, by way of the query's equalities. None if there is none."""
    pairs = [(seen_from(read, side), seen_from(read, other)) for side, other in equal_sides(comparisons)]
    found: dict[exp.Expr, exp.Expr | None] = {}

    def restate(part: exp.Expr) -> exp.Expr | None:
        if is_of(read, part) or not (columns_in(part) or any(_marks(part))):
            return part
        if part not in found and not isinstance(part, exp.Var):
            found[part] = None  # equalities lead back to it
            found[part] = next(filter(None, other_forms(part)), None)
        return found.get(part)

    def other_forms(part: exp.Expr) -> Iterator[exp.Expr | None]:
        cut = Truncation.found_in(part)
        for side, other in () if any(_marks(part)) else pairs:
            if Truncation.found_in(side).determines(cut) and (equal := restate(other)):
                yield _with(part, {cut.of: equal})
        inner = {} if isinstance(part, exp.Column) else {each: restate(each) for each in part.iter_expressions()}
        if inner and all(inner.values()):
            yield _with(part, {each: new for each, new in inner.items() if new})

    restated = restate(seen_from(read, node))
    return restated if restated and is_of(read, restated) else None


def _with(node: exp.Expr, replaced: dict[exp.Expr, exp.Expr]) -> exp.Expr:
    def replace(part: exp.Expr) -> exp.Expr:
        if (new := replaced.get(part, part)) == part:
            return part
        return exp.paren(new) if isinstance(new, exp.Binary) else new.copy()

    return node.transform(replace)


def _marks(node: exp.Expr) -> Iterator[exp.Var]:
    return (part for part in node.find_all(exp.Var) if part.name in (UNKNOWN, MANY_ROWS))
