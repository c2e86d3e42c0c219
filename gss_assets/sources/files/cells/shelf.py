"""Where a file's columns wait while they are checked: in memory, and past a few megabytes on disk."""

import tempfile
import weakref
from collections.abc import Callable
from functools import cached_property, partial
from typing import IO

import pyarrow as pa

from gss_assets.errors import LoadError
from gss_assets.settings import current_settings

Shelved = Callable[[], pa.Array]
_MEMORY_BYTES = 16 * 2**20


class Shelf:
    """Keeps arrays, and gives for each a function that fetches it. Its file has no name, so none is left behind."""

    def __init__(self, *, in_memory: bool = False) -> None:
        self._room = float("inf") if in_memory else _MEMORY_BYTES

    def put(self, values: pa.Array) -> Shelved:
        if values.null_count == len(values):
            return partial(pa.nulls, len(values), values.type)
        self._room -= values.nbytes
        if self._room >= 0:
            return lambda: values
        batch = pa.record_batch([values], ["values"])
        try:
            start = self._file.seek(0, 2)
            with pa.ipc.new_stream(self._file, batch.schema) as writer:
                writer.write_batch(batch)
            self._file.flush()
        except OSError as error:
            raise LoadError(
                f"A large file needs room on this machine's disk while it is checked ({error}). "
                "Free some, or set GSS_STAGING_DIR to a folder on a larger disk."
            ) from error
        return partial(self._get, start, self._file.tell() - start)

    def _get(self, start: int, size: int) -> pa.Array:
        content = pa.allocate_buffer(size)
        self._file.seek(start)
        self._file.readinto(content)  # type: ignore[attr-defined]
        return pa.ipc.open_stream(content).read_next_batch().column(0)

    @cached_property
    def _file(self) -> IO[bytes]:
        settings = current_settings()
        # A notebook or `gss read` may have no home, and should not leave one behind.
        folder = settings.staging_dir or (settings.home / "staging" if settings.home.is_dir() else None)
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
        file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        # The raw file, since a buffer that a full disk refused would fail again.
        weakref.finalize(self, file.raw.close)
        return file
