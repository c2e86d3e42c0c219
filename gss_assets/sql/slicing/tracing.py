"""Restates a query's columns, and the keys by which it combines rows, in terms of its tables' own columns.

Each mention of a lake table is a `TableRead`, whose number qualifies its columns. Nothing is bound or run.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from sqlglot import exp

from gss_assets.sql.references import UnreadableSql
from gss_assets.sql.slicing import syntax
from gss_assets.sql.slicing.traced import (
    MANY_ROWS,
    UNKNOWN,
    Combining,
    RowComparison,
    TableRead,
    either,
    field_of,
    numbers,
    reads_in,
)

_PICKS_ONE = (exp.AnyValue, exp.First, exp.Last)
_SOURCES = ("with_", "from_", "joins", "laterals")
_MOST_QUERIES = 2000


@dataclass
class _Relation:
    reads: list[TableRead]
    columns: list[tuple[str, Callable[[], exp.Expr]]] = field(default_factory=list)
    other: Callable[[str], exp.Expr] | None = None
    """Gives any column that is not in `columns`, when those may not be all."""
    fixed: Sequence[exp.Expr] = ()
    """In a correlated subquery, what is the same for all its rows."""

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
        self.comparisons: list[RowComparison] = []
        self.is_certain = are_all
        """False when a name could have meant something else."""
        self.has_guessed = False
        """Whether a name may be given to the wrong table, for want of the tables' columns."""
        self._result = self._query(query, {}, None)

    @property
    def outputs(self) -> list[str] | None:
        """None when they cannot all be named."""
        return None if self._result.other else [name for name, _ in self._result.columns]

    def output(self, name: str) -> exp.Expr:
        return self._result.column(name.lower())

    def conditions(self, scope: "_Scope", clause: exp.Expr | None) -> list[exp.Expr]:
        """Where a null may be an outer join's filling, two nulls say nothing of the rows' slices."""
        padded = numbers(read for read in self.reads if read.is_optional)
        restated = map(scope.restated, syntax.conjuncts(clause)) if clause else ()
        return [
            exp.paren(each) if isinstance(each, exp.NullSafeEQ) and padded & reads_in(each) else each
            for each in restated
        ]

    def note_guess(self) -> None:
        self.has_guessed |= not self._are_all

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
        elif isinstance(node, exp.Subquery | exp.Pivot) and not node.args.get("joins"):
            found = self._query(node.this, ctes, outer)
        elif isinstance(node, exp.Table) and not isinstance(node.this, exp.Func) and not node.args.get("joins"):
            found = self._table(node, ctes)
        else:
            found = self._made(self._reads_within(node, ctes, outer))
            if outer and not node.find(exp.Query):
                self._note_origin(found.reads[-1], node, outer)
        for key, what in (("limit", "LIMIT"), ("offset", "OFFSET"), ("sample", "sample")):
            if node.args.get(key) and not isinstance(node.parent, exp.Exists):
                self.steps.append(Combining(f"Its {what}", "Remove it", found.fixed, found.reads))
        found = self._renamed(found, node.alias_column_names)
        for pivot in [node] if isinstance(node, exp.Pivot) else node.args.get("pivots") or ():
            found = self._pivoted(found, pivot)
        return found

    def _cte(self, cte: exp.CTE, ctes: _Ctes, outer: "_Scope | None") -> _Relation:
        found = self._query(cte.this, ctes, outer)
        if any(not table.db and table.name.lower() == cte.alias.lower() for table in cte.find_all(exp.Table)):
            found = self._made(found.reads, [name for name, _ in found.columns])
        return self._renamed(found, cte.alias_column_names)

    def _read(self, table: str) -> TableRead:
        self.reads.append(read := TableRead(str(len(self.reads)), table))
        return read

    def _made(self, reads: Sequence[TableRead] = (), names: Sequence[str] = ()) -> _Relation:
        """Rows that are made from those reads' in a way that is not traced count as a table of their own."""
        made = self._read("")
        return _Relation(
            [*_indirect([*reads]), made], [(name, partial(made.column, name)) for name in names], made.column
        )

    def _note_origin(self, made: TableRead, node: exp.Expr, scope: "_Scope") -> None:
        """As when days are generated from a row's start to its end."""
        origins = [scope.restated(column) for column in node.find_all(exp.Column)]
        self.comparisons.append(RowComparison(exp.Tuple(expressions=[made.column(UNKNOWN), *origins])))

    def _renamed(self, relation: _Relation, names: Sequence[str]) -> _Relation:
        if not (names := [name.lower() for name in names]):
            return relation
        if relation.other:
            if any(read.table for read in relation.reads):
                self.note_guess()
            if len(relation.reads) != 1 or (made := relation.reads[0]).table:
                return self._made(relation.reads, names)
            return replace(relation, columns=[(name, partial(made.column, name)) for name in names])
        new = [(name, give) for name, (_, give) in zip(names, relation.columns, strict=False)]
        return _Relation(relation.reads, [*new, *relation.columns[len(new) :]])

    def _pivoted(self, source: _Relation, pivot: exp.Pivot) -> _Relation:
        made = self._made(source.reads)

        def give(name: str) -> exp.Expr:
            is_kept = syntax.passes_through(pivot, name) and (source.has(name) or source.other)
            return (source if is_kept else made).column(name)

        kept = [(name, value) for name, value in source.columns if syntax.passes_through(pivot, name)]
        if not pivot.args.get("unpivot"):
            keys = [exp.var(UNKNOWN), *(value() for _, value in kept)]
            self.steps.append(Combining("Its PIVOT", "Group it by {}", keys, source.reads, _padded(source.reads)))
        return self._renamed(_Relation(made.reads, kept, give), pivot.alias_column_names)

    def _table(self, node: exp.Table, ctes: _Ctes) -> _Relation:
        if not node.db:
            return ctes.get(node.name.lower(), self._made)()
        read = self._read(table_name(node))
        known = [(name.lower(), partial(read.column, name)) for name in self._columns.get(read.table, ())]
        return _Relation([read], [*known], None if self._are_all else read.column)

    def _reads_within(self, node: exp.Expr, ctes: _Ctes, outer: "_Scope | None") -> list[TableRead]:
        """Those of the queries and tables in a node that is not traced itself."""
        own = (
            self._table(node, ctes).reads if isinstance(node, exp.Table) and not isinstance(node.this, exp.Func) else []
        )
        return [*_indirect(own), *self._reads_among(node.iter_expressions(), ctes, outer)]

    def _reads_among(self, nodes: Iterable[exp.Expr], ctes: _Ctes, outer: "_Scope | None") -> list[TableRead]:
        reads = []
        for child in nodes:
            if not isinstance(child, exp.Query | exp.Table):
                reads += self._reads_within(child, ctes, outer)
                continue
            start = len(self.comparisons)
            reads += (inner := self._query(child, ctes, outer)).reads
            for value, (_, give) in zip(syntax.sought_in(child), inner.columns, strict=False):
                if outer:
                    self.comparisons.append(RowComparison(outer.restated(value).eq(give())))
            self._confine(self.comparisons[start:], inner.reads)
        return _indirect(reads)

    def _select(self, select: exp.Select, ctes: _Ctes, outer: "_Scope | None") -> _Relation:
        scope, joins, start = _Scope(self, select, outer), select.args.get("joins") or [], len(self.comparisons)
        if first := select.args.get("from_"):
            scope.sources.append((_source_name(first.this), self._query(first.this, ctes, outer)))
        for join in joins:
            self._join(scope, join, ctes, start)
        for view in select.args.get("laterals") or ():
            scope.sources.append((_source_name(view), self._query(view, ctes, scope)))
            self.is_certain = False
        clauses = [each for each in select.iter_expressions() if each.arg_key not in _SOURCES]
        if generators := [part for each in clauses for part in syntax.own_parts(each) if syntax.is_generator(part)]:
            scope.generated = self._read("")
            self._note_origin(scope.generated, exp.Tuple(expressions=[each.copy() for each in generators]), scope)
        filters = self.conditions(scope, (where := select.args.get("where")) and where.this)
        self.comparisons += map(RowComparison, filters)
        reads = scope.reads
        inner = self._reads_among([*clauses, *filter(None, (join.args.get("on") for join in joins))], ctes, scope)
        fixed = self._fixed_by(filters, reads) if outer else []
        is_correlated = any(reads_in(each) - numbers(reads) for each in filters)
        for what, remedy, keys in syntax.combining_clauses(select):
            remedy = "Match it to the outer row on {}" if is_correlated else remedy
            self.steps.append(step := Combining(what, remedy, [*map(scope.key, keys), *fixed], reads, _padded(reads)))
            # A subquery may come before the step or after it.
            self.steps.append(replace(step, keys=[*step.keys, exp.var(UNKNOWN)], reads=inner))
        return scope.with_columns(_Relation([*reads, *inner], fixed=fixed))

    def _join(self, scope: "_Scope", join: exp.Join, ctes: _Ctes, start: int) -> None:
        """The SELECT's comparisons begin at `start`."""
        left, middle = scope.reads, len(self.comparisons)
        right = (source := self._query(join.this, ctes, scope)).reads
        tests = scope.join(join, source)
        own = [*map(RowComparison, tests)]
        if join.side in ("RIGHT", "FULL"):
            self._confine([*self.comparisons[start:middle], *own], left)
        if join.side in ("LEFT", "FULL") or join.kind == "ANTI":
            self._confine([*self.comparisons[middle:], *own], right)
        self.comparisons += own
        if join.method == "POSITIONAL":
            self.steps.append(Combining("Its POSITIONAL JOIN", "Join on {}", (), scope.reads))
        elif join.method == "ASOF":
            equal = [each for each in tests if isinstance(each, exp.EQ)]
            keys = [exp.var(UNKNOWN), *(side for each in equal for side in (each.left, each.right))]
            self.steps.append(Combining("Its ASOF JOIN", "Join on {} being equal too", keys, right))

    def _fixed_by(self, filters: Sequence[exp.Expr], reads: Sequence[TableRead]) -> list[exp.Expr]:
        """Both sides of each equality with the outer row."""
        pairs = [(each.left, each.right) for each in filters if isinstance(each, exp.EQ | exp.NullSafeEQ)]
        return [
            side
            for pair in pairs
            if all(map(reads_in, pair))
            if self.has_guessed or any(reads_in(each).isdisjoint(numbers(reads)) for each in pair)
            for side in pair
        ]

    @staticmethod
    def _confine(comparisons: Sequence[RowComparison], reads: Sequence[TableRead]) -> None:
        for each in comparisons:
            each.needs.append(numbers(reads))


class _Scope:
    """The names that one SELECT can use."""

    def __init__(self, trace: QueryTrace, select: exp.Select, outer: "_Scope | None") -> None:
        self._trace, self._select, self._outer = trace, select, outer
        self.sources: list[tuple[str, _Relation]] = []
        self.generated: TableRead | None = None
        """Stands for the rows that a function in its own clauses generates."""
        self._shared: dict[str, exp.Expr] = {}
        self._aliases = {each.alias.lower(): each.this for each in select.expressions if isinstance(each, exp.Alias)}

    @property
    def reads(self) -> list[TableRead]:
        return [*(read for _, source in self.sources for read in source.reads), *filter(None, [self.generated])]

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
        self.sources.append((_source_name(join.this), source))
        stated = self._trace.conditions(self, join.args.get("on"))
        for read in optional.get(join.side, ()):
            read.is_optional = True
        used: list[exp.Expr] = [left.eq(right) for left, right in pairs.values()]
        if join.method == "ASOF" and used:
            used[-1] = used[-1].this >= used[-1].expression
        return [*used, *stated]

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
            if isinstance(part, exp.Window) or syntax.is_aggregate_function(part):
                return exp.var(MANY_ROWS)
            if syntax.is_generator(part):
                return self.generated.column(part.sql()) if self.generated else exp.var(UNKNOWN)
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

    def key(self, node: exp.Expr) -> exp.Expr:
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
        first, *rest = names = [part.name.lower() for part in column.parts]
        for place, table in enumerate(names[:-1]):
            if source := self._source(table):
                return field_of(source.column(names[place + 1]), names[place + 2 :])
        return field_of(self._bare(first, defining), rest)

    def _source(self, table: str) -> _Relation | None:
        own = next((source for alias, source in self.sources if alias == table), None)
        return own or (self._outer._source(table) if self._outer else None)

    def _bare(self, name: str, defining: frozenset[str]) -> exp.Expr:
        if name in self._shared:
            return self._shared[name].copy()
        if source := next((source for _, source in self.sources if source.has(name)), None):
            return source.column(name)
        if name in self._aliases and name not in defining:
            return self.restated(self._aliases[name], defining | {name})
        if name in syntax.TIME_WINDOWS and self.generated:
            return self.generated.column(name)
        if source := next((source for _, source in self.sources if source.other), None):
            self._trace.is_certain = False
            if len(self.sources) > 1 or self._outer:
                self._trace.note_guess()
            return source.column(name)
        return self._outer._bare(name, frozenset(self._outer._aliases)) if self._outer else exp.var(UNKNOWN)


def table_name(table: exp.Table) -> str:
    return ".".join(part.name for part in table.parts).lower()


def _source_name(node: exp.Expr) -> str:
    pivots = node.args.get("pivots")
    return ((pivots and pivots[-1].alias) or node.alias_or_name).lower()


def _united(node: exp.SetOperation, left: _Relation, right: _Relation) -> _Relation:
    by_name = bool(node.args.get("by_name"))

    def give(name: str, position: int | None = None) -> exp.Expr:
        is_paired = (
            position is not None and not (by_name or left.other or right.other) and position < len(right.columns)
        )
        other = right.columns[position or 0][1]() if is_paired else right.column(name)
        return either((left.reads, left.column(name)), (right.reads, other))

    names = [name for name, _ in left.columns]
    names += [name for name, _ in right.columns if by_name and name not in names]
    columns = [(name, partial(give, name, position)) for position, name in enumerate(names)]
    reads = [*left.reads, *right.reads]
    if left.other or right.other or not isinstance(node, exp.Union):
        _indirect(reads)
    return _Relation(reads, [*columns], give if left.other or (by_name and right.other) else None)


def _padded(reads: Sequence[TableRead]) -> frozenset[str]:
    return frozenset(read.number for read in reads if read.is_optional)


def _indirect(reads: list[TableRead]) -> list[TableRead]:
    for read in reads:
        read.is_direct = False
    return reads
