"""The columns of a JSON file that `schema` declares, under the rules for the cells of any file."""

from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from difflib import get_close_matches

import numpy as np
import pyarrow as pa

from gss_assets.model.columns import Column, name_key
from gss_assets.model.files import ReadOptions
from gss_assets.model.locales import conventions
from gss_assets.records.shape import RecordShape
from gss_assets.sources.files.bad_cells import BadCells, ColumnContext
from gss_assets.sources.files.errors import ConversionError
from gss_assets.sources.files.grid import CellKind, Cells
from gss_assets.sources.files.json_syntax import JsonChunk
from gss_assets.sources.files.tables import describe_bad_cells
from gss_assets.sources.files.values import arrow_type, convert_cells

_LIKE_A_TYPO = 0.85


class DeclaredKeys:
    """`shape` has seen every record, and gives each column as text."""

    def __init__(self, shape: RecordShape, declared: Sequence[Column], options: ReadOptions) -> None:
        self._shape, self._rules, self._options = shape, shape.rules, options
        names = shape.schema.names
        self._keys = {column: self._key_of(column, names) for column in declared}
        spare = {name_key(name): name for name in names if name not in self._keys.values()}
        for column in (column for column, key in self._keys.items() if key is None):
            like = get_close_matches(name_key(column.name), spare, 1, _LIKE_A_TYPO)
            if like or (names and not any(self._keys.values())):
                other = spare[like[0]] if like else names[0]
                raise ConversionError(
                    f"{self._rules.origin}: no record has the key {column.name!r} of `schema`, but some have "
                    f"{other!r}. Correct the name, or declare that key too."
                )

    def read(self, chunks: Callable[[], Iterator[JsonChunk]]) -> pa.RecordBatchReader:
        schema = pa.schema((column.name, arrow_type(column)) for column in self._keys)
        return pa.RecordBatchReader.from_batches(schema, (self._batch(chunk, schema) for chunk in chunks()))

    def _key_of(self, column: Column, names: Sequence[str]) -> str | None:
        alike = [name for name in names if name_key(name) == name_key(column.name)]
        if len(alike) > 1 and column.name not in alike:
            raise ConversionError(
                f"{self._rules.origin}: the keys {alike[0]!r} and {alike[1]!r} both match {column.name!r} of "
                "`schema`. Spell it as one of them."
            )
        return column.name if column.name in alike else next(iter(alike), None)

    def _batch(self, chunk: JsonChunk, schema: pa.Schema) -> pa.RecordBatch:
        texts, arrays, failures = self._shape.batch(chunk.records), [], []
        for column, key in self._keys.items():
            text = texts[key].cast(pa.string()) if key is not None else pa.nulls(len(texts), pa.string())
            if self._rules.is_unread(column.name if key is None else key):
                arrays.append(pa.nulls(len(text), arrow_type(column)))
                continue
            cells = _cells(text, chunk, key, column)
            try:
                typed = convert_cells(cells, column, ColumnContext(conventions(self._options.locale)))
                arrays.append(text if column.type == "string" else typed)
            except BadCells as bad:
                if self._rules.is_secret(column.name if key is None else key):
                    cells = cells.without(cells.filled)
                places = (chunk.place(int(at)) for at in bad.positions)
                failures.append(describe_bad_cells(column.name, column, cells, bad, places))
        if failures:
            raise ConversionError("\n".join([f"{self._rules.origin} has values that cannot be read.", *failures]))
        return pa.RecordBatch.from_arrays(arrays, schema=schema)


def _cells(text: pa.Array, chunk: JsonChunk, key: str | None, column: Column) -> Cells:
    """A JSON number has a decimal point, whatever the locale."""
    cells = Cells.of_text(text)
    if key is None or column.type in ("string", "boolean", "date", "timestamp"):
        return cells
    is_number = np.array([type(record.get(key)) in (int, Decimal) for record in chunk.records]) & cells.filled
    return Cells(cells.text, np.where(is_number, CellKind.NUMBER, cells.kinds).astype(np.int8))
