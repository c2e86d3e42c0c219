"""The days that a report covers, cut into the columns of its calendars and charts."""

import math
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cached_property
from zoneinfo import ZoneInfo

from sqlalchemy import ColumnElement, Integer, case, literal_column

DEFAULT_DAYS = 30
LONGEST_DAYS = 3660
_MOST_COLUMNS = 45
COLUMN = literal_column("period_column", Integer)
"""For grouping by what `column_of` selects."""


@dataclass(frozen=True)
class Period:
    now: datetime
    days: int
    zone: ZoneInfo

    @property
    def today(self) -> date:
        return self.now.astimezone(self.zone).date()

    @property
    def days_per_column(self) -> int:
        return math.ceil(self.days / _MOST_COLUMNS)

    @cached_property
    def columns(self) -> list[tuple[date, date]]:
        """Each one's first and last day, oldest first. Only the oldest may be short."""
        ages = reversed(range(0, self.days, self.days_per_column))
        spans = ((min(age + self.days_per_column, self.days) - 1, age) for age in ages)
        return [(self.today - timedelta(first), self.today - timedelta(last)) for first, last in spans]

    @cached_property
    def labels(self) -> list[str]:
        return [f"{last:%a} {last}" if first == last else f"{first} to {last}" for first, last in self.columns]

    @cached_property
    def starts(self) -> list[datetime]:
        return [datetime.combine(first, time(), self.zone) for first, _ in self.columns]

    @property
    def since(self) -> datetime:
        return self.starts[0]

    def is_in(self, column: int, moment: ColumnElement[datetime]) -> ColumnElement[bool]:
        """The last column has no end, since a writer's clock may be ahead."""
        has_begun = moment >= self.starts[column]
        return has_begun if column == len(self.starts) - 1 else has_begun & (moment < self.starts[column + 1])

    def column_of(self, moment: ColumnElement[datetime]) -> ColumnElement[int]:
        """A moment's column, found by halving. Databases differ on dates and zones, but all can compare two times."""

        def among(low: int, high: int) -> ColumnElement[int]:
            if high - low == 1:
                return literal_column(str(low), Integer)
            middle = (low + high) // 2
            return case((moment < self.starts[middle], among(low, middle)), else_=among(middle, high))

        return among(0, len(self.starts)).label(COLUMN.name)
