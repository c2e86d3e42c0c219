"""Cancelling a step that runs on a thread. A thread cannot be interrupted, so it is asked to stop."""

import threading
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass
class StepControl:
    stop: threading.Event = field(default_factory=threading.Event)
    let_go: Callable[[], bool] = lambda: True
    """Called when the step has ignored `stop`. False means that it is at work that must not be cut short."""


current_step: ContextVar[StepControl] = ContextVar("current_step")


def step_control() -> StepControl:
    """Under Dagster's own executors nothing sets it: they raise inside the step instead."""
    return current_step.get(None) or StepControl()


def stop_event() -> threading.Event:
    """Set when the run is cancelled. A hand-written asset that waits should wait on this."""
    return step_control().stop
