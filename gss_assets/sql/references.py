"""The names that a query mentions, and DuckDB's own parser for finding them."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from gss_assets.errors import InputError
from gss_assets.sql.quoting import literal

if TYPE_CHECKING:
    import duckdb

# The key of a call's arguments in the parser's tree, before and since DuckDB 2.
_ARGUMENTS = ("children", "arguments")


class UnreadableSql(InputError):
    """The text is not one query that can be parsed."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


@dataclass
class References:
    tables: list[tuple[str, ...]] = field(default_factory=list)
    """The steps of each name that it reads from, its own CTEs included."""
    ctes: list[str] = field(default_factory=list)
    table_functions: list[str] = field(default_factory=list)
    functions: list[str] = field(default_factory=list)
    """With the bare words that may be functions, such as current_date, and those that a call implies."""
    samples: bool = False


def not_one_query(sql: str) -> UnreadableSql:
    hint = " A PIVOT must list its values, as in ON year IN (2025, 2026)." if "pivot" in sql.lower() else ""
    return UnreadableSql(f"The SQL must be exactly one query, such as SELECT or WITH ... SELECT.{hint}")


def duckdb_references(sql: str) -> References:
    """What a query in DuckDB's dialect names. Nothing is bound or run, so the tables need not exist."""
    # As rows, since the tree of a long sum is deeper than Python's JSON reader goes.
    tree = f"json_tree(json_serialize_sql({literal(sql)}, skip_null := true, skip_empty := true))"
    with _parser().cursor() as cursor:
        entries = cursor.execute(f"SELECT id, parent, key, atom ->> '$' FROM {tree} ORDER BY id").fetchall()
    nodes: dict[int, dict[str, str]] = defaultdict(dict)
    places = {number: (parent, key) for number, parent, key, _ in entries}
    for _, parent, key, value in entries:
        nodes[parent][key] = value
    if (root := nodes[entries[0][0]]).get("error_type") == "parser":
        line = sql.encode()[: int(root.get("position") or 0)].count(b"\n") + 1
        raise UnreadableSql(
            f"The query cannot be parsed at its line {line}: {root['error_message']}. Check its syntax.", line
        )
    if [len(nodes[number]) for number, place in places.items() if place == (entries[0][0], "statements")] != [1]:
        raise not_one_query(sql)
    found = References()
    argument_counts = {parent: len(nodes[number]) for number, (parent, key) in places.items() if key in _ARGUMENTS}
    for number, (parent, key) in places.items():
        node = nodes[number]
        if node.get("type") == "BASE_TABLE":
            found.tables.append(tuple(node[s] for s in ("catalog_name", "schema_name", "table_name") if node.get(s)))
        elif "function_name" in node:
            is_read_from = nodes[parent].get("type") == "TABLE_FUNCTION"
            (found.table_functions if is_read_from else found.functions).append(node["function_name"])
            if node["function_name"].lower() == "age" and argument_counts.get(number, 0) < 2:
                found.functions.append("current_date")  # which it counts up to
        elif key == "column_names" and len(node) == 1 and node["0"].lower().startswith(("current_", "local")):
            found.functions.append(node["0"])
        elif "key" in node and places[places[parent][0]][1] == "cte_map":
            found.ctes.append(node["key"])
        found.samples |= key == "sample"
    return found


@cache
def _parser() -> "duckdb.DuckDBPyConnection":
    import duckdb

    return duckdb.connect(config={"threads": 1, "enable_external_access": False, "autoload_known_extensions": False})
