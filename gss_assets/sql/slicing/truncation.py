"""Expressions that cut a moment down to its day, its month or the like."""

from dataclasses import dataclass

from sqlglot import exp

_LONGEST_DAYS = {"SECOND": 1, "MINUTE": 1, "HOUR": 1, "DAY": 1, "WEEK": 7, "MONTH": 31, "QUARTER": 92, "YEAR": 366}
_UNITS = list(_LONGEST_DAYS)
_TIMESTAMPS = (exp.DType.TIMESTAMP, exp.DType.TIMESTAMPTZ, exp.DType.TIMESTAMPNTZ, exp.DType.TIMESTAMPLTZ)
_ZONE_DAYS = 2


@dataclass(frozen=True)
class Truncation:
    of: exp.Expr
    units: tuple[str, ...]
    """Empty when nothing is cut."""

    @classmethod
    def found_in(cls, node: exp.Expr) -> "Truncation":
        units = []
        while True:
            if isinstance(node, exp.DateTrunc | exp.TimestampTrunc) and node.text("unit").upper() in _UNITS:
                units.append(node.text("unit").upper())
            elif (isinstance(node, exp.Cast) and node.to.is_type(exp.DType.DATE)) or (
                isinstance(node, exp.Date | exp.TsOrDsToDate) and [*node.iter_expressions()] == [node.this]
            ):
                units.append("DAY")
            elif not (isinstance(node, exp.Paren) or _is_cast_to_timestamp(node)):
                return cls(node, tuple(units))
            node = node.this

    def determines(self, other: "Truncation") -> bool:
        """Whether rows that are equal in this are equal in the other."""
        if self.of != other.of:
            return False
        ours, theirs = (max(map(_UNITS.index, each.units), default=-1) for each in (self, other))
        is_nested = "WEEK" not in (*self.units, *other.units) or ours <= _UNITS.index("DAY")
        return self.units == other.units or (ours <= theirs and is_nested)

    def reach(self) -> tuple[exp.Column, int, int] | None:
        """Its column, and how many days before and after the result's day that column's value may be."""
        is_zoned = isinstance(self.of, exp.AtTimeZone)
        column, slack = self.of.this if is_zoned else self.of, _ZONE_DAYS * is_zoned
        days = sum(_LONGEST_DAYS[unit] for unit in set(self.units)) or 1
        return (column, slack, days + slack) if isinstance(column, exp.Column) else None


def _is_cast_to_timestamp(node: exp.Expr) -> bool:
    """One with a precision rounds."""
    return isinstance(node, exp.Cast) and node.to.is_type(*_TIMESTAMPS) and not node.to.expressions
