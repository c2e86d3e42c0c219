"""The one reader behind contracts, `gss read` and the notebook loaders."""

import io
import json
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
from upath import UPath

from gss_assets.environment import Environment
from gss_assets.errors import TransientError
from gss_assets.model.files import FileSource, ReadOptions
from gss_assets.sources.files.delimited import read_delimited
from gss_assets.sources.files.errors import UnreadableFile
from gss_assets.sources.files.formats import OLE, ZIP, extension, family_of, family_of_content
from gss_assets.sources.files.json_records import read_json
from gss_assets.sources.files.limits import check_size
from gss_assets.sources.files.parquet import join_parts, read_parquet, with_schema
from gss_assets.sources.files.sheets import damaged
from gss_assets.sources.files.tables import Reading, declared_schema, read_grid
from gss_assets.sources.files.versions import (
    FileVersion,
    Listing,
    data_files,
    list_versions,
    sha256_of,
)
from gss_assets.sources.files.workbooks import read_workbook
from gss_assets.storage import locate


@dataclass(frozen=True)
class FileData:
    table: pa.Table
    lineage: str
    """Names what was read: a file and its SHA-256, or a dataflow's snapshot."""
    fingerprint: str
    """Changes when the content does, or the way in which it is read."""
    warnings: tuple[str, ...] = ()

    def rows(self) -> pa.RecordBatchReader:
        return self.table.to_reader(65_536) if isinstance(self.table, pa.Table) else self.table


def read_source(environment: Environment, source: FileSource) -> FileData:
    folder = environment.files_folder(source.file)
    data = read_latest(list_versions(folder, family_of(source.format)), source)
    if data is None:
        raise UnreadableFile(
            f"There is no {source.format or 'data'} file in {folder}. "
            "Put one there, or check `file`, `format`, GSS_FILES_ROOT and ENV."
        )
    return data


def read_latest(listing: Listing, options: ReadOptions) -> FileData | None:
    """None when the folder holds no version at all."""
    if listing.latest is not None:
        return _read_version(listing.latest, options, listing.warnings)
    if listing.arriving:
        version = listing.arriving[0]
        state = "is incomplete or corrupt" if version.size else "is empty"
        raise TransientError(f"{version.name} {state}, and may still be being written. Try again, or copy it again.")
    return None


def read_file(path: str | UPath, options: ReadOptions) -> pa.Table:
    return read_path(path, options).table


def read_path(path: str | UPath, options: ReadOptions) -> FileData:
    file = path if isinstance(path, UPath) else locate(str(path))
    if not file.exists():
        raise UnreadableFile(f"There is no file {path}.")
    return _read_version(FileVersion.of(file), options)


def _read_version(version: FileVersion, options: ReadOptions, warnings: Sequence[str] = ()) -> FileData:
    path = version.path
    if "parquet" not in (options.format, extension(path)) and not path.is_dir():
        check_size(path.name, version.size)
    try:
        contents = {file: file.read_bytes() for file in data_files(path)}
        if version.has_changed():
            raise TransientError(f"{path.name} changed while it was being read. Try again once it is written.")
    except OSError as error:
        raise UnreadableFile(f"{path} cannot be opened ({error}). Check that it exists and may be read.") from error
    if not contents:
        raise UnreadableFile(f"{path} is a folder with no Parquet files. Name a file in it.")
    if path.is_dir():
        if (path / "_delta_log").exists():
            raise UnreadableFile(f"{path} is a Delta table, whose files include deleted rows. Read it with SQL.")
        parts = [(file, read_parquet(f"{path.name}/{file.name}", content)) for file, content in contents.items()]
        reading = _typed(path.name, join_parts(path, parts), options)
    else:
        reading = _parse(path, contents[path], options)
    return file_data(reading.table, path, sha256_of(contents.values()), options, (*warnings, *reading.warnings))


def file_data(table: pa.Table, path: UPath, digest: str, options: ReadOptions, warnings: Sequence[str]) -> FileData:
    fingerprint = sha256_of([digest.encode(), json.dumps(options.to_plain(), sort_keys=True).encode()])
    return FileData(table, f"{path.name} sha256:{digest}", fingerprint, tuple(warnings))


def _parse(path: UPath, content: bytes, options: ReadOptions) -> Reading:
    """The content decides, since exports are often misnamed."""
    name = path.name
    if not content:
        raise UnreadableFile(f"{name} is empty (0 bytes). Export or copy it again.")
    expected = family_of(options.format) or family_of(extension(path))
    # A web server may have sent a blank line or a notice before the workbook.
    if content.startswith((ZIP, OLE)) or (expected == "excel" and zipfile.is_zipfile(io.BytesIO(content))):
        return read_workbook(name, content, options)
    if "parquet" in (expected, family_of_content(content[:8])):
        return _typed(name, read_parquet(name, content), options)
    if expected == "json":
        return Reading(read_json(name, lambda: io.BytesIO(content), options).read_all())
    start = content[:2048].removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    if start.startswith((b"<html", b"<!doctype", b"<?xml", b"<table")):
        raise UnreadableFile(f"{name} holds a web page or XML, not a table. If Excel opens it, save it as .xlsx.")
    # Many systems export tab-separated text under the name .xls.
    if expected == "excel" and not (extension(path) == "xls" and b"\t" in start):
        raise damaged(name, "it does not start as a workbook does")
    return read_grid(read_delimited(name, content, options), options)


def _typed(name: str, table: pa.Table, options: ReadOptions) -> Reading:
    schema = declared_schema(options)
    return Reading(with_schema(name, table, schema, options) if schema else table)
