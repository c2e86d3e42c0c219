"""JSON and NDJSON files, read twice: for the columns and types of all their records, and then for the rows."""

import io
import json
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from typing import BinaryIO

import pyarrow as pa

from gss_assets.model.column_policy import EVERY_COLUMN, ColumnPolicy
from gss_assets.model.columns import name_key
from gss_assets.model.files import ReadOptions
from gss_assets.records.shape import RecordRules, RecordShape
from gss_assets.sources.files.errors import ConversionError, UnreadableFile
from gss_assets.sources.files.json_declared import DeclaredKeys
from gss_assets.sources.files.json_syntax import JsonChunk, JsonScanner
from gss_assets.sources.files.tables import declared_schema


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
    shape = RecordShape(rules)
    for chunk in _chunks(name, opened, options):
        shape.add(chunk.records, chunk.place)
    if declared:
        return DeclaredKeys(shape, declared, options).read(lambda: _chunks(name, opened, options))
    batches = (shape.batch(chunk.records) for chunk in _chunks(name, opened, options))
    return pa.RecordBatchReader.from_batches(shape.schema, batches)


def _chunks(name: str, opened: Callable[[], BinaryIO], options: ReadOptions) -> Iterator[JsonChunk]:
    is_ndjson = options.format == "ndjson" or bool({".ndjson", ".jsonl"} & set(PurePosixPath(name.lower()).suffixes))
    with opened() as file:
        found = json.detect_encoding(file.read(4))
    encoding = options.encoding or found if found == "utf-8" else found
    with opened() as file:
        try:
            yield from JsonScanner(name, io.TextIOWrapper(file, encoding), is_ndjson=is_ndjson).chunks()
        except UnicodeError as error:
            raise UnreadableFile(
                f"{name} is not {encoding} text, or ends inside a character. Save it as UTF-8, or set `encoding`."
            ) from error
