"""What a contract says about a dataset for Dagster and its readers. None of it affects the rows that a load writes."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from gss_assets.errors import InputError
from gss_assets.model.spec import Name, Spec

# No wider than what Dagster takes, since it refuses a whole code location over one owner or tag.
_OWNER = re.compile(r"team:\S.*|\w[\w.%+-]*@[a-zA-Z0-9.-]+\.[a-zA-Z]{2,7}", re.ASCII)
_TAG_KEY = re.compile(r"([\w.-]{1,63}/)?[\w.-]{1,63}", re.ASCII)
_TAG_VALUE = re.compile(r"[\w.-]{0,63}", re.ASCII)
_TAG_SPELLING = "Use up to 63 unaccented letters, digits, `_`, `-` and `.`"


def _owner(owner: str) -> str:
    if not _OWNER.fullmatch(owner):
        raise InputError(f'Dagster does not take {owner!r} as an owner. Give an email address, or "team:NAME".')
    return owner


def _tags(tags: dict[str, str]) -> dict[str, str]:
    for key, value in tags.items():
        if key.startswith(("gss/", "dagster/")):
            raise InputError(f"The tag {key!r} has a prefix that gss-assets or Dagster keeps for itself. Rename it.")
        if not _TAG_KEY.fullmatch(key):
            raise InputError(f"Dagster does not take {key!r} as a tag's name. {_TAG_SPELLING}.")
        if not _TAG_VALUE.fullmatch(value):
            raise InputError(f"Dagster does not take {value!r} as the value of tag {key!r}. {_TAG_SPELLING}.")
    return tags


class ColumnNote(Spec):
    description: Name


class DatasetOptions(Spec):
    owners: tuple[Annotated[str, AfterValidator(_owner)], ...] = ()
    """Email addresses, or teams as "team:NAME"."""
    tags: Annotated[dict[str, str], AfterValidator(_tags)] = Field(default_factory=dict)
    columns: dict[Name, ColumnNote] = Field(default_factory=dict)
    """By column name, in any letter case."""
    automation: Literal["eager"] | None = None
    """`eager` runs it whenever a parent has new data."""
