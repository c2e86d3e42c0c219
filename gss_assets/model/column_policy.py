"""Which columns of a source are never read, and which are stored only as a hash."""

from typing import Literal

from pydantic import Field

from gss_assets.model.columns import name_key
from gss_assets.model.spec import Name, Spec


class ColumnPolicy(Spec):
    exclude: tuple[Name, ...] = ()
    """Columns that are never read."""
    mask: dict[Name, Literal["hash"]] = Field(default_factory=dict)
    """Columns that are stored as a hash, keyed by GSS_MASK_KEY."""

    def excludes(self, column: str) -> bool:
        return name_key(column) in map(name_key, self.exclude)

    def masks(self, column: str) -> bool:
        return name_key(column) in map(name_key, self.mask)
