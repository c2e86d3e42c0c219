"""Cancelling a step that runs on a thread. A thread cannot be interrupted, so it is asked to stop."""

import threading
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass
class StepControl:
    stop: threading.Event = field(default_factory=threading.Event)
    try_to_abandon: Callable[[], bool] = lambda: True
    """Gives up on a step that has ignored `stop`. False means that it is at work that must not be cut short."""


current_step: ContextVar[StepControl] = ContextVar("current_step")


def step_control() -> StepControl:
    """The running step's control. Under Dagster's own executors nothing stops it: they raise inside the step."""
    return current_step.get(None) or StepControl()


def stop_event() -> threading.Event:
    """Set when the run is cancelled. A hand-written asset that waits should wait on this."""
    return step_control().stop
