"""Quartz cron expressions: parsing, ticks in a time zone, and translation to five-field cron."""

import calendar
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from gss_assets.errors import InputError

_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_FIRST_YEAR, _LAST_YEAR = 1970, 2199
# No change of clocks has moved wall time further than this, the date line aside.
_LONGEST_SHIFT = timedelta(hours=3)


@dataclass(frozen=True)
class _Days:
    of_month: Callable[[int, int], list[int]]
    unix: tuple[str, str] | None
    """The two day fields of five-field cron, when it can say the same."""


@dataclass(frozen=True)
class Cron:
    seconds: tuple[int, ...]
    minutes: tuple[int, ...]
    hours: tuple[int, ...]
    months: tuple[int, ...]
    years: tuple[int, ...]
    days: _Days

    def next_after(self, moment: datetime, zone: ZoneInfo) -> datetime | None:
        """The first tick strictly after `moment`, in UTC."""
        return self._nearest(moment.astimezone(UTC), zone, forward=True)

    def last_until(self, moment: datetime, zone: ZoneInfo) -> datetime | None:
        """The last tick at or before `moment`, in UTC."""
        return self._nearest(moment.astimezone(UTC), zone, forward=False)

    def wall_time_until(self, moment: datetime, zone: ZoneInfo) -> datetime | None:
        """The time of day for which the last tick was set, even if a change of clocks moved it."""
        wall = moment.astimezone(zone).replace(tzinfo=None, microsecond=0)
        return next(self._wall_times(wall, forward=False), None)

    def as_unix(self) -> str | None:
        """The same ticks in Dagster's five fields, or None when they cannot say it."""
        if self.seconds != (0,) or self.days.unix is None or len(self.years) <= _LAST_YEAR - _FIRST_YEAR:
            return None
        if not any(self.days.of_month(2001, month) for month in self.months):
            return None
        day, weekday = self.days.unix
        return " ".join((_unix(self.minutes, 60), _unix(self.hours, 24), day, _unix(self.months, 12), weekday))

    def _nearest(self, moment: datetime, zone: ZoneInfo, *, forward: bool) -> datetime | None:
        # Wall time and real time disagree on order only around a change of clocks; search wider there.
        offsets = {(moment + shift).astimezone(zone).utcoffset() for shift in (-_LONGEST_SHIFT, _LONGEST_SHIFT)}
        margin = _LONGEST_SHIFT if len(offsets) > 1 else timedelta()
        wall = moment.astimezone(zone).replace(tzinfo=None, microsecond=0)
        found: list[datetime] = []
        for candidate in self._wall_times(wall - margin if forward else wall + margin, forward):
            found += [tick for tick in self._instants(candidate, zone) if (tick > moment) == forward]
            if found and (candidate >= wall + margin if forward else candidate <= wall - margin):
                break
        return (min if forward else max)(found, default=None)

    def _instants(self, wall: datetime, zone: ZoneInfo) -> list[datetime]:
        first, second = (wall.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1))
        hourly = len(self.hours) == 24
        if first <= second:
            # A repeated time of day ticks once; a schedule for every hour keeps its pace instead.
            return [first, second] if hourly and first != second else [first]
        if hourly:
            return []
        # A time that the clocks jumped over ticks when the jump ends.
        tick = second.replace(second=0)
        while tick.astimezone(zone).replace(tzinfo=None) < wall:
            tick += timedelta(minutes=1)
        return [tick]

    def _wall_times(self, start: datetime, forward: bool) -> Iterator[datetime]:
        step = 1 if forward else -1

        def reached(parts: tuple[int, ...]) -> bool:
            bound = start.timetuple()[: len(parts)]
            return parts >= bound if forward else parts <= bound

        for year in (year for year in self.years[::step] if reached((year,))):
            for month in (month for month in self.months[::step] if reached((year, month))):
                for day in (day for day in self.days.of_month(year, month)[::step] if reached((year, month, day))):
                    for hour in (hour for hour in self.hours[::step] if reached((year, month, day, hour))):
                        for minute in self.minutes[::step]:
                            for second in self.seconds[::step]:
                                if reached((year, month, day, hour, minute, second)):
                                    yield datetime.combine(date(year, month, day), time(hour, minute, second))


@lru_cache(maxsize=1024)
def parse_cron(expression: str) -> Cron:
    fields = expression.upper().split()
    try:
        if len(fields) not in (6, 7):
            raise ValueError(f"it has {len(fields)} fields, and Quartz takes 6 or 7, starting with seconds")
        second, minute, hour, day, month, weekday, year = (*fields, "*")[:7]
        if (day == "?") == (weekday == "?"):
            raise ValueError("exactly one of day of month and day of week must be '?'")
        return Cron(
            _values(second, "second", 0, 59),
            _values(minute, "minute", 0, 59),
            _values(hour, "hour", 0, 23),
            _values(month, "month", 1, 12, _MONTHS),
            _values(year, "year", _FIRST_YEAR, _LAST_YEAR),
            _days_of_week(weekday) if day == "?" else _days_of_month(day),
        )
    except ValueError as error:
        raise InputError(
            f"{expression!r} is not a Quartz cron expression: {error}. For 06:00 every day, write '0 0 6 * * ?'."
        ) from None


def _value(text: str, what: str, low: int, high: int, names: tuple[str, ...] = ()) -> int:
    if text in names:
        return names.index(text) + 1
    if not (text.isascii() and text.isdigit() and low <= int(text) <= high):
        raise ValueError(f"{what} {text!r} is not between {low} and {high}")
    return int(text)


def _values(field: str, what: str, low: int, high: int, names: tuple[str, ...] = ()) -> tuple[int, ...]:
    chosen: set[int] = set()
    for item in field.split(","):
        span, slash, step = item.partition("/")
        first, dash, last = span.partition("-")
        if span == "*" or (slash and not span):
            start, end = low, high
        else:
            start = _value(first, what, low, high, names)
            end = _value(last, what, low, high, names) if dash else high if slash else start
        if start > end and what == "year":
            raise ValueError(f"the years {span} run backwards")
        run = [*range(start, end + 1)] if start <= end else [*range(start, high + 1), *range(low, end + 1)]
        chosen.update(run[:: _value(step, f"{what} step", 1, high) if slash else 1])
    return tuple(sorted(chosen))


def _unix(values: tuple[int, ...], whole: int) -> str:
    if len(values) == whole:
        return "*"
    is_range = len(values) > 2 and values[-1] - values[0] == len(values) - 1
    return f"{values[0]}-{values[-1]}" if is_range else ",".join(map(str, values))


def _length(year: int, month: int) -> int:
    return calendar.monthrange(year, month)[1]


def _days_of_month(field: str) -> _Days:
    plain = [item for item in field.split(",") if not re.search("[LW]", item)]
    special = [_special_day(item) for item in field.split(",") if item not in plain]
    days = _values(",".join(plain), "day of month", 1, 31) if plain else ()

    def of_month(year: int, month: int) -> list[int]:
        picked = {*days, *(pick(year, month) for pick in special)}
        return sorted(day for day in picked if 1 <= day <= _length(year, month))

    return _Days(of_month, ("L", "*") if field == "L" else None if special else (_unix(days, 31), "*"))


def _special_day(item: str) -> Callable[[int, int], int]:
    match = re.fullmatch(r"(?:L(?:-(\d+))?|(\d+))(W?)", item)
    if match is None:
        raise ValueError(f"day of month {item!r} is none of L, L-3, LW and 15W")
    before_last = _value(match[1] or "0", "the offset from the last day", 0, 30)
    fixed = _value(match[2], "day of month", 1, 31) if match[2] else None

    def pick(year: int, month: int) -> int:
        last = _length(year, month)
        day = fixed or last - before_last
        if not match[3] or not 1 <= day <= last:
            return day
        weekday = calendar.weekday(year, month, day)
        if weekday == calendar.SATURDAY:
            return day - 1 if day > 1 else day + 2
        if weekday == calendar.SUNDAY:
            return day + 1 if day < last else day - 2
        return day

    return pick


def _days_of_week(field: str) -> _Days:
    nth = re.fullmatch(r"(\w+?)(?:L|#(\w+))", field)
    if nth is None:
        weekdays = _values("7" if field == "L" else field, "day of week", 1, 7, _WEEKDAYS)
        part, unix = slice(None), _unix(tuple(weekday - 1 for weekday in weekdays), 7)
    else:
        weekdays = (_value(nth[1], "day of week", 1, 7, _WEEKDAYS),)
        count = _value(nth[2], "the number after #", 1, 5) if nth[2] else 0
        part = slice(count - 1, count or None)
        unix = f"{weekdays[0] - 1}#{count}" if count else f"L{weekdays[0] - 1}"

    def of_month(year: int, month: int) -> list[int]:
        days = range(1, _length(year, month) + 1)
        return [day for day in days if date(year, month, day).isoweekday() % 7 + 1 in weekdays][part]

    return _Days(of_month, ("*", unix))
