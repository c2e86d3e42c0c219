"""Expressions that DuckDB and Spark spell alike but compute differently, reworded so that Spark agrees with DuckDB."""

import re
from collections.abc import Callable
from typing import Any

from sqlglot import exp

_RENAMED = {"epoch_us": "unix_micros"}
_FLOATS = (exp.DType.DOUBLE, exp.DType.FLOAT)
_CALENDAR_UNITS = ("YEAR", "QUARTER", "MONTH", "WEEK", "DAY", "HOUR", "MINUTE", "SECOND")


def keep_meaning(node: exp.Expr) -> exp.Expr | None:
    """What must stand in the node's place, if anything. A rule may instead change the node's operands."""
    rule = _RULES.get(type(node))
    return rule(node) if rule else None


def _renamed(node: exp.Anonymous) -> exp.Expr | None:
    name = _RENAMED.get(node.name.lower())
    return _call(name, *node.expressions) if name else None


def _float_division(node: exp.Binary) -> exp.Expr | None:
    """DuckDB divides as floats do, also by zero."""
    if isinstance(node.left.unnest(), exp.Interval):
        return None
    left, right = _as_double(node.left), _as_double(node.right)
    quotient = exp.Div(this=left, expression=right)
    if node.right.is_number and node.right.to_py():
        return quotient
    by_zero = exp.Mul(this=left.copy(), expression=_as_double(exp.Literal.string("Infinity")))
    return exp.Case().when(right.eq(0), by_zero).else_(quotient)


def _whole_division(node: exp.IntDiv) -> exp.Expr | None:
    """DuckDB's // drops the remainder only of integers."""
    has_fraction = any(_is(side, exp.DType.DECIMAL, *_FLOATS) for side in (node.left, node.right))
    return _float_division(node) if has_fraction else None


def _float_mean(node: exp.Avg) -> None:
    """Spark would round the mean of decimals to four more places than they have."""
    if _is(node.this, exp.DType.DECIMAL):
        node.set("this", _as_double(node.this))


def _wide_sum(node: exp.Sum) -> None:
    """DuckDB's sum of bigints has room past 2^63. Only where it is cast or returned can a decimal stand for it."""
    user = node.parent
    while isinstance(user, exp.Window | exp.Filter | exp.Paren | exp.Alias):
        user = user.parent
    if _is(node.this, exp.DType.BIGINT) and (isinstance(user, exp.Cast) or user is node.root()):
        summed = node.this.expressions[0] if isinstance(node.this, exp.Distinct) else node.this
        summed.replace(exp.cast(summed, "decimal(38, 0)"))


def _rounding_cast(node: exp.Cast) -> None:
    """DuckDB rounds a fraction where Spark cuts it off: a decimal away from zero, a float to the even neighbour."""
    if node.to.is_type(*exp.DataType.INTEGER_TYPES) and _is(node.this, exp.DType.DECIMAL, *_FLOATS):
        node.set("this", _call("bround" if _is(node.this, *_FLOATS) else "round", node.this))


def _float_round(node: exp.Round) -> exp.Expr | None:
    """DuckDB rounds a float's binary value, and Spark its printed digits, so 2.675 would differ by a cent."""
    places = node.args.get("decimals")
    if not (_is(node.this, *_FLOATS) and places and places.is_int and 0 < places.to_py() < 16):
        return None
    # format_number goes by the binary value too, but takes an exact tie to the even side, and cannot print NaN.
    template = (
        f"CASE WHEN abs(:x * {2 ** (places.to_py() + 1)} % 1) BETWEEN 1e-300 AND 1 "
        f"THEN CAST(format_number(:x, '0.{'0' * places.to_py()}') AS DOUBLE) ELSE round(:x, {places.to_py()}) END"
    )
    return exp.replace_placeholders(exp.maybe_parse(template, dialect="spark"), x=_as_double(node.this))


def _skipping_nulls(node: exp.ArgMax | exp.ArgMin) -> None:
    """DuckDB's arg_max passes over rows whose value is null."""
    node.set("expression", exp.Case().when(exp.paren(node.this).is_(exp.null()).not_(), node.expression))


def _days_between(node: exp.Sub) -> exp.Expr | None:
    both_dates = _is(node.left, exp.DType.DATE) and _is(node.right, exp.DType.DATE)
    return _call("datediff", node.left, node.right) if both_dates else None


def _boundaries_crossed(node: exp.DateDiff) -> None:
    """DuckDB counts the month ends, or midnights, between two moments. Spark counts whole months, or days."""
    if (unit := node.text("unit").upper().removesuffix("S")) in _CALENDAR_UNITS:
        for side in ("this", "expression"):
            node.set(side, _call("date_trunc", exp.Literal.string("DAY" if unit == "WEEK" else unit), node.args[side]))


def _plain_backslash(node: exp.Like | exp.ILike) -> None:
    """In DuckDB's LIKE a backslash escapes nothing."""
    pattern = node.expression
    if not isinstance(node.parent, exp.Escape) and (not pattern.is_string or "\\" in pattern.name):
        node.set("expression", _call("replace", pattern, *map(exp.Literal.string, ("\\", "\\\\"))))


def _replace_matches(node: exp.RegexpReplace) -> exp.Expr:
    """DuckDB replaces only the first match unless told `g`, and writes groups as \\1 where Java writes $1."""
    flags, replacement = node.text("modifiers"), node.args["replacement"]
    before = "" if "g" in flags else r"\A(?s:.*?)"
    opening = f"(?<before>{before})((?{''.join(flag for flag in 'is' if flag in flags)}:"
    pattern = _call("concat", exp.Literal.string(opening), node.expression, exp.Literal.string("))"))
    if replacement.is_string:
        text: exp.Expr = exp.Literal.string(re.sub(r"\\(\d)|\\?(.)", _for_java, replacement.name, flags=re.DOTALL))
    else:
        text = _call("regexp_replace", replacement, *map(exp.Literal.string, (r"[\\$]", r"\\$0")))
    return _call("regexp_replace", node.this, pattern, _call("concat", exp.Literal.string("${before}"), text))


def _for_java(piece: re.Match[str]) -> str:
    """Two groups of ours come before the pattern's own."""
    return f"${int(piece[1]) + 2}" if piece[1] else f"\\{piece[2]}"


def _is(node: exp.Expr, *kinds: exp.DType) -> bool:
    return node.type is not None and node.type.is_type(*kinds)


def _as_double(node: exp.Expr) -> exp.Expr:
    return exp.cast(node, "double")


def _call(name: str, *arguments: exp.Expr) -> exp.Expr:
    return exp.Anonymous(this=name, expressions=[argument.copy() for argument in arguments])


_RULES: dict[type[exp.Expr], Callable[[Any], exp.Expr | None]] = {
    exp.Anonymous: _renamed,
    exp.ArgMax: _skipping_nulls,
    exp.ArgMin: _skipping_nulls,
    exp.Avg: _float_mean,
    exp.Cast: _rounding_cast,
    exp.DateDiff: _boundaries_crossed,
    exp.Div: _float_division,
    exp.ILike: _plain_backslash,
    exp.IntDiv: _whole_division,
    exp.Like: _plain_backslash,
    exp.RegexpReplace: _replace_matches,
    exp.Round: _float_round,
    exp.Sub: _days_between,
    exp.Sum: _wide_sum,
    exp.TryCast: _rounding_cast,
    exp.Week: lambda node: _call("weekofyear", node.this),
}
