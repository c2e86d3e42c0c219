"""What can be told of traced expressions: which fix which, and how one can be had from a single table's row."""

from collections.abc import Iterator, Sequence

from sqlglot import exp

from gss_assets.sql.slicing.traced import (
    UNKNOWN,
    RowComparison,
    TableRead,
    columns_in,
    is_either,
    marks_in,
    reads_in,
    seen_from,
)
from gss_assets.sql.slicing.truncation import Truncation

Equality = tuple[exp.Expr, exp.Expr]
_MOST_PARTS = 400
"""A derived expression may double with each FULL JOIN."""
_OPERATORS = (exp.Binary, exp.Unary, exp.Between, exp.In, exp.AtTimeZone, exp.Bracket)


def is_of(read: TableRead, node: exp.Expr) -> bool:
    """Whether one row of that read gives it."""
    return reads_in(node) <= {read.number} and not (marks_in(node) or any(map(is_either, node.walk())))


def determine(keys: Sequence[exp.Expr], node: exp.Expr) -> bool:
    """Whether rows that are equal in the keys are certain to be equal in the node."""
    cuts = [*map(Truncation.found_in, keys)]

    def is_fixed(part: exp.Expr) -> bool:
        if any(cut.determines(Truncation.found_in(part)) for cut in cuts):
            return True
        return not (isinstance(part, exp.Column) or is_either(part)) and all(map(is_fixed, part.iter_expressions()))

    return not marks_in(node) and is_fixed(node)


def are_alike(one: exp.Expr, other: exp.Expr) -> bool:
    return determine([one], other) and determine([other], one)


def may_determine(key: exp.Expr, node: exp.Expr) -> bool:
    """Whether the key may be another spelling of the node, or of something finer."""
    if UNKNOWN in marks_in(key):
        return True
    is_coarser = is_cut_otherwise(key, node) or (isinstance(node, exp.Column) and not isinstance(key, exp.Cast))
    return not is_coarser and not columns_in(key).isdisjoint(columns_in(node))


def is_cut_otherwise(one: exp.Expr, other: exp.Expr) -> bool:
    ours, theirs = Truncation.found_in(one), Truncation.found_in(other)
    return ours.of == theirs.of and bool(ours.units and theirs.units)


def equal_sides(test: exp.Expr) -> list[Equality]:
    """An equality of columns, both ways round. Under a collation, equal values need not be the same."""
    if not isinstance(test, exp.EQ | exp.NullSafeEQ) or test.find(exp.Collate):
        return []
    return [(side, other) for side, other in ((test.left, test.right), (test.right, test.left)) if columns_in(other)]


def equalities_for(read: TableRead, comparisons: Sequence[RowComparison]) -> list[Equality]:
    """Where a row of that read takes part, the first of each is equal to the second, or is an outer join's null."""
    seen = [(seen_from(read, each.test), each.needs) for each in comparisons if equal_sides(each.test)]
    present = {read.number}
    while further := {
        number
        for test, needs in seen
        if isinstance(test, exp.EQ) and all(present & each for each in needs)
        for side in (test.left, test.right)
        if not side.find(exp.Coalesce, exp.Case, exp.If, exp.Greatest, exp.Least, exp.Anonymous)
        for number in reads_in(side) - present
    }:
        present |= further
    return [
        (side, other)
        for test, needs in seen
        for side, other in equal_sides(test)
        if all(each & (present | reads_in(side)) for each in needs)
    ]


def in_terms_of(read: TableRead, node: exp.Expr, equalities: Sequence[Equality]) -> exp.Expr | None:
    """The node as an expression over one row of that read, by way of the equalities. None if there is none."""
    cuts = [(Truncation.found_in(side), other) for side, other in equalities]
    found: dict[exp.Expr, exp.Expr | None] = {}

    def restate(part: exp.Expr) -> exp.Expr | None:
        if is_of(read, part):
            return part
        if part not in found and not isinstance(part, exp.Var):
            found[part] = None  # equalities lead back to it
            forms = (_without_repeats(form) for form in other_forms(part) if form)
            found[part] = next((form for form in forms if len([*form.walk()]) <= _MOST_PARTS), None)
        return found.get(part)

    def other_forms(part: exp.Expr) -> Iterator[exp.Expr | None]:
        cut = Truncation.found_in(part)
        for side, other in () if marks_in(part) else cuts:
            if side.determines(cut) and (equal := restate(other)):
                yield _with(part, {cut.of: equal})
        inner = {} if isinstance(part, exp.Column) else {each: restate(each) for each in part.iter_expressions()}
        if inner and all(inner.values()):
            yield _with(part, {each: new for each, new in inner.items() if new})

    restated = restate(seen_from(read, node))
    return restated if restated and is_of(read, restated) else None


def outcomes(node: exp.Expr) -> Iterator[exp.Expr]:
    """What it may come to when an outer join puts nulls for some of its columns."""
    yield node
    yield node.transform(lambda part: _null_like(part) if isinstance(part, exp.Column) else part)
    for choice in node.find_all(exp.Coalesce, exp.Greatest, exp.Least, exp.Case, exp.If):
        if isinstance(choice, exp.Case):
            options = [*(each.args["true"] for each in choice.args["ifs"]), choice.args.get("default")]
        elif isinstance(choice, exp.If):
            options = [] if choice.arg_key == "ifs" else [choice.args["true"], choice.args.get("false")]
        else:
            options = [choice.this, *choice.expressions]
        yield from (_with(node, {choice: option}) for option in options if option)


def spelled(node: exp.Expr, dialect: str) -> str:
    """As SQL over one table. Tracing drops parentheses, and sqlglot puts none back."""
    whole = exp.Tuple(expressions=[node.copy()])
    for part in list(whole.walk()):
        if isinstance(part, exp.Column):
            part.set("table", None)
        elif (
            isinstance(part, _OPERATORS)
            and isinstance(part.parent, _OPERATORS)
            and not isinstance(part.parent, exp.Escape)
        ):
            part.replace(paren := exp.Paren())
            paren.set("this", part)
    return str(whole.expressions[0].sql(dialect))


def _without_repeats(node: exp.Expr) -> exp.Expr:
    is_one = isinstance(node, exp.Coalesce) and all(each == node.this for each in node.expressions)
    return node.this.copy() if is_one else node


def _null_like(column: exp.Column) -> exp.Expr:
    return exp.Case().when(exp.false(), column.copy())


def _with(node: exp.Expr, replaced: dict[exp.Expr, exp.Expr]) -> exp.Expr:
    return node.transform(lambda part: part if replaced.get(part, part) == part else replaced[part].copy())
