"""Sets up a process that is about to import much, and may run loads on threads."""

import atexit
import faulthandler
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from gss_assets.collector import collector_paused

_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def prepare_process() -> None:
    # Dagster makes a great many objects that live for ever, and the collector would keep revisiting them.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # It would also go through them all at exit, several times over.
    atexit.unregister(gc.freeze)
    atexit.register(gc.freeze)
    # From numpy's import on, each of its idle threads would spin for a tenth of a second. This is 2**20 cycles.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    if sys.__stderr__ is not None and not faulthandler.is_enabled():
        # Should native code crash, say where.
        faulthandler.enable(sys.__stderr__)


@contextmanager
def lasting_imports() -> Iterator[None]:
    """For a process's first heavy imports, whose objects the collector then never visits."""
    with collector_paused():
        try:
            yield
        finally:
            if not gc.get_freeze_count():
                gc.freeze()
