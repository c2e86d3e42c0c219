"""The `load_latest_*` functions of `gss_assets.io`: a folder's latest file as a Spark DataFrame."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from upath import UPath

from gss_assets.environment import Environment
from gss_assets.errors import InputError, LoadError, TransientError
from gss_assets.model.columns import quote_name
from gss_assets.model.files import ReadOptions
from gss_assets.model.names import folder_parts
from gss_assets.notebook.session import get_spark
from gss_assets.sources.files.errors import ConversionError, UnreadableFile
from gss_assets.sources.files.folders.versions import list_versions
from gss_assets.sources.files.formats import family_of
from gss_assets.storage import locate
from gss_assets.urls import checked_location

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession
    from pyspark.sql.types import StructType

log = logging.getLogger(__name__)


class FileReadError(LoadError):
    """The latest file could not be opened. `__cause__` holds the original error."""


class FileConversionError(InputError):
    """The latest file opened, but did not become a DataFrame. `__cause__` holds the original error."""


def load_latest_excel_file(
    spark: "SparkSession | None" = None,
    source_file: str | None = None,
    env: str | None = None,
    header: bool = True,
    sheet_name: int | str = 0,
    schema: "StructType | str | None" = None,
    **options: Any,
) -> "DataFrame | None":
    """The latest workbook in GSS_FILES_ROOT/env/source_file, or None when there is none.

    `options` are those of a contract's file source, such as `locale="es-AR"`.
    """
    return load_latest_file(spark, source_file, env, "excel", header, sheet_name=sheet_name, schema=schema, **options)


def load_latest_excel(
    spark: "SparkSession | None" = None,
    source_file: str | None = None,
    env: str | None = None,
    schema: "StructType | str | None" = None,
    **options: Any,
) -> "DataFrame | None":
    """The first sheet of the latest workbook, or None when there is none."""
    return load_latest_excel_file(spark, source_file, env, schema=schema, **options)


def load_latest_delimited_file(
    spark: "SparkSession | None" = None,
    source_file: str | None = None,
    env: str | None = None,
    delimiter: str = ",",
    header: bool = True,
    infer_schema: bool = True,
    encoding: str = "utf-8",
    quote: str = '"',
    escape: str = '"',
    multiline: bool = False,
    extensions: Iterable[str] | None = None,
    **options: Any,
) -> "DataFrame | None":
    """The latest CSV, TSV or text file, or None when there is none."""
    return load_latest_file(
        spark, source_file, env, "delimited", header, delimiter, infer_schema, encoding, quote, escape, multiline,
        extensions=extensions, **options,
    )  # fmt: skip


def load_latest_file(
    spark: "SparkSession | None" = None,
    source_file: str | None = None,
    env: str | None = None,
    file_format: str | None = None,
    header: bool = True,
    delimiter: str = ",",
    infer_schema: bool = True,
    encoding: str = "utf-8",
    quote: str = '"',
    escape: str = '"',
    multiline: bool = False,
    sheet_name: int | str = 0,
    schema: "StructType | str | None" = None,
    *,
    extensions: Iterable[str] | None = None,
    **options: Any,
) -> "DataFrame | None":
    """The latest file of any format, or None when there is none.

    The default `delimiter` and `encoding` mean "find it". Quoted line breaks are read whatever `multiline` says.
    """
    if not source_file:
        raise InputError("source_file is missing. Give the folder under the files root, such as finanzas/tesoreria.")
    given = {
        "format": file_format.strip(" .").lower() if file_format else None,
        "header": header,
        "delimiter": None if delimiter == "," else delimiter,
        "infer_types": infer_schema,
        "encoding": None if encoding == "utf-8" else encoding,
        "quote": quote,
        "escape": escape or None,
        "sheet": sheet_name,
    }
    names = [extensions] if isinstance(extensions, str) else extensions or ()
    folder = _environment(env).files_folder(source_file.strip("/"))
    return _load(spark, folder, given | options, schema, [name.lower().lstrip(".") for name in names])


def load_latest_parquet(
    spark: "SparkSession | None" = None,
    data_base: str | None = None,
    schema: str | None = None,
    table: str | None = None,
    env: str | None = None,
) -> "DataFrame | None":
    """The latest Parquet file in DATA_BASE_SCHEMA/env/table, beside the files root, or None when there is none."""
    if not (data_base and schema and table):
        raise InputError("load_latest_parquet needs data_base, schema and table.")
    environment = _environment(env)
    steps = folder_parts(f"{data_base}_{schema}/{environment.stage}/{table}")
    root = locate(checked_location(environment.files_root, "GSS_FILES_ROOT"))
    return _load(spark, root.parent.joinpath(*steps), {"format": "parquet"}, None, [])


def _environment(stage: str | None) -> Environment:
    environment = Environment.from_settings()
    return replace(environment, stage=stage or environment.stage)


def _load(
    spark: "SparkSession | None",
    folder: UPath,
    given: dict[str, Any],
    schema: "StructType | str | None",
    extensions: list[str],
) -> "DataFrame | None":
    from pyspark.errors import PySparkException

    from gss_assets.notebook.spark.arrow_frames import frame_of
    from gss_assets.sources.files.reader import read_latest

    options = ReadOptions.of(given | {"schema": _schema_text(schema)})
    try:
        data = read_latest(list_versions(folder, family_of(options.format), extensions), options)
        if data is None:
            return None
        table = data.table
        for warning in data.warnings:
            log.warning(warning)
        return frame_of(get_spark(spark), table, None if isinstance(schema, str) else schema)
    except (UnreadableFile, TransientError) as error:
        raise FileReadError(f"The latest file in {folder} could not be read. {error}") from error
    except (ConversionError, PySparkException) as error:
        raise FileConversionError(f"The latest file in {folder} could not be converted. {error}") from error


def _schema_text(schema: "StructType | str | None") -> str | None:
    from pyspark.sql.types import StructType

    if schema is None or isinstance(schema, str):
        return schema
    if not isinstance(schema, StructType):
        raise InputError(f"schema is a {type(schema).__name__}. Pass a StructType, or text such as 'a string, b int'.")
    return ", ".join(
        f"{quote_name(field.name)} {field.dataType.simpleString()}{'' if field.nullable else ' not null'}"
        for field in schema.fields
    )
