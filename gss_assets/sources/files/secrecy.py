"""Which cells are left unread, and which no message may quote."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from gss_assets.model.column_policy import ColumnPolicy
from gss_assets.model.files import ReadOptions
from gss_assets.model.names import column_id

NOT_SHOWN = "not shown because of `exclude` or `mask`"


@dataclass(frozen=True)
class Secrecy:
    """A source's `exclude` and `mask`, as a reader asks about them. It is true when either names a column."""

    policy: ColumnPolicy = field(default_factory=ColumnPolicy)

    @classmethod
    def of(cls, options: ReadOptions) -> "Secrecy":
        return cls(options) if isinstance(options, ColumnPolicy) else cls()

    def __bool__(self) -> bool:
        return bool(self.policy.named)

    def excludes(self, column: str) -> bool:
        return bool(self) and self.policy.excludes(column)

    def hides(self, column: str, among: Iterable[str]) -> bool:
        return bool(self) and (self.excludes(column) or self.policy.masks(column) or self.hides_all(among))

    def hides_all(self, names: Iterable[str]) -> bool:
        """Whether `names` lack a secret column, which may then be misspelled, or they may be a row of data."""
        return bool(self) and not {column_id(name) for _, name in self.policy.named} <= set(map(column_id, names))
