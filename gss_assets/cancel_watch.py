"""Stops a call into native code or another process, which cannot look for a cancel by itself."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from gss_assets.errors import LoadError
from gss_assets.polling import polling

_POLL_SECONDS = 0.2


def interrupt_on_cancel(
    check: Callable[[], None], interrupt: Callable[[LoadError], None]
) -> AbstractContextManager[None]:
    """While the block runs, a thread calls `interrupt` each time that `check` raises. It never does so afterwards."""

    def watch() -> None:
        try:
            check()
        except LoadError as reason:
            interrupt(reason)

    return polling(watch, _POLL_SECONDS)
