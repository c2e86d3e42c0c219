"""Which lake tables, and which of their columns, a dataset's SQL reads."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from functools import lru_cache

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.lineage import lineage

from gss_assets.model.request import Window
from gss_assets.sql.placeholders import apply_window
from gss_assets.sql.references import References, UnreadableSql, duckdb_references, not_one_query
from gss_assets.sql.tokens import syntax_of

_ANY_WINDOW = Window(date(2000, 1, 1), date(2000, 1, 2))
_GENERATORS = {"range", "generate_series", "unnest", "explode", "posexplode", "inline", "json_each", "json_tree"}
_VOLATILE = re.compile(
    r"(get_)?current_(date|(local)?time(stamp)?)|localtime(stamp)?|now|today|ago|transaction_timestamp"
    r"|rand(n|om|str)?|uniform|shuffle|(gen_random_)?uuid(v\d)?|getenv|read_\w+"
)
_MOVING_DATES = ("now", "today", "tomorrow", "yesterday")


def tables_read(sql: str, dialect: str) -> tuple[str, ...]:
    """The lake tables that `sql` reads, each once whatever its letter case, spelled as in the query."""
    return _each_once(".".join(parts) for parts in _references(sql, dialect).tables if len(parts) > 1)


def tables_without_schema(sql: str, dialect: str) -> tuple[str, ...]:
    """The names that `sql` reads from and that are neither lake tables nor its own CTEs."""
    found = _references(sql, dialect)
    own = {name.lower() for name in found.ctes}
    return _each_once(parts[0] for parts in found.tables if len(parts) == 1 and parts[0].lower() not in own)


def reads_more_than_the_lake(sql: str, dialect: str) -> bool:
    """Whether `sql` may give other rows from the same lake tables, as when it reads a file, the clock or chance."""
    found = _references(sql, dialect)
    return bool(
        tables_without_schema(sql, dialect)
        or found.samples
        or any(name.lower() not in _GENERATORS for name in found.table_functions)
        or any(_VOLATILE.fullmatch(name.lower()) for name in found.functions)
    )


def _each_once(names: Iterable[str]) -> tuple[str, ...]:
    first: dict[str, str] = {}
    for name in names:
        first.setdefault(name.lower(), name)
    return tuple(first.values())


@lru_cache(maxsize=8192)
def _references(sql: str, dialect: str) -> References:
    """DuckDB reads its own dialect, since it accepts queries that sqlglot does not."""
    if dialect == "duckdb":
        return duckdb_references(_with_any_window(sql, dialect))
    query = parse_query(sql, dialect)
    tables = [table for table in query.find_all(exp.Table) if not table.find_ancestor(exp.Hint)]
    clocks = ["now" for cast in query.find_all(exp.Cast) if _is_moving_date(cast)]
    return References(
        [tuple(part.name for part in table.parts) for table in tables if table.name],
        [cte.alias for cte in query.find_all(exp.CTE)],
        [_function_name(table.this) for table in tables if isinstance(table.this, exp.Func)],
        [_function_name(function) for function in query.find_all(exp.Func)] + clocks,
        query.find(exp.TableSample) is not None,
    )


def _is_moving_date(cast: exp.Cast) -> bool:
    """Spark reads DATE 'today' and its like from the clock."""
    is_word = cast.this.is_string and cast.this.name.strip().lower().startswith(_MOVING_DATES)
    return bool(is_word and cast.to.is_type(*exp.DataType.TEMPORAL_TYPES))


def _function_name(function: exp.Func) -> str:
    return function.name if isinstance(function, exp.Anonymous) else function.sql_name()


def _with_any_window(sql: str, dialect: str) -> str:
    return apply_window(sql, syntax_of(dialect), _ANY_WINDOW, "a dataset")


def column_lineage(sql: str, dialect: str, schemas: Mapping[str, Sequence[str]]) -> dict[str, list[tuple[str, str]]]:
    """Each output column with the (table, column) pairs it is computed from, spelled as in `schemas`.

    Empty when the columns cannot be traced, since lineage is never a reason to fail a load.
    """
    known = {(table.lower(), name.lower()): (table, name) for table, names in schemas.items() for name in names}
    # A sqlglot schema cannot mix names of two and three parts.
    flat = {table: f"gss_table_{number}" for number, table in enumerate(schemas)}
    tables = {new: table.lower() for table, new in flat.items()}
    schema: dict[str, object] = {
        flat[table]: dict.fromkeys(names, "unknown") for table, names in schemas.items() if names
    }
    try:
        query = parse_query(sql, dialect)
        spelling = _spellings(query, [column for _, column in known.values()])
        rename_tables(query, flat)
        traced = lineage(None, query, schema=schema, dialect=dialect)
    except (SqlglotError, UnreadableSql, RecursionError):
        return {}
    found = {}
    for output, root in traced.items():
        leaves = [
            (tables.get(leaf.expression.name, ""), exp.to_column(leaf.name, dialect=dialect).name.lower())
            for leaf in root.walk()
            if isinstance(leaf.expression, exp.Table)
        ]
        found[spelling.get(output.lower(), output)] = sorted({known[leaf] for leaf in leaves if leaf in known})
    return found


def parse_query(sql: str, dialect: str) -> exp.Expr:
    try:
        statements = sqlglot.parse(_with_any_window(sql, dialect), dialect=dialect)
    except sqlglot.ParseError as error:
        first = error.errors[0] if error.errors else {}
        line = first.get("line") or 1
        raise UnreadableSql(
            f"The query cannot be parsed at its line {line}, near {first.get('highlight') or ''!r}. Check its syntax.",
            line,
        ) from error
    except sqlglot.TokenError as error:
        raise UnreadableSql("The query cannot be parsed. Look for a quote or a comment that is not closed.") from error
    except RecursionError:
        raise UnreadableSql("The query is nested too deeply to be parsed. Split it into steps with WITH.") from None
    queries = [statement for statement in statements if statement and not isinstance(statement, exp.Semicolon)]
    if len(queries) != 1 or not isinstance(queries[0], exp.Query | exp.Values | exp.Pivot):
        raise not_one_query(sql)
    return queries[0]


def _dotted_name(table: exp.Table) -> str | None:
    return ".".join(part.name for part in table.parts) if table.db and table.name else None


def _spellings(query: exp.Expr, columns: list[str]) -> dict[str, str]:
    """sqlglot folds letter case. A name is spelled as its outermost alias, or else as its table spells it."""
    aliases = [alias.alias for alias in query.find_all(exp.Alias)]
    return {name.lower(): name for name in [*columns, *reversed(aliases)]}


def rename_tables(query: exp.Expr, new_names: Mapping[str, str]) -> None:
    """Have the query read one-part names in place of the lake's dotted ones, whatever their letter case."""
    by_folded = {name.casefold(): new for name, new in new_names.items()}
    for table in list(query.find_all(exp.Table)):
        if new := by_folded.get((_dotted_name(table) or "").casefold()):
            alias = table.args.get("alias") or exp.TableAlias(this=table.this)
            for part, value in {"this": exp.to_identifier(new), "db": None, "catalog": None, "alias": alias}.items():
                table.set(part, value)
    for column in query.find_all(exp.Column):
        if ".".join(part.name.casefold() for part in column.parts[:-1]) in by_folded:
            column.set("db", None)
            column.set("catalog", None)
