"""What the parts of a parsed query do to rows."""

from collections.abc import Iterator

from sqlglot import exp

_UNMARKED_AGGREGATES = frozenset(
    """
    arbitrary arg_max_nulls_last arg_min_nulls_last bitstring_agg combine_aggr count_min_sketch count_star
    decimal_average entropy every favg fsum geomean histogram histogram_exact histogram_numeric hll_sketch_agg
    hll_union_agg json_group_array json_group_object kahan_sum kurtosis_pop lttb mad mean product reservoir_quantile
    sem some std sum_no_overflow sumkahan try_avg try_sum variant_group_array variant_group_object weighted_avg
    """.split()  # noqa: SIM905
)
"""Those of DuckDB and Spark that sqlglot takes for plain functions."""
TIME_WINDOWS = ("window", "session_window")
"""Spark's. To group by one gives a column of its name."""


def is_aggregate_function(node: exp.Expr) -> bool:
    return isinstance(node, exp.AggFunc) or _unmarked_name(node) in _UNMARKED_AGGREGATES


def is_aggregate(node: exp.Expr) -> bool:
    """Not the function of a window."""
    user = node
    while user.arg_key == "this" and isinstance(user.parent, exp.Filter | exp.IgnoreNulls | exp.RespectNulls):
        user = user.parent
    return is_aggregate_function(node) and not (user.arg_key == "this" and isinstance(user.parent, exp.Window))


def is_generator(node: exp.Expr) -> bool:
    """Whether it may give several values for one row."""
    return isinstance(node, exp.Explode | exp.Unnest | exp.Inline | exp.Stack) or _unmarked_name(node) in TIME_WINDOWS


def own_parts(node: exp.Expr) -> Iterator[exp.Expr]:
    """Not those of its subqueries."""
    return node.walk(prune=lambda part: part is not node and isinstance(part, exp.Query | exp.With))


def conjuncts(condition: exp.Expr) -> Iterator[exp.Expr]:
    condition = condition.unnest()
    if isinstance(condition, exp.And):
        for part in condition.flatten():
            yield from conjuncts(part)
    else:
        yield condition


def sought_in(subquery: exp.Expr) -> list[exp.Expr]:
    """The values that a WHERE requires to be among its rows. One null in those of a NOT IN would affect every row."""
    test = subquery.parent
    if isinstance(test, exp.Any) and isinstance(test.parent, exp.EQ) and test.arg_key == "expression":
        test = test.parent
    elif not (isinstance(test, exp.In) and subquery.arg_key == "query"):
        return []
    where = test.find_ancestor(exp.Where)
    if where is None or not any(each is test for each in conjuncts(where.this)):
        return []
    return test.this.expressions if isinstance(test.this, exp.Tuple) else [test.this]


def combining_clauses(select: exp.Select) -> Iterator[tuple[str, str, list[exp.Expr]]]:
    """For each that makes a row depend on others: what it is, how to give it a further key, and its keys."""
    own = list(own_parts(select))
    if group := select.args.get("group"):
        plain = [each for each in select.expressions if not any(map(is_aggregate, own_parts(each)))]
        keys = [each.unalias() for each in plain] if group.args.get("all") is True else [*_in_every_group(group)]
        yield "Its GROUP BY", "Add {} to it, outside any ROLLUP or CUBE", keys
    elif aggregate := next(filter(is_aggregate, own), None):
        yield f"Its {aggregate.sql('duckdb')}", "Group it by {}", []
    named = {window.name.lower(): window for window in select.args.get("windows") or ()}
    for window in (node for node in own if isinstance(node, exp.Window) and node.arg_key != "windows"):
        keys, base = [], window
        for _ in range(len(named) + 1):
            keys, base = keys or base.args.get("partition_by") or [], named.get(base.alias.lower(), base)
        yield f"Its window {window.sql('duckdb')}", "Add {} to its PARTITION BY", keys
    if (distinct := select.args.get("distinct")) and (on := distinct.args.get("on")):
        yield "Its DISTINCT ON", "Add {} to it", on.expressions if isinstance(on, exp.Tuple) else [on]


def passes_through(pivot: exp.Pivot, name: str) -> bool:
    """Whether a PIVOT or an UNPIVOT leaves a column of that name as it is."""
    if group := pivot.args.get("group"):
        return any(isinstance(key, exp.Column) and key.name.lower() == name for key in group.expressions)
    clauses = [each for each in pivot.iter_expressions() if each.arg_key not in ("this", "with_", "alias")]
    named = {part.name.lower() for each in clauses for part in each.find_all(exp.Identifier, exp.Literal)}
    return name not in named and not any(each.find(exp.Columns) for each in clauses)


def _in_every_group(group: exp.Group) -> Iterator[exp.Expr]:
    parts = list(group.iter_expressions())
    if any(isinstance(part, exp.Rollup | exp.Cube) and not part.expressions for part in parts):
        return  # WITH ROLLUP
    for part in parts:
        if isinstance(part, exp.GroupingSets):
            sets = [each.expressions if isinstance(each, exp.Tuple) else [each.unnest()] for each in part.expressions]
            yield from (key for key in sets[0] if all(key in keys for keys in sets))
        elif not isinstance(part, exp.Rollup | exp.Cube):
            yield from part.expressions if isinstance(part, exp.Tuple) else [part]


def _unmarked_name(node: exp.Expr) -> str:
    return node.name.lower() if isinstance(node, exp.Anonymous) else ""
