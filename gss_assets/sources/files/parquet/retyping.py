"""Rows that already have types, given the names and types of a schema under the rules for cells."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from gss_assets.arrow_values import extremes, is_dated, is_distant
from gss_assets.model.columns import Column
from gss_assets.model.files import ReadOptions
from gss_assets.model.locales import conventions
from gss_assets.sources.files.cells.bad_cells import BadCells, CellRule, ColumnContext, WrongType
from gss_assets.sources.files.cells.grid import CellKind, Cells
from gss_assets.sources.files.cells.null_values import without_null_values
from gss_assets.sources.files.cells.shelf import Shelf, Shelved
from gss_assets.sources.files.cells.text_bytes import match_holding
from gss_assets.sources.files.cells.values import arrow_type, convert_cells, describe_bad_cells
from gss_assets.sources.files.cells.whole_column import Values, convert_parts, nulls, stream_of_columns
from gss_assets.sources.files.errors import ConversionError
from gss_assets.sources.files.secrecy import Secrecy

_SPELLED_MARGIN_DAYS = 20_000 * 365


def with_types(
    place: str, rows: pa.RecordBatchReader, positions: Sequence[int], schema: Sequence[Column], options: ReadOptions
) -> pa.RecordBatchReader:
    """The columns at `positions`, as the schema's. Every value has been checked by the time that it returns."""
    secrecy, context = Secrecy.of(options), ColumnContext(conventions(options.locale))
    known = [*rows.schema.names, *(column.name for column in schema)]
    stored, lengths = _shelved(rows, positions)
    columns, failures = [], []
    for column, values, at in zip(schema, stored, positions, strict=True):
        cells = _AsCells(place, column, values, options)
        same = values.type == arrow_type(column) or (column.type == "timestamp" and pa.types.is_timestamp(values.type))
        if secrecy.excludes(column.name):
            columns.append(nulls(arrow_type(column), lengths))
        elif same and not options.null_values and not (column.required and any(part.null_count for part in values)):
            columns.append(values)
        else:
            try:
                columns.append(convert_parts(cells, cells.convert, context))
            except BadCells as bad:
                shown = None if secrecy.hides(column.name, known) or secrecy.hides(known[at], known) else cells
                places = [f"row {row + 1}" for row in bad.positions]
                failures.append(describe_bad_cells(repr(column.name), column, shown, bad, places))
    if failures:
        raise ConversionError("\n".join([f"{place} has values that cannot be read.", *failures]))
    return stream_of_columns([column.name for column in schema], columns)


def _shelved(rows: pa.RecordBatchReader, positions: Sequence[int]) -> tuple[list[Values], list[int]]:
    """The columns, and the length of each part."""
    shelf, lengths = Shelf(), []
    kinds = [pa.string() if pa.types.is_large_string(kind := rows.schema.types[at]) else kind for at in positions]
    columns: list[list[Shelved]] = [[] for _ in positions]
    for batch in rows:
        lengths.append(batch.num_rows)
        for parts, at, kind in zip(columns, positions, kinds, strict=True):
            parts.append(shelf.put(batch.column(at).cast(kind)))
    if not lengths:
        return [nulls(kind, [0]) for kind in kinds], [0]
    return list(map(Values, kinds, columns)), lengths


@dataclass(frozen=True)
class _AsCells:
    place: str
    column: Column
    values: Values
    options: ReadOptions

    def __iter__(self) -> Iterator[Cells]:
        return (without_null_values(_as_cells(self.place, self.column, part), self.options) for part in self.values)

    def convert(self, cells: Cells, context: ColumnContext) -> pa.Array:
        odd = cells.are(CellKind.NUMBER) & match_holding(cells.text, "inf|nan", b"n")
        if self.column.type != "string" and odd.any():
            raise WrongType(odd, "is not a number", CellRule.VALUE)
        return convert_cells(cells, self.column, context)


def refuse_unspellable(place: str, name: str, values: pa.Array) -> None:
    """Arrow spells a date that is tens of thousands of years away as another date, or as an apology."""
    kind = values.type.value_type if pa.types.is_dictionary(values.type) else values.type
    if is_dated(kind) and any(is_distant(end, _SPELLED_MARGIN_DAYS) for end in extremes(values.cast(kind))):
        raise ConversionError(
            f"{place}: column {name!r} holds a date over 20,000 years away, which cannot be written out. Its writer "
            "may have mixed seconds and milliseconds. Correct it, or leave the column out of `schema`."
        )


def _as_cells(place: str, column: Column, values: pa.Array) -> Cells:
    refuse_unspellable(place, column.name, values)
    try:
        cells = Cells.of_text(values.cast(pa.string()))
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        raise ConversionError(
            f"{place}: column {column.name!r} holds {values.type}, which cannot become {column.spelled_type}."
        ) from None
    exact = pa.types.is_integer(values.type) or pa.types.is_decimal(values.type)
    if pa.types.is_floating(values.type) or (exact and column.type != "string"):
        return Cells(cells.text, (cells.kinds * CellKind.NUMBER).astype(np.int8))
    return cells
