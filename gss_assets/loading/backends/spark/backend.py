"""Reads, stages, queries and commits rows on Spark's executors."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import date
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from gss_assets.environment import Environment
from gss_assets.lake.commit import Commit
from gss_assets.lake.tables import LakeTable
from gss_assets.loading.backends.arrow.backend import ArrowBackend
from gss_assets.loading.backends.arrow.spool import Spools
from gss_assets.loading.backends.base import Fitting, Supervision
from gss_assets.loading.backends.spark import jdbc
from gss_assets.loading.backends.spark.columns import FrameRows, fit_frame
from gss_assets.loading.backends.spark.commit import SparkCommit
from gss_assets.loading.backends.spark.query import query_rows
from gss_assets.loading.backends.spark.workspace import SparkWorkspace
from gss_assets.model.files import DateFix, FileSource
from gss_assets.model.load import Partitioning
from gss_assets.model.request import RowSelection
from gss_assets.sources.base import Rows, TableForm
from gss_assets.sources.databases.database import Database

if TYPE_CHECKING:
    from gss_assets.sources.files.reader import FileData


class SparkBackend:
    """A `Backend` on the session that `shared` gives, which is asked for only once a load has rows for Spark.

    What the executors cannot read, the driver reads as Arrow and sends to them.
    """

    def __init__(self, shared: Callable[[], SparkSession], supervision: Supervision) -> None:
        self.session = SparkWorkspace(shared, supervision.check_cancelled)
        self._log = supervision.log
        self._driver = ArrowBackend(supervision)
        self.progress = self._driver.progress
        self._spools = Spools(self.session.register, self.progress, supervision.check_cancelled)

    @contextmanager
    def opened(self) -> Iterator[Self]:
        with self._driver.opened(), closing(self._spools), closing(self.session), self.session.errors():
            yield self

    def rows_of(self, data: Any) -> Rows:
        if isinstance(data, DataFrame):
            return self.session.rows_of(data)
        if isinstance(data, FrameRows):
            return data
        self._log("The driver reads this source, and sends its rows to the executors.")
        rows: Rows = self._driver.rows_of(data)
        return rows

    def database_rows(self, database: Database, selection: RowSelection, split: Partitioning | None) -> Rows:
        if any(map(database.source.masks, database.columns)):
            self._log("The driver reads this source, as one stream, so that Spark gets only the hashes of `mask`.")
        elif jdbc.reachable_by_jdbc(database):
            return jdbc.database_rows(self.session, database, selection, split)
        else:
            self._log(
                f"The executors cannot read this from connection {database.name}, so the driver does, as one stream."
            )
        rows: Rows = database.read(selection)
        return rows

    def query_rows(
        self,
        sql: str,
        dialect: str,
        tables: list[LakeTable],
        as_of: date,
        parameters: Mapping[str, Any],
        date_fix: DateFix | None,
    ) -> Rows:
        return query_rows(self.session, sql, dialect, tables, as_of, parameters)

    def collected(self, query: Callable[[], Rows]) -> pa.Table:
        with self.session.errors():
            rows = query()
            assert isinstance(rows, FrameRows)
            return rows.read().toArrow().rename_columns(rows.schema.names)

    def file_data(self, environment: Environment, source: FileSource) -> "FileData":
        from gss_assets.loading.backends.spark.parquet import parquet_data

        # The executors would keep a copy of every column on their disks.
        on_executors = None if source.named else parquet_data(self.session, environment, source)
        return on_executors or self._driver.file_data(environment, source)

    def table_as(self, form: TableForm, table: LakeTable, as_of: date, function: str) -> Any:
        if form == "spark":
            return self.session.read(table, table.visible_snapshot(as_of))
        self._log(
            f"{function} gets {table.name} in the driver's memory. "
            "To keep it on the executors, annotate the argument as pyspark.sql.DataFrame."
        )
        return self._driver.table_as(form, table, as_of, function)

    def take(self, name: str, rows: Rows, fitting: Fitting) -> tuple[int, int]:
        if not isinstance(rows, FrameRows):
            return self._spools.take(name, rows, fitting)
        spark, names, dates_fixed = self.session, rows.schema.names, 0
        with spark.errors():
            frame = rows.read()
            if fitting.date_fix:
                from gss_assets.loading.backends.spark.date_fix import DateFixer

                fixer = DateFixer(fitting.date_fix, fitting.zone, names, list(fitting.keys))
                audit = spark.keep(fixer.audit(frame))
                audit.createTempView(fitting.audit)
                dates_fixed = spark.count(audit)
            if dates_fixed:
                frame = spark.keep(fixer.fixed(frame, fitting.columns, fitting.schema))
            else:
                frame = fit_frame(frame, [names.index(each) for each in fitting.columns], fitting.schema, fitting.zone)
            frame.createTempView(name)
            return spark.count(frame), dates_fixed

    def write(self, commit: Commit) -> None:
        SparkCommit(self.session, commit).attempt()

    def details(self) -> dict[str, int]:
        return {} if (jobs := self.session.jobs_run()) is None else {"spark_jobs": jobs}
