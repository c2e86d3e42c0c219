"""A dataset whose `source` names a folder of files."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property

from gss_assets.model.file_lineage import file_name_in
from gss_assets.model.files import FileSource
from gss_assets.model.request import RowSelection
from gss_assets.sources.base import Rows, Source
from gss_assets.sources.files.folders.versions import FileVersion, list_versions, sorts_after
from gss_assets.sources.files.formats import family_of
from gss_assets.sources.files.reader import FileData


class LatestFile(Source):
    """The latest version in a folder, which is known by its content."""

    checkpoint = "file"

    def fetch(self) -> FileData:
        spec = self.work.load.source
        assert isinstance(spec, FileSource)
        return self.readers.file_data(self.environment, spec)

    def read(self, selection: RowSelection) -> Rows:
        return self.readers.rows_of(self._data.rows())

    def lineage(self) -> tuple[str, ...]:
        return (self._data.lineage,)

    def warnings(self) -> tuple[str, ...]:
        return self._data.warnings

    def fingerprint(self) -> str:
        return self._data.fingerprint

    def content_id(self) -> str:
        return self._data.lineage.rpartition(" ")[2] if self._folder else super().content_id()

    def passed_over(self, read: Sequence[str], last_load: datetime | None) -> list[str]:
        if (spec := self._folder) is None:
            return []
        names = [file_name_in(entry) for entry in (*read, self._data.lineage)]
        earlier = list_versions(self.environment.files_folder(spec.file), family_of(spec.format)).earlier
        return [
            path.name
            for path in earlier
            if path.name not in names
            if last_load is None
            or sorts_after(path, names[-2])
            or FileVersion.of(path).modified > last_load.timestamp()
        ]

    @property
    def _folder(self) -> FileSource | None:
        return spec if isinstance(spec := self.work.load.source, FileSource) else None

    @cached_property
    def _data(self) -> FileData:
        return self.fetch()
