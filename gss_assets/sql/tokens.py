"""Finds parameters, names and the end of a statement in a user's SQL, without touching its quoted text."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from gss_assets.errors import LoadError, did_you_mean

_COMMON = r"""(?P<comment>--[^\n]*|/\*.*?\*/)|'(?:[^']|'')*'|"(?:[^"]|"")*"|\$(?P<name>[^\W\d]\w*)|[\w@#][\w@#$]*|\S"""
_BRACKETS = r"\[(?:[^\]]|\]\])*\]"
STANDARD_TOKENS = re.compile(_COMMON, re.DOTALL)
POSTGRESQL_TOKENS = re.compile(
    r"[Ee]'(?:[^'\\]|\\.|'')*'|(?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?P=tag)|" + _COMMON, re.DOTALL
)
SQLITE_TOKENS = re.compile(rf"{_BRACKETS}|`[^`]*`|{_COMMON}", re.DOTALL)
TSQL_TOKENS = re.compile(rf"{_BRACKETS}|(?i:\$(?:action|identity|partition|rowguid)\b)|{_COMMON}", re.DOTALL)
_NAME_PART = re.compile(r'"((?:[^"]|"")+)"|\[((?:[^\]]|\]\])+)\]|([^.]+)')


def prepare(query: str, syntax: re.Pattern[str], parameters: Mapping[str, Any], place: Callable[[Any], str]) -> str:
    """One statement, fit to be a subquery, with what `place` gives for the value of each $name."""
    tokens = [token for token in syntax.finditer(query) if not token["comment"]]
    code = [token for token in tokens if token[0] != ";"]
    if not code or any(code[0].start() < token.start() < code[-1].start() for token in tokens if token[0] == ";"):
        raise LoadError("A source `query` must be exactly one SELECT statement.")

    def fill(token: re.Match[str]) -> str:
        if (name := token["name"]) is None:
            return token[0]
        if name not in parameters:
            hint = did_you_mean(name, parameters)
            raise LoadError(f"The query uses ${name}, which has no value. Pass --param {name}=VALUE.{hint}")
        if isinstance(parameters[name], Mapping | list):
            raise LoadError(f"Parameter {name} is a list or a mapping, and SQL takes single values.")
        return place(parameters[name])

    return syntax.sub(fill, query[code[0].start() : code[-1].end()])


def name_parts(table: str) -> list[str]:
    """The steps of schema.table. A step that has a dot in it goes in quotes or brackets."""
    return [
        quoted.replace('""', '"') or bracketed.replace("]]", "]") or bare
        for quoted, bracketed, bare in _NAME_PART.findall(table)
    ]
