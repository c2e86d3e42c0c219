"""Restates a query's columns, and the keys by which it combines rows, in terms of its tables' own columns.

Each mention of a lake table is a `TableRead`, whose number qualifies its columns. Nothing is bound or run.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from sqlglot import exp

from gss_assets.sql.references import UnreadableSql

UNKNOWN, MANY_ROWS = "gss_unknown", "gss_many_rows"
"""Stand for a value that cannot be traced, and for one that an aggregate or a window makes."""
_EITHER = "gss_either"
_PICKS_ONE = (exp.AnyValue, exp.First, exp.Last)
_MOST_QUERIES = 2000


@dataclass(eq=False)
class TableRead:
    number: int
    table: str
    is_direct: bool = True
    """Whether leaving out some of its rows only leaves out the rows that are made of them."""
    is_optional: bool = False
    """Whether an outer join puts nulls in the place of its rows."""

    def column(self, name: str) -> exp.Column:
        return exp.column(name.lower(), str(self.number), quoted=True)


@dataclass(frozen=True)
class Combining:
    """A step after which a row depends on the others that have its keys."""

    what: str
    remedy: str
    keys: Sequence[exp.Expr]
    reads: Sequence[TableRead]
    filters: Sequence[exp.Expr] = ()
    """What the WHERE before it requires."""


@dataclass
class _Relation:
    reads: list[TableRead]
    columns: list[tuple[str, Callable[[], exp.Expr]]] = field(default_factory=list)
    other: Callable[[str], exp.Expr] | None = None
    """Gives any column that is not in `columns`, when those may not be all."""
    filters: Sequence[exp.Expr] = ()

    def has(self, name: str) -> bool:
        return any(name == known for known, _ in self.columns)

    def column(self, name: str) -> exp.Expr:
        found = next((give for known, give in self.columns if known == name), None)
        return found() if found else self.other(name) if self.other else exp.var(UNKNOWN)


_Ctes = Mapping[str, Callable[[], _Relation]]


class QueryTrace:
    def __init__(self, query: exp.Expr, columns: Mapping[str, Sequence[str]], *, are_all: bool) -> None:
        """`columns` has some columns of each table, or all, by its name in lower case."""
        self._columns, self._are_all, self._queries = columns, are_all, 0
        self.reads: list[TableRead] = []
        self.steps: list[Combining] = []
        self.comparisons: list[exp.Expr] = []
        """What its joins and filters require of every row."""
        self.is_certain = are_all
        """False when a name could have meant something else."""
        self.has_guessed = False
        """Whether a bare name was given to the first table that may have it."""
        self._result = self._query(query, {}, None)

    @property
    def outputs(self) -> list[str] | None:
        """None when they cannot all be named."""
        return None if self._result.other else [name for name, _ in self._result.columns]

    def output(self, name: str) -> exp.Expr:
        return self._result.column(name.lower())

    def _query(self, node: exp.Expr, ctes: _Ctes, outer: "_Scope | None") -> _Relation:
        self._queries += 1
        if self._queries > _MOST_QUERIES:
            raise UnreadableSql("The query has too many parts to trace.")
        for cte in node.ctes if isinstance(node, exp.Query) else ():
            ctes = {**ctes, cte.alias.lower(): partial(self._cte, cte, ctes, outer)}
        if isinstance(node, exp.Select):
            found = self._select(node, ctes, outer)
        elif isinstance(node, exp.SetOperation):
            found = _united(node, self._query(node.left, ctes, outer), self._query(node.right, ctes, outer))
        elif isinstance(node, exp.Subquery):
            found = self._query(node.this, ctes, outer)
        elif isinstance(node, exp.Table) and not isinstance(node.this, exp.Func) and not node.args.get("joins"):
            found = self._table(node, ctes)
        else:
            found = _opaque(self._reads_within(node, ctes, outer))
        for key, what in (("limit", "LIMIT"), ("offset", "OFFSET"), ("sample", "sample")):
            if node.args.get(key) and not isinstance(node.parent, exp.Exists):
                self.steps.append(Combining(f"Its {what}", "Remove it", (), found.reads, found.filters))
        if node.args.get("pivots") or (isinstance(node, exp.Subquery) and node.args.get("joins")):
            joined = [read for join in node.args.get("joins") or () for read in self._reads_within(join, ctes, outer)]
            return _opaque([*found.reads, *joined])
        return _renamed(found, node.alias_column_names)

    def _cte(self, cte: exp.CTE, ctes: _Ctes, outer: "_Scope | None") -> _Relation:
        found = _renamed(self._query(cte.this, ctes, outer), cte.alias_column_names)
        is_recursive = any(
            not table.db and table.name.lower() == cte.alias.lower() for table in cte.find_all(exp.Table)
        )
        return _opaque(found.reads) if is_recursive else found

    def _table(self, node: exp.Table, ctes: _Ctes) -> _Relation:
        if not node.db:
            return ctes.get(node.name.lower(), partial(_opaque, []))()
        self.reads.append(read := TableRead(len(self.reads), table_name(node)))
        known = [(name.lower(), partial(read.column, name)) for name in self._columns.get(read.table, ())]
        return _Relation([read], [*known], None if self._are_all else read.column)

    def _reads_within(self, node: exp.Expr, ctes: _Ctes, outer: "_Scope | None") -> list[TableRead]:
        """Those of the queries and tables in a node that is not traced itself."""
        reads = []
        if isinstance(node, exp.Table) and not isinstance(node.this, exp.Func):
            reads += self._table(node, ctes).reads
        for child in node.iter_expressions():
            if not isinstance(child, exp.Query | exp.Table):
                reads += self._reads_within(child, ctes, outer)
                continue
            reads += (inner := self._query(child, ctes, outer)).reads
            if outer and child.arg_key == "query" and _is_required_membership(node):
                sought = node.this.expressions if isinstance(node.this, exp.Tuple) else [node.this]
                pairs = zip(sought, inner.columns, strict=False)
                self.comparisons += (outer.restated(value).eq(give()) for value, (_, give) in pairs)
        return _indirect(reads)

    def conditions(self, scope: "_Scope", clause: exp.Expr | None) -> list[exp.Expr]:
        """Where a null may be an outer join's filling, two nulls say nothing of the rows' slices."""
        padded = {str(read.number) for read in self.reads if read.is_optional}

        def is_loose(each: exp.Expr) -> bool:
            return isinstance(each, exp.NullSafeEQ) and any(part.table in padded for part in each.find_all(exp.Column))

        restated = map(scope.restated, _conjuncts(clause)) if clause else ()
        return [exp.paren(each) if is_loose(each) else each for each in restated]

    def _select(self, select: exp.Select, ctes: _Ctes, outer: "_Scope | None") -> _Relation:
        scope, joins = _Scope(self, select, outer), select.args.get("joins") or []
        if first := select.args.get("from_"):
            scope.sources.append((first.this.alias_or_name.lower(), self._query(first.this, ctes, outer)))
        for join in joins:
            self.comparisons += scope.join(join, self._query(join.this, ctes, scope))
        filters = self.conditions(scope, (where := select.args.get("where")) and where.this)
        self.comparisons += filters
        reads = scope.reads
        self.steps += (Combining(*step, reads, filters) for step in scope.combinings())
        clauses = [each for each in select.iter_expressions() if each.arg_key not in ("with_", "from_", "joins")]
        for clause in (*clauses, *filter(None, (join.args.get("on") for join in joins))):
            is_query = isinstance(clause, exp.Query)
            inner = self._query(clause, ctes, scope).reads if is_query else self._reads_within(clause, ctes, scope)
            reads = [*reads, *_indirect(inner)]
        if select.args.get("laterals"):
            self.is_certain = False
        return scope.with_columns(_Relation(reads, filters=filters))


class _Scope:
    """The names that one SELECT can use."""

    def __init__(self, trace: QueryTrace, select: exp.Select, outer: "_Scope | None") -> None:
        self._trace, self._select, self._outer = trace, select, outer
        self.sources: list[tuple[str, _Relation]] = []
        self._shared: dict[str, exp.Expr] = {}
        self._aliases = {each.alias.lower(): each.this for each in select.expressions if isinstance(each, exp.Alias)}

    @property
    def reads(self) -> list[TableRead]:
        return [read for _, source in self.sources for read in source.reads]

    def join(self, join: exp.Join, source: _Relation) -> list[exp.Expr]:
        """Returns its conditions."""
        names = [each.name.lower() for each in join.args.get("using") or ()]
        if join.method == "NATURAL":
            names = [name for name, _ in source.columns if any(left.has(name) for _, left in self.sources)]
        pairs = {name: (self._bare(name, frozenset(self._aliases)), source.column(name)) for name in names}
        for name, (left, right) in pairs.items():
            sides = {"RIGHT": right, "FULL": exp.Coalesce(this=left.copy(), expressions=[right.copy()])}
            self._shared[name] = sides.get(join.side, left)
        if join.side in ("RIGHT", "FULL") or join.method == "POSITIONAL":
            _indirect(self.reads)
        if join.side in ("LEFT", "FULL") or join.kind in ("SEMI", "ANTI") or join.method in ("ASOF", "POSITIONAL"):
            _indirect(source.reads)
        optional = {"RIGHT": self.reads, "LEFT": source.reads, "FULL": [*self.reads, *source.reads]}
        self.sources.append((join.this.alias_or_name.lower(), source))
        stated = self._trace.conditions(self, join.args.get("on"))
        for read in optional.get(join.side, ()):
            read.is_optional = True
        return [*(left.eq(right) for left, right in pairs.values()), *stated]

    def combinings(self) -> Iterator[tuple[str, str, list[exp.Expr]]]:
        select = self._select
        own = list(select.walk(prune=lambda node: node is not select and isinstance(node, exp.Query | exp.With)))
        if group := select.args.get("group"):
            keys = [each.unalias() for each in select.expressions if not _aggregates(each)]
            keys = keys if group.args.get("all") is True else list(_in_every_group(group))
            yield "Its GROUP BY", "Add {} to it, outside any ROLLUP or CUBE", [*map(self._key, keys)]
        elif aggregate := next(filter(_is_aggregate, own), None):
            yield f"Its {aggregate.sql('duckdb')}", "Group it by {}", []
        named = {window.name.lower(): window for window in select.args.get("windows") or ()}
        for window in (node for node in own if isinstance(node, exp.Window) and node.arg_key != "windows"):
            keys, base = [], window
            for _ in range(len(named) + 1):
                keys, base = keys or base.args.get("partition_by") or [], named.get(base.alias.lower(), base)
            yield f"Its window {window.sql('duckdb')}", "Add {} to its PARTITION BY", [*map(self._key, keys)]
        if (distinct := select.args.get("distinct")) and (on := distinct.args.get("on")):
            keys = on.expressions if isinstance(on, exp.Tuple) else [on]
            yield "Its DISTINCT ON", "Add {} to it", [*map(self._key, keys)]

    def with_columns(self, found: _Relation) -> _Relation:
        for each in self._select.expressions:
            star = each.this if isinstance(each, exp.Column) else each
            if isinstance(star, exp.Star):
                self._expand(star, each.text("table").lower(), found)
            elif each.find(exp.Columns) or (isinstance(each, exp.Dot) and each.is_star):
                found.other, self._trace.is_certain = lambda _: exp.var(UNKNOWN), False
            else:
                name = "" if isinstance(each, exp.Literal) else each.output_name.lower()
                found.columns.append((name, partial(self.restated, each.unalias(), frozenset([name]))))
                # Spark names a cast after its column, and DuckDB does not.
                self._trace.is_certain &= not name or isinstance(each, exp.Alias | exp.Column)
        return found

    def restated(self, node: exp.Expr, defining: frozenset[str] = frozenset()) -> exp.Expr:
        """`defining` has the aliases that the node is part of, which it cannot refer to."""

        def restate(part: exp.Expr) -> exp.Expr:
            if isinstance(part, exp.Column):
                return self._column(part, defining)
            if isinstance(part, (exp.Paren, exp.IgnoreNulls, *_PICKS_ONE)):
                return self.restated(part.this, defining)
            if isinstance(part, exp.Window | exp.AggFunc):
                return exp.var(MANY_ROWS)
            return exp.var(UNKNOWN) if isinstance(part, exp.Query | exp.Lambda | exp.PositionalColumn) else part

        if node.find(*_PICKS_ONE):
            self._trace.is_certain = False
        return node.transform(restate)

    def _expand(self, star: exp.Star, table: str, found: _Relation) -> None:
        left_out = {each.name.lower() for each in star.args.get("except_") or ()}
        replaced = {each.alias.lower(): each.this for each in star.args.get("replace") or ()}
        renamed = {each.this.name.lower(): each.alias.lower() for each in star.args.get("rename") or ()}
        sources = [source for alias, source in self.sources if table in ("", alias)]
        hidden = frozenset(self._aliases)

        def give(name: str, source: _Relation | None = None) -> exp.Expr:
            if name in replaced:
                return self.restated(replaced[name], hidden)
            if source is None or (name in self._shared and not table):
                return self._column(exp.column(name, table or None), hidden)
            return source.column(name)

        for source in sources:
            names = (name for name, _ in source.columns if name not in left_out)
            kept = [name for name in names if not (name in self._shared and found.has(name))]
            found.columns += [(renamed.get(name, name), partial(give, name, source)) for name in kept]
        if not sources or any(source.other for source in sources):
            found.other, self._trace.is_certain = give, False

    def _key(self, node: exp.Expr) -> exp.Expr:
        selected = self._select.expressions
        if node.is_int and 0 < node.to_py() <= len(selected):
            chosen = selected[node.to_py() - 1]
            return self.restated(chosen.unalias(), frozenset([chosen.alias.lower()]))
        key = self.restated(node)
        name = node.name.lower() if isinstance(node, exp.Column) and not node.table else ""
        if name in self._aliases and key != self.restated(self._aliases[name], frozenset([name])):
            self._trace.is_certain = False
        return key

    def _column(self, column: exp.Column, defining: frozenset[str]) -> exp.Expr:
        name, table = column.name.lower(), column.table.lower()
        if not table:
            return self._bare(name, defining)
        if source := next((source for alias, source in self.sources if alias == table), None):
            return source.column(name)
        return self._outer._column(column, frozenset()) if self._outer else exp.var(UNKNOWN)

    def _bare(self, name: str, defining: frozenset[str]) -> exp.Expr:
        if name in self._shared:
            return self._shared[name].copy()
        if source := next((source for _, source in self.sources if source.has(name)), None):
            return source.column(name)
        if name in self._aliases and name not in defining:
            return self.restated(self._aliases[name], defining | {name})
        if source := next((source for _, source in self.sources if source.other), None):
            self._trace.is_certain = False
            self._trace.has_guessed |= len(self.sources) > 1 or self._outer is not None
            return source.column(name)
        return self._outer._bare(name, frozenset(self._outer._aliases)) if self._outer else exp.var(UNKNOWN)


def table_name(table: exp.Table) -> str:
    return ".".join(part.name for part in table.parts).lower()


def seen_from(read: TableRead, node: exp.Expr) -> exp.Expr:
    """The expression for the rows that come through that read's side of each UNION."""

    def choose(part: exp.Expr) -> exp.Expr:
        if isinstance(part, exp.Anonymous) and part.name == _EITHER:
            for side in part.expressions:
                if str(read.number) in side.expressions[0].name.split():
                    return seen_from(read, side.expressions[1])
        return part

    return node.transform(choose)


def _united(node: exp.SetOperation, left: _Relation, right: _Relation) -> _Relation:
    by_name = bool(node.args.get("by_name"))

    def either(name: str, position: int | None = None) -> exp.Expr:
        is_paired = (
            position is not None and not (by_name or left.other or right.other) and position < len(right.columns)
        )
        other = right.columns[position or 0][1]() if is_paired else right.column(name)
        sides = (
            exp.Tuple(expressions=[exp.Literal.string(" ".join(str(read.number) for read in side.reads)), value])
            for side, value in ((left, left.column(name)), (right, other))
        )
        return exp.Anonymous(this=_EITHER, expressions=list(sides))

    names = [name for name, _ in left.columns]
    names += [name for name, _ in right.columns if by_name and name not in names]
    columns = [(name, partial(either, name, position)) for position, name in enumerate(names)]
    reads = [*left.reads, *right.reads]
    if left.other or right.other or not isinstance(node, exp.Union):
        _indirect(reads)
    return _Relation(reads, [*columns], either if left.other or (by_name and right.other) else None)


def _renamed(relation: _Relation, names: Sequence[str]) -> _Relation:
    if not names:
        return relation
    if relation.other:
        return _opaque(relation.reads)
    new = [(name.lower(), give) for name, (_, give) in zip(names, relation.columns, strict=False)]
    return _Relation(relation.reads, [*new, *relation.columns[len(new) :]])


def _opaque(reads: list[TableRead]) -> _Relation:
    return _Relation(_indirect(reads), other=lambda _: exp.var(UNKNOWN))


def _indirect(reads: list[TableRead]) -> list[TableRead]:
    for read in reads:
        read.is_direct = False
    return reads


def _conjuncts(condition: exp.Expr) -> Iterator[exp.Expr]:
    condition = condition.unnest()
    if isinstance(condition, exp.And):
        for part in condition.flatten():
            yield from _conjuncts(part)
    else:
        yield condition


def _is_required_membership(node: exp.Expr) -> bool:
    """An IN that a WHERE requires. One null in the subquery of a NOT IN would affect every row."""
    where = node.find_ancestor(exp.Where)
    return isinstance(node, exp.In) and where is not None and any(each is node for each in _conjuncts(where.this))


def _is_aggregate(node: exp.Expr) -> bool:
    """Not the function of a window."""
    user = node
    while user.arg_key == "this" and isinstance(user.parent, exp.Filter | exp.IgnoreNulls | exp.RespectNulls):
        user = user.parent
    return isinstance(node, exp.AggFunc) and not (user.arg_key == "this" and isinstance(user.parent, exp.Window))


def _aggregates(node: exp.Expr) -> bool:
    return any(map(_is_aggregate, node.walk(prune=lambda part: isinstance(part, exp.Query))))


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
