"""Rewrites `layer.table AT (VERSION => 3)`, which DuckDB cannot run on the views that stand for lake tables."""

import re
from collections.abc import Sequence

from gss_assets.errors import InputError
from gss_assets.sql.quoting import quote
from gss_assets.sql.tokens import name_parts, syntax_of

_CLAUSE = re.compile(r"AT \( VERSION = > (\d{1,18}) \)")
_CLAUSE_TOKENS = 7
_USAGE = "Read an earlier version as in FROM bronze.orders AT (VERSION => 3). `gss history` lists the versions."


def name_versions(sql: str) -> tuple[str, dict[str, tuple[str, int]]]:
    """The query with a name of its own for each earlier version, and the table and version that each name means."""
    tokens = [token for token in syntax_of("duckdb").finditer(sql) if not token["comment"]]
    words, named = [token[0] for token in tokens], {}
    for at in reversed(range(len(words))):
        ahead = " ".join(words[at : at + _CLAUSE_TOKENS]).upper()
        if not ahead.startswith(("AT ( VERSION = >", "AT ( TIMESTAMP = >")):
            continue
        clause, last = _CLAUSE.fullmatch(ahead), _end_of_table_name(words, at)
        if clause is None or last is None:
            raise InputError(_USAGE)
        first = last - (4 if words[last - 3 : last - 2] == ["."] else 2)
        parts = name_parts("".join(words[first : last + 1]))
        # The schema is what is renamed, so that columns can still be qualified by the table's name.
        view = [*parts[:-2], f"{parts[-2]}-at-version-{clause[1]}", parts[-1]]
        named[".".join(view)] = ".".join(parts), int(clause[1])
        renamed = " ".join([".".join(map(quote, view)), *words[last + 1 : at], ""])
        sql = sql[: tokens[first].start()] + renamed + sql[tokens[at + _CLAUSE_TOKENS - 1].end() :]
    return sql, named


def _end_of_table_name(words: Sequence[str], at: int) -> int | None:
    """An alias, with or without AS, may stand between the name and the clause."""
    return next((last for last in range(at - 1, max(at - 4, 1), -1) if words[last - 1] == "."), None)
