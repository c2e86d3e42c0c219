"""A thread that does something at intervals, beside a block of code."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def polling(poll: Callable[[], None], seconds: float) -> Iterator[None]:
    """While the block runs, a thread calls `poll` after each interval. It never does so afterwards."""
    done = threading.Event()

    def poll_until_done() -> None:
        while not done.wait(seconds):
            poll()

    thread = threading.Thread(target=poll_until_done, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
