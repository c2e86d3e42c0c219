"""The {date_from} and {date_to} of a query that takes a window."""

import re

from gss_assets.errors import InputError
from gss_assets.model.request import Window

_WINDOW_PLACEHOLDER = re.compile(r"'\{(date_from|date_to)\}'|\{(date_from|date_to)\}")


def takes_window(query: str) -> bool:
    return "{date_from}" in query and "{date_to}" in query


def apply_window(query: str, window: Window | None, owner: object) -> str:
    """`query` with its date placeholders filled. Refuses to leave any in."""
    if window is None:
        if _WINDOW_PLACEHOLDER.search(query):
            raise InputError(
                f"The query of {owner} has date placeholders, so it needs a window. "
                "Give date_from (--from) and date_to (--to)."
            )
        return query

    def literal(match: re.Match[str]) -> str:
        day = getattr(window, match[1] or match[2]).isoformat()
        inside_text = not match[1] and query.count("'", 0, match.start()) % 2
        return str(day) if inside_text else f"'{day}'"

    return _WINDOW_PLACEHOLDER.sub(literal, query)
