"""DuckDB's SQL as Spark SQL. sqlglot translates the syntax; the rules here mend where the meaning would differ."""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache

import sqlglot
from sqlglot import exp
from sqlglot.errors import ErrorLevel, SqlglotError
from sqlglot.optimizer.annotate_types import annotate_types
from sqlglot.optimizer.qualify import qualify

from gss_assets.errors import LoadError

_Type = exp.DataType.Type
_RENAMED = {"epoch_us": "unix_micros"}


@lru_cache(maxsize=512)
def to_spark(sql: str) -> str:
    try:
        return translate(sqlglot.parse_one(sql, read="duckdb"))
    except SqlglotError as error:
        raise _untranslatable(error) from None


def translate(query: exp.Expr, columns: Mapping[str, Mapping[str, str]] | None = None) -> str:
    """`columns` gives each table's column types, as Spark spells them. The result's column names may change."""
    if columns is not None:
        query = _with_types(query, columns)
    # Innermost first, so that a rule which repeats an operand repeats the mended one.
    for node in reversed(list(query.walk())):
        if (mended := _mended(node)) is not None:
            node.replace(mended)
    try:
        return query.sql("spark", unsupported_level=ErrorLevel.RAISE, comments=False)
    except SqlglotError as error:
        raise _untranslatable(error) from None


def _with_types(query: exp.Expr, columns: Mapping[str, Mapping[str, str]]) -> exp.Expr:
    schema: dict[str, object] = {
        table: {name: exp.DataType.build(kind, dialect="spark", udt=True) for name, kind in kinds.items()}
        for table, kinds in columns.items()
    }
    # DuckDB has already accepted the query, so what sqlglot cannot resolve is only left without types.
    with suppress(SqlglotError):
        resolved = qualify(query.copy(), "duckdb", schema=schema, validate_qualify_columns=False)
        return annotate_types(resolved, schema, dialect="duckdb")
    return query


def _mended(node: exp.Expr) -> exp.Expr | None:
    if isinstance(node, exp.Anonymous) and node.name.lower() in _RENAMED:
        return _call(_RENAMED[node.name.lower()], *node.expressions)
    if isinstance(node, exp.Div) and not _is(node.left, _Type.INTERVAL):
        return _float_division(node)
    if isinstance(node, exp.Avg) and _is(node.this, _Type.DECIMAL):
        # Spark would round the mean to four more places than its input has.
        return exp.Avg(this=_as_double(node.this))
    if isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.INTEGER_TYPES):
        return _rounding_cast(node)
    if isinstance(node, exp.Sub) and _is(node.left, _Type.DATE) and _is(node.right, _Type.DATE):
        return _call("datediff", node.left, node.right)
    return None


def _float_division(node: exp.Div) -> exp.Expr:
    """DuckDB divides as floats do, also by zero."""
    left, right = _as_double(node.left), _as_double(node.right)
    by_zero = exp.Mul(this=left.copy(), expression=_as_double(exp.Literal.string("Infinity")))
    quotient = exp.Div(this=left, expression=right.copy())
    return _typed(exp.Case().when(right.eq(0), by_zero).else_(quotient), _Type.DOUBLE)


def _rounding_cast(node: exp.Cast) -> exp.Expr | None:
    """DuckDB rounds a fraction where Spark cuts it off: a decimal away from zero, a float to the even neighbour."""
    is_literal = isinstance(node.this.unnest(), exp.Literal | exp.Neg) and node.this.unnest().is_number
    if is_literal or _is(node.this, _Type.DECIMAL):
        node.set("this", _call("round", node.this))
    elif _is(node.this, _Type.DOUBLE, _Type.FLOAT):
        node.set("this", _call("bround", node.this))
    return None


def _is(node: exp.Expr, *kinds: exp.DataType.Type) -> bool:
    return node.type is not None and node.type.is_type(*kinds)


def _typed(node: exp.Expr, kind: exp.DataType.Type) -> exp.Expr:
    node.type = exp.DataType(this=kind)
    return node


def _as_double(node: exp.Expr) -> exp.Expr:
    return exp.Cast(this=node.copy(), to=exp.DataType(this=_Type.DOUBLE))


def _call(name: str, *arguments: exp.Expr) -> exp.Expr:
    return exp.Anonymous(this=name, expressions=[argument.copy() for argument in arguments])


def _untranslatable(error: SqlglotError) -> LoadError:
    return LoadError(
        f"The SQL cannot be translated for Spark: {str(error).splitlines()[0]}. "
        "Reword that part, or write Spark SQL and set `dialect: spark`."
    )
