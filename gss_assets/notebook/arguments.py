"""Reading what a notebook passes, where a widget gives every value as text and an absent one as ''."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from gss_assets.errors import InputError
from gss_assets.model.request import NO_ADVANCE, WINDOWED, Window

# In the order in which `window` takes them.
WINDOW_FIELDS = ("load_mode", "date_from", "date_to", "scope", "watermark_policy")
MISMATCH_ACTIONS = ("error", "warn", "ignore")


def optional(value: object) -> str | None:
    return None if value is None else str(value).strip() or None


def required(value: object, name: str) -> str:
    if (text := optional(value)) is None:
        raise InputError(f"{name} is required.")
    return text


def folded(value: object) -> str | None:
    return (text := optional(value)) and text.lower()


def optional_choice(value: object, name: str, choices: Collection[str]) -> str | None:
    return choice(value, name, choices) if optional(value) else None


def choice(value: object, name: str, choices: Collection[str]) -> str:
    if (word := folded(value)) is None or word not in choices:
        raise InputError(f"{name} is {value!r}. Use one of: {', '.join(choices)}.")
    return word


def whole_number(value: object, name: str, *, least: int | None = None) -> int | None:
    if (text := optional(value)) is None:
        return None
    try:
        number = int(text.removesuffix(".0"))
    except ValueError:
        raise InputError(f"{name} is {value!r}. Give a whole number.") from None
    if least is not None and number < least:
        raise InputError(f"{name} is {value!r}. Give {least} or more.")
    return number


def switch(value: object, name: str) -> bool:
    if isinstance(value, str):
        return choice(value, name, ("true", "false", "1", "0")) in ("true", "1")
    return bool(value)


def mapping(value: Mapping[str, Any] | str | None, name: str) -> dict[str, Any]:
    """A dictionary, given as one or as JSON text."""
    return dict(value) if isinstance(value, Mapping) else json.loads(json_text(value, name, dict) or "{}")


def json_text(value: object, name: str, kind: type) -> str | None:
    """A dictionary or a list as the JSON text to store. Text is kept as it was given."""
    try:
        text = optional(value) if isinstance(value, str | None) else json.dumps(value, sort_keys=True, default=str)
        if text is None or isinstance(json.loads(text), kind):
            return text
    except (TypeError, ValueError):
        pass
    raise InputError(f"{name} must be a {'list' if kind is list else 'dictionary'}, or one as JSON text.")


def window(
    load_mode: object, date_from: object, date_to: object, scope: object, watermark_policy: object
) -> Window | None:
    """The backfill that these arguments describe, if any."""
    mode, found = folded(load_mode), Window.of(_date_or_none(date_from), _date_or_none(date_to), folded(scope))
    if mode is not None and (mode == WINDOWED) != (found is not None):
        raise InputError("date_from and date_to go with load_mode 'windowed', and it needs both.")
    if found and folded(watermark_policy) not in (None, NO_ADVANCE):
        raise InputError(f"A windowed load never moves a watermark. Set watermark_policy to {NO_ADVANCE!r} or omit it.")
    return found


def _date_or_none(value: object) -> object:
    return optional(value) if isinstance(value, str) else value
