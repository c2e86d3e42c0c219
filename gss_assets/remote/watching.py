"""Waits for a remote run to end, and cancels it when the step is cancelled or its time is up."""

import time
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NoReturn

from gss_assets.errors import Cancelled, LoadError, TimedOut
from gss_assets.model.clock import now, spell_duration
from gss_assets.model.outcome import Status
from gss_assets.remote.runs import JobService, RemoteRunFailed, RemoteRunUnlucky, RunState
from gss_assets.remote.transport import (
    CAPACITY_IS_FULL,
    LONGEST_PAUSE,
    Interrupted,
    Refused,
    RequestFailed,
    Unreachable,
)
from gss_assets.settings import current_settings


def time_limit(timeout_minutes: float | None) -> timedelta | None:
    """How long a run may last: the pipeline's own limit, or else the site's. None is no limit."""
    minutes = timeout_minutes or current_settings().remote_timeout_minutes
    return timedelta(minutes=minutes) if minutes else None


class RunWatcher:
    """Polls one run until it ends. When `until_end` raises, `final` is None if the run may be alive."""

    def __init__(
        self,
        service: JobService,
        remote_id: str,
        *,
        log: Callable[[str], None],
        on_state: Callable[[RunState], None] = lambda _: None,
        on_cancel: Callable[[], None] = lambda: None,
        least_pause: Callable[[], float] = lambda: 0,
        advice: str = "",
    ) -> None:
        """`least_pause` gives the seconds to leave between polls. `advice` ends an error that leaves the run alive."""
        self._least_pause = least_pause
        self._service, self._remote_id = service, remote_id
        self._log, self._on_state, self._on_cancel, self._advice = log, on_state, on_cancel, advice
        self._stop = service.client.stop
        self._name = f"{service.client.name} run {remote_id}"
        self._label: str | None = None
        self._unclear_since: float | None = None
        self._silent_since: float | None = None
        self.link = service.link(remote_id)
        self.seen_alive = False
        self.final: RunState | None = None

    def until_end(
        self, launched: datetime, limit: timedelta | None, *, first_pause: float | None = None, ours: bool = True
    ) -> RunState:
        """The run's final state. A run that is not `ours` is left alone when the step is cancelled."""
        try:
            state = self._poll(launched + limit if limit else None, first_pause and _choose_pause(first_pause))
        except BaseException as error:
            # Dagster's stock executors, and Ctrl-C, cancel with an exception that is no Exception.
            if ours and not isinstance(error, Exception):
                self._cancel(Status.CANCELED, "The step was cancelled.")
            raise
        if state is not None:
            return state
        if not self._stop.is_set():
            assert limit is not None
            why = f"It passed its time limit of {spell_duration(limit)} (timeout_minutes, GSS_REMOTE_TIMEOUT_MINUTES)."
            return self._cancel(Status.TIMED_OUT, why) or self._unconfirmed(TimedOut, why)
        if not ours:
            raise Cancelled(f"The step was cancelled while waiting for {self._name}, which goes on.")
        why = "The step was cancelled."
        return self._cancel(Status.CANCELED, why) or self._unconfirmed(Cancelled, why)

    def failure(self, state: RunState) -> LoadError:
        """The error for a run that ended badly, with the service's own reasons."""
        assert state.ending is not None
        causes = self._causes() if state.ending == Status.FAILED else []
        unknown = "" if state.recognised else "That state is not known here, so it is no success."
        message = self._join_with_link(f"{self._name} ended {state.label}.", unknown, state.reason, *causes)
        if state.ending == Status.CANCELED and self._stop.is_set():
            return Cancelled(message)
        if state.ending == Status.TIMED_OUT:
            return TimedOut(message)
        may_pass = state.transient or CAPACITY_IS_FULL.search(message)
        return (RemoteRunUnlucky if may_pass else RemoteRunFailed)(message, state.ending)

    def _poll(self, deadline: datetime | None, pause: float | None) -> RunState | None:
        """The final state; None when the step is cancelled or the deadline passes."""
        doubts_end: float | None = None
        while not self._stop.wait(min(pause or 0, _seconds_until(deadline))):
            try:
                state = self._look()
            except Interrupted:
                break
            except Unreachable as error:
                self._tolerate_silence(error)
                pause = max(_choose_pause(error.retry_after), self._least_pause())
            except Refused as error:
                raise RemoteRunFailed(self._lost(error), Status.UNKNOWN) from None
            else:
                doubts_end = doubts_end or time.monotonic() + current_settings().remote_grace_seconds
                if state.ending and not (state.doubtful and time.monotonic() < doubts_end):
                    self.final = state
                    return state
                self._tolerate_unknown_state(state)
                pause = max(_choose_pause(state.retry_after), self._least_pause())
                if state.doubtful:
                    # A run that ended long ago has not passed its time limit.
                    self._stop.wait(pause)
                    pause = None
                    continue
            if not _seconds_until(deadline):
                break
        return None

    def _look(self) -> RunState:
        state = self._service.look(self._remote_id)
        self._silent_since = None
        self.seen_alive |= state.ending is None
        if state.link and state.link != self.link:
            self.link = state.link
            self._log(f"{self._name} is at {state.link}")
        if state.label != self._label:
            self._label = state.label
            note = "It may only not be visible yet." if state.doubtful else "" if state.ending else state.reason
            self._log(f"{self._name}: {state.label}. {note}".rstrip())
        self._on_state(state)
        return state

    def _tolerate_silence(self, error: Unreachable) -> None:
        if self._silent_since is None:
            self._silent_since = time.monotonic()
            self._log(f"No news of {self._name}; still trying. {error}")
        if time.monotonic() - self._silent_since >= current_settings().remote_outage_seconds:
            raise RemoteRunUnlucky(self._lost(error), Status.UNKNOWN) from None

    def _tolerate_unknown_state(self, state: RunState) -> None:
        self._unclear_since = None if state.recognised else self._unclear_since or time.monotonic()
        if self._unclear_since and time.monotonic() - self._unclear_since >= current_settings().remote_grace_seconds:
            stuck = f"{self._name} stays in a state that is not known here, {state.label!r}, so it is no success."
            raise RemoteRunFailed(self._join_with_link(stuck, state.reason, self._advice), Status.UNKNOWN)

    def _cancel(self, ending: Status, why: str) -> RunState | None:
        """The final state, or None when the service shows none in time. A run may still win the race and succeed."""
        self._log(f"Cancelling {self._name}. {why}")
        self._on_cancel()
        give_up = time.monotonic() + current_settings().remote_cancel_seconds
        client = self._service.client
        self._service.client = client.with_one_short_try(max(current_settings().remote_cancel_seconds / 2, 5))
        asked = False
        try:
            while True:
                asked = asked or self._ask_to_cancel()
                if (state := self._final_state()) is not None:
                    cut_short = state.ending == Status.CANCELED
                    self.final = replace(state, ending=ending, reason=why) if cut_short else state
                    return self.final
                if time.monotonic() >= give_up:
                    return None
                time.sleep(min(current_settings().poll_seconds, 2))
        finally:
            self._service.client = client

    def _ask_to_cancel(self) -> bool:
        try:
            self._service.cancel(self._remote_id)
        except RequestFailed:
            return False  # it may have ended, or not be visible yet: the next look tells
        return True

    def _final_state(self) -> RunState | None:
        try:
            state = self._look()
        except RequestFailed:
            return None
        return state if state.ending and not state.doubtful else None

    def _unconfirmed(self, kind: type[LoadError], why: str) -> NoReturn:
        waited = spell_duration(timedelta(seconds=current_settings().remote_cancel_seconds))
        raise kind(
            self._join_with_link(f"{self._name} had not stopped {waited} after it was told to.", why, self._advice)
        )

    def _causes(self) -> list[str]:
        try:
            return self._service.causes(self._remote_id)
        except RequestFailed:
            return []  # the run's own reason must still be told

    def _lost(self, error: RequestFailed) -> str:
        return self._join_with_link(
            f"Contact with {self._name} was lost, and it may still be running.", str(error), self._advice
        )

    def _join_with_link(self, first: str, *rest: str) -> str:
        link = f"See {self.link}" if self.link else ""
        return " ".join(filter(None, (first, *rest, link)))


def _choose_pause(retry_after: float | None) -> float:
    if retry_after is None:
        return current_settings().poll_seconds
    # Fabric sometimes says 0, which must not become a busy loop.
    return min(max(retry_after, min(current_settings().poll_seconds, 1)), LONGEST_PAUSE)


def _seconds_until(deadline: datetime | None) -> float:
    return LONGEST_PAUSE if deadline is None else max((deadline - now()).total_seconds(), 0)
