"""A dataset whose `source` names a folder of files."""

from functools import cached_property

from gss_assets.model.files import FileSource
from gss_assets.model.request import RowSelection
from gss_assets.sources.base import Rows, Source
from gss_assets.sources.files.reader import FileData


class LatestFile(Source):
    """The latest version in a folder, which is known by its content."""

    checkpoint = "file"

    def fetch(self) -> FileData:
        spec = self.work.load.source
        assert isinstance(spec, FileSource)
        return self.readers.file_data(self.environment, spec)

    def read(self, selection: RowSelection) -> Rows:
        return self.readers.rows_of(self._data.table)

    def lineage(self) -> tuple[str, ...]:
        return (self._data.lineage,)

    def warnings(self) -> tuple[str, ...]:
        return self._data.warnings

    def fingerprint(self) -> str:
        return self._data.fingerprint

    @cached_property
    def _data(self) -> FileData:
        return self.fetch()
