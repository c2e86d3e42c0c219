"""Some values of the column that divides an incremental dataset's table."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal

SliceValue = date | Decimal | int | str
# Each is a literal in several statements, and beyond this many they cost more than most rebuilds.
MOST_SLICES = 20_000


@dataclass(frozen=True)
class Slices:
    column: str
    """As the query spells it."""
    values: tuple[SliceValue, ...]
    """In order."""
    has_null: bool = False

    def __len__(self) -> int:
        return len(self.values) + self.has_null
