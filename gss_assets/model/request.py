"""What a caller asks of a run."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import Any, Final, Literal

from gss_assets.errors import InputError
from gss_assets.model.slices import Slices
from gss_assets.model.watermark import Watermark, WatermarkSpec

SCOPES: Mapping[str, tuple[str, ...]] = {
    "onpremise_to_bronze": ("bronze",),
    "onpremise_to_silver": ("bronze", "silver"),
    "onpremise_to_gold": ("bronze", "silver", "gold"),
    "bronze_to_silver": ("silver",),
    "bronze_to_gold": ("silver", "gold"),
    "silver_to_gold": ("gold",),
}
WINDOWED = "windowed"
REPAIR: Final = "repair"
"""The `load_mode` of a task that mends a table. Like a backfill, it is not the dataset's last load."""
NO_ADVANCE = "no_advance"
_FLAGS = ("force", "full_refresh", "is_for_other_date", "allow_deletes", "comparison", "is_backfill")


def parse_date(value: object, what: str) -> date:
    """A year-first date; month and day may have one digit."""
    if isinstance(value, date):
        return value.date() if isinstance(value, datetime) else value
    match = re.fullmatch(r"(\d{4})-(\d{1,2})-(\d{1,2})", str(value).strip())
    try:
        return date(*map(int, match.groups())) if match else date.fromisoformat(str(value))
    except ValueError:
        raise InputError(f"{what} is {value!r}, which is not a date. Write it as YYYY-MM-DD.") from None


def parse_days(value: str, today: date) -> list[date]:
    """The days of FIRST..LAST, both included."""
    start, _, end = value.partition("..")
    first, last = parse_date(start, "The range's first day"), parse_date(end, "The range's last day")
    if first > last:
        raise InputError(f"The range starts on {first}, after its end on {last}. Swap the two dates.")
    if last > today:
        raise InputError(f"The range ends on {last}, which is in the future. End it on {today} or earlier.")
    return [first + timedelta(days=passed) for passed in range((last - first).days + 1)]


@dataclass(frozen=True)
class Window:
    """A backfill of whole days, both ends included."""

    date_from: date
    date_to: date
    scope: str | None = None

    @classmethod
    def of(cls, date_from: object, date_to: object, scope: str | None = None) -> "Window | None":
        """The window that these arguments describe, or None when all are absent."""
        if not (date_from or date_to or scope):
            return None
        if not (date_from and date_to):
            raise InputError("A windowed load needs both ends: give date_from (--from) and date_to (--to).")
        first, last = parse_date(date_from, "date_from"), parse_date(date_to, "date_to")
        if first > last:
            raise InputError(f"The window starts on {first}, after its end on {last}. Swap the two dates.")
        if scope and scope not in SCOPES:
            raise InputError(f"{scope!r} is not a scope. Use one of: {', '.join(SCOPES)}.")
        return cls(first, last, scope or None)

    def covers(self, layer: str | None) -> bool:
        return self.scope is None or layer in SCOPES[self.scope]

    @property
    def assumes_complete_sources(self) -> bool:
        """Whether it rebuilds from a layer that it does not reload."""
        return not self.covers("bronze")

    def as_parameters(self) -> dict[str, str]:
        return {
            "load_mode": WINDOWED,
            "scope": self.scope or "onpremise_to_gold",
            "date_from": self.date_from.isoformat(),
            "date_to": self.date_to.isoformat(),
            "watermark_policy": NO_ADVANCE,
        }


@dataclass(frozen=True)
class RowSelection:
    """Rows above `lower` and up to `upper`, and within the window. Whatever is absent sets no limit."""

    watermark: WatermarkSpec | None = None
    lower: Watermark | None = None
    upper: Watermark | None = None
    window: Window | None = None
    window_column: str | None = None
    nothing: bool = False
    """No rows at all, only the columns."""
    null_in: str | None = None
    """Only the rows that have no value in this column."""
    or_null: bool = False
    """Also the rows that have no watermark."""
    columns: tuple[str, ...] = ()
    """The only ones that are needed. A source may give more."""
    slices: Slices | None = None


@dataclass(frozen=True)
class LoadRequest:
    snapshot_date: date
    window: Window | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)
    force: bool = False
    full_refresh: bool = False
    """Rebuild each table from its source."""
    is_for_other_date: bool = False
    """Its date is neither today nor that of the tick which launched it."""
    is_backfill: bool = False
    """It is one day of several, so it loads only per-day datasets and keeps the history that they hold."""
    allow_deletes: bool = False
    """Go on whatever share of a table would be deleted."""
    comparison: Literal["rows", "keys", "repair"] | None = None
    """Compare each table with its source instead of loading it. Only a repair writes."""

    @property
    def writes(self) -> bool:
        return self.comparison in (None, REPAIR)

    @property
    def identity(self) -> str:
        """Equal for two requests when a load made for one also serves the other."""
        window = self.window and [self.window.date_from, self.window.date_to]
        parts = [self.snapshot_date, window, dict(self.parameters), *(["full"] if self.full_refresh else [])]
        parts += filter(None, [self.comparison])
        return json.dumps(parts, sort_keys=True, default=str)

    def to_json(self) -> str:
        window = self.window and [self.window.date_from, self.window.date_to, self.window.scope]
        plain = {"snapshot_date": self.snapshot_date, "window": window, "parameters": dict(self.parameters)}
        return json.dumps(plain | {name: getattr(self, name) for name in _FLAGS}, sort_keys=True, default=str)

    @classmethod
    def from_json(cls, text: str) -> "LoadRequest":
        plain = json.loads(text)
        window = Window.of(*plain["window"]) if plain["window"] else None
        day = date.fromisoformat(plain["snapshot_date"])
        return cls(day, window, plain["parameters"], **{name: plain[name] for name in _FLAGS if name in plain})
