"""A version of a lake table, as a Spark DataFrame."""

import re
from datetime import date
from functools import reduce
from urllib.parse import unquote

import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sf

from gss_assets.lake.subsets import SomeFiles
from gss_assets.lake.tables import DataFile, LakeTable
from gss_assets.loading.backends.spark.columns import spark_schema, spark_type
from gss_assets.model.names import SNAPSHOT_COLUMN
from gss_assets.sql.quoting import backticked
from gss_assets.sql.spark_dialect import to_spark
from gss_assets.storage import hadoop_options, is_remote, spark_location

# Past 32 paths Spark lists them in a job. Past this size, the files that Delta skips may repay its jobs.
_FEW_FILES, _FEW_BYTES = 32, 128 * 2**20
# Relative, with nothing escaped, and not a name that Spark takes for hidden and passes over.
_PLAIN_PATH = re.compile(r"([A-Za-z0-9][\w=.-]*/)*[A-Za-z0-9][\w.-]*\.parquet", re.ASCII)


def table_frame(session: SparkSession, table: LakeTable, snapshot: date | None, *, for_sql: bool = False) -> DataFrame:
    """That version of the table, or one snapshot of it.

    Delta takes three jobs or more to learn a version's files, which `table` knows. So `for_sql`, which needs only the
    rows and not the columns' comments, a small table is read as Parquet.
    """
    if isinstance(table, SomeFiles):
        frame = _files_frame(session, table, table.files)
    elif for_sql and (small := _small_frame(session, table, snapshot)) is not None:
        frame = small
    else:
        reader = session.read.format("delta").options(versionAsOf=table.version, **hadoop_options(table.location))
        frame = reader.load(spark_location(table.location))
    if table.condition:
        frame = frame.where(to_spark(table.condition))
    columns = ((field.name, _past_statistics(sf.col(backticked(field.name)), field.type)) for field in table.schema)
    if wrapped := {name: column for name, column in columns if column is not None}:
        frame = frame.withColumns(wrapped)
    return frame.where(sf.col(SNAPSHOT_COLUMN) == sf.lit(str(snapshot)).cast("date")) if snapshot else frame


def few_plain_files(table: LakeTable, snapshot: date | None) -> list[DataFile]:
    """The files of a small table or snapshot, if read as Parquet they give just what Delta would. Otherwise none."""
    if is_remote(table.location):
        return []  # there Spark would make a request for each file to learn its size, which Delta has in the log
    if table.delta.protocol().min_reader_version > 1 or not all(map(_is_plain, table.schema)):
        return []
    if table.partition_columns != ([SNAPSHOT_COLUMN] if snapshot else []):
        return []
    if snapshot and table.schema.field(SNAPSHOT_COLUMN).type != pa.date32():
        return []
    files = [file for file in table.files if file.snapshot == snapshot]
    is_small = len(files) <= _FEW_FILES and sum(table.sizes[file.path] for file in files) <= _FEW_BYTES
    return files if is_small and all(_PLAIN_PATH.fullmatch(file.path) for file in files) else []


def unglobbed(path: str) -> str:
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", path)


def _small_frame(session: SparkSession, table: LakeTable, snapshot: date | None) -> DataFrame | None:
    if not (files := few_plain_files(table, snapshot)):
        return None
    try:
        frame = _files_frame(session, table, files)
        _ = frame.schema  # Spark Connect looks for the files only now
    except AnalysisException as error:
        if error.getCondition() != "PATH_NOT_FOUND":
            raise
        # Delta misses a file only if it is read, so an overwrite can still replace it.
        return None
    return frame


def _is_plain(field: pa.Field) -> bool:
    """Spark keeps what else it knows of a type, such as CHAR(n)'s padding or a collation, in the field's metadata."""
    kind = field.type
    if pa.types.is_null(kind) or set(field.metadata or ()) - {b"comment"}:
        return False
    return all(_is_plain(kind.field(at)) for at in range(kind.num_fields))


def _files_frame(session: SparkSession, table: LakeTable, files: list[DataFile]) -> DataFrame:
    """Delta cannot be asked for some files, so they are read as Parquet, a partition at a time."""
    stored = spark_schema(pa.schema(field for field in table.schema if field.name not in table.partition_columns))
    partitions: dict[tuple[str | None, ...], list[str]] = {}
    for file in files:
        values = tuple(value.cast(pa.string()).as_py() for value in table.partition_values[file.path].values())
        partitions.setdefault(values, []).append(unglobbed(f"{spark_location(table.location)}/{unquote(file.path)}"))
    frames = []
    for values, paths in partitions.items():
        frame = session.read.schema(stored).options(**hadoop_options(table.location)).parquet(*paths)
        if not table.partition_columns:
            return frame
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
