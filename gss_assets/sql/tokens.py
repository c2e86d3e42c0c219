"""Finds parameters, names and the end of a statement in a user's SQL, without touching its quoted text."""

import re
from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise
from typing import Any

from gss_assets.errors import LoadError, did_you_mean

PLACEHOLDER = r"\{(?P<placeholder>[A-Za-z_]\w*)\}"
_NAME = r"[^\W\d]\w*"
_COMMENT_MARK = re.compile(r"/\*|\*/")
_NAME_PART = re.compile(r'"((?:[^"]|"")+)"|\[((?:[^\]]|\]\])+)\]|`((?:[^`]|``)+)`(?![^.])|([^.]+)')


class Syntax:
    """One dialect's tokens. Each is a match with at most one of the groups comment, text, name and placeholder.

    `name` is a parameter's. A quote or a comment that is never closed runs to the end.
    """

    def __init__(
        self,
        *,
        text: str,
        words: str,
        parameter: str = r"\$",
        line_comment: str = r"--[^\r\n]*",
        block_comment: str = r"/\*",
        nests_comments: bool = True,
    ) -> None:
        """`words` matches quoted names, and any other word that holds a character with a meaning of its own."""
        self._nests_comments = nests_comments
        self._token = re.compile(
            rf"(?P<comment>{line_comment}|{block_comment}.*)|(?P<text>{text})|{words}|{parameter}(?P<name>{_NAME})"
            rf"|{PLACEHOLDER}|\w[\w$]*|\S",
            re.DOTALL,
        )

    def finditer(self, sql: str) -> Iterator[re.Match[str]]:
        position = 0
        while token := self._token.search(sql, position):
            if token.lastgroup == "comment" and sql.startswith("/*", start := token.start()):
                token = self._token.match(sql, start, self._comment_end(sql, start))
                assert token
            yield token
            position = token.end()

    def sub(self, replacement: Callable[[re.Match[str]], str], sql: str) -> str:
        pieces, position = [], 0
        for token in self.finditer(sql):
            pieces += [sql[position : token.start()], replacement(token)]
            position = token.end()
        return "".join(pieces) + sql[position:]

    def _comment_end(self, sql: str, start: int) -> int:
        if not self._nests_comments:
            return end + 2 if (end := sql.find("*/", start + 2)) > 0 else len(sql)
        depth = 0
        for mark in _COMMENT_MARK.finditer(sql, start):
            depth += 1 if mark[0] == "/*" else -1
            if not depth:
                return mark.end()
        return len(sql)


def _quoted(opening: str, closing: str = "", *, backslash: bool = False) -> str:
    """A closing mark that is written twice closes nothing."""
    opening, closing = re.escape(opening), re.escape(closing or opening)
    plain = rf"[^{closing}\\]|\\." if backslash else f"[^{closing}]"
    return f"{opening}(?:{plain}|{closing}{closing})*+{closing}?"


_TEXT, _QUOTED_NAME = _quoted("'"), _quoted('"')
_ESCAPED_TEXT = _quoted("'", backslash=True)
STANDARD_TOKENS = Syntax(text=_TEXT, words=_QUOTED_NAME, nests_comments=False)
POSTGRESQL_TOKENS = Syntax(
    text=rf"[Ee]{_ESCAPED_TEXT}(?:[ \t]*[\r\n]\s*{_ESCAPED_TEXT})*|(?P<tag>\$(?:{_NAME})?\$).*?(?:(?P=tag)|\Z)|{_TEXT}",
    words=_QUOTED_NAME,
)
SQLITE_TOKENS = Syntax(
    # A double-quoted word that names no column is text there.
    text=f"{_TEXT}|{_QUOTED_NAME}",
    words=rf"\[[^\]]*\]?|{_quoted('`')}",
    line_comment=r"--[^\n]*",
    nests_comments=False,
)
TSQL_TOKENS = Syntax(
    text=_TEXT,
    words=rf"{_QUOTED_NAME}|{_quoted('[', ']')}|(?i:\$(?:action|identity|partition|rowguid)\b)|[\w@#][\w@#$]*",
)
MYSQL_TOKENS, MYSQL_TOKENS_WITHOUT_ESCAPES = (
    Syntax(
        text="|".join(_quoted(mark, backslash=has_escapes) for mark in "'\""),
        words=_quoted("`"),
        line_comment=r"(?:#|--(?!\S))[^\n]*",
        block_comment=r"/\*(?!M?!)",  # the server runs what is in the others
        nests_comments=False,
    )
    for has_escapes in (True, False)
)
ORACLE_TOKENS = Syntax(
    text=rf"[Nn]?[Qq]'(?:\[.*?\]|\{{.*?\}}|\(.*?\)|<.*?>|(?P<mark>[^\s\[{{(<]).*?(?P=mark))'|{_TEXT}",
    words=rf"{_QUOTED_NAME}|\w[\w$#]*",
    nests_comments=False,
)
_SPARK_TOKENS = Syntax(
    text="|".join(("[Rr]'[^']*'?", '[Rr]"[^"]*"?', _ESCAPED_TEXT, _quoted('"', backslash=True))),
    words=f"{_quoted('`')}|::",
    parameter=r"(?:\$\{?|:)",
)
_SYNTAXES = {
    "duckdb": POSTGRESQL_TOKENS,
    "mysql": MYSQL_TOKENS,
    "postgresql": POSTGRESQL_TOKENS,
    "spark": _SPARK_TOKENS,
    "sqlite": SQLITE_TOKENS,
    "sqlserver": TSQL_TOKENS,
}


def syntax_of(dialect: str) -> Syntax:
    """For a dataset's `dialect`, or a connection's `type`."""
    return _SYNTAXES.get(dialect, STANDARD_TOKENS)


def uses_parameter(query: str, syntax: Syntax, name: str) -> bool:
    return any((token["name"] or "").casefold() == name for token in syntax.finditer(query))


def line_at(query: str, position: int) -> int:
    return query.count("\n", 0, position) + 1


def code_tokens(query: str, syntax: Syntax) -> list[re.Match[str]]:
    """The query's tokens, without comments and semicolons."""
    return [token for token in syntax.finditer(query) if not token["comment"] and token[0] != ";"]


def second_statement(query: str, syntax: Syntax) -> int | None:
    """The line on which it starts, if there is one."""
    pairs = pairwise(code_tokens(query, syntax))
    between = ((syntax.finditer(query[first.end() : then.start()]), then) for first, then in pairs)
    return next((line_at(query, then.start()) for gap, then in between if any(mark[0] == ";" for mark in gap)), None)


def line_naming(table: str, query: str, syntax: Syntax) -> int | None:
    """The first line that has the table's name, quoted or not."""
    code, wanted = code_tokens(query, syntax), re.split(r"(\.)", table.casefold())
    words = [token[0].strip('"`').casefold() for token in code]
    starts = (at for at in range(len(words)) if words[at : at + len(wanted)] == wanted and words[at - 1] != ".")
    after_from = sorted(starts, key=lambda at: words[at - 1] not in ("from", "join"))
    return line_at(query, code[after_from[0]].start()) if after_from else None


def prepare(query: str, syntax: Syntax, parameters: Mapping[str, Any], place: Callable[[Any], str]) -> str:
    """One statement, fit to be a subquery, with what `place` gives for the value of each $name."""
    code = code_tokens(query, syntax)
    if not code or second_statement(query, syntax):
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
    """The steps of schema.table. A step that has a dot in it goes in quotes, brackets or backticks."""
    return [
        quoted.replace('""', '"') or bracketed.replace("]]", "]") or backticked.replace("``", "`") or bare
        for quoted, bracketed, backticked, bare in _NAME_PART.findall(table)
    ]
