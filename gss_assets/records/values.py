"""The values that a record may hold."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID

import numpy as np


@dataclass(frozen=True)
class Flaw:
    """Stands for a value that cannot be stored. It is an error only in a column that is read."""

    problem: str
    """Follows the column's name in a message, and ends with the remedy."""
    spelling: str | None = None
    """By which `null_values` may name it."""


class Flawed(Exception):
    """Carries the problem of a `Flaw` out of a nested value."""


KINDS: dict[type, str] = {
    str: "text",
    bool: "a boolean",
    int: "a number",
    float: "a number",
    Decimal: "a number",
    dict: "an object",
    list: "a list",
    date: "a date",
    datetime: "a timestamp",
    bytes: "bytes",
}
_FAMILIES: dict[Any, type] = {
    Mapping: dict,
    list | tuple: list,
    bytes | bytearray: bytes,
    str: str,
    int: int,
    float: float,
}


def plain_value(value: Any) -> Any:
    """The value as None, a `Flaw`, or exactly one of the types of KINDS."""
    if value is None or type(value) in KINDS or isinstance(value, Flaw):
        return value
    if type(value).__name__ in ("NaTType", "NAType"):
        return None
    if isinstance(value, Enum):
        return plain_value(value.value)
    if isinstance(value, np.datetime64):
        return value.astype("datetime64[us]").item()
    if isinstance(value, np.number | np.bool_ | np.ndarray) and value.dtype.kind not in "mMc":
        return value.tolist()
    if isinstance(value, datetime):
        return datetime.combine(value.date(), value.timetz())
    if isinstance(value, UUID | time):
        return str(value)
    for family, plain in _FAMILIES.items():
        if isinstance(value, family):
            return plain(value)
    return Flaw(f"holds a {type(value).__name__}, which no column can. Convert it to text, a number, a list or a dict.")


def json_text(value: Any) -> str:
    """A value of a JSON file as JSON again, with every digit."""
    if isinstance(value, Flaw):
        raise Flawed(value.problem)
    if isinstance(value, dict):
        return "{" + ",".join(f"{json_text(key)}:{json_text(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(json_text, value)) + "]"
    if isinstance(value, Decimal):
        return format(value, "f") if -40 < value.adjusted() < 0 else str(value)
    return json.dumps(value, ensure_ascii=False)


def wrapped_list(document: Mapping[str, Any]) -> str | None:
    """The key, at any depth, of a list that may be the records of which the document is only the envelope."""
    for key, value in document.items():
        if isinstance(value, list) and all(isinstance(each, Mapping) for each in value):
            return str(key)
        if isinstance(value, Mapping) and (inner := wrapped_list(value)):
            return f"{key}.{inner}"
    return None
