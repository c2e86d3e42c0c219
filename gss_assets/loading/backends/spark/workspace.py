"""One load's own corner of the shared Spark session."""

import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from datetime import date
from functools import cached_property, reduce
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from gss_assets.cancel_watch import interrupt_on_cancel
from gss_assets.errors import LoadError
from gss_assets.lake.commit import TABLE_PROPERTIES
from gss_assets.lake.tables import LakeTable
from gss_assets.loading.backends.spark.columns import FrameRows, arrow_schema, spark_schema
from gss_assets.loading.backends.spark.failures import SPARK_ERRORS, explain
from gss_assets.loading.backends.spark.jobs import JobCounter
from gss_assets.loading.backends.spark.session import STARTED_LOCALLY
from gss_assets.loading.backends.spark.tables import table_frame
from gss_assets.sql.spark_dialect import to_spark
from gss_assets.storage import hadoop_options, spark_location

# What the results depend on, whatever the shared session says.
_SETTINGS = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.ansi.enabled": "true",
    "spark.sql.caseSensitive": "false",
    "spark.sql.variable.substitute": "false",
    "spark.sql.timestampType": "TIMESTAMP_LTZ",
    "spark.sql.sources.partitionOverwriteMode": "static",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.databricks.delta.properties.defaults.minReaderVersion": "1",
    "spark.databricks.delta.properties.defaults.minWriterVersion": "2",
}
_SETTINGS |= {
    f"spark.sql.parquet.{kind}RebaseModeIn{way}": "CORRECTED"
    for kind in ("datetime", "int96")
    for way in ("Read", "Write")
}
_SETTINGS |= {
    f"spark.databricks.delta.properties.defaults.{name.removeprefix('delta.')}": value
    for name, value in TABLE_PROPERTIES.items()
}
_ADAPTIVE = "spark.sql.adaptive.enabled"
# Delta's plans for its own log are wide, and compiling, adapting and describing them takes longer than running them.
_FOR_FEW_ROWS = {
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    _ADAPTIVE: "false",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.ui.explainMode": "simple",
}
_GUARD_POLL_SECONDS = 2.0
_UPLOAD_BYTES = 16 * 2**20
_UPLOADS_PER_PARTITION = 8
_INLINE_BYTES = 2**18


class SparkWorkspace:
    """A `lake.plan.Session` on Spark. Its views, settings and jobs are its own, and it starts on first use."""

    def __init__(self, shared: Callable[[], SparkSession], check_cancelled: Callable[[], None] = lambda: None) -> None:
        self._shared, self._check_cancelled = shared, check_cancelled
        self._uploads: dict[str, Callable[[], pa.RecordBatchReader]] = {}
        self._kept: list[DataFrame] = []
        self._guard: Callable[[], None] | None = None
        self._stopped_by: LoadError | None = None
        self._guarded_at = 0.0
        self._watching = ExitStack()
        self._jobs: JobCounter | None = None

    @cached_property
    def _parent(self) -> Any:
        return self._shared()

    @cached_property
    def session(self) -> SparkSession:
        session = _private_session(self._parent)
        for name, value in _SETTINGS.items():
            session.conf.set(name, value)
        self._jobs = None if _is_connect(session) else JobCounter(session)
        self._watching.enter_context(interrupt_on_cancel(self._check_may_go_on, self._interrupt))
        return session

    def configure(self, settings: Mapping[str, str | None]) -> None:
        for name, value in settings.items():
            if value is None:
                self.session.conf.unset(name)
            else:
                self.session.conf.set(name, value)

    def reach(self, location: str) -> str:
        """Spark's name for a location, whose credentials the session now has."""
        self.configure(hadoop_options(location))
        return spark_location(location)

    def register(self, name: str, read: Callable[[], pa.RecordBatchReader]) -> None:
        """Name rows that are on the driver. They are sent when a query first runs."""
        self._uploads[name] = read

    def attach(self, name: str, table: LakeTable, snapshot: date | None = None) -> None:
        with self.errors():
            self.read(table, snapshot, for_sql=True).createTempView(name)

    def read(self, table: LakeTable, snapshot: date | None, *, for_sql: bool = False) -> DataFrame:
        self.reach(table.location)
        return table_frame(self.session, table, snapshot, for_sql=for_sql)

    def define(self, name: str, query: str, *, keep: bool = False) -> None:
        with self.errors():
            frame = self.frame(query)
            (self.keep(frame) if keep else frame).createTempView(name)

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        with self.errors():
            return [tuple(row) for row in self.frame(query).collect()]

    def frame(self, query: str) -> DataFrame:
        """A query in DuckDB's dialect, over the names given here."""
        while self._uploads:
            name, read = self._uploads.popitem()
            self._upload(read()).createTempView(name)
        return self.session.sql(to_spark(query))

    def keep(self, frame: DataFrame) -> DataFrame:
        """Compute it now. Unlike a cache, a lost block then fails the load instead of reading the source again."""
        self._kept.append(kept := frame.localCheckpoint())
        if _is_connect(self.session):
            # pyspark ties the result to the active session, though only this one has it.
            remote: Any = kept
            remote._session = remote._plan._spark_session = self.session
        return kept

    def count(self, kept: DataFrame) -> int:
        """In one job. Adaptive execution would take two, and has nothing to adapt in counting rows that are kept."""
        with self._configured({_ADAPTIVE: "false"}):
            return kept.count()

    def tuned_for_few_rows(self) -> AbstractContextManager[None]:
        """Only in a local session of our own, and where the site has set none of these: they work as a whole."""
        conf = self.session.conf
        is_ours = conf.get(STARTED_LOCALLY, None) and all(conf.get(name, None) is None for name in _FOR_FEW_ROWS)
        return self._configured(_FOR_FEW_ROWS if is_ours else {})

    def jobs_run(self) -> int | None:
        """None where the session cannot tell."""
        if "session" not in self.__dict__:
            return 0
        return self._jobs.count() if self._jobs else None

    def rows_of(self, frame: DataFrame) -> FrameRows:
        """Takes a frame of any session on the same cluster."""
        owner = frame.sparkSession
        if owner is not self.session:
            frame.createGlobalTempView(name := f"gss_{uuid.uuid4().hex}")
            try:
                return self._kept_now(self.session.table(f"{owner.conf.get('spark.sql.globalTempDatabase')}.{name}"))
            finally:
                owner.catalog.dropGlobalTempView(name)
        return FrameRows(arrow_schema(frame), lambda: self.keep(frame))

    @contextmanager
    def guarded(self, guard: Callable[[], None]) -> Iterator[None]:
        """Spark has no hook between its last file and its commit, so `guard` is asked all through the write."""
        self._guarded_at, self._guard = time.monotonic(), guard
        try:
            with self.errors():
                yield
        finally:
            self._guard = None

    @contextmanager
    def errors(self) -> Iterator[None]:
        self._check_cancelled()
        try:
            yield
        except SPARK_ERRORS as error:
            # Spark's own error is dropped, since its text is not redacted.
            raise self._stopped_by or explain(error) from None

    def close(self) -> None:
        self._watching.close()
        if "session" not in self.__dict__:
            return
        session: Any = self.session
        with suppress(*SPARK_ERRORS):
            session.interruptAll()
            self._step_back()
            if _is_connect(session):
                self._kept.clear()
                session.client.release_session()
                session.client.close()
            for frame in self._kept:
                # DataFrame.unpersist leaves a checkpoint's blocks until the JVM next collects garbage.
                frame._jdf.logicalPlan().rdd().unpersist(False)

    @contextmanager
    def _configured(self, settings: Mapping[str, str]) -> Iterator[None]:
        before = {name: self.session.conf.get(name, None) for name in settings}
        self.configure(settings)
        try:
            yield
        finally:
            self.configure(before)

    def _step_back(self) -> None:
        """createDataFrame makes its session the active one, and others' code would then get this load's settings."""
        if SparkSession._activeSession is self.session:
            SparkSession._activeSession = self._parent
        if not _is_connect(parent := self._parent):
            SparkSession._get_j_spark_session_class(parent._jvm).setActiveSession(parent._jsparkSession)

    def _kept_now(self, frame: DataFrame) -> FrameRows:
        schema, kept = arrow_schema(frame), self.keep(frame)
        return FrameRows(schema, lambda: kept)

    def _upload(self, rows: pa.RecordBatchReader) -> DataFrame:
        """A piece at a time, so that the driver never holds more than one."""
        schema, frames = spark_schema(rows.schema), []
        for piece in _pieces(rows):
            self._check_cancelled()
            frame = self.session.createDataFrame(piece, schema).coalesce(1)
            self._step_back()
            frames.append(frame if piece.nbytes < _INLINE_BYTES else self.keep(frame))
        return reduce(DataFrame.union, frames).coalesce(1 + len(frames) // _UPLOADS_PER_PARTITION)

    def _check_may_go_on(self) -> None:
        self._check_cancelled()
        if (guard := self._guard) and time.monotonic() - self._guarded_at > _GUARD_POLL_SECONDS:
            guard()
            self._guarded_at = time.monotonic()

    def _interrupt(self, reason: LoadError) -> None:
        self._stopped_by = reason
        with suppress(*SPARK_ERRORS):
            self.session.interruptAll()


def _private_session(shared: Any) -> SparkSession:
    if _is_connect(shared):
        # The server knows a session, and so can clone it, only after a first request.
        shared.conf.get("spark.sql.session.timeZone")
    session: SparkSession = shared.cloneSession() if _is_connect(shared) else shared.newSession()
    return session


def _is_connect(session: SparkSession) -> bool:
    return type(session).__module__.startswith("pyspark.sql.connect")


def _pieces(rows: pa.RecordBatchReader) -> Iterator[pa.Table]:
    """The last one may be empty, so there is always one."""
    held: list[pa.RecordBatch] = []
    for batch in rows:
        held.append(batch)
        if sum(each.nbytes for each in held) >= _UPLOAD_BYTES:
            yield pa.Table.from_batches(held)
            held = []
    # pyspark fails on a nested column that has no chunks at all.
    yield pa.Table.from_batches(held) if held else rows.schema.empty_table()
