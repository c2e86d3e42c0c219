"""The type of a column of numbers: one that keeps every digit, with room for the next load's."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

import pyarrow as pa

from gss_assets.model.columns import MAX_PRECISION

_USUAL_SCALE = 18
_DOUBLE_DIGITS = 15
# Beyond a double's range. Such a number is not spelled out, since 1e999999999 would take a gigabyte.
_FARTHEST = 400


class NumberRange:
    """What the numbers seen so far need."""

    def __init__(self) -> None:
        self._types: set[type] = set()
        self._whole_digits = self._scale = 0
        self._past_bigint = False
        self.unlike_a_double: str | None = None
        """The place of the first number that a double would change."""

    def add(self, values: Sequence[Any], place: Callable[[int], str]) -> None:
        self._types.update(map(type, values))
        for at, number in enumerate(values):
            if number is None or type(number) is float:
                continue
            whole, _, fraction = (text := _spelled(number)).lstrip("-0").partition(".")
            if len(whole) > self._whole_digits:
                self._whole_digits = len(whole)
            if len(fraction) > self._scale:
                self._scale = len(fraction)
            if len(text) > _DOUBLE_DIGITS:
                self._past_bigint |= type(number) is int and not -(2**63) <= number < 2**63
                if self.unlike_a_double is None and not _is_a_double(Decimal(number)):
                    self.unlike_a_double = place(at)

    @property
    def type(self) -> pa.DataType | None:
        """None when no type holds them all."""
        room = MAX_PRECISION - self._whole_digits
        if float in self._types or self._scale > room:
            return None if self.unlike_a_double else pa.float64()
        if Decimal in self._types:
            return pa.decimal128(MAX_PRECISION, max(self._scale, min(_USUAL_SCALE, room)))
        return pa.decimal128(MAX_PRECISION, 0) if self._past_bigint else pa.int64()


def number_array(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    if pa.types.is_decimal(kind):
        return pa.array([None if each is None else _spelled(each) for each in values], pa.string()).cast(kind)
    if kind == pa.float64():
        values = [None if each is None else float(each) for each in values]
    return pa.array(values, kind)


def _spelled(number: int | Decimal) -> str:
    """With no exponent, and no zeros after the last decimal."""
    if not number:
        return "0"
    exact = Decimal(number)
    if not exact.is_finite() or abs(exact.adjusted()) > _FARTHEST:
        return "9" * _FARTHEST
    text = format(exact, "f")
    return text.rstrip("0").rstrip(".") if "." in text else text


def _is_a_double(number: Decimal) -> bool:
    """Whether a double is that number, or is printed as it."""
    return number.is_finite() and number in (Decimal(repr(float(number))), Decimal(float(number)))
