"""The one reader behind contracts, `gss read` and the notebook loaders."""

import io
import json
import zipfile
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial

import pyarrow as pa
from upath import UPath

from gss_assets.environment import Environment
from gss_assets.errors import TransientError
from gss_assets.model.file_lineage import file_lineage
from gss_assets.model.files import FileSource, ReadOptions
from gss_assets.sources.files.content import Content, Opener
from gss_assets.sources.files.delimited.reader import read_delimited
from gss_assets.sources.files.errors import UnreadableFile
from gss_assets.sources.files.folders.versions import FileVersion, Listing, list_versions, no_file_in, sha256_of
from gss_assets.sources.files.formats import OLE, ZIP, Family, extension, family_of, family_of_content, parquet_parts
from gss_assets.sources.files.json.reader import read_json
from gss_assets.sources.files.layout.header import declared_columns
from gss_assets.sources.files.layout.tables import read_grid
from gss_assets.sources.files.limits import TEXT, WORKBOOK, Limits, check_size
from gss_assets.sources.files.parquet.reader import ParquetPart, ParquetRows, parts_of
from gss_assets.sources.files.parquet.retyping import with_types
from gss_assets.sources.files.reading import Reading, declared_schema
from gss_assets.sources.files.secrecy import Secrecy
from gss_assets.sources.files.workbooks.reader import read_workbook
from gss_assets.sources.files.workbooks.sheets import damaged
from gss_assets.storage import locate


class FileData:
    """A file that has been hashed. It is not parsed until its rows are asked for."""

    def __init__(
        self, read: Callable[[], Reading], lineage: str, fingerprint: str, warnings: Sequence[str] = ()
    ) -> None:
        self._read, self._known_warnings = read, tuple(warnings)
        self.lineage = lineage
        """Names what was read: a file and its SHA-256, or a dataflow's snapshot."""
        self.fingerprint = fingerprint
        """Changes when the content does, or the way in which it is read."""
        self.warnings = self._known_warnings
        """Complete once `rows` or `table` has been asked for."""

    def rows(self) -> pa.RecordBatchReader:
        """Reads the file afresh. This call, or the stream before its end, raises if it is bad or has changed."""
        rows, warnings = self._read()
        self.warnings = (*self._known_warnings, *warnings)
        return rows

    @cached_property
    def table(self) -> pa.Table:
        return self.rows().read_all()


def read_source(environment: Environment, source: FileSource) -> FileData:
    folder = environment.files_folder(source.file)
    data = read_latest(list_versions(folder, family_of(source.format)), source)
    if data is None:
        raise no_file_in(folder, source)
    return data


def read_latest(listing: Listing, options: ReadOptions) -> FileData | None:
    """The latest complete version. None when the folder holds no version at all."""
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
    if not path.is_dir():
        # Before the time that hashing takes.
        if (family := _expected_family(path, options)) not in ("parquet", "json"):
            check_size(path.name, version.size, WORKBOOK if family == "excel" else TEXT)
    elif not parquet_parts(path):
        raise UnreadableFile(f"{path} is a folder with no Parquet files. Name a file in it.")
    elif (path / "_delta_log").exists():
        raise UnreadableFile(f"{path} is a Delta table, whose files include deleted rows. Read it with SQL.")
    content = Content(version)
    return file_data(partial(_read, content, options), content, options, warnings)


def file_data(read: Callable[[], Reading], content: Content, options: ReadOptions, warnings: Sequence[str]) -> FileData:
    fingerprint = sha256_of([content.digest.encode(), json.dumps(options.to_plain(), sort_keys=True).encode()])
    return FileData(read, file_lineage(content.path.name, content.digest), fingerprint, warnings)


def _read(content: Content, options: ReadOptions) -> Reading:
    path = content.path
    with content.unchanged():
        rows, warnings = _parquet(path.name, parts_of(path), options) if path.is_dir() else _parse(content, options)

    def batches() -> Iterator[pa.RecordBatch]:
        with content.unchanged():
            yield from rows

    return Reading(pa.RecordBatchReader.from_batches(rows.schema, batches()), warnings)


def _parse(content: Content, options: ReadOptions) -> Reading:
    """Read it in the format that its content shows, since exports are often misnamed."""
    path, name, opened = content.path, content.path.name, content.opener()
    with opened() as file:
        head = file.read(2048)
    if not head:
        raise UnreadableFile(f"{name} is empty (0 bytes). Export or copy it again.")
    expected = _expected_family(path, options)
    if head.startswith((ZIP, OLE)) or expected == "excel":
        whole = b"".join(_blocks(name, opened, WORKBOOK))
        # A web server may have sent a blank line or a notice before the workbook.
        if head.startswith((ZIP, OLE)) or zipfile.is_zipfile(io.BytesIO(whole)):
            return read_workbook(name, whole, options)
    if "parquet" in (expected, family_of_content(head[:8])):
        if opened.is_packed:
            raise UnreadableFile(f"{name} is packed with gzip, which is read only for text. Unpack it.")
        return _parquet(name, [ParquetPart(name, opened)], options)
    if expected == "json":
        return Reading(read_json(name, opened, options))
    start = head.removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    if start.startswith((b"<html", b"<!doctype", b"<?xml", b"<table")):
        raise UnreadableFile(f"{name} holds a web page or XML, not a table. If Excel opens it, save it as .xlsx.")
    # Many systems export tab-separated text under the name .xls.
    if expected == "excel" and not (extension(path) == "xls" and b"\t" in start):
        raise damaged(name, "it does not start as a workbook does")
    return read_grid(read_delimited(name, partial(_blocks, name, opened, TEXT), options), options)


def _expected_family(path: UPath, options: ReadOptions) -> Family | None:
    return family_of(options.format) or family_of(extension(path))


def _blocks(name: str, opened: Opener, limits: Limits) -> Iterator[bytes]:
    size = 0
    for block in opened.blocks():
        check_size(name, size := size + len(block), limits)
        yield block


def _parquet(name: str, parts: Sequence[ParquetPart], options: ReadOptions) -> Reading:
    stored = ParquetRows(name, parts, Secrecy.of(options))
    if not (schema := declared_schema(options)):
        return Reading(stored.read())
    names = stored.schema.names
    positions = declared_columns(name, dict(enumerate(names)), schema)
    return Reading(with_types(name, stored.read(names[at] for at in positions), positions, schema, options))
