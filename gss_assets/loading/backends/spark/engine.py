"""The local engine's sequence, with Spark reading, checking and writing the rows."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pyspark.sql import DataFrame, SparkSession

from gss_assets.environment import Environment
from gss_assets.lake.plan import WritePlan
from gss_assets.lake.tables import Lake, LakeTable
from gss_assets.lifecycle.work import Work, WorkOrder
from gss_assets.loading.backends.spark import jdbc
from gss_assets.loading.backends.spark.columns import FrameRows
from gss_assets.loading.backends.spark.query import query_rows
from gss_assets.loading.backends.spark.session import active_session
from gss_assets.loading.backends.spark.workspace import SparkWorkspace
from gss_assets.loading.backends.spark.writer import SparkStagedWrite
from gss_assets.loading.functions import Form
from gss_assets.loading.lake_load import describe_load, load_of, parameters_of
from gss_assets.loading.local.engine import LocalWrite
from gss_assets.model.files import DataflowSource, FileSource
from gss_assets.model.load import SqlSource
from gss_assets.model.outcome import Outcome
from gss_assets.sources.databases.database import Database, RowSelection

if TYPE_CHECKING:
    from gss_assets.sources.files.reader import FileData


@dataclass(frozen=True)
class SparkEngine:
    session: Callable[[], SparkSession] = active_session
    """Called only once a load has rows for Spark."""

    def describe(self, order: WorkOrder, store: object) -> Mapping[str, Any]:
        return describe_load(order)

    def run(self, work: Work) -> "SparkWrite":
        return SparkWrite(work, load_of(work), SparkWorkspace(self.session, work.raise_if_cancelled))


@dataclass(frozen=True)
class SparkWrite(LocalWrite):
    spark: SparkWorkspace

    def commit(self, environment: Environment) -> Outcome:
        with closing(self.spark), self.spark.errors():
            return super().commit(environment)

    def _database_rows(self, database: Database, source: SqlSource, selection: RowSelection) -> Any:
        if jdbc.reachable_by_jdbc(database):
            return jdbc.database_rows(self.spark, database, selection, source.partitions)
        self.work.log(
            f"Connection {source.connection} is local to this machine, so the driver reads it, as one stream."
        )
        return super()._database_rows(database, source, selection)

    def _file_data(self, source: FileSource | DataflowSource) -> "FileData":
        from gss_assets.loading.backends.spark.parquet import parquet_data

        data = parquet_data(self.spark, self._environment, source) if isinstance(source, FileSource) else None
        if data is None:
            self.work.log("The driver reads this source, and sends its rows to the executors.")
        return data or super()._file_data(source)

    @contextmanager
    def _query_rows(self, sql: str, tables: list[LakeTable]) -> Iterator[FrameRows]:
        day = self.work.request.snapshot_date
        yield query_rows(self.spark, sql, self.load.dialect, tables, day, parameters_of(self.work))

    def _read(self, table: LakeTable, form: Form) -> Any:
        if form == "spark":
            return self.spark.read(table, table.visible_snapshot(self.work.request.snapshot_date))
        self.work.log(
            f"{self.load.python} gets {table.name} in the driver's memory. "
            "To keep it on the executors, annotate the argument as pyspark.sql.DataFrame."
        )
        return super()._read(table, form)

    def _as_rows(self, data: Any) -> Any:
        if isinstance(data, DataFrame):
            return self.spark.rows_of(data)
        return data if isinstance(data, FrameRows) else super()._as_rows(data)

    def _staging(
        self, lake: Lake, plan: WritePlan, table: LakeTable | None, check: Callable[[], None]
    ) -> SparkStagedWrite:
        return SparkStagedWrite(self.spark, lake, plan, table, check)
