"""Restates a query's columns, and the keys by which it combines rows, in terms of its tables' own columns.

Each mention of a lake table is a `TableRead`, whose number qualifies its columns. Nothing is bound or run.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from sqlglot import exp

from gss_assets.sql.references import UnreadableSql
from gss_assets.sql.slicing import syntax
from gss_assets.sql.slicing.scope import SelectScope, TracedRelation, source_name
from gss_assets.sql.slicing.traced import (
    UNKNOWN,
    Combining,
    RowComparison,
    TableRead,
    TraceFindings,
    either,
    mark_indirect,
    numbers,
    padded_among,
    reads_in,
)

_SOURCES = ("with_", "from_", "joins", "laterals")
_MOST_QUERIES = 2000


_Ctes = Mapping[str, Callable[[], TracedRelation]]


class QueryTrace(TraceFindings):
    def __init__(self, query: exp.Expr, columns: Mapping[str, Sequence[str]], *, are_all: bool) -> None:
        """`columns` has some columns of each table, or all, by its name in lower case."""
        super().__init__(are_all=are_all)
        self._columns, self._queries = columns, 0
        self._result = self._query(query, {}, None)

    @property
    def outputs(self) -> list[str] | None:
        """None when they cannot all be named."""
        return None if self._result.other else [name for name, _ in self._result.columns]

    def output(self, name: str) -> exp.Expr:
        return self._result.column(name.lower())

    def _query(self, node: exp.Expr, ctes: _Ctes, outer: SelectScope | None) -> TracedRelation:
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

    def _cte(self, cte: exp.CTE, ctes: _Ctes, outer: SelectScope | None) -> TracedRelation:
        found = self._query(cte.this, ctes, outer)
        if any(not table.db and table.name.lower() == cte.alias.lower() for table in cte.find_all(exp.Table)):
            found = self._made(found.reads, [name for name, _ in found.columns])
        return self._renamed(found, cte.alias_column_names)

    def _read(self, table: str) -> TableRead:
        self.reads.append(read := TableRead(str(len(self.reads)), table))
        return read

    def _made(self, reads: Sequence[TableRead] = (), names: Sequence[str] = ()) -> TracedRelation:
        """Rows that are made from those reads' in a way that is not traced count as a table of their own."""
        made = self._read("")
        return TracedRelation(
            [*mark_indirect([*reads]), made], [(name, partial(made.column, name)) for name in names], made.column
        )

    def _note_origin(self, made: TableRead, node: exp.Expr, scope: SelectScope) -> None:
        """As when days are generated from a row's start to its end."""
        origins = [scope.restated(column) for column in node.find_all(exp.Column)]
        self.comparisons.append(RowComparison(exp.Tuple(expressions=[made.column(UNKNOWN), *origins])))

    def _renamed(self, relation: TracedRelation, names: Sequence[str]) -> TracedRelation:
        if not (names := [name.lower() for name in names]):
            return relation
        if relation.other:
            if any(read.table for read in relation.reads):
                self.note_guess()
            if len(relation.reads) != 1 or (made := relation.reads[0]).table:
                return self._made(relation.reads, names)
            return replace(relation, columns=[(name, partial(made.column, name)) for name in names])
        new = [(name, give) for name, (_, give) in zip(names, relation.columns, strict=False)]
        return TracedRelation(relation.reads, [*new, *relation.columns[len(new) :]])

    def _pivoted(self, source: TracedRelation, pivot: exp.Pivot) -> TracedRelation:
        made = self._made(source.reads)

        def give(name: str) -> exp.Expr:
            is_kept = syntax.passes_through(pivot, name) and (source.has(name) or source.other)
            return (source if is_kept else made).column(name)

        kept = [(name, value) for name, value in source.columns if syntax.passes_through(pivot, name)]
        if not pivot.args.get("unpivot"):
            keys = [exp.var(UNKNOWN), *(value() for _, value in kept)]
            self.steps.append(Combining("Its PIVOT", "Group it by {}", keys, source.reads, padded_among(source.reads)))
        return self._renamed(TracedRelation(made.reads, kept, give), pivot.alias_column_names)

    def _table(self, node: exp.Table, ctes: _Ctes) -> TracedRelation:
        if not node.db:
            return ctes.get(node.name.lower(), self._made)()
        read = self._read(table_name(node))
        known = [(name.lower(), partial(read.column, name)) for name in self._columns.get(read.table, ())]
        return TracedRelation([read], [*known], None if self._are_all else read.column)

    def _reads_within(self, node: exp.Expr, ctes: _Ctes, outer: SelectScope | None) -> list[TableRead]:
        """Those of the queries and tables in a node that is not traced itself."""
        own = (
            self._table(node, ctes).reads if isinstance(node, exp.Table) and not isinstance(node.this, exp.Func) else []
        )
        return [*mark_indirect(own), *self._reads_among(node.iter_expressions(), ctes, outer)]

    def _reads_among(self, nodes: Iterable[exp.Expr], ctes: _Ctes, outer: SelectScope | None) -> list[TableRead]:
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
        return mark_indirect(reads)

    def _select(self, select: exp.Select, ctes: _Ctes, outer: SelectScope | None) -> TracedRelation:
        scope, joins, start = SelectScope(self, select, outer), select.args.get("joins") or [], len(self.comparisons)
        if first := select.args.get("from_"):
            scope.sources.append((source_name(first.this), self._query(first.this, ctes, outer)))
        for join in joins:
            self._join(scope, join, ctes, start)
        for view in select.args.get("laterals") or ():
            scope.sources.append((source_name(view), self._query(view, ctes, scope)))
            self.is_certain = False
        clauses = [each for each in select.iter_expressions() if each.arg_key not in _SOURCES]
        if generators := [part for each in clauses for part in syntax.own_parts(each) if syntax.is_generator(part)]:
            scope.generated = self._read("")
            self._note_origin(scope.generated, exp.Tuple(expressions=[each.copy() for each in generators]), scope)
        filters = scope.conditions((where := select.args.get("where")) and where.this)
        self.comparisons += map(RowComparison, filters)
        reads = scope.reads
        inner = self._reads_among([*clauses, *filter(None, (join.args.get("on") for join in joins))], ctes, scope)
        fixed = self._fixed_by(filters, reads) if outer else []
        is_correlated = any(reads_in(each) - numbers(reads) for each in filters)
        for what, remedy, keys in syntax.combining_clauses(select):
            remedy = "Match it to the outer row on {}" if is_correlated else remedy
            self.steps.append(
                step := Combining(what, remedy, [*map(scope.key, keys), *fixed], reads, padded_among(reads))
            )
            # A subquery may come before the step or after it.
            self.steps.append(replace(step, keys=[*step.keys, exp.var(UNKNOWN)], reads=inner))
        return scope.with_columns(TracedRelation([*reads, *inner], fixed=fixed))

    def _join(self, scope: SelectScope, join: exp.Join, ctes: _Ctes, start: int) -> None:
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


def table_name(table: exp.Table) -> str:
    return ".".join(part.name for part in table.parts).lower()


def _united(node: exp.SetOperation, left: TracedRelation, right: TracedRelation) -> TracedRelation:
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
        mark_indirect(reads)
    return TracedRelation(reads, [*columns], give if left.other or (by_name and right.other) else None)
