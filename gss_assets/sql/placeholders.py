"""The {date_from} and {date_to} of a query that takes a window, and other names in braces."""

import re
from collections.abc import Callable

from gss_assets.errors import InputError
from gss_assets.model.request import Window
from gss_assets.sql.tokens import PLACEHOLDER, Syntax

WINDOW_PLACEHOLDERS = {"date_from", "date_to"}
_IN_TEXT = re.compile(PLACEHOLDER)


def placeholders_in(query: str, syntax: Syntax) -> set[str]:
    """Those in its code and in its quoted text. A comment or a quoted name has none."""
    places = (token[0] for token in syntax.finditer(query) if token["text"] or token["placeholder"])
    return {name for place in places for name in _IN_TEXT.findall(place)}


def fill_placeholders(query: str, syntax: Syntax, value: Callable[[str, bool], str | None]) -> str:
    """`value` is given a placeholder's name and whether it is inside quoted text. None leaves it as it is."""

    def filled(token: re.Match[str]) -> str:
        if not (token["text"] or token["placeholder"]):
            return token[0]
        return _IN_TEXT.sub(lambda found: value(found[1], bool(token["text"])) or found[0], token[0])

    return syntax.sub(filled, query)


def takes_window(query: str, syntax: Syntax) -> bool:
    return placeholders_in(query, syntax) >= WINDOW_PLACEHOLDERS


def apply_window(query: str, syntax: Syntax, window: Window | None, owner: object) -> str:
    """`query` with its date placeholders filled. Refuses to leave any in."""

    def day(name: str, in_text: bool) -> str | None:
        if name not in WINDOW_PLACEHOLDERS:
            return None
        if window is None:
            raise InputError(
                f"The query of {owner} has date placeholders, so it needs a window. "
                "Give date_from (--from) and date_to (--to)."
            )
        return str(getattr(window, name)) if in_text else f"'{getattr(window, name)}'"

    return fill_placeholders(query, syntax, day)
