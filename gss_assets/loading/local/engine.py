"""Reads a node's rows from wherever its contract says, and commits them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

from gss_assets.environment import Environment
from gss_assets.errors import LoadError
from gss_assets.lake.duckdb_session import DuckSession
from gss_assets.lake.frames import as_stream, to_pandas
from gss_assets.lake.plan import WritePlan
from gss_assets.lake.query import run_query
from gss_assets.lake.tables import Lake, LakeTable
from gss_assets.lake.writer import StagedWrite
from gss_assets.lifecycle.work import Work, WorkOrder
from gss_assets.loading.cdc import begin_increment
from gss_assets.loading.functions import Form, call_function
from gss_assets.loading.lake_load import (
    connection_of,
    describe_load,
    input_tables,
    load_of,
    parameters_of,
    query_fingerprint,
    selection_of,
    skip_appended_file,
    skip_unchanged_query,
    source_name,
    sql_of,
    write_plan,
)
from gss_assets.loading.local.landing import land
from gss_assets.loading.recovery import new_stamp, recovered_append
from gss_assets.model.files import DataflowSource, FileSource
from gss_assets.model.load import LoadSpec, SqlSource
from gss_assets.model.outcome import Outcome
from gss_assets.sources.databases.database import Database, RowSelection, open_source
from gss_assets.sql.duckdb_dialect import to_duckdb

if TYPE_CHECKING:
    import pyarrow as pa

    from gss_assets.sources.files.reader import FileData


class LocalEngine:
    def describe(self, order: WorkOrder, store: object) -> Mapping[str, Any]:
        return describe_load(order)

    def run(self, work: Work) -> "LocalWrite":
        return LocalWrite(work, load_of(work))


@dataclass(frozen=True)
class LocalWrite:
    """The sequence of a load. The Spark engine keeps it, and replaces the methods that read and stage rows."""

    work: Work
    load: LoadSpec
    _environment: ClassVar[Environment]

    def commit(self, environment: Environment) -> Outcome:
        object.__setattr__(self, "_environment", environment)
        lake = environment.lake
        table, source = lake.find(self.load.target), self.load.source
        if isinstance(source, SqlSource):
            return replace(self._from_database(lake, table, source), inputs=(source_name(source),))
        if source is not None:
            return self._from_files(lake, table, source)
        tables = input_tables(self.work, self.load, lake)
        outcome = self._from_sql(lake, table, tables) if self.load.sql else self._from_function(lake, table, tables)
        return replace(outcome, inputs=tuple(each.name for each in tables))

    def _from_database(self, lake: Lake, table: LakeTable | None, source: SqlSource) -> Outcome:
        work, load, spec = self.work, self.load, self.load.watermark
        if spec is None and (recovered := self._recovered(table)):
            return recovered
        increment, null_rows = begin_increment(work, spec, load.write, table) if spec else None, None
        connection = connection_of(work, source)
        with open_source(connection, source, parameters_of(work), work.request.window, work.stop) as database:
            if increment and increment.advances:
                null_rows = database.count_nulls(increment.spec.column)
                increment = increment.up_to(database.upper_bound(increment.spec), null_rows)
            rows = self._database_rows(database, source, selection_of(work, load.write, increment))
            plan = write_plan(work, load.target, load.write, increment)
            stamp = new_stamp(work, increment.lower, increment.upper) if increment else new_stamp(work)
            outcome = land(work, lake, plan, table, rows, stamp, database.close, self._staging)
        return increment.report(outcome, null_rows) if increment else outcome

    def _from_files(self, lake: Lake, table: LakeTable | None, source: FileSource | DataflowSource) -> Outcome:
        data = self._file_data(source)
        outcome = self._recovered(table, data.fingerprint)
        if outcome is None and self.load.write.mode == "append":
            outcome = skip_appended_file(self.work, table, data.fingerprint)
        outcome = outcome or self._land(lake, table, self._as_rows(data.table), data.fingerprint)
        warnings = (*data.warnings, *outcome.warnings)
        return replace(outcome, inputs=(data.lineage,), input_fingerprint=data.fingerprint, warnings=warnings)

    def _from_sql(self, lake: Lake, table: LakeTable | None, tables: list[LakeTable]) -> Outcome:
        work, load = self.work, self.load
        fingerprint = query_fingerprint(work, load, lake, tables) if load.skip_unchanged else None
        outcome = self._recovered(table)
        if outcome is None and fingerprint:
            outcome = skip_unchanged_query(work, table, fingerprint)
        if outcome is None:
            with self._query_rows(sql_of(work, load), tables) as rows:
                outcome = self._land(lake, table, rows)
        return replace(outcome, input_fingerprint=fingerprint)

    def _from_function(self, lake: Lake, table: LakeTable | None, tables: list[LakeTable]) -> Outcome:
        if recovered := self._recovered(table):
            return recovered
        result = call_function(self.work, self.load.python or "", tables, self._read)
        return self._land(lake, table, self._as_rows(result))

    def _database_rows(self, database: Database, source: SqlSource, selection: RowSelection) -> "pa.RecordBatchReader":
        return database.read(selection)

    def _file_data(self, source: FileSource | DataflowSource) -> "FileData":
        from gss_assets.sources.dataflow import read_entity
        from gss_assets.sources.files import read_source

        return read_source(self._environment, source) if isinstance(source, FileSource) else read_entity(source)

    @contextmanager
    def _query_rows(self, sql: str, tables: list[LakeTable]) -> Iterator["pa.RecordBatchReader"]:
        work, sql = self.work, to_duckdb(sql, self.load.dialect)
        with closing(DuckSession(work.raise_if_cancelled)) as session:
            yield run_query(session, sql, tables, work.request.snapshot_date, parameters_of(work))

    def _as_rows(self, data: Any) -> "pa.RecordBatchReader":
        return as_stream(data)

    def _staging(self, lake: Lake, plan: WritePlan, table: LakeTable | None, check: Callable[[], None]) -> StagedWrite:
        return StagedWrite(lake, plan, table, check)

    def _read(self, table: LakeTable, form: Form) -> Any:
        if form == "spark":
            raise LoadError(f"{self.load.python} takes Spark DataFrames. Set the pipeline's engine to spark.")
        rows = table.read(self.work.request.snapshot_date)
        return to_pandas(rows) if form == "pandas" else rows

    def _recovered(self, table: LakeTable | None, fingerprint: str | None = None) -> Outcome | None:
        return recovered_append(self.work, table, fingerprint) if self.load.write.mode == "append" else None

    def _land(
        self, lake: Lake, table: LakeTable | None, rows: "pa.RecordBatchReader", fingerprint: str | None = None
    ) -> Outcome:
        plan = write_plan(self.work, self.load.target, self.load.write, fingerprint=fingerprint)
        return land(
            self.work, lake, plan, table, rows, new_stamp(self.work, fingerprint=fingerprint), staging=self._staging
        )
