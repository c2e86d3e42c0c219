"""What a catalog says about a table."""

from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

ColumnKind = Literal["timestamp", "rowversion", "date", "boolean", "number", "decimal", "choice", "other"]


class TableId(NamedTuple):
    schema: str
    name: str

    def matches(self, pattern: str) -> bool:
        """By its name or by schema.name, in any letter case."""
        spellings = (self.name.casefold(), f"{self.schema}.{self.name}".casefold())
        return any(each == pattern.casefold() or fnmatchcase(each, pattern.casefold()) for each in spellings)


@dataclass
class FoundColumn:
    name: str
    kind: ColumnKind
    nullable: bool
    comment: str | None = None
    is_stamped: bool = False
    """The server sets it at every update."""
    doubt: str | None = None
    """Why its values cannot be trusted to rise with time, as the end of a sentence."""
    is_readable: bool = True
    read_as: str | None = None
    """An expression to read in its place, since some values do not fit its declared type."""


@dataclass
class FoundTable:
    id: TableId
    columns: list[FoundColumn]
    key: list[str] = field(default_factory=list)
    comment: str | None = None
    is_view: bool = False
    key_fault: str | None = None
    """Why the primary key does not tell its rows apart, as the end of a sentence."""
    is_restricted: bool = False
    """This user may not select all of its columns."""
    has_loose_types: bool = False
    """A column's type depends on its values."""
    notes: list[str] = field(default_factory=list)


class UnusableTable(Exception):
    """A table that cannot be a dataset. The message says why."""
