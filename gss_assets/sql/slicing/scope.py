"""What the names in one SELECT stand for, in terms of the columns of the tables that the query reads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from sqlglot import exp

from gss_assets.sql.slicing import syntax
from gss_assets.sql.slicing.traced import (
    MANY_ROWS,
    UNKNOWN,
    TableRead,
    TraceFindings,
    field_of,
    mark_indirect,
    padded_among,
    reads_in,
)

_PICKS_ONE = (exp.AnyValue, exp.First, exp.Last)


@dataclass
class TracedRelation:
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


class SelectScope:
    """The names that one SELECT can use."""

    def __init__(self, trace: TraceFindings, select: exp.Select, outer: "SelectScope | None") -> None:
        self._trace, self._select, self._outer = trace, select, outer
        self.sources: list[tuple[str, TracedRelation]] = []
        self.generated: TableRead | None = None
        """Stands for the rows that a function in its own clauses generates."""
        self._shared: dict[str, exp.Expr] = {}
        self._aliases = {each.alias.lower(): each.this for each in select.expressions if isinstance(each, exp.Alias)}

    @property
    def reads(self) -> list[TableRead]:
        return [*(read for _, source in self.sources for read in source.reads), *filter(None, [self.generated])]

    def join(self, join: exp.Join, source: TracedRelation) -> list[exp.Expr]:
        """Returns its conditions."""
        names = [each.name.lower() for each in join.args.get("using") or ()]
        if join.method == "NATURAL":
            names = [name for name, _ in source.columns if any(left.has(name) for _, left in self.sources)]
        pairs = {name: (self._bare(name, frozenset(self._aliases)), source.column(name)) for name in names}
        for name, (left, right) in pairs.items():
            sides = {"RIGHT": right, "FULL": exp.Coalesce(this=left.copy(), expressions=[right.copy()])}
            self._shared[name] = sides.get(join.side, left)
        if join.side in ("RIGHT", "FULL") or join.method == "POSITIONAL":
            mark_indirect(self.reads)
        if join.side in ("LEFT", "FULL") or join.kind in ("SEMI", "ANTI") or join.method in ("ASOF", "POSITIONAL"):
            mark_indirect(source.reads)
        optional = {"RIGHT": self.reads, "LEFT": source.reads, "FULL": [*self.reads, *source.reads]}
        self.sources.append((source_name(join.this), source))
        stated = self.conditions(join.args.get("on"))
        for read in optional.get(join.side, ()):
            read.is_optional = True
        used: list[exp.Expr] = [left.eq(right) for left, right in pairs.values()]
        if join.method == "ASOF" and used:
            used[-1] = used[-1].this >= used[-1].expression
        return [*used, *stated]

    def conditions(self, clause: exp.Expr | None) -> list[exp.Expr]:
        """Where a null may be an outer join's filling, two nulls say nothing of the rows' slices."""
        padded = padded_among(self._trace.reads)
        restated = map(self.restated, syntax.conjuncts(clause)) if clause else ()
        return [
            exp.paren(each) if isinstance(each, exp.NullSafeEQ) and padded & reads_in(each) else each
            for each in restated
        ]

    def with_columns(self, found: TracedRelation) -> TracedRelation:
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

    def _expand(self, star: exp.Star, table: str, found: TracedRelation) -> None:
        left_out = {each.name.lower() for each in star.args.get("except_") or ()}
        replaced = {each.alias.lower(): each.this for each in star.args.get("replace") or ()}
        renamed = {each.this.name.lower(): each.alias.lower() for each in star.args.get("rename") or ()}
        sources = [source for alias, source in self.sources if table in ("", alias)]
        hidden = frozenset(self._aliases)

        def give(name: str, source: TracedRelation | None = None) -> exp.Expr:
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

    def _source(self, table: str) -> TracedRelation | None:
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


def source_name(node: exp.Expr) -> str:
    pivots = node.args.get("pivots")
    return ((pivots and pivots[-1].alias) or node.alias_or_name).lower()
