"""A dataset whose `source` names a connection."""

from functools import cached_property

from gss_assets.environment import Environment
from gss_assets.errors import InputError, did_you_mean
from gss_assets.lifecycle.work import Work
from gss_assets.model.load import SqlSource
from gss_assets.model.request import RowSelection
from gss_assets.model.watermark import Watermark, WatermarkSpec
from gss_assets.sources.base import Readers, Rows, Source
from gss_assets.sources.databases.database import Database, open_source


class DatabaseRows(Source):
    """A table or query of any registered database."""

    def __init__(self, work: Work, environment: Environment, readers: Readers) -> None:
        super().__init__(work, environment, readers)
        spec = work.load.source
        assert isinstance(spec, SqlSource)
        known = work.estate.connections
        if spec.connection not in known:
            hint = did_you_mean(spec.connection, known) or " Declare it under `connections` in a contract."
            raise InputError(f"There is no connection {spec.connection!r}.{hint}")
        self._spec, self._connection = spec, known[spec.connection]
        self.checkpoint, self.zone = "watermark" if work.load.watermark else "none", self._connection.timezone

    def read(self, selection: RowSelection) -> Rows:
        return self.readers.database_rows(self._database, selection, self._spec.partitions)

    def lineage(self) -> tuple[str, ...]:
        spec = self._spec
        return (f"{spec.connection}.{spec.table}" if spec.table else f"{spec.connection} (query)",)

    def extent(self, watermark: WatermarkSpec) -> tuple[Watermark | None, int]:
        null_rows = self._database.count_nulls(watermark.column)
        return self._database.upper_bound(watermark), null_rows

    @cached_property
    def _database(self) -> Database:
        work = self.work
        opening = open_source(self._connection, self._spec, work.parameters, work.request.window, work.stop)
        return self.opened.enter_context(opening)
