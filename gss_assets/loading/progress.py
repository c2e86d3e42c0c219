"""Tells how far a long load has got."""

import time
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

from gss_assets.errors import Cancelled
from gss_assets.model.clock import spell_duration
from gss_assets.polling import polling

INTERVAL_SECONDS = 10.0
Batch = TypeVar("Batch", bound=Sized)


@dataclass
class _Stage:
    name: str
    began: float
    last_told: float
    rows_told: int = 0
    rows: int = 0
    total: int | None = None


class LoadProgress:
    """A thread of its own does the telling, so that a load which is stuck says so too."""

    def __init__(self, log: Callable[[str], None], clock: Callable[[], float] = time.monotonic) -> None:
        self._log, self._clock = log, clock
        self.begin("Preparing")

    def begin(self, stage: str) -> None:
        now = self._clock()
        self._stage = _Stage(stage, now, now)

    def expect(self, rows: int) -> None:
        self._stage.total = rows

    def add(self, rows: int) -> None:
        self._stage.rows += rows

    def counted(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            self.add(len(batch))
            yield batch

    def shown(self, check_cancelled: Callable[[], None]) -> AbstractContextManager[None]:
        """A line at each interval while the block runs, and none afterwards."""

        def tell_unless_cancelled() -> None:
            # A cancel may give up on a load that is stuck, and end the run whose log this is.
            with suppress(Cancelled):
                check_cancelled()
                self.tell()

        return polling(tell_unless_cancelled, INTERVAL_SECONDS)

    def tell(self) -> None:
        """The rate is that since the stage's last line."""
        stage = self._stage
        now, rows = self._clock(), stage.rows
        took = spell_duration(timedelta(seconds=now - stage.began))
        if rows and now > stage.last_told:
            of, rate = f" of {stage.total:,}" if stage.total else "", (rows - stage.rows_told) / (now - stage.last_told)
            self._log(f"{stage.name}: {rows:,}{of} rows in {took}, now {rate:,.0f} a second.")
        else:
            self._log(f"{stage.name}: {took} so far.")
        stage.last_told, stage.rows_told = now, rows
