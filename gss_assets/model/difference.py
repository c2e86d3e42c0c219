"""How a table differs from its source."""

from collections.abc import Mapping
from dataclasses import dataclass

from gss_assets.errors import LoadError


@dataclass(frozen=True)
class Example:
    kind: str
    """missing, extra or changed."""
    key: Mapping[str, str | None]
    """Its key as text or, in a table that has none, its first columns."""

    def __str__(self) -> str:
        return f"{self.kind} {spell_key(self.key)}"


@dataclass(frozen=True)
class Difference:
    missing: int = 0
    extra: int = 0
    changed: int = 0
    examples: tuple[Example, ...] = ()
    quarantined: int = 0
    """Rows of the source that the checks keep out of the table, and so are not missing."""

    @property
    def total(self) -> int:
        return self.missing + self.extra + self.changed


class Unverifiable(LoadError):
    """Nothing is wrong, but the table cannot be compared with its source."""


def spell_key(key: Mapping[str, str | None]) -> str:
    return ", ".join(f"{name}={'null' if text is None else text}" for name, text in key.items())
