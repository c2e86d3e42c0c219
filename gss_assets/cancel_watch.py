"""Stops a call into native code or another process, which cannot look for a cancel by itself."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from gss_assets.errors import LoadError

_POLL_SECONDS = 0.2


@contextmanager
def interrupt_on_cancel(check: Callable[[], None], interrupt: Callable[[LoadError], None]) -> Iterator[None]:
    """While the block runs, a thread calls `interrupt` each time that `check` raises. It never does so afterwards."""
    done = threading.Event()

    def watch() -> None:
        while not done.wait(_POLL_SECONDS):
            try:
                check()
            except LoadError as reason:
                interrupt(reason)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
