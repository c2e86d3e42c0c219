"""Dates as people write them: 2026-04-03, 03/04/2026, 3 de abril de 2026, Apr 3 2026, 46115."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gss_assets.sources.files.cells.bad_cells import Ambiguity, BadCells, CellRule, ColumnContext, WrongType
from gss_assets.sources.files.cells.grid import CellKind, Cells
from gss_assets.sources.files.cells.row_set import Mask, Positions
from gss_assets.sources.files.cells.text_bytes import Shapes, lengths_of, match_cells

_ORDER = Ambiguity("the day first", "the month first", "es-AR reads 03/04/2026 as 3 April, and en-US as 4 March")
_MONTH_NAMES = (
    "enero january",
    "febrero february",
    "marzo march",
    "abril april",
    "mayo may",
    "junio june",
    "julio july",
    "agosto august",
    "septiembre setiembre september sept",
    "octubre october",
    "noviembre november",
    "diciembre december",
)
_MONTHS = {
    spelling: number
    for number, names in enumerate(_MONTH_NAMES, start=1)
    for name in names.split()
    for spelling in (name, name[:3])
}
_WEEKDAY = re.compile(
    r"^(?:lun(?:es)?|martes|mi[eé](?:rcoles)?|jue(?:ves)?|vie(?:rnes)?|s[aá]b(?:ado)?|dom(?:ingo)?"
    r"|(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?)\.?,? "
)
_CLOCK = re.compile(
    r"(?:t|,? +)(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)? ?(?:([ap])\.? ?m\.?)? ?(z|utc|[-+]\d\d(?::?\d\d)?)?$"
)
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th|º|°)?"
_GAP = r"(?: del? | of |[-/., ]+)"
_FIXED_ORDER = tuple(
    re.compile(pattern)
    for pattern in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d{1,2}|[a-z]+)\2(?P<day>\d{1,2})",
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
        rf"{_DAY}{_GAP}?(?P<month>[a-z]+){_GAP}?{_YEAR}",
        rf"(?P<month>[a-z]+){_GAP}{_DAY}{_GAP}{_YEAR}",
    )
)
_OPEN_ORDER = re.compile(rf"(\d{{1,2}})([-/.])(\d{{1,2}})\2{_YEAR}")
_SERIAL = re.compile(r"[1-9]\d{0,6}(?:[.,]\d+)?")
_ISO = r"^[1-9]\d{3}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?$"
_ISO_WITH_OFFSET = r"^[1-9]\d{3}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?(?:Z|[-+]\d\d(?::?\d\d)?)$"
_LONGER_THAN_ISO = 27
_START_OF_1000 = (datetime(1000, 1, 1) - datetime(1970, 1, 1)) // timedelta(microseconds=1)
_PLAIN_CLOCK = r" (?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d$"
# Excel's rule: 29 is 2029 and 30 is 1930.
_CENTURY_PIVOT = 30
_PHANTOM_LEAP_DAY = 60
_FIRST_LONG_SERIAL = 100_000
_FOR_EVER = ((999, 12, 31), (999, 1, 1), (0, 12, 31), (0, 1, 1))


class DateReadings(NamedTuple):
    day_first: datetime | None
    month_first: datetime | None


def to_timestamps(cells: Cells, context: ColumnContext, *, days_only: bool = False) -> pa.Array:
    """Zone-less timestamps, or UTC ones where the cells give offsets; with `days_only`, the days as written."""
    if (stamps := _iso_timestamps(cells, days_only)) is not None:
        if days_only:
            return stamps.cast(pa.date32())
        _refuse_mixed_zones(cells, cells.filled & bool(stamps.type.tz), context)
        return stamps
    text, clocks = _at_midnight(cells.text)
    distinct = text.dictionary_encode()
    slots = distinct.indices.fill_null(0).to_numpy()

    def where(flags: list[bool]) -> Mask:
        return np.array(flags)[slots] & cells.filled  # type: ignore[no-any-return]

    readings = [read_date(text, context.epoch_1904) for text in distinct.dictionary.to_pylist()]
    day, month = (where([each[side] is not None for each in readings]) for side in (0, 1))
    if (bad := cells.filled & ~day & ~month).any():
        raise WrongType(bad, "is not a date")
    either = day & month & where([each.day_first != each.month_first for each in readings])
    day_first = _ORDER.settle(day & ~month, month & ~day, either, context.conventions.day_first, context)
    _warn_of_swaps(cells, day ^ month, either, context)
    values = [value for each in readings if (value := each.day_first if day_first else each.month_first)]
    if days_only:
        return pa.array([value.date() for value in values], pa.date32()).take(distinct.indices)
    zoned = where([value.tzinfo is not None for value in values])
    _refuse_mixed_zones(cells, zoned, context)
    stamps = pa.array(values, pa.timestamp("us", "UTC" if zoned.any() else None)).take(distinct.indices)
    return stamps if clocks is None else pc.add(stamps, clocks)


def _iso_timestamps(cells: Cells, days_only: bool) -> pa.Array | None:
    text = cells.text
    with suppress(pa.ArrowInvalid):
        # Arrow's parser allows one form for each length, so only the year can be amiss in the other cells.
        if match_cells(text.take(_one_of_each_length(cells)), _ISO).all():
            stamps = text.cast(pa.timestamp("us"))
            return stamps if pc.min(stamps).value >= _START_OF_1000 else None
        if not days_only and np.array_equal(Shapes(text).matching(_ISO_WITH_OFFSET), cells.filled):
            return text.cast(pa.timestamp("us", "UTC"))
    return None


def _one_of_each_length(cells: Cells) -> Positions:
    lengths = (lengths_of(cells.text) * cells.filled).clip(max=_LONGER_THAN_ISO)
    used = range(max(lengths.min(initial=_LONGER_THAN_ISO), 1), lengths.max(initial=0) + 1)
    return np.array([alike.argmax() for length in used if (alike := lengths == length).any()], np.intp)


def _at_midnight(text: pa.Array) -> tuple[pa.Array, pa.Array | None]:
    """The texts with 00:00:00 for a plain time of day, and those times. There are far fewer days than moments."""
    if not (timed := match_cells(text, _PLAIN_CLOCK)).any():
        return text, None
    raw, midnight = text.cast(pa.binary()), b"00:00:00"
    clocks = pc.if_else(timed, pc.binary_replace_slice(raw, 0, -len(midnight), b""), midnight)
    since = pc.binary_replace_slice(clocks, 0, 0, b"1970-01-01 ").cast(pa.string()).cast(pa.timestamp("us"))
    days = pc.if_else(timed, pc.binary_replace_slice(raw, -len(midnight), 2**31 - 1, midnight), raw)
    return days.cast(pa.string()), since.cast(pa.int64()).cast(pa.duration("us"))


def _refuse_mixed_zones(cells: Cells, zoned: Mask, context: ColumnContext) -> None:
    if context.tally.count("an offset", zoned) and (bare := cells.filled & ~zoned).any():
        reason = "has no UTC offset, and other cells of the column do"
        raise BadCells(bare, CellRule.ZONE, reason, "Write the whole column one way.")


def _warn_of_swaps(cells: Cells, one_reading: Mask, either: Mask, context: ColumnContext) -> None:
    """Excel under the wrong locale turns 03/04 into 4 March, and leaves 15/04 as text."""
    stored = cells.are(CellKind.DATE)
    if stored.any() and one_reading.any() and not either.any():
        days = pc.utf8_slice_codeunits(cells.text.filter(pa.array(stored)), 8, 10)
        if pc.max(days).as_py() <= "12":
            context.warnings.append(
                "has dates up to the 12th stored as dates, and later ones as text. "
                "Check that Excel did not swap day and month in the former."
            )


@lru_cache(maxsize=2**14)
def read_date(text: str, epoch_1904: bool = False) -> DateReadings:
    if _SERIAL.fullmatch(text):
        moment = _typed_serial(float(text.replace(",", ".")), epoch_1904)
        return DateReadings(moment, moment)
    text = _WEEKDAY.sub("", text.lower())
    clock = _CLOCK.search(text)
    written = text[: clock.start()] if clock else text
    if match := _OPEN_ORDER.fullmatch(written):
        first, _, second, year = match.groups()
        return DateReadings(_moment(year, second, first, clock), _moment(year, first, second, clock))
    for pattern in _FIXED_ORDER:
        if match := pattern.fullmatch(written):
            moment = _moment(match["year"], match["month"], match["day"], clock)
            return DateReadings(moment, moment)
    return DateReadings(None, None)


def from_serial(serial: float, epoch_1904: bool) -> datetime | None:
    """The moment that Excel shows for a number. Its 1900 calendar has a 29 February that never was."""
    epoch = datetime(1904, 1, 1) if epoch_1904 else datetime(1899, 12, 30)
    if not epoch_1904 and 0 <= serial < _PHANTOM_LEAP_DAY + 1:
        if not 1 <= serial < _PHANTOM_LEAP_DAY:
            return None
        serial += 1
    try:
        return epoch + timedelta(milliseconds=round(serial * 86_400_000))
    except OverflowError:
        return None


def _typed_serial(number: float, epoch_1904: bool) -> datetime | None:
    # 2026 is a year and 15.04 a day and a month, not moments in 1905 and 1900.
    if 1900 <= number <= 2100 or (number < 32 and number % 1):
        return None
    moment = from_serial(number, epoch_1904)
    # 202604 and 260403 are dates without separators. Centuries ahead, only a "for ever" such as 9999-12-31 is meant.
    if moment and number >= _FIRST_LONG_SERIAL and (moment.year % 1000, moment.month, moment.day) not in _FOR_EVER:
        return None
    return moment


def _moment(year: str, month: str, day: str, clock: re.Match[str] | None) -> datetime | None:
    full_year = int(year) + (0 if len(year) == 4 else 2000 if int(year) < _CENTURY_PIVOT else 1900)
    try:
        written = date(full_year, int(month) if month.isdigit() else _MONTHS.get(month, 0), int(day))
        return datetime.combine(written, _time_of_day(clock) if clock else time())
    except ValueError:
        return None


def _time_of_day(clock: re.Match[str]) -> time:
    hours, minutes, seconds, fraction, half, offset = clock.groups("")
    hour = int(hours)
    if half and hour <= 12:
        hour = hour % 12 + (12 if half == "p" else 0)
    zone = None
    if offset in ("z", "utc"):
        zone = UTC
    elif offset:
        span = timedelta(hours=int(offset[1:3]), minutes=int(offset[3:].lstrip(":") or 0))
        zone = timezone(-span if offset[0] == "-" else span)
    return time(hour, int(minutes), int(seconds or 0), int(fraction[:6].ljust(6, "0")), zone)
