"""Parquet sources that the executors read. Anything that Spark would read differently is left to the Arrow reader."""

import re

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame
from pyspark.sql import functions as sf
from upath import UPath

from gss_assets.environment import Environment
from gss_assets.loading.backends.spark.columns import FrameRows, arrow_schema, by_position
from gss_assets.loading.backends.spark.tables import unglobbed
from gss_assets.loading.backends.spark.workspace import SparkWorkspace
from gss_assets.model.files import FileSource
from gss_assets.sources.files.content import Content
from gss_assets.sources.files.folders.versions import data_files, list_versions
from gss_assets.sources.files.formats import extension, family_of
from gss_assets.sources.files.reader import FileData, file_data
from gss_assets.sources.files.reading import Reading

_SETTINGS = {
    "spark.sql.sources.partitionColumnTypeInference.enabled": "false",
    "spark.sql.parquet.inferTimestampNTZ.enabled": "true",
    # Spark has no nanoseconds, which pandas often writes.
    "spark.sql.legacy.parquet.nanosAsLong": "true",
}


def parquet_data(spark: SparkWorkspace, environment: Environment, source: FileSource) -> FileData | None:
    """The latest version, with FrameRows for its rows. None when the Arrow reader must read it, or refuse it."""
    listing = list_versions(environment.files_folder(source.file), family_of(source.format))
    version = listing.latest
    if version is None or source.columns or (version.path / "_delta_log").exists():
        return None
    files = data_files(version.path)
    if not (version.path.is_dir() or "parquet" in (source.format, extension(version.path))):
        return None
    stored = _common_schema(files)
    layouts = {_partition_keys(version.path, file) for file in files}
    if stored is None or len(layouts) != 1 or (keys := layouts.pop()) is None or set(keys) & set(stored.names):
        return None
    content = Content(version)
    spark.configure(_SETTINGS)
    options = {"mergeSchema": "true"} | ({"basePath": spark.reach(str(version.path))} if keys else {})
    frame = spark.session.read.options(**options).parquet(*(unglobbed(spark.reach(str(file))) for file in files))
    frame = _without_excluded(_in_microseconds(frame, stored), source)
    rows = FrameRows(arrow_schema(frame), lambda: _read_unchanged(spark, frame, content))
    return file_data(lambda: Reading(rows), content, source, listing.warnings)


def _read_unchanged(spark: SparkWorkspace, frame: DataFrame, content: Content) -> DataFrame:
    kept = spark.keep(frame)
    content.refuse_change()
    return kept


def _without_excluded(frame: DataFrame, source: FileSource) -> DataFrame:
    """Nulls in their place, so that the executors neither read those columns nor keep them."""
    fields, (frame, columns) = frame.schema.fields, by_position(frame)
    return frame.select(
        *(
            (sf.lit(None).cast(field.dataType) if source.excludes(field.name) else column).alias(field.name)
            for field, column in zip(fields, columns, strict=True)
        )
    )


def _common_schema(files: list[UPath]) -> pa.Schema | None:
    """From the footers alone. None when one is unreadable, they disagree, or Spark lacks one of their types."""
    schemas = []
    try:
        for file in files:
            with file.open("rb") as content:
                schemas.append(pq.ParquetFile(content, coerce_int96_timestamp_unit="us").schema_arrow)
        schema = pa.unify_schemas(schemas)
    except (pa.ArrowException, OSError, ValueError):
        return None
    distinct = len({name.casefold() for name in schema.names}) == len(schema)
    return schema if distinct and all(_in_nanoseconds(kind) or _is_plain(kind) for kind in schema.types) else None


def _is_plain(kind: pa.DataType) -> bool:
    types = pa.types
    if types.is_dictionary(kind):
        return _is_plain(kind.value_type)
    if types.is_nested(kind):
        return all(_is_plain(kind.field(at).type) for at in range(kind.num_fields))
    if types.is_decimal(kind):
        return bool(kind.precision <= 38)
    if types.is_timestamp(kind):
        return not _in_nanoseconds(kind)
    texts = (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary(), pa.binary_view())
    return types.is_integer(kind) or kind in (*texts, pa.bool_(), pa.float32(), pa.float64(), pa.date32())


def _in_nanoseconds(kind: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(kind) and kind.unit == "ns")


def _in_microseconds(frame: DataFrame, stored: pa.Schema) -> DataFrame:
    names, (frame, columns) = frame.columns, by_position(frame)
    for position, name in enumerate(names):
        if name in stored.names and _in_nanoseconds(stored.field(name).type):
            columns[position] = sf.timestamp_micros(sf.expr(f"c{position} DIV 1000"))
    return frame.select(*(column.alias(name) for column, name in zip(columns, names, strict=True)))


def _partition_keys(root: UPath, file: UPath) -> tuple[str, ...] | None:
    """The keys of the key=value folders above a file. None when plain folders are mixed in."""
    steps = file.parts[len(root.parts) : -1]
    keys = tuple(step.partition("=")[0] for step in steps if "=" in step)
    return keys if len(keys) in (0, len(steps)) and not re.search(":", "".join((*steps, file.name))) else None
