"""The lake's type for a column of any driver, and the conversions that hold each value to it."""

import json
from collections import Counter
from datetime import UTC, date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import partial
from typing import Any
from uuid import UUID

import pyarrow as pa
import sqlalchemy as sa

from gss_assets.lake.values import TIMESTAMP, UNCONSTRAINED_DECIMAL, WALL_TIME, Convert, decimal_type, exact_decimal
from gss_assets.sources.databases.column_form import Form

_BYTES = (bytes, bytearray, memoryview)
_BY_PYTHON_TYPE = {
    bool: pa.bool_(),
    int: pa.int64(),
    float: pa.float64(),
    date: pa.date32(),
    **dict.fromkeys(_BYTES, pa.binary()),
}
_BY_DECLARED_TYPE = (
    (sa.Boolean, pa.bool_()),
    (sa.Integer, pa.int64()),
    (sa.Float, pa.float64()),
    (sa.Date, pa.date32()),
    ((sa.String, sa.Time, sa.Uuid, sa.JSON), pa.string()),
    ((sa.LargeBinary, sa.BINARY, sa.VARBINARY), pa.binary()),
)


def number_type(precision: int | None, scale: int | None) -> pa.DataType:
    """No scale, or one that no server declares, is a driver's way to say that it floats."""
    if not precision or scale is None or not -100 < scale <= 1000 or precision > 1000:
        return UNCONSTRAINED_DECIMAL
    return decimal_type(precision, scale)


def described_form(python_type: object, precision: int | None, scale: int | None) -> Form | None:
    """For a driver that describes columns by Python's types. Only a value tells whether a datetime has a zone."""
    if not isinstance(python_type, type) or python_type is datetime:
        return None
    return Form(
        number_type(precision, scale) if python_type is Decimal else _BY_PYTHON_TYPE.get(python_type, pa.string())
    )


def declared_form(declared: Any) -> Form | None:
    """For a type that SQLAlchemy read in the catalog."""
    kind = next((kind for classes, kind in _BY_DECLARED_TYPE if isinstance(declared, classes)), None)
    if kind is None and isinstance(declared, sa.Numeric):
        kind = number_type(declared.precision, declared.scale)
    return None if kind is None else Form(kind)


def converter(field: pa.Field, rounded: Counter[str]) -> Convert:
    """Arrow alone would cut 1.5 to an integer, and drop the time from a date."""
    kind = field.type
    if kind == UNCONSTRAINED_DECIMAL:
        return partial(_rounded, column=field.name, counts=rounded)
    if pa.types.is_decimal(kind):
        return lambda value: exact_decimal(_number(value), kind)
    if pa.types.is_integer(kind):
        return partial(_integer, limit=2 ** (kind.bit_width - 1))
    if pa.types.is_floating(kind):
        return _float
    converters: dict[pa.DataType, Convert] = {
        TIMESTAMP: _instant,
        WALL_TIME: _wall_time,
        pa.date32(): _date,
        pa.bool_(): lambda value: bool(_one_of(value, 0, 1)),
        pa.binary(): lambda value: bytes(_instance(value, *_BYTES)),
        pa.string(): _text,
    }
    return converters.get(kind, _one_of)


def _one_of(value: Any, *allowed: Any) -> Any:
    if value not in allowed:
        raise ValueError(value)
    return value


def _instance(value: Any, *classes: type) -> Any:
    if not isinstance(value, classes):
        raise ValueError(value)
    return value


def _number(value: Any) -> Decimal:
    return Decimal(repr(value) if isinstance(value, float) else _instance(value, Decimal, int, str))


def _rounded(value: Any, column: str, counts: Counter[str]) -> Decimal:
    kind, number = UNCONSTRAINED_DECIMAL, _number(value)
    kept = Context(kind.precision, ROUND_HALF_UP).quantize(number, Decimal(1).scaleb(-kind.scale))
    counts[column] += kept != number
    return exact_decimal(kept, kind)


def _integer(value: Any, limit: int) -> int:
    number = int(_instance(value, int, Decimal, float))
    if number != value or not -limit <= number < limit:
        raise ValueError(value)
    return number


def _float(value: Any) -> float:
    if isinstance(value, int):
        return float(_one_of(value, float(value)))
    return float(_instance(value, float, Decimal))


def _moment(value: Any) -> datetime:
    moment: datetime = datetime.fromisoformat(value) if isinstance(value, str) else _instance(value, datetime)
    return moment


def _instant(value: Any) -> datetime:
    moment = _moment(value)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _wall_time(value: Any) -> datetime:
    _one_of((moment := _moment(value)).tzinfo, None)
    return moment


def _date(value: Any) -> date:
    if type(value) is date:
        return value
    _one_of((moment := _moment(value)).time(), time())
    return moment.date()


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, default=_text)
    if isinstance(value, Decimal):
        return format(value, "f")
    # Any other object's text may be no more than its address.
    return str(_instance(value, int, float, date, time, timedelta, UUID))
