"""The columns of a JSON file that `schema` declares, under the rules for the cells of any file."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from difflib import get_close_matches
from itertools import takewhile

import numpy as np
import pyarrow as pa

from gss_assets.model.columns import Column, name_key
from gss_assets.model.files import ReadOptions
from gss_assets.model.locales import conventions
from gss_assets.records.shape import RecordShape
from gss_assets.sources.files.cells.bad_cells import BadCells, ColumnContext
from gss_assets.sources.files.cells.grid import CellKind, Cells
from gss_assets.sources.files.cells.shelf import Shelf, Shelved
from gss_assets.sources.files.cells.text_bytes import to_mask
from gss_assets.sources.files.cells.values import arrow_type, convert_column, describe_bad_cells
from gss_assets.sources.files.cells.whole_column import Values, nulls, stream_of_columns
from gss_assets.sources.files.errors import ConversionError
from gss_assets.sources.files.json.scanner import JsonChunk
from gss_assets.sources.files.secrecy import Secrecy

_LIKE_A_TYPO = 0.85


@dataclass(frozen=True)
class _Parts:
    """One column's cells."""

    texts: list[Shelved] = field(default_factory=list)
    are_numbers: list[Shelved] = field(default_factory=list)

    def __iter__(self) -> Iterator[Cells]:
        for text, are_numbers in zip(self.texts, self.are_numbers, strict=True):
            cells = Cells.of_text(text())
            kinds = np.where(to_mask(are_numbers()) & cells.filled, CellKind.NUMBER, cells.kinds)
            yield Cells(cells.text, kinds.astype(np.int8))

    def has_blanks(self) -> bool:
        return not all(cells.filled.all() for cells in self)


class DeclaredKeys:
    """Matches a schema's columns to the records' keys. `shape` has seen every record, and gives each as text."""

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
        """The declared columns. Every value has been checked by the time that it returns."""
        parts, lengths = self._shelved(chunks())
        context, secrecy = ColumnContext(conventions(self._options.locale)), Secrecy.of(self._options)
        known, columns, failures = [*self._shape.schema.names, *(column.name for column in self._keys)], [], []
        for column, key in self._keys.items():
            cells, spellings = parts[column], (column.name, key or column.name)
            try:
                if any(map(secrecy.excludes, spellings)) or not lengths:
                    columns.append(nulls(arrow_type(column), lengths))
                elif column.type == "string" and not (column.required and cells.has_blanks()):
                    columns.append(Values(pa.string(), cells.texts))
                else:
                    columns.append(convert_column(cells, column, context))
            except BadCells as bad:
                shown = None if any(secrecy.hides(name, known) for name in spellings) else cells
                places = _places(chunks(), bad.positions.tolist())
                failures.append(describe_bad_cells(repr(column.name), column, shown, bad, places))
        if failures:
            raise ConversionError("\n".join([f"{self._rules.origin} has values that cannot be read.", *failures]))
        return stream_of_columns([column.name for column in self._keys], columns)

    def _key_of(self, column: Column, names: Sequence[str]) -> str | None:
        alike = [name for name in names if name_key(name) == name_key(column.name)]
        if len(alike) > 1 and column.name not in alike:
            raise ConversionError(
                f"{self._rules.origin}: the keys {alike[0]!r} and {alike[1]!r} both match {column.name!r} of "
                "`schema`. Spell it as one of them."
            )
        return column.name if column.name in alike else next(iter(alike), None)

    def _shelved(self, chunks: Iterator[JsonChunk]) -> tuple[dict[Column, _Parts], list[int]]:
        """The columns, and the length of each part."""
        shelf, parts, lengths = Shelf(), {column: _Parts() for column in self._keys}, []
        for chunk in chunks:
            texts = self._shape.batch(chunk.records)
            lengths.append(len(texts))
            for column, key in self._keys.items():
                text = pa.nulls(len(texts)) if key is None else texts[key]
                parts[column].texts.append(shelf.put(text.cast(pa.string())))
                # A JSON number has a decimal point whatever the locale, but it is no workbook's serial for a date.
                is_numeric = key is not None and column.type not in ("string", "boolean", "date", "timestamp")
                numbers = [is_numeric and type(record.get(key or "")) in (int, Decimal) for record in chunk.records]
                parts[column].are_numbers.append(shelf.put(pa.array(numbers)))
        return parts, lengths


def _places(chunks: Iterator[JsonChunk], positions: Sequence[int]) -> list[str]:
    reached = takewhile(lambda chunk: chunk.first <= max(positions), chunks)
    return [
        chunk.place(at - chunk.first)
        for chunk in reached
        for at in positions
        if 0 <= at - chunk.first < len(chunk.lines)
    ]
