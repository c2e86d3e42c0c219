"""How a column is selected, so that its values arrive exactly."""

from dataclasses import dataclass
from datetime import timedelta

import pyarrow as pa


@dataclass(frozen=True)
class Form:
    """A column's type, and the SQL for its value, in which {} is the column."""

    kind: pa.DataType
    """TIMESTAMP is an instant, in UTC if it comes with no zone. WALL_TIME is on the connection's clock."""
    template: str = "{}"
    is_number: bool = False
    tick: timedelta = timedelta(microseconds=1)
    """The least difference between two timestamps as the driver gives them."""

    def of(self, column: str) -> str:
        return self.template.replace("{}", column)
