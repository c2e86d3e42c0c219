"""An archive of the classes that Spark loads, which later JVMs map instead of parsing and verifying them again.

One run has its JVM list them, and leaves a process behind that makes the archive once the run has ended. That process
runs this file alone, so it imports only the standard library.

The JVM itself refuses an archive that is damaged, or that was made by another Java or from other jars.
"""

import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import IO

_RETRY_SECONDS = 7 * 24 * 3600
# Ten times the archive, since the lake and the metadata may be on the same disk.
_FREE_BYTES = 2 * 2**30
# Both must last as long as this process does.
_held_locks: list[IO[bytes]] = []
_makers: list[subprocess.Popen[bytes]] = []


class ClassArchive:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.file, self._list = folder / "classes.jsa", folder / "classes.txt"
        self._lock, self._log = folder / "lock", folder / "making.log"
        self._is_offered = self._is_listing = False

    def jvm_options(self) -> list[str]:
        """Those that use the archive, or else list the classes for one. None where neither can be done."""
        with suppress(OSError):
            if self.file.is_file():
                self._is_offered = True
                return [f"-XX:SharedArchiveFile={self.file}", "-XX:+VerifySharedSpaces", "-Xlog:cds*=off"]
            self._folder.mkdir(exist_ok=True)
            if self._is_due():
                _held_locks.append(self._locked(wait=False))
                self._is_listing = True
                return [f"-XX:DumpLoadedClassList={self._list}"]
        return []

    def jvm_started(self, command: list[str], *, is_sharing: bool) -> None:
        """`command` starts a JVM like that one: the same Java, class path and size of heap."""
        with suppress(OSError):
            if self._is_offered and not is_sharing:
                self.file.unlink()
            elif self._is_listing:
                maker, nowhere = [sys.executable, "-I", __file__, str(self._folder), *command], subprocess.DEVNULL
                _makers.append(
                    subprocess.Popen(maker, stdin=nowhere, stdout=nowhere, stderr=nowhere, start_new_session=True)
                )

    def make(self, command: list[str]) -> None:
        """Waits for the run that lists the classes to end. The archive gets its name only when it is whole."""
        unfinished = self._folder / "unfinished.jsa"
        with self._locked(wait=True) as lock:
            if self.file.exists() or not self._is_due():
                return
            # A JVM that is killed may leave half a line.
            classes = self._list.read_bytes().rpartition(b"\n")[0]
            (settled := self._folder / "archived.txt").write_bytes(classes + b"\n")
            dump = [*command, "-Xshare:dump", f"-XX:SharedClassListFile={settled}"]
            dump.append(f"-XX:SharedArchiveFile={unfinished}")
            try:
                with self._log.open("wb") as log:
                    subprocess.run(dump, stdout=log, stderr=log, cwd=self._folder, pass_fds=[lock.fileno()], check=True)
                unfinished.replace(self.file)
            finally:
                unfinished.unlink(missing_ok=True)

    def _is_due(self) -> bool:
        """Not soon after another try, so that an archive that cannot be made or used costs little."""
        was_tried = self._log.exists() and time.time() - self._log.stat().st_mtime < _RETRY_SECONDS
        return not was_tried and shutil.disk_usage(self._folder).free >= _FREE_BYTES

    def _locked(self, *, wait: bool) -> IO[bytes]:
        import fcntl

        lock = self._lock.open("ab")
        try:
            fcntl.flock(lock, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            lock.close()
            raise
        return lock


if __name__ == "__main__":
    os.nice(19)
    ClassArchive(Path(sys.argv[1])).make(sys.argv[2:])
