"""A file's bytes: unpacked, and the same as when they were hashed."""

import gzip
import io
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from upath import UPath

from gss_assets.errors import InputError, TransientError
from gss_assets.sources.files.errors import UnreadableFile
from gss_assets.sources.files.folders.versions import FileVersion, data_files, sha256_of
from gss_assets.sources.files.formats import is_gzip

_BLOCK_BYTES = 2**20


class Content:
    """A file, or a folder of Parquet files, as it was at one moment. It keeps no bytes."""

    def __init__(self, version: FileVersion) -> None:
        self.path = version.path
        try:
            if version.has_changed():
                raise self._changed()
            self._state = self._present_state()
            self.digest = version.content_hash()
            self.refuse_change()
        except OSError as error:
            raise self._unopened(error) from error
        self.size = version.size

    def refuse_change(self) -> None:
        try:
            is_same = self._present_state() == self._state
        except FileNotFoundError:
            is_same = False
        if not is_same:
            raise self._changed()

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """Around any reading. What is wrong with a file that has changed may be only that."""
        try:
            try:
                yield
            except (InputError, OSError, UnicodeError):
                self.refuse_change()
                raise
            self.refuse_change()
        except OSError as error:
            raise self._unopened(error) from error

    def opener(self) -> "Opener":
        if self.size > _BLOCK_BYTES:
            return Opener(self.path, None)
        # A small file may be rewritten within one tick of its clock.
        if sha256_of([held := self.path.read_bytes()]) != self.digest:
            raise self._changed()
        return Opener(self.path, held)

    def _present_state(self) -> list[object]:
        self.path.fs.invalidate_cache()
        return [(str(file), *_marks(file.stat())) for file in data_files(self.path)]

    def _changed(self) -> TransientError:
        return TransientError(f"{self.path.name} changed while it was being read. Try again once it is written.")

    def _unopened(self, error: OSError) -> UnreadableFile:
        return UnreadableFile(f"{self.path} cannot be opened ({error}). Check that it exists and may be read.")


def _marks(stat: Any) -> tuple[object, ...]:
    """A copy may keep the size and the time of the file that it replaces, but on a local disk not these others."""
    others = (stat.st_ino, stat.st_ctime_ns) if isinstance(stat, os.stat_result) else ()
    return stat.st_size, stat.st_mtime, *others


class Opener:
    """Gives the unpacked bytes from their start, each time that it is called."""

    def __init__(self, path: UPath, held: bytes | None) -> None:
        self._path, self._held = path, held
        with self._stored() as file:
            self.is_packed = is_gzip(file.read(2))

    def __call__(self) -> BinaryIO:
        return io.BufferedReader(_Unpacked(self._path.name, self._stored())) if self.is_packed else self._stored()

    def blocks(self) -> Iterator[bytes]:
        with self() as file:
            yield from iter(lambda: file.read(_BLOCK_BYTES), b"")

    def _stored(self) -> BinaryIO:
        return self._path.open("rb") if self._held is None else io.BytesIO(self._held)


class _Unpacked(io.RawIOBase):
    """Names the file when it is damaged, whichever library is reading it."""

    def __init__(self, name: str, packed: BinaryIO) -> None:
        self._name, self._packed, self._file = name, packed, gzip.GzipFile(fileobj=packed)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return self._file.readinto(buffer)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            cause = "it ends early" if isinstance(error, EOFError) else "its gzip data is damaged"
            raise UnreadableFile(
                f"{self._name} is corrupt or was not copied whole ({cause}). Copy it again."
            ) from error

    def close(self) -> None:
        self._file.close()
        self._packed.close()
        super().close()
