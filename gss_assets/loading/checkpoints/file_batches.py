"""The parts of `load: each`, for a load and for a comparison alike."""

from bisect import bisect_right
from functools import cached_property

import pyarrow as pa

from gss_assets.commit_log.loaded_files import LoadedFiles
from gss_assets.lake.plan import FileRows
from gss_assets.lake.tables import LakeTable
from gss_assets.loading.checkpoints.base import Checkpoint
from gss_assets.loading.checkpoints.file_queue import FileQueue
from gss_assets.model.file_lineage import file_lineage
from gss_assets.model.load import WriteSpec
from gss_assets.model.outcome import Outcome
from gss_assets.model.request import RowSelection
from gss_assets.sources.base import Source
from gss_assets.sources.files.each_file import EachFile, OpenedFile
from gss_assets.sources.files.folders.versions import natural_order


class FileBatches(Checkpoint):
    """What loading a folder and comparing it share: each part is a batch of files."""

    source: EachFile

    def __init__(self, source: Source, write: WriteSpec, table: LakeTable | None) -> None:
        super().__init__(source, write, table)
        # Any node's stamps count, since a dataset may have been renamed.
        self.files = LoadedFiles.of(self.trail.loads())
        self.queue = FileQueue(self.source)
        self.batch: list[OpenedFile] = []
        self.former_names: dict[str, str] = {}
        """Of files that were renamed, by their present ones."""
        self.inputs: dict[str, str] = {}

    def fix_bound(self) -> RowSelection | None:
        stored = self.table.schema if self.table and self.table.count() else pa.schema([])
        self.batch = self.source.chosen = self.queue.next_batch(stored, lambda a, b: self._place(a) == self._place(b))
        self.is_last_part = not self.queue
        return RowSelection() if self.batch else None

    def rows_of_batch(self) -> FileRows:
        names = tuple(opened.file.name for opened in self.batch)
        stored = (name for each in names for name in (each, self.former_names.get(each)) if name in self.files.by_name)
        later = self._names_in_order[self._place(names[0]) :] if self.write.keys else ()
        return FileRows(names, tuple(stored), tuple(later))

    def accept(self, outcome: Outcome) -> None:
        self.queue.done(self.batch)
        for opened in self.batch:
            self.inputs[opened.file.name] = file_lineage(opened.file.name, opened.digest)
            self.notes += opened.data.warnings

    def _place(self, name: str) -> int:
        """Among the files that the table keeps as they are. Only a merge cares: a later file's row outranks it."""
        if not self.write.keys:
            return 0
        return bisect_right(self._names_in_order, natural_order(name), key=natural_order)

    @cached_property
    def _names_in_order(self) -> list[str]:
        return sorted(self.files.by_name.keys() - self.former_names.values(), key=natural_order)
