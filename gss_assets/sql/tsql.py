"""SQL Server text: names, watermark literals, and using a user's query as a derived table."""

import re
from collections.abc import Iterator

from gss_assets.model.watermark import Watermark
from gss_assets.sql.tokens import TSQL_TOKENS, code_tokens

TEXT_ORDER = "{} COLLATE Latin1_General_BIN2"
"""Makes the text in {} sort by code point."""
_TIMESTAMP = re.compile(r"(\d{4}-\d\d-\d\d)(?:T(\d\d:\d\d)(:\d\d)?(?:\.(\d+))?)?(?:(Z)|([+-]\d\d):?(\d\d)?)?")


def quote_name(name: str) -> str:
    bare = name[1:-1].replace("]]", "]") if name.startswith("[") and name.endswith("]") else name
    return "[" + bare.replace("]", "]]") + "]"


def literal(mark: Watermark) -> str:
    """A literal that means the same under every language and DATEFORMAT.

    It is left untyped, so the server converts it to the column's own type: a datetime compared
    with a datetime2 value would be off by a fraction of a millisecond.
    """
    if mark.type == "timestamp" and (parts := _TIMESTAMP.fullmatch(mark.text)):
        day, minute, second, fraction, utc, offset_hours, offset_minutes = parts.groups()
        # datetime takes three digits at most, so Python's padding to six must go.
        digits = (fraction or "").rstrip("0")
        offset = f"{offset_hours}:{offset_minutes or '00'}" if offset_hours else utc or ""
        return f"'{day}T{minute or '00:00'}{second or ':00'}{'.' + digits.ljust(3, '0') if digits else ''}{offset}'"
    if mark.type == "date":
        return f"'{mark.text.replace('-', '')}'"
    if mark.type == "boolean":
        return "1" if mark.text == "true" else "0"
    if mark.type == "string":
        return "N'" + mark.text.replace("'", "''") + "'"
    return mark.text


def without_terminator(query: str) -> str:
    """The query without the semicolons and comments at its two ends."""
    code = code_tokens(query, TSQL_TOKENS)
    return query[code[0].start() : code[-1].end()] if code else ""


def select_from(query: str, columns: str, alias: str, condition: str | None = None) -> str:
    """`SELECT columns FROM (query) AS alias`, with the clauses that a derived table may not hold moved or dropped."""
    query = without_terminator(query)
    words = list(_outer_words(query))
    start, end, hints = 0, len(query), ""
    if words and words[0][0] == "WITH":
        start = next((position for word, position in words if word == "SELECT"), 0)
    at = dict(words)
    if "OPTION" in at:
        end, hints = at["OPTION"], f" {query[at['OPTION'] :]}"
    if "ORDER" in at and "TOP" not in at and "OFFSET" not in at:
        end = at["ORDER"]
    where = f" WHERE {condition}" if condition else ""
    return f"{query[:start]}SELECT {columns} FROM ({without_terminator(query[start:end])}) AS {alias}{where}{hints}"


def _outer_words(query: str) -> Iterator[tuple[str, int]]:
    depth = 0
    for token in TSQL_TOKENS.finditer(query):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if depth == 0 and token[0].isalpha():
            yield token[0].upper(), token.start()
