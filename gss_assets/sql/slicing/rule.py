"""The rule of an incremental query: a changed input row affects only the slice that its expression names."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from sqlglot import exp

from gss_assets.errors import did_you_mean
from gss_assets.model.incremental import Incremental
from gss_assets.model.names import column_id
from gss_assets.sql.lineage import parse_query, reads_more_than_the_lake
from gss_assets.sql.references import UnreadableSql
from gss_assets.sql.slicing.expressions import (
    are_alike,
    columns_in,
    determine,
    equal_sides,
    in_terms_of,
    is_cut_otherwise,
    is_of,
    may_determine,
)
from gss_assets.sql.slicing.tracing import MANY_ROWS, Combining, QueryTrace, TableRead, seen_from
from gss_assets.sql.slicing.truncation import Truncation

_SHIFTS = (exp.EQ, exp.NullSafeEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.NEQ, exp.Between)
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
        return {column.parts[0].name.lower() for column in columns_in(slice_expression(text, dialect)) if column.table}
    except UnreadableSql:
        return set()


class SliceRule:
    """What a query's text shows about its slices. Raises UnreadableSql when it shows nothing."""

    def __init__(
        self, sql: str, dialect: str, spec: Incremental, columns: Mapping[str, Sequence[str]] | None = None
    ) -> None:
        """`columns` has every column of each table that is read. Without it, only the three verdicts hold."""
        self._by, self._dialect, self._query = spec.by, dialect, parse_query(sql, dialect)
        self._stated = {table.lower(): slice_expression(text, dialect) for table, text in spec.inputs.items()}
        named = {table: [each.name for each in node.find_all(exp.Column)] for table, node in self._stated.items()}
        known = named if columns is None else {table.lower(): names for table, names in columns.items()}
        self.breaches: list[str] = []
        """Ways in which it plainly breaks the rule."""
        self.doubts: list[str] = []
        """Ways in which it keeps the rule only if the data does, where the contract's word is taken."""
        self.risks: dict[str, str] = {}
        """For each table whose changes must rebuild everything, why, and what would spare that."""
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
        # With a row of either side of an outer join, the nulls that stood in for a missing one come or go.
        is_padded = any(read.is_optional and self._gives_by(read) for read in self._trace.reads)
        found: list[exp.Expr] = [exp.null()] if is_padded else []
        for read in (read for read in self._trace.reads if read.table == table.lower()):
            if (own := self._slice_of(read)) and not are_alike(own, self._stated_for(read)):
                found.append(_unqualified(own))
            if own and is_padded:
                found.append(_unqualified(own).transform(_as_null))
        return list(dict.fromkeys(node.sql(self._dialect) for node in found))

    def truncation(self, table: str) -> Truncation | None:
        """`by` in terms of one column of the table, if its rows of other slices provably play no part."""
        found = []
        for read in (read for read in self._trace.reads if read.table == table.lower()):
            result = seen_from(read, self._result)
            steps = [step for step in self._trace.steps if read in step.reads]
            is_kept_apart = all(determine([seen_from(read, key) for key in step.keys], result) for step in steps)
            if not (self._trace.is_certain and read.is_direct and is_kept_apart and is_of(read, result)):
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
            self._judge_read(read)

    def _is_one_slice_a_group(self) -> bool:
        """As with min(day), where the groups are by day anyway."""
        pairs = [(step, read) for step in self._trace.steps for read in step.reads if read.table in self._stated]
        return all(determine(self._keys(step, read), self._stated_for(read)) for step, read in pairs)

    def _judge_step(self, step: Combining, read: TableRead) -> None:
        keys, result = self._keys(step, read), seen_from(read, self._result)
        forms = (self._slice_of(read) or self._stated_for(read), result)
        if any(determine(keys, node) for node in forms) or self._is_tied_outward(step, read):
            return
        remedy = step.remedy.format(self._by if self._gives_by(read) else self._stated[read.table].sql(self._dialect))
        is_source = self._is_source_of_by(read.table)
        if not keys or (is_source and not any(may_determine(key, node) for key in keys for node in forms)):
            self.breaches.append(
                f"{step.what} combines rows of {read.table} across slices, so a change in one {self._by} would leave "
                f"others stale. {remedy}, or take that table out of `inputs`."
            )
            return
        doubt = (
            f"{step.what} is right only if the rows of {read.table} that it combines are all of one {self._by}. "
            f"{remedy} to make sure."
        )
        if is_source:
            self.risks.setdefault(read.table, doubt)
        else:
            self.doubts.append(doubt)

    def _judge_read(self, read: TableRead) -> None:
        stated, own = self._stated_for(read), self._slice_of(read)
        if own is None:
            self._judge_untied_read(read)
        elif own.find(exp.Collate):
            self.risks.setdefault(
                read.table, f"Under its collation, several values of {self._by} are one. Use lower() or the like."
            )
        elif not are_alike(own, stated) and (
            columns_in(own).isdisjoint(columns_in(stated)) or is_cut_otherwise(own, stated)
        ):
            self.doubts.append(
                f"The query computes {self._by} as {_unqualified(own).sql(self._dialect)}, and `inputs` has "
                f"{self._stated[read.table].sql(self._dialect)} for {read.table}. Make them the same."
            )

    def _judge_untied_read(self, read: TableRead) -> None:
        """Nothing in the query gives its rows' slice. Only a table that is joined by a key is taken at its word."""
        table, by, across = read.table, self._by, self._comparisons_across_slices(read)
        is_twin = sum(other.table == table for other in self._trace.reads) > 1 and (
            self._is_source_of_by(table) or not columns_in(self._result)
        )
        if is_twin and any(isinstance(each, _SHIFTS) for each in across):
            self.breaches.append(
                f"It compares rows of {table} with those of other slices, so a change in one {by} would leave others "
                f"stale. Join on {by} being equal to a value of the other row, as in a.{by} = b.{by} + 1, or take that "
                "table out of `inputs`."
            )
            return
        if self._gives_by(read):
            risk = f"A row of {table} does not alone give its {by}. Compute {by} from that table's columns only."
        elif is_twin:
            risk = (
                f"It reads {table} a second time, which is right only if the rows that it matches are of the same "
                f"{by}. Join on that too, to make sure."
            )
        elif across or not self._may_be_joined(read):
            risk = f"A row of {table} may meet rows of any {by}. Join on {by} being equal to a value of that row."
        else:
            return
        self.risks.setdefault(table, risk)

    def _comparisons_across_slices(self, read: TableRead) -> list[exp.Expr]:
        """Those between its slice and another read's, other than that they are equal."""
        stated = self._stated_for(read)
        others = [self._stated_for(other) for other in self._trace.reads if other.table in self._stated]
        theirs = {column for node in (*others, self._result) for column in columns_in(node)} - columns_in(stated)
        return [
            each
            for each in self._trace.comparisons
            if columns_in(each) & columns_in(stated) and columns_in(each) & theirs
            if not any(are_alike(same, other) for same in self._equals(stated, [each])[1:] for other in others)
        ]

    def _may_be_joined(self, read: TableRead) -> bool:
        """Whether comparisons lead from it to a read that gives `by`, or that cannot be traced."""
        if self._trace.has_guessed or not columns_in(self._result):
            return True
        links = [{column.table for column in columns_in(each)} for each in self._trace.comparisons]
        reached = {str(read.number)}
        while further := {table for link in links if link & reached for table in link} - reached:
            reached |= further
        return any(column.table in reached for column in columns_in(self._result))

    def _is_tied_outward(self, step: Combining, read: TableRead) -> bool:
        """Whether a correlated subquery sees only the slice of the outer row."""
        inner = {str(each.number) for each in step.reads}
        sides = self._equals(self._stated_for(read), step.filters)[1:]
        return any(columns_in(side) and inner.isdisjoint(each.table for each in columns_in(side)) for side in sides)

    def _keys(self, step: Combining, read: TableRead) -> list[exp.Expr]:
        keys = (seen_from(read, key) for key in step.keys)
        return [same for key in keys for same in self._equals(key)]

    def _equals(self, node: exp.Expr, comparisons: Sequence[exp.Expr] | None = None) -> list[exp.Expr]:
        """It, and what the query requires to be equal to it or to what determines it."""
        sides = equal_sides(self._trace.comparisons if comparisons is None else comparisons)
        return [node, *(other for side, other in sides if determine([side], node))]

    def _stated_for(self, read: TableRead) -> exp.Expr:
        return self._stated[read.table].transform(
            lambda part: read.column(part.name) if isinstance(part, exp.Column) else part
        )

    def _gives_by(self, read: TableRead) -> bool:
        return any(column.table == str(read.number) for column in columns_in(seen_from(read, self._result)))

    def _is_source_of_by(self, table: str) -> bool:
        return any(read.table == table and self._gives_by(read) for read in self._trace.reads)

    def _slice_of(self, read: TableRead) -> exp.Expr | None:
        """The slice that a row of that read affects, where the query itself shows it."""
        return in_terms_of(read, self._result, self._trace.comparisons)


def _unqualified(node: exp.Expr) -> exp.Expr:
    return node.transform(lambda part: exp.column(part.name, quoted=True) if isinstance(part, exp.Column) else part)


def _as_null(node: exp.Expr) -> exp.Expr:
    """Of the column's own type."""
    return exp.Case().when(exp.false(), node.copy()) if isinstance(node, exp.Column) else node
