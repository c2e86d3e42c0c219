"""JSON and NDJSON files, read twice: for the columns and types of all their records, and then for the rows."""

import io
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from typing import BinaryIO

import pyarrow as pa

from gss_assets.decoding import Encoding, choose_encoding, undecodable_line
from gss_assets.model.column_policy import EVERY_COLUMN, ColumnPolicy
from gss_assets.model.columns import name_key
from gss_assets.model.files import ReadOptions
from gss_assets.records.shape import RecordRules, RecordShape
from gss_assets.sources.files.errors import ConversionError, UnreadableFile
from gss_assets.sources.files.json.declared_keys import DeclaredKeys
from gss_assets.sources.files.json.scanner import JsonChunk, JsonScanner
from gss_assets.sources.files.reading import declared_schema


def read_json(name: str, opened: Callable[[], BinaryIO], options: ReadOptions) -> pa.RecordBatchReader:
    """`opened` gives the file's bytes from their start, each time that it is called."""
    policy, declared = options if isinstance(options, ColumnPolicy) else EVERY_COLUMN, declared_schema(options)
    wanted = {name_key(column.name): column.name for column in declared}

    def names_of(key: str) -> tuple[str, str]:
        return key, wanted.get(name_key(key), key)

    rules = RecordRules(
        name,
        "declare the column as string in `schema`",
        ConversionError,
        frozenset(options.null_values),
        all_text=bool(declared) or not options.infer_types,
        is_unread=lambda key: any(map(policy.excludes, names_of(key))) or bool(wanted and name_key(key) not in wanted),
        is_secret=lambda key: any(map(policy.masks, names_of(key))),
    )
    shape, encoding = RecordShape(rules), _encoding(name, opened, options.encoding)
    is_ndjson = options.format == "ndjson" or bool({".ndjson", ".jsonl"} & set(PurePosixPath(name.lower()).suffixes))

    def chunks() -> Iterator[JsonChunk]:
        with io.TextIOWrapper(opened(), encoding) as text:
            yield from JsonScanner(name, text, is_ndjson=is_ndjson).chunks()

    for chunk in chunks():
        shape.add(chunk.records, chunk.place)
    if declared:
        return DeclaredKeys(shape, declared, options).read(chunks)
    return pa.RecordBatchReader.from_batches(shape.schema, (shape.batch(chunk.records) for chunk in chunks()))


def _encoding(name: str, opened: Callable[[], BinaryIO], stated: str | None) -> str:
    def blocks() -> Iterator[bytes]:
        with opened() as file:
            yield from iter(lambda: file.read(2**20), b"")

    encoding = choose_encoding(blocks, stated)
    # JSON is Unicode, so what passes for Windows-1252 may as well be damaged or cut.
    if encoding.fits and (stated or encoding.name != "cp1252"):
        return encoding.name
    line = undecodable_line(blocks(), encoding if stated else Encoding("utf-8"))
    raise UnreadableFile(
        f"{name}: line {line} is not {stated or 'utf-8'} text. Save the file whole and as UTF-8, or set `encoding`."
    )
