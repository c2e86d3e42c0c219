"""SQLite lets any column hold anything. These conversions hold each value to its column's declared type."""

import re
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

import pyarrow as pa

from gss_assets.lake.values import (
    TIMESTAMP,
    UNCONSTRAINED_DECIMAL,
    Convert,
    decimal_type,
    exact_decimal,
)

TEXT_ORDER = "CAST({} AS TEXT) COLLATE BINARY"
_DECIMAL = re.compile(r"(?:NUMERIC|DECIMAL|NUMBER|DEC) *\( *(\d+) *(?:, *(\d+) *)?\)")
_BOOLEANS = {0: False, 1: True, "false": False, "true": True, "f": False, "t": True}
_BY_WORD = (
    (r"DATETIME|TIMESTAMP", TIMESTAMP),
    (r"^DATE$", pa.date32()),
    (r"^BOOL|^BIT$", pa.bool_()),
    (r"CHAR|CLOB|TEXT|^TIME\b|JSON|INTERVAL", pa.string()),
    (r"INT", pa.int64()),
    (r"REAL|FLOA|DOUB", pa.float64()),
    (r"^(NUMERIC|DECIMAL|NUMBER|MONEY)$", UNCONSTRAINED_DECIMAL),
    (r"BINARY", pa.binary()),
)


def declared_type(declared: str) -> pa.DataType | None:
    """The lake's type for a declared one. None when that says nothing, as for a query's expressions."""
    declared = declared.upper().strip()
    if match := _DECIMAL.fullmatch(declared):
        return decimal_type(int(match[1]), int(match[2] or 0))
    return next((kind for pattern, kind in _BY_WORD if re.search(pattern, declared)), None)


def observed_type(storage_classes: set[str]) -> pa.DataType:
    """The type that holds everything that `typeof` found."""
    for name, kind in (("blob", pa.binary()), ("text", pa.string()), ("real", pa.float64()), ("integer", pa.int64())):
        if name in storage_classes:
            return kind
    return pa.null()


def converter(kind: pa.DataType, zone: ZoneInfo) -> Convert | None:
    if pa.types.is_decimal(kind):
        return partial(_decimal, kind=kind)
    converters: dict[pa.DataType, Convert] = {
        TIMESTAMP: partial(instant, zone=zone),
        pa.date32(): _date,
        pa.bool_(): _boolean,
        pa.string(): _text,
        pa.int64(): _integer,
        pa.float64(): _real,
        pa.binary(): _bytes,
    }
    return converters.get(kind)


def instant(value: Any, zone: ZoneInfo) -> datetime:
    """The moment that ISO text means. Numbers are refused: seconds, Julian days and 20260304 cannot be told apart."""
    if not isinstance(value, str):
        raise ValueError(value)
    moment = datetime.fromisoformat(value.strip())
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def _date(value: Any) -> date:
    moment = datetime.fromisoformat(value.strip()) if isinstance(value, str) else None
    if moment is None or moment.time() != time():
        raise ValueError(value)
    return moment.date()


def _decimal(value: Any, kind: pa.DataType) -> Decimal:
    if isinstance(value, bytes):
        raise ValueError(value)
    if isinstance(value, float):
        with suppress(ValueError):
            return exact_decimal(repr(value), kind)
        # SQLite keeps decimals as floats and promises 15 digits. Past those, 0.1 + 0.2 has only noise.
        value = f"{value:.15g}"
    return exact_decimal(value, kind)


def _boolean(value: Any) -> bool:
    found = _BOOLEANS.get(value.lower() if isinstance(value, str) else value)
    if found is None:
        raise ValueError(value)
    return found


def _text(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


def _integer(value: Any) -> int:
    if not isinstance(value, int):
        raise ValueError(value)
    return value


def _real(value: Any) -> float:
    if not isinstance(value, int | float) or float(value) != value:
        raise ValueError(value)
    return float(value)


def _bytes(value: Any) -> bytes:
    return value if isinstance(value, bytes) else str(value).encode()
