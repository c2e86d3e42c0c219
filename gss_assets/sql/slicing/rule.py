"""The rule of an incremental query: a changed input row affects only the slice that its expression names."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from sqlglot import exp

from gss_assets.model.incremental import Incremental
from gss_assets.sql.lineage import parse_query, reads_more_than_the_lake
from gss_assets.sql.references import UnreadableSql
from gss_assets.sql.slicing.expressions import determine, is_of, outcomes, spelled
from gss_assets.sql.slicing.reach import SliceReach
from gss_assets.sql.slicing.syntax import is_aggregate_function
from gss_assets.sql.slicing.traced import columns_in, reads_in, seen_from
from gss_assets.sql.slicing.truncation import Truncation
from gss_assets.sql.slicing.verdict import SliceVerdict

_UNNAMED_COLUMNS = (exp.Columns, exp.PositionalColumn, exp.Pivot, exp.Summarize, exp.Describe)


def slice_expression(text: str, dialect: str) -> exp.Expr:
    """Raises UnreadableSql unless the text is a value that one row alone gives."""
    query = parse_query(sql := f"SELECT ({text}\n)", dialect)
    if len(query.expressions) != 1 or not isinstance(whole := query.expressions[0], exp.Paren) or query.find(exp.From):
        raise UnreadableSql("It must be one expression over the table's own columns.")
    has_more = whole.find(exp.Window, exp.Query, exp.Alias) or any(map(is_aggregate_function, whole.walk()))
    if has_more or reads_more_than_the_lake(sql, dialect):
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
        self._dialect, self._query = dialect, parse_query(sql, dialect)
        self._stated = {table.lower(): slice_expression(text, dialect) for table, text in spec.inputs.items()}
        known = None if columns is None else {table.lower(): names for table, names in columns.items()}
        try:
            self._reach = SliceReach(self._query, spec.by, self._stated, known)
            verdict = SliceVerdict(self._reach, dialect)
        except RecursionError:
            raise UnreadableSql("The query is nested too deeply to trace.") from None
        self.breaches, self.risks, self.doubts = verdict.breaches, verdict.risks, verdict.doubts

    def own_expressions(self, table: str) -> list[str]:
        """The slices that the query itself shows a row of that table to affect, besides the stated one."""
        reach = self._reach
        # With a row of either side of an outer join, the nulls that stood in for a missing one come or go.
        optional = (read for read in reach.trace.reads if read.is_optional)
        is_padded = any(reach.gives_by(read) or not reads_in(seen_from(read, reach.result)) for read in optional)
        found: list[exp.Expr] = [exp.null()] if is_padded else []
        for read in reach.reads_of(table):
            if own := reach.slice_of(read):
                stated = reach.stated_for(read)
                found += (each for each in (outcomes(own) if is_padded else [own]) if each != stated)
        return list(dict.fromkeys(spelled(node, self._dialect) for node in found))

    def truncation(self, table: str) -> Truncation | None:
        """`by` in terms of one column of the table, if its rows of other slices provably play no part."""
        trace, found = self._reach.trace, []
        for read in self._reach.reads_of(table):
            result = seen_from(read, self._reach.result)
            steps = [step for step in trace.steps if read in step.reads]
            is_kept_apart = all(determine([seen_from(read, key) for key in step.keys], result) for step in steps)
            if not (trace.is_certain and read.is_direct and is_kept_apart and is_of(read, result)):
                return None
            found.append(Truncation.found_in(result.transform(_unqualified)))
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


def _unqualified(node: exp.Expr) -> exp.Expr:
    return exp.column(node.name, quoted=True) if isinstance(node, exp.Column) else node
