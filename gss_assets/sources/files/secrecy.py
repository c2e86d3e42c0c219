"""Which cells are left unread, and which no message may quote."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from gss_assets.model.column_policy import ColumnPolicy
from gss_assets.model.names import column_id
from gss_assets.model.files import ReadOptions

NOT_SHOWN = "not shown because of `exclude` or `mask`"


@dataclass(frozen=True)
class Secrecy:
    """It is true when any column is excluded or masked."""

    policy: ColumnPolicy = field(default_factory=ColumnPolicy)

    @classmethod
    def of(cls, options: ReadOptions) -> "Secrecy":
        return cls(options) if isinstance(options, ColumnPolicy) else cls()

    def __bool__(self) -> bool:
        return bool(self.policy.exclude or self.policy.mask)

    def excludes(self, column: str) -> bool:
        return bool(self) and self.policy.excludes(column)

    def hides(self, column: str, among: Iterable[str]) -> bool:
        """A name that the file lacks may be a misspelling of any column's, so it hides them all."""
        return bool(self) and (self.excludes(column) or self.policy.masks(column) or self._missing(among) > 0)

    def hides_header(self, names: Iterable[str]) -> bool:
        """A row that names none of the secret columns may be data."""
        return bool(self) and self._missing(names) == self._missing(())

    def _missing(self, names: Iterable[str]) -> int:
        return len(set(map(column_id, (*self.policy.exclude, *self.policy.mask))) - set(map(column_id, names)))
