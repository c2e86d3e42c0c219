"""DuckDB's SQL as Spark SQL."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.dialects import DuckDB
from sqlglot.errors import ErrorLevel, SqlglotError
from sqlglot.optimizer.annotate_types import annotate_types
from sqlglot.optimizer.qualify import qualify

from gss_assets.errors import LoadError
from gss_assets.sql.spark_equivalents import keep_meaning


@lru_cache(maxsize=512)
def to_spark(sql: str) -> str:
    try:
        return translate(sqlglot.parse_one(sql, read="duckdb"))
    except SqlglotError as error:
        raise _untranslatable(error) from None


def translate(query: exp.Expr, columns: Mapping[str, Mapping[str, str]] | None = None) -> str:
    """`columns` gives each table's column types, as Spark spells them. The result's column names may change."""
    refuse_times_of_day(query)
    if columns is not None:
        # DuckDB has already accepted the query, so what sqlglot cannot resolve is only left without types.
        with suppress(SqlglotError):
            query = _with_types(query, columns)
    # Innermost first, so that a rule which repeats an operand repeats the mended one.
    for node in reversed(list(query.walk())):
        if (mended := keep_meaning(node)) is not None:
            mended.type = node.type
            node.replace(mended)
    try:
        return query.sql("spark", unsupported_level=ErrorLevel.RAISE, comments=False)
    except SqlglotError as error:
        raise _untranslatable(error) from None


def refuse_times_of_day(query: exp.Expr) -> None:
    """sqlglot would make them timestamps, to which Spark gives today's date."""
    if any(kind.is_type(exp.DType.TIME, exp.DType.TIMETZ) for kind in query.find_all(exp.DataType)):
        raise LoadError(
            "The SQL uses the type TIME, which Spark lacks. Format the time as text, or use its hour and minute."
        )


def _with_types(query: exp.Expr, columns: Mapping[str, Mapping[str, str]]) -> exp.Expr:
    """Only the family of each type matters, and sqlglot would let a decimal's digits outrank a float."""
    schema: dict[str, object] = {
        table: {name: exp.DataType.build(re.sub(r"\(.*?\)", "", kind), dialect="spark") for name, kind in kinds.items()}
        for table, kinds in columns.items()
    }
    resolved = qualify(query.copy(), "duckdb", schema=schema, validate_qualify_columns=False)
    for division in list(resolved.find_all(exp.Div)):
        if not isinstance(division.left.unnest(), exp.Interval):
            division.set("this", exp.cast(division.left, "double", copy=False))
    rules = {**DuckDB.EXPRESSION_METADATA, exp.Literal: {"annotator": _type_literal}}
    return annotate_types(resolved, schema, rules, dialect="duckdb")


def _type_literal(annotator: Any, literal: exp.Literal) -> None:
    """1.5 is a decimal in both engines, and a float to sqlglot."""
    DuckDB.EXPRESSION_METADATA[exp.Literal]["annotator"](annotator, literal)
    if literal.is_number and re.fullmatch(r"\d*\.\d*", literal.name):
        literal.type = exp.DataType(this=exp.DType.DECIMAL)


def _untranslatable(error: SqlglotError) -> LoadError:
    return LoadError(
        f"The SQL cannot be translated for Spark: {str(error).splitlines()[0]}. "
        "Reword that part, or write Spark SQL and set `dialect: spark`."
    )
