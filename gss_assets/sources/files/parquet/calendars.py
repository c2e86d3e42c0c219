"""Dates that Spark wrote in its legacy calendar, which is Julian before 15 October 1582."""

import re
from collections.abc import Mapping
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gss_assets.arrow_values import FIRST_GREGORIAN_DAY, FIRST_SAFE_TIMESTAMP_DAY
from gss_assets.model.clock import zone_named

_EPOCH = date(1970, 1, 1)
_DAY_MICROS = 86_400_000_000
_JULIAN_DAY_OF_EPOCH = 2_440_588
_SPARK = b"org.apache.spark."


def epoch_day(day: date) -> int:
    return (day - _EPOCH).days


def is_legacy(footer: Mapping[bytes, bytes], *, int96: bool) -> bool:
    version = footer.get(_SPARK + b"version")
    if version is None:
        return False
    key, corrected_from = (b"legacyINT96", b"3.1.0") if int96 else (b"legacyDateTime", b"3.0.0")
    return version < corrected_from or _SPARK + key in footer


def _writer_zone(footer: Mapping[bytes, bytes]) -> tzinfo:
    name = footer.get(_SPARK + b"timeZone", b"UTC").decode()
    # Java also names a zone by its offset.
    if fixed := re.fullmatch(r"Z|(?:GMT|UTC?)?([-+])(\d\d?):?(\d\d)?", name):
        span = timedelta(hours=int(fixed[2] or 0), minutes=int(fixed[3] or 0))
        return timezone(-span if fixed[1] == "-" else span)
    return zone_named(name)


def rebase(values: pa.Array, footer: Mapping[bytes, bytes]) -> pa.Array:
    """The same calendar days and clock times, in the Gregorian calendar that Arrow uses."""
    if pa.types.is_date32(values.type):
        numbers, limit = values.cast(pa.int32()), epoch_day(FIRST_GREGORIAN_DAY)
    elif pa.types.is_timestamp(values.type) and values.type.tz:
        values = values.cast(pa.timestamp("us", values.type.tz))
        numbers, limit = values.cast(pa.int64()), epoch_day(FIRST_SAFE_TIMESTAMP_DAY) * _DAY_MICROS
    else:
        return values
    ancient = pc.less(numbers, limit).fill_null(False)
    old = numbers.filter(ancient).dictionary_encode()
    is_date = pa.types.is_date32(values.type)
    zone = UTC if is_date or not len(old) else _writer_zone(footer)
    new = [_rebase_day(each) if is_date else _rebase_instant(each, zone) for each in old.dictionary.to_pylist()]
    return pc.replace_with_mask(numbers, ancient, pa.array(new, numbers.type).take(old.indices)).cast(values.type)


def _rebase_day(day: int) -> int:
    if day >= epoch_day(FIRST_GREGORIAN_DAY):
        return day
    # Count from 1 March 4801 BC, so that the leap day ends each four years.
    days = day + _JULIAN_DAY_OF_EPOCH + 32_082
    years = (4 * days + 3) // 1461
    day_of_year = days - 1461 * years // 4
    months = (5 * day_of_year + 2) // 153
    first_of_month = np.datetime64((years - 4800 - 1970) * 12 + months + 2, "M").astype("datetime64[D]")
    return int(first_of_month.astype(np.int64)) + day_of_year - (153 * months + 2) // 5


def _rebase_instant(micros: int, zone: tzinfo) -> int:
    # Java's old library gives every instant before 1900 today's standard offset; the new one, local mean time.
    modern = datetime(2100, 1, 1, tzinfo=zone)
    day, clock = divmod(micros + _micros(modern.utcoffset()) - _micros(modern.dst()), _DAY_MICROS)
    local = _rebase_day(day) * _DAY_MICROS + clock
    wall = datetime(1970, 1, 1) + timedelta(microseconds=max(local, epoch_day(date(2, 1, 1)) * _DAY_MICROS))
    return local - _micros(zone.utcoffset(wall))


def _micros(span: timedelta | None) -> int:
    return (span or timedelta()) // timedelta(microseconds=1)
