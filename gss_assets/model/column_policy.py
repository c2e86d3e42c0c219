"""Which columns of a source are never read, and which are stored only as a hash."""

from typing import Literal

from pydantic import Field

from gss_assets.model.names import column_id
from gss_assets.model.spec import Name, Spec


class ColumnPolicy(Spec):
    exclude: tuple[Name, ...] = ()
    """Columns that are never read."""
    mask: dict[Name, Literal["hash"]] = Field(default_factory=dict)
    """Columns that are stored as a hash, keyed by GSS_MASK_KEY."""

    @property
    def named(self) -> list[tuple[str, str]]:
        """Each column, after the key that names it."""
        return [*(("exclude", name) for name in self.exclude), *(("mask", name) for name in self.mask)]

    def excludes(self, column: str) -> bool:
        return column_id(column) in map(column_id, self.exclude)

    def masks(self, column: str) -> bool:
        return column_id(column) in map(column_id, self.mask)


EVERY_COLUMN = ColumnPolicy.model_construct()
