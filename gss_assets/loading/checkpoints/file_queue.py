"""The files that one load has yet to read, in batches, and those that it could not."""

from collections import deque
from collections.abc import Callable, Iterable

import pyarrow as pa

from gss_assets.errors import Cancelled, GssError, LoadError, LockLost, TransientError, listed_names
from gss_assets.model.checks import ChecksFailed
from gss_assets.sources.files.each_file import EachFile, OpenedFile, shared_schema
from gss_assets.sources.files.errors import ConversionError, UnreadableFile
from gss_assets.sources.files.folders.entries import DroppedFile
from gss_assets.sources.files.folders.intake import in_order

_BATCH_FILES = 1000
_BATCH_BYTES = 16 * 2**20
# Finding the file that spoils a batch takes several tries, and when all do, the fault is in the contract.
_MOST_REFUSED = 20
_CAUSES_GIVEN = 5


class FileQueue:
    """A batch is one commit. One that fails is halved until the file at fault stands alone."""

    def __init__(self, source: EachFile, files: Iterable[DroppedFile] = ()) -> None:
        self._source, self._waiting = source, deque(files)
        self._opened: dict[str, OpenedFile] = {}
        self._suspects = self._refused = 0
        self._untried: list[str] = []
        self.bad: dict[str, GssError] = {}

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(self, files: Iterable[DroppedFile]) -> None:
        self._waiting = deque(in_order({file.name: file for file in (*self._waiting, *files)}.values()))

    def next_batch(self, stored: pa.Schema, belong_together: Callable[[str, str], bool]) -> list[OpenedFile]:
        """The next files that share their columns."""
        batch: list[OpenedFile] = []
        most, size, schema = (self._suspects + 1) // 2 or _BATCH_FILES, 0, None
        while self._waiting and len(batch) < most:
            file = self._waiting[0]
            if batch and (size + file.size > _BATCH_BYTES or not belong_together(batch[0].file.name, file.name)):
                break
            if opened := self._open(file, stored):
                if (schema := shared_schema(schema, opened.schema) if batch else opened.schema) is None:
                    break
                batch.append(opened)
                size += opened.size
            self._waiting.popleft()
        return batch

    def done(self, batch: Iterable[OpenedFile]) -> None:
        for opened in batch:
            del self._opened[opened.file.name]
            self._suspects = max(self._suspects - 1, 0)

    def blame(self, batch: list[OpenedFile], error: GssError) -> bool:
        """Whether the error is one that a file can cause, and the load may go on without that file."""
        is_ours = isinstance(error, TransientError | Cancelled | LockLost)
        if is_ours or not isinstance(error, LoadError | UnreadableFile | ConversionError):
            return False
        if len(batch) > 1:
            self._suspects = len(batch)
            self._waiting.extendleft(opened.file for opened in reversed(batch))
            return True
        self.done(batch)
        self.bad[batch[0].file.name], self._suspects, self._refused = error, 0, self._refused + 1
        if self._refused >= _MOST_REFUSED:
            self._untried, self._waiting = [file.name for file in self._waiting], deque()
        return True

    def failure(self, loaded: int) -> LoadError | None:
        """What the load ends with, if a file was bad."""
        if not self.bad:
            return None
        names, errors = list(self.bad), list(self.bad.values())
        causes = (
            str(error) if str(error).startswith(name) else f"{name}: {error}"
            for name, error in zip(names[:_CAUSES_GIVEN], errors, strict=False)
        )
        rest = f" {len(self._untried)} later files were not tried." if self._untried else ""
        advice = "" if self._source.spec.columns else " Where files disagree on a type, give the source a `schema`."
        message = (
            f"Could not load {listed_names(names)}; {loaded} other files were loaded.{rest} Mend each, or move it out "
            f"of the folder, and run again.{advice} {' '.join(causes)}"
        )
        if checked := next((error for error in errors if isinstance(error, ChecksFailed)), None):
            return ChecksFailed(message, checked.results)
        return (TransientError if all(isinstance(error, TransientError) for error in errors) else LoadError)(message)

    def _open(self, file: DroppedFile, stored: pa.Schema) -> OpenedFile | None:
        source = self._source
        source.work.raise_if_cancelled()
        try:
            earlier = self._opened.pop(file.name, None)
            opened = source.as_stored(earlier or source.open(file), stored)
        except (UnreadableFile, ConversionError, TransientError) as error:
            self.bad[file.name] = error
            return None
        self._opened[file.name] = opened
        return opened
