"""A dataset that has `sql`."""

import hashlib
import json

from gss_assets.environment import Environment
from gss_assets.lake.tables import LakeTable
from gss_assets.lifecycle.work import Work
from gss_assets.model.request import RowSelection
from gss_assets.planning.dates import names_the_date
from gss_assets.sources.base import Readers, Rows, Source
from gss_assets.sources.lake_inputs import open_inputs
from gss_assets.sql.lineage import reads_more_than_the_lake, tables_read
from gss_assets.sql.placeholders import apply_window
from gss_assets.sql.tokens import syntax_of


class LakeQuery(Source):
    """A query over lake tables, each at the version that was its newest when the load began."""

    def __init__(self, work: Work, environment: Environment, readers: Readers) -> None:
        super().__init__(work, environment, readers)
        self.sql = apply_window(work.load.sql or "", syntax_of(work.load.dialect), work.request.window, work.node.key)
        self.tables = open_inputs(work, environment.lake, tables_read(self.sql, work.load.dialect))
        if work.load.skip_unchanged and not reads_more_than_the_lake(self.sql, work.load.dialect):
            self.checkpoint = "inputs"

    def read(self, selection: RowSelection) -> Rows:
        return self.rows_of(self.sql, self.tables)

    def rows_of(self, sql: str, tables: list[LakeTable]) -> Rows:
        work = self.work
        day, load = work.request.snapshot_date, work.load
        return self.readers.query_rows(sql, load.dialect, tables, day, work.parameters, load.parquet_date_fix)

    def referenced_tables(self) -> list[LakeTable]:
        """The other tables that its checks look values up in."""
        load = self.work.load
        names = (name for check in load.checks if (name := check.referenced_table))
        return [self.environment.lake.open(name) for name in names if name.lower() != load.target.lower()]

    def lineage(self) -> tuple[str, ...]:
        return tuple(table.name for table in self.tables)

    def fingerprint(self) -> str:
        load, day, parameters = self.work.load, self.work.request.snapshot_date, self.work.parameters
        if not load.write.rules.copy_per_day and not names_the_date(self.work.estate, load):
            del parameters["snapshot_date"]
        tables = (*self.tables, *self.referenced_tables())
        versions = {table.name: (table.data_version(), table.snapshot_as_of(day)) for table in tables}
        contract = {key: value for key, value in load.recipe().items() if key != "verify"}

        def digest(sql: str | None) -> str:
            content = json.dumps([contract | {"sql": sql}, parameters, versions], sort_keys=True, default=str)
            return hashlib.sha256(content.encode()).hexdigest()

        # A query that moves between YAML and a file may gain or lose a last line end, and is still the same.
        spellings = [digest(sql) for sql in (load.sql, contract["sql"], contract["sql"] + "\n")]
        last = self.work.last_load and self.work.last_load.input_fingerprint
        return last if last in spellings else spellings[0]
