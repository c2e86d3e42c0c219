"""What the tracing of a query finds. Each column in its expressions is qualified by the number of a read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

UNKNOWN, MANY_ROWS = "gss_unknown", "gss_many_rows"
"""Stand for a value that cannot be traced, and for one that an aggregate or a window makes."""
_EITHER = "gss_either"


@dataclass(eq=False)
class TableRead:
    """One mention of a table."""

    number: str
    table: str
    """Empty for rows that the query makes itself, such as a series of days."""
    is_direct: bool = True
    """Whether leaving out some of its rows only leaves out the rows that are made of them."""
    is_optional: bool = False
    """Whether an outer join puts nulls in the place of its rows."""

    def column(self, name: str) -> exp.Column:
        return exp.column(name.lower(), self.number, quoted=True)


@dataclass(frozen=True)
class Combining:
    """A step after which a row depends on the others that have its keys."""

    what: str
    remedy: str
    keys: Sequence[exp.Expr]
    reads: Sequence[TableRead]
    padded: frozenset[str] = frozenset()
    """The reads that an outer join before it may have put nulls for."""


@dataclass
class RowComparison:
    """What a join or a filter requires."""

    test: exp.Expr
    needs: list[set[str]] = field(default_factory=list)
    """Of an outer join or a subquery, it holds only where a row comes from a read in each of these."""


class TraceFindings:
    """What has been found of a query so far."""

    def __init__(self, *, are_all: bool) -> None:
        """`are_all` is whether every column of its tables is known."""
        self._are_all = are_all
        self.reads: list[TableRead] = []
        self.steps: list[Combining] = []
        self.comparisons: list[RowComparison] = []
        self.is_certain = are_all
        """False when a name could have meant something else."""
        self.has_guessed = False
        """Whether a name may be given to the wrong table, for want of the tables' columns."""

    def note_guess(self) -> None:
        self.has_guessed |= not self._are_all


def numbers(reads: Iterable[TableRead]) -> set[str]:
    return {read.number for read in reads}


def padded_among(reads: Iterable[TableRead]) -> frozenset[str]:
    return frozenset(read.number for read in reads if read.is_optional)


def mark_indirect(reads: list[TableRead]) -> list[TableRead]:
    for read in reads:
        read.is_direct = False
    return reads


def columns_in(node: exp.Expr) -> set[exp.Column]:
    return set(node.find_all(exp.Column))


def reads_in(node: exp.Expr) -> set[str]:
    return {column.table for column in node.find_all(exp.Column)}


def marks_in(node: exp.Expr) -> set[str]:
    return {part.name for part in node.find_all(exp.Var)} & {UNKNOWN, MANY_ROWS}


def field_of(value: exp.Expr, path: Sequence[str]) -> exp.Expr:
    for name in path:
        value = exp.Dot(this=value, expression=exp.to_identifier(name, quoted=True))
    return value


def either(*sides: tuple[Sequence[TableRead], exp.Expr]) -> exp.Expr:
    """A column of a UNION or the like. Each side is its reads and its value."""
    named = ((exp.Literal.string(" ".join(read.number for read in reads)), value) for reads, value in sides)
    return exp.Anonymous(this=_EITHER, expressions=[exp.Tuple(expressions=[*side]) for side in named])


def is_either(node: exp.Expr) -> bool:
    return isinstance(node, exp.Anonymous) and node.name == _EITHER


def seen_from(read: TableRead, node: exp.Expr) -> exp.Expr:
    """The expression for the rows that come through that read's side of each UNION."""
    for side in node.expressions if is_either(node) else ():
        if read.number in side.expressions[0].name.split():
            return seen_from(read, side.expressions[1])
    if is_either(node) or not any(map(is_either, node.walk())):
        return node
    return node.transform(lambda part: seen_from(read, part).copy() if is_either(part) else part)
