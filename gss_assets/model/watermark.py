"""Watermarks: text that keeps every digit, ordered by its declared type."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal, InvalidOperation
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from gss_assets.errors import InputError
from gss_assets.model.spec import Name, Spec

TYPES = ("timestamp", "date", "string", "long", "double", "decimal", "boolean", "rowversion")
_ALIASES = {"float": "double", "bool": "boolean"} | dict.fromkeys(("byte", "short", "int", "integer", "bigint"), "long")
_TIMESTAMP = re.compile(r"(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d)?)(?:\.(\d+))?)? ?(Z|[+-]\d\d(?::?\d\d)?)?")
_EXAMPLES = {
    "timestamp": "2026-04-15T08:57:41.123",
    "date": "2026-04-15",
    "boolean": "true",
    "rowversion": "0x00000000000007D1",
}


def watermark_type(name: str) -> str:
    """The canonical name of a watermark type."""
    folded = name.strip().lower()
    canonical = "decimal" if folded.startswith("decimal") else _ALIASES.get(folded, folded)
    if canonical not in TYPES:
        raise InputError(f"{name!r} is not a watermark type. Use one of: {', '.join(TYPES)}.")
    return canonical


class WatermarkSpec(Spec):
    column: Name
    type: Annotated[str, AfterValidator(watermark_type)]
    """timestamp, date, string, long, double, decimal, boolean or rowversion."""
    lookback_minutes: int = Field(default=0, ge=0)
    """Read this far behind the watermark again, to catch late commits and ties."""
    chunk_rows: int | None = Field(default=None, ge=1)
    """Commit after about this many rows, so that a large load which fails goes on from there."""

    @model_validator(mode="after")
    def _lookback_needs_time(self) -> Self:
        if self.lookback_minutes and self.type not in ("timestamp", "date"):
            raise InputError(f"lookback_minutes needs a timestamp or date watermark, not {self.type}. Remove it.")
        return self


@dataclass(frozen=True)
class Watermark:
    """A bound. Build one with `Watermark.of`, which validates it."""

    type: str
    text: str

    @classmethod
    def of(cls, type_name: str, value: object) -> "Watermark":
        kind = watermark_type(type_name)
        try:
            mark = cls(kind, _as_text(kind, value))
            _ = mark.order
        except (ValueError, InvalidOperation, OverflowError):
            example = _EXAMPLES.get(kind, "1000")
            raise InputError(f"{value!r} is not a {kind} watermark. Give a value such as {example}.") from None
        return mark

    @property
    def order(self) -> Any:
        """Comparable with the `order` of any watermark of the same type."""
        if self.type == "timestamp":
            moment, fraction = _split_timestamp(self.text)
            # A difference, because shifting year 1 or 9999 to UTC can overflow.
            since = moment.replace(tzinfo=moment.tzinfo or UTC) - datetime(1970, 1, 1, tzinfo=UTC)
            return since, Decimal(f"0.{fraction or 0}")
        if self.type in ("long", "double", "decimal"):
            return _finite(self.text)
        if self.type == "rowversion":
            return int(self.text, 16)
        return self.text

    def is_after(self, other: "Watermark | None") -> bool:
        return other is None or bool(self.order > other.order)

    def minus(self, minutes: int) -> "Watermark":
        """This bound moved back by a lookback, spelled the same way."""
        if not minutes:
            return self
        moment, fraction = _split_timestamp(self.text)
        room = moment.replace(tzinfo=None) - datetime.min
        earlier = moment - min(timedelta(minutes=minutes), room)
        if self.type == "date":
            return Watermark("date", earlier.date().isoformat())
        spelled = earlier.isoformat()
        return Watermark("timestamp", spelled[:19] + (f".{fraction}" if fraction else "") + spelled[19:])


def _as_text(kind: str, value: object) -> str:
    if value is None or (isinstance(value, bool) and kind != "boolean"):
        raise ValueError
    if isinstance(value, bytes) and kind == "rowversion":
        value = "0x" + value.hex()
    text = value.isoformat() if isinstance(value, date) else str(value)
    if kind == "string":
        return text
    text = text.strip()
    if kind == "timestamp":
        return text.replace(" ", "T", 1).replace(" ", "")
    if kind == "date":
        moment, fraction = _split_timestamp(text)
        if moment.time() != datetime.min.time() or int(fraction or 0):
            raise ValueError
        return moment.date().isoformat()
    if kind == "boolean":
        if text.lower() not in ("true", "false", "1", "0"):
            raise ValueError
        return "true" if text.lower() in ("true", "1") else "false"
    if kind == "rowversion":
        number = int(text, 16 if text[:2].lower() == "0x" else 10)
        return "0x" + number.to_bytes(8, "big").hex().upper()
    exact = _finite(text)
    if kind == "long":
        if exact != exact.to_integral_value() or exact.adjusted() > 38:
            raise ValueError
        return str(int(exact))
    return format(exact, "f") if kind == "decimal" and abs(exact.adjusted()) < 1000 else text


def _finite(text: str) -> Decimal:
    number = Decimal(text)
    if not number.is_finite() or "_" in text or not text.isascii():
        raise ValueError
    return number


def _split_timestamp(text: str) -> tuple[datetime, str]:
    """Whole seconds and the fraction's digits: `datetime` would drop a seventh digit."""
    match = _TIMESTAMP.fullmatch(text)
    if match is None:
        raise ValueError(text)
    day, time, fraction, offset = match.groups()
    return datetime.fromisoformat(f"{day}T{time or '00:00'}{offset or ''}"), fraction or ""
