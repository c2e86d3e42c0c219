"""A dataset whose `source` names a connection."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from functools import cached_property

from gss_assets.commit_log.stamp import Stamp
from gss_assets.commit_log.trail import Trail
from gss_assets.environment import Environment
from gss_assets.errors import InputError, LoadError, did_you_mean
from gss_assets.lake.columns import find_column
from gss_assets.lake.masking import under_policy
from gss_assets.lake.stored_columns import StoredColumns
from gss_assets.lake.values import UNCONSTRAINED_DECIMAL
from gss_assets.lifecycle.work import Work
from gss_assets.model.load import SqlSource
from gss_assets.model.names import column_id, lake_name
from gss_assets.model.request import RowSelection
from gss_assets.model.watermark import Watermark, WatermarkSpec
from gss_assets.sources.base import Readers, Rows, Source, spell_keys
from gss_assets.sources.databases.chunks import chunk_end
from gss_assets.sources.databases.database import Database, open_source


class DatabaseRows(Source):
    """A table or query of any registered database."""

    is_live = True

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
        self._last_read: Database | None = None
        self._newly_withheld: list[str] = []

    def read(self, selection: RowSelection) -> Rows:
        self._database.date_fix, self._last_read = self.work.load.parquet_date_fix, self._database
        self.unread_columns = [*self._database.unread_columns, *self._database.withheld_columns]
        self._newly_withheld = self._not_yet_reported(self._database.withheld_columns)
        self._refuse_upper_case_guids()
        if selection.columns:
            self._database.narrow(selection)
            return self.readers.database_rows(self._database, RowSelection(), None)
        return self.readers.database_rows(self._database, selection, self._spec.partitions)

    def warnings(self) -> tuple[str, ...]:
        if (database := self._last_read) is None:
            return ()
        unchecked = (
            f"`exclude` names {name!r}, which this user is not shown. Its grants cover only some columns, so the "
            "name could not be checked. Make sure that the table has no column which it should not."
            for name in self._newly_withheld
        )
        rounded = (
            f"{count} values of {column} were rounded to {UNCONSTRAINED_DECIMAL.scale} decimal places, as its type "
            "declares no precision. To choose the digits, cast it in a `query`: to numeric(p,s), or to text for all."
            for column, count in database.rounded.items()
            if count
        )
        return (*unchecked, *rounded, *database.warnings())

    def lineage(self) -> tuple[str, ...]:
        spec = self._spec
        return (f"{spec.connection}.{spec.table}" if spec.table else f"{spec.connection} (query)",)

    def extent(self, watermark: WatermarkSpec, lower: Watermark | None) -> tuple[Watermark | None, int]:
        null_rows = self._database.count_nulls(watermark.column)
        return self._database.upper_bound(watermark), null_rows

    def chunk_end(self, watermark: WatermarkSpec, lower: Watermark | None, upper: Watermark) -> Watermark | None:
        return chunk_end(self._database, watermark, lower, upper)

    def rows_without(self, watermark: WatermarkSpec, keys: Sequence[str]) -> str:
        # These rows are not being loaded, so a value of theirs that cannot be read must not fail the load.
        with suppress(LoadError), self._open() as database:
            rows = under_policy(database.read(RowSelection(null_in=watermark.column)), self._spec, self.zone)
            columns = {lake_name(name): name for name in rows.schema.names}
            shown = [columns[find_column(key, columns, "a key")] for key in keys] or rows.schema.names[:1]
            for batch in rows:
                return spell_keys(batch.select(shown))
        return ""

    def _not_yet_reported(self, names: Sequence[str]) -> list[str]:
        table = self.environment.lake.find(self.work.load.target) if names else None
        known = StoredColumns.of(table, self._spec).guarded
        return [name for name in names if column_id(name) not in known]

    def _refuse_upper_case_guids(self) -> None:
        """Refuse a table whose keys hold them: those would match nothing, and every row would be inserted again."""
        work, guids = self.work, set(map(column_id, self._database.guid_columns))
        keys = guids & set(map(column_id, work.load.write.keys))
        table = self.environment.lake.find(work.load.target) if keys and not work.request.full_refresh else None
        if table is None or next(Trail(table).loads(), Stamp("")).format > 1:
            return
        import pyarrow.compute as pc

        for batch in table.scan():
            for name in (name for name in batch.schema.names if name.casefold() in keys):
                if pc.any(pc.match_substring_regex(batch[name], "[A-F]")).as_py():
                    raise LoadError(
                        f"The key {name} of {table.name} holds GUIDs in upper case, and loads now give them in lower "
                        f"case, so it was left as it was. Run UPDATE ... SET {name} = lower({name}) on it and on the "
                        "tables that join to it, or rebuild it with --full-refresh."
                    )

    @cached_property
    def _database(self) -> Database:
        self.opened.callback(vars(self).pop, "_database", None)  # a later read connects again
        return self.opened.enter_context(self._open())

    def _open(self) -> AbstractContextManager[Database]:
        work = self.work
        return open_source(self._connection, self._spec, work.parameters, work.request.window, work.stop)
