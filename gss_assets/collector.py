"""Spares the garbage collector work that can find nothing."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """For making many small objects and no cycles, as a plan or a sheet's rows are."""
    # Only the thread that will enable it again may disable it.
    if was_enabled := gc.isenabled():
        gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
