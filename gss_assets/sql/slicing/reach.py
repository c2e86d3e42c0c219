"""Which slices a row of each table can reach, as far as a query's text shows."""

from collections.abc import Mapping, Sequence
from itertools import dropwhile

from sqlglot import exp

from gss_assets.model.names import column_id
from gss_assets.sql.slicing.expressions import Equality, equalities_for, in_terms_of
from gss_assets.sql.slicing.traced import TableRead, field_of, reads_in, seen_from
from gss_assets.sql.slicing.tracing import QueryTrace


class SliceReach:
    def __init__(
        self, query: exp.Expr, by: str, stated: Mapping[str, exp.Expr], columns: Mapping[str, Sequence[str]] | None
    ) -> None:
        """Both mappings are by a table's name in lower case."""
        self.by, self.stated = by, stated
        tables = {part.name.lower() for part in query.find_all(exp.Identifier) if _names_a_table(part)}
        self._structs = {part.name.lower() for each in query.find_all(exp.Column) for part in each.parts} - tables
        named = {table: [self._path(each)[0] for each in node.find_all(exp.Column)] for table, node in stated.items()}
        self.trace = QueryTrace(query, named if columns is None else columns, are_all=columns is not None)
        self.output = next((name for name in self.trace.outputs or () if column_id(name) == column_id(by)), None)
        self.result = self.trace.output(self.output or by)
        """`by`, traced."""
        self._equalities: dict[TableRead, list[Equality]] = {}
        self._slices: dict[TableRead, exp.Expr | None] = {}

    def reads_of(self, table: str) -> list[TableRead]:
        return [read for read in self.trace.reads if read.table == table.lower()]

    def gives_by(self, read: TableRead) -> bool:
        return read.number in reads_in(seen_from(read, self.result))

    def equalities(self, read: TableRead) -> list[Equality]:
        if read not in self._equalities:
            self._equalities[read] = equalities_for(read, self.trace.comparisons)
        return self._equalities[read]

    def slice_of(self, read: TableRead) -> exp.Expr | None:
        """The slice that a row of that read affects, where the query itself shows it."""
        if read not in self._slices:
            self._slices[read] = in_terms_of(read, self.result, self.equalities(read))
        return self._slices[read]

    def stated_for(self, read: TableRead) -> exp.Expr:
        """The contract's expression, as it would be traced."""

        def restate(part: exp.Expr) -> exp.Expr:
            if isinstance(part, exp.Column):
                name, *fields = self._path(part)
                return field_of(read.column(name), fields)
            return part.unnest().transform(restate) if isinstance(part, exp.Paren) else part

        return self.stated[read.table].transform(restate)

    def _path(self, column: exp.Column) -> list[str]:
        """The name of a table's column, and of the fields within it."""
        *before, last = (part.name.lower() for part in column.parts)
        return [*dropwhile(lambda name: name not in self._structs, before), last]


def _names_a_table(name: exp.Identifier) -> bool:
    return isinstance(name.parent, exp.Table | exp.TableAlias) and name.arg_key != "columns"
