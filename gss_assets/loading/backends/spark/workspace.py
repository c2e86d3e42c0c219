"""One load's own corner of the shared Spark session."""

import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from datetime import date
from functools import cached_property, reduce
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sf

from gss_assets.cancel_watch import interrupt_on_cancel
from gss_assets.errors import LoadError
from gss_assets.lake.commit import TABLE_PROPERTIES
from gss_assets.lake.subsets import SomeFiles
from gss_assets.lake.tables import LakeTable
from gss_assets.loading.backends.spark.columns import FrameRows, arrow_schema, spark_schema, spark_type
from gss_assets.loading.backends.spark.failures import SPARK_ERRORS, explain
from gss_assets.model.names import SNAPSHOT_COLUMN
from gss_assets.sql.quoting import backticked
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
_GUARD_POLL_SECONDS = 2.0
_UPLOAD_BYTES = 16 * 2**20
_UPLOADS_PER_PARTITION = 8
_INLINE_BYTES = 2**18


def table_frame(session: SparkSession, table: LakeTable, snapshot: date | None) -> DataFrame:
    """That version of the table, or one snapshot of it."""
    if isinstance(table, SomeFiles):
        frame = _files_frame(session, table)
    else:
        reader = session.read.format("delta").options(versionAsOf=table.version, **hadoop_options(table.location))
        frame = reader.load(spark_location(table.location))
    if table.condition:
        frame = frame.where(to_spark(table.condition))
    columns = ((field.name, _past_statistics(sf.col(backticked(field.name)), field.type)) for field in table.schema)
    if wrapped := {name: column for name, column in columns if column is not None}:
        frame = frame.withColumns(wrapped)
    return frame.where(sf.col(SNAPSHOT_COLUMN) == sf.lit(str(snapshot)).cast("date")) if snapshot else frame


def _files_frame(session: SparkSession, table: SomeFiles) -> DataFrame:
    """Delta cannot be asked for some files, so they are read as Parquet, a partition at a time."""
    stored = spark_schema(pa.schema(field for field in table.schema if field.name not in table.partition_columns))
    partitions: dict[tuple[str | None, ...], list[str]] = {}
    for file in table.files:
        values = tuple(value.cast(pa.string()).as_py() for value in table.partition_values[file.path].values())
        partitions.setdefault(values, []).append(f"{spark_location(table.location)}/{unquote(file.path)}")
    frames = []
    for values, paths in partitions.items():
        frame = session.read.schema(stored).options(**hadoop_options(table.location)).parquet(*paths)
        named = {name: sf.lit(value) for name, value in zip(table.partition_columns, values, strict=True)}
        columns = ((named.get(field.name, sf.col(backticked(field.name))), field) for field in table.schema)
        frames.append(frame.select(*(column.cast(spark_type(each.type)).alias(each.name) for column, each in columns)))
    return reduce(DataFrame.union, frames)


def _past_statistics(column: Column, kind: pa.DataType) -> Column | None:
    """The same values, in a form that no filter on a float is pushed through. None when it has no float.

    Spark would skip files by statistics that leave NaN out, and that tell 0.0 from -0.0.
    """
    if pa.types.is_floating(kind):
        return sf.nanvl(column, column)
    wrapped = column
    for field in kind if pa.types.is_struct(kind) else ():
        if (member := _past_statistics(column.getField(field.name), field.type)) is not None:
            wrapped = wrapped.withField(backticked(field.name), member)
    return None if wrapped is column else wrapped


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

    @cached_property
    def _parent(self) -> Any:
        return self._shared()

    @cached_property
    def session(self) -> SparkSession:
        session = _private_session(self._parent)
        for name, value in _SETTINGS.items():
            session.conf.set(name, value)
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
            self.read(table, snapshot).createTempView(name)

    def read(self, table: LakeTable, snapshot: date | None) -> DataFrame:
        self.reach(table.location)
        return table_frame(self.session, table, snapshot)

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
    yield pa.Table.from_batches(held, rows.schema)
