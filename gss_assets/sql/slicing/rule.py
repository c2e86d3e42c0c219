"""The rule of an incremental query: a changed input row affects only the slice that its expression names."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from sqlglot import exp

from gss_assets.errors import did_you_mean
from gss_assets.model.incremental import Incremental
from gss_assets.model.names import column_id
from gss_assets.sql.lineage import parse_query, reads_more_than_the_lake
from gss_assets.sql.references import UnreadableSql
from gss_assets.sql.slicing.tracing import MANY_ROWS, UNKNOWN, Combining, QueryTrace, TableRead, seen_from
from gss_assets.sql.slicing.truncation import Truncation

_ORDERINGS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.NEQ, exp.Between)
_UNNAMED_COLUMNS = (exp.Columns, exp.PositionalColumn, exp.Pivot, exp.Summarize, exp.Describe)


def slice_expression(text: str, dialect: str) -> exp.Expr:
    """Raises UnreadableSql unless the text is a value that one row alone gives."""
    query = parse_query(sql := f"SELECT ({text}\n)", dialect)
    if len(query.expressions) != 1 or not isinstance(whole := query.expressions[0], exp.Paren) or query.find(exp.From):
        raise UnreadableSql("It must be one expression over the table's own columns.")
    if whole.find(exp.AggFunc, exp.Window, exp.Query, exp.Alias) or reads_more_than_the_lake(sql, dialect):
        raise UnreadableSql("It must depend on one row alone: no aggregate, window, subquery, alias, clock or chance.")
    return whole.unnest()


def qualifiers(text: str, dialect: str) -> set[str]:
    """The names that come before a dot in an expression."""
    try:
        return {column.parts[0].name.lower() for column in _columns(slice_expression(text, dialect)) if column.table}
    except UnreadableSql:
        return set()


class SliceRule:
    """What a query's text shows about its slices. Raises UnreadableSql when it shows nothing."""

    def __init__(
        self, sql: str, dialect: str, spec: Incremental, columns: Mapping[str, Sequence[str]] | None = None
    ) -> None:
        """`columns` has every column of each table that is read. Without it, only `breaches` and `doubts` hold."""
        self._by, self._dialect, self._query = spec.by, dialect, parse_query(sql, dialect)
        self._stated = {table.lower(): slice_expression(text, dialect) for table, text in spec.inputs.items()}
        named = {table: [each.name for each in node.find_all(exp.Column)] for table, node in self._stated.items()}
        known = named if columns is None else {table.lower(): names for table, names in columns.items()}
        self.breaches: list[str] = []
        """Ways in which it plainly breaks the rule."""
        self.doubts: list[str] = []
        """Ways in which it keeps the rule only if the data does."""
        try:
            self._trace = QueryTrace(self._query, known, are_all=columns is not None)
            outputs = self._trace.outputs
            own = next((name for name in outputs or () if column_id(name) == column_id(spec.by)), None)
            self._result = self._trace.output(own or spec.by)
            if outputs is not None and own is None:
                hint = did_you_mean(spec.by, outputs) or f" It gives {', '.join(outputs)}."
                self.breaches.append(f"The query gives no column {spec.by!r}, which `by` names.{hint}")
            else:
                self._judge()
        except RecursionError:
            raise UnreadableSql("The query is nested too deeply to trace.") from None

    def own_expressions(self, table: str) -> list[str]:
        """The slices that the query itself shows a row of that table to affect, besides the stated one."""
        found: list[exp.Expr] = []
        for read in (read for read in self._trace.reads if read.table == table.lower()):
            if self._trace.is_certain and (own := self._from_its_own(read)):
                found.append(_unqualified(own))
            if read.is_optional and self._gives_by(read):
                # With the row, the nulls that stood in for it come or go.
                found.append(exp.null())
                if self._trace.is_certain and _is_of(read, result := seen_from(read, self._result)):
                    found.append(_unqualified(result).transform(_as_null))
        return list(dict.fromkeys(node.sql(self._dialect) for node in found))

    def truncation(self, table: str) -> Truncation | None:
        """`by` in terms of one column of the table, if its rows of other slices provably play no part."""
        found = []
        for read in (read for read in self._trace.reads if read.table == table.lower()):
            result = seen_from(read, self._result)
            steps = [step for step in self._trace.steps if read in step.reads]
            is_kept_apart = all(_determine([seen_from(read, key) for key in step.keys], result) for step in steps)
            if not (self._trace.is_certain and read.is_direct and is_kept_apart and _is_of(read, result)):
                return None
            found.append(Truncation.found_in(_unqualified(result)))
        return found[0] if found and all(each == found[0] for each in found) else None

    @cached_property
    def words(self) -> set[str] | None:
        """Names, in lower case, among which is every column that is read. None when one may be read unnamed."""
        query = self._query
        stars = (star for star in query.find_all(exp.Star) if not isinstance(star.parent, exp.Count))
        aliases = list(query.find_all(exp.TableAlias))
        rows = {each.name.lower() for each in (*aliases, *query.find_all(exp.Table))}
        if (
            any(stars)
            or query.find(*_UNNAMED_COLUMNS)
            or any(join.method == "NATURAL" for join in query.find_all(exp.Join))
            or any(alias.columns and isinstance(alias.parent, exp.Table) for alias in aliases)
            or any(column.name.lower() in rows for column in query.find_all(exp.Column))
        ):
            return None
        parts = (part for tree in (query, *self._stated.values()) for part in tree.walk())
        return {part.this.lower() for part in parts if isinstance(part.args.get("this"), str)}

    def _judge(self) -> None:
        if any(part.name == MANY_ROWS for part in self._result.find_all(exp.Var)) and not self._is_one_slice_a_group():
            self.breaches.append(
                f"{self._by} is made by an aggregate or a window, so a changed row can move others to another slice. "
                "Compute it from each row alone, and group by it."
            )
            return
        listed = [read for read in self._trace.reads if read.table in self._stated]
        for step in self._trace.steps:
            for read in (read for read in listed if read in step.reads):
                self._judge_step(step, read)
        for read in listed:
            self._judge_read(read, listed)

    def _is_one_slice_a_group(self) -> bool:
        """As with min(day), where the groups are by day anyway."""
        pairs = [(step, read) for step in self._trace.steps for read in step.reads if read.table in self._stated]
        return all(_determine(self._keys(step, read), self._stated_for(read)) for step, read in pairs)

    def _judge_step(self, step: Combining, read: TableRead) -> None:
        keys, stated, result = self._keys(step, read), self._stated_for(read), seen_from(read, self._result)
        if any(_determine(keys, node) for node in (stated, result)) or self._is_tied_outward(step, read):
            return
        remedy = step.remedy.format(self._by if self._gives_by(read) else self._stated[read.table].sql(self._dialect))
        is_twin = any(other.table == read.table and self._gives_by(other) for other in self._trace.reads)
        if not keys or (is_twin and not any(_may_determine(key, node) for key in keys for node in (stated, result))):
            self.breaches.append(
                f"{step.what} combines rows of {read.table} across slices, so a change in one {self._by} would leave "
                f"others stale. {remedy}, or take that table out of `inputs`."
            )
        else:
            self.doubts.append(
                f"{step.what} is right only if the rows of {read.table} that it combines are all of one {self._by}. "
                f"{remedy} to make sure."
            )

    def _judge_read(self, read: TableRead, listed: Sequence[TableRead]) -> None:
        stated = self._stated_for(read)
        own = self._from_its_own(read)
        if own is not None and (_columns(own).isdisjoint(_columns(stated)) or _is_cut_otherwise(own, stated)):
            self.doubts.append(
                f"The query computes {self._by} as {_unqualified(own).sql(self._dialect)}, and `inputs` has "
                f"{self._stated[read.table].sql(self._dialect)} for {read.table}. Make them the same."
            )
        if self._gives_by(read) or self._equals(stated)[1:]:
            return
        others = {column for other in listed if other is not read for column in _columns(self._stated_for(other))}
        others |= _columns(self._result) - _columns(stated)
        compared = (_columns(each) for each in self._trace.comparisons if isinstance(each, _ORDERINGS))
        is_twin = any(other.table == read.table and self._gives_by(other) for other in listed)
        if is_twin and any(columns & _columns(stated) and columns & others for columns in compared):
            self.breaches.append(
                f"It compares rows of {read.table} with those of other slices, so a change in one {self._by} would "
                "leave others stale. Join on equal slices, or take that table out of `inputs`."
            )
        elif is_twin:
            self.doubts.append(
                f"It reads {read.table} a second time, which is right only if the rows that it matches are of the "
                f"same {self._by}. Join on that too, to make sure."
            )

    def _is_tied_outward(self, step: Combining, read: TableRead) -> bool:
        """Whether a correlated subquery sees only the slice of the outer row."""
        inner = {str(each.number) for each in step.reads}
        sides = self._equals(self._stated_for(read), step.filters)[1:]
        return any(_columns(side) and inner.isdisjoint(each.table for each in _columns(side)) for side in sides)

    def _keys(self, step: Combining, read: TableRead) -> list[exp.Expr]:
        keys = (seen_from(read, key) for key in step.keys)
        return [same for key in keys for same in self._equals(key)]

    def _equals(self, node: exp.Expr, comparisons: Sequence[exp.Expr] | None = None) -> list[exp.Expr]:
        """It, and what the query requires to be equal to it or to what determines it."""
        found = [node]
        for each in self._trace.comparisons if comparisons is None else comparisons:
            if isinstance(each, exp.EQ | exp.NullSafeEQ):
                sides = ((each.left, each.right), (each.right, each.left))
                found += [other for side, other in sides if _columns(other) and _determine([side], node)]
        return found

    def _stated_for(self, read: TableRead) -> exp.Expr:
        return self._stated[read.table].transform(
            lambda part: read.column(part.name) if isinstance(part, exp.Column) else part
        )

    def _gives_by(self, read: TableRead) -> bool:
        return any(column.table == str(read.number) for column in _columns(seen_from(read, self._result)))

    def _from_its_own(self, read: TableRead) -> exp.Expr | None:
        result = seen_from(read, self._result)
        if read.table not in self._stated or not _is_of(read, result):
            return None
        stated = self._stated_for(read)
        return None if _determine([stated], result) and _determine([result], stated) else result


def _columns(node: exp.Expr) -> set[exp.Column]:
    return set(node.find_all(exp.Column))


def _marks(node: exp.Expr) -> Iterator[exp.Var]:
    return (part for part in node.find_all(exp.Var) if part.name in (UNKNOWN, MANY_ROWS))


def _is_of(read: TableRead, node: exp.Expr) -> bool:
    """Whether one row of that read gives it."""
    is_united = any(part.name.startswith("gss_") for part in node.find_all(exp.Anonymous))
    return {column.table for column in _columns(node)} == {str(read.number)} and not (any(_marks(node)) or is_united)


def _unqualified(node: exp.Expr) -> exp.Expr:
    return node.transform(lambda part: exp.column(part.name, quoted=True) if isinstance(part, exp.Column) else part)


def _as_null(node: exp.Expr) -> exp.Expr:
    """Of the column's own type."""
    return exp.Case().when(exp.false(), node.copy()) if isinstance(node, exp.Column) else node


def _determine(keys: Sequence[exp.Expr], node: exp.Expr) -> bool:
    """Whether rows that are equal in the keys are certain to be equal in the node."""
    if isinstance(node, exp.Var) and any(_marks(node)):
        return False
    cut = Truncation.found_in(node)
    if not any(_marks(node)) and any(key == node or Truncation.found_in(key).determines(cut) for key in keys):
        return True
    return not isinstance(node, exp.Column) and all(_determine(keys, part) for part in node.iter_expressions())


def _may_determine(key: exp.Expr, node: exp.Expr) -> bool:
    """Whether the key may be another spelling of the node, or of something finer."""
    if any(part.name == UNKNOWN for part in _marks(key)):
        return True
    is_coarser = _is_cut_otherwise(key, node) or (isinstance(node, exp.Column) and not isinstance(key, exp.Cast))
    return not is_coarser and not _columns(key).isdisjoint(_columns(node))


def _is_cut_otherwise(one: exp.Expr, other: exp.Expr) -> bool:
    ours, theirs = Truncation.found_in(one), Truncation.found_in(other)
    return ours.of == theirs.of and bool(ours.units and theirs.units)
