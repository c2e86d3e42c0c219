"""One column of cells to one Arrow array, of a declared type or of the type that the whole column shows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gss_assets.model.columns import Column, quote_name
from gss_assets.sources.files.cells import numbers
from gss_assets.sources.files.cells.bad_cells import CELLS_SHOWN, BadCells, CellRule, ColumnContext, WrongType
from gss_assets.sources.files.cells.dates import to_timestamps
from gss_assets.sources.files.cells.grid import CellKind, Cells, excerpt
from gss_assets.sources.files.cells.row_set import Mask
from gss_assets.sources.files.cells.shelf import Shelved
from gss_assets.sources.files.cells.text_bytes import match_cells, to_mask
from gss_assets.sources.files.cells.whole_column import Values, convert_parts, with_own_shelf

_TRUE = ("true", "t", "yes", "y", "1", "verdadero", "v", "sí", "si", "s")
_FALSE = ("false", "f", "no", "n", "0", "falso")
_BOOLEAN_WORD = "(?i)^(?:true|false|verdadero|falso)$"
# Loose on purpose: these only say which parser is worth trying.
NUMBER_SHAPE = r"^[-+−–($€£ ]*[.,]?[\d０-９][\d０-９.,．'’ ]*(?:[eE][-+]?\d+)?[-−–)$€£ ]*$"
# Without a declared type, 1.1.01 is an account and 46115 a number.
DATE_SHAPE = (
    r"^(?:[A-Za-zÀ-ÿ]{3,}\.?,? )?(?:\d{4}[-/.]\w{1,9}[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    r"|\d\d?[-/. º°][-/. ºA-Za-zÀ-ÿ]{4,}\d{2,4}|[A-Za-zÀ-ÿ]{3,}\.? \d\d?\w*,? \d{4})(?:[T, ]+\d\d?:\d\d.*)?$"
)
_CODE_SHAPE = r"^(?:0\d|\+\d[\d ]{7,}$)"
_SIMPLE_TYPES = {
    "string": pa.string(),
    "tinyint": pa.int8(),
    "smallint": pa.int16(),
    "int": pa.int32(),
    "bigint": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "boolean": pa.bool_(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
}


def arrow_type(column: Column) -> pa.DataType:
    return pa.decimal128(column.precision, column.scale) if column.type == "decimal" else _SIMPLE_TYPES[column.type]


def spell_schema(schema: pa.Schema) -> str:
    """An Arrow schema as the text of a contract's `schema`."""
    names = {kind: name for name, kind in _SIMPLE_TYPES.items()}
    entries = []
    for field in schema:
        name = quote_name(field.name)
        kind = "timestamp" if pa.types.is_timestamp(field.type) else names.get(field.type, str(field.type))
        entries.append(f"{name} {kind.replace('decimal128', 'decimal')}{'' if field.nullable else ' not null'}")
    return ", ".join(entries)


def convert_cells(cells: Cells, column: Column, context: ColumnContext) -> pa.Array:
    _refuse_faults(cells)
    target = arrow_type(column)
    if column.required and not cells.filled.all():
        raise BadCells(
            ~cells.filled, CellRule.PRESENCE, "is empty", "Fill the cells, or take `not null` out of `schema`."
        )
    if not cells.filled.any():
        return pa.nulls(len(cells), target)
    if column.type == "string":
        return _to_text(cells)
    if column.type == "boolean":
        return _to_booleans(cells)
    if column.type in ("date", "timestamp"):
        return to_timestamps(cells, context, days_only=column.type == "date")
    plain = numbers.plain_numbers(cells, context)
    if column.type == "decimal":
        return numbers.to_decimals(plain, target)
    return numbers.to_integers(plain, target) if pa.types.is_integer(target) else numbers.to_floats(plain, target)


@dataclass(frozen=True)
class _Unconverted:
    parts: Iterable[Cells]

    def __iter__(self) -> Iterator[Shelved]:
        return (partial(_to_text, cells) for cells in self.parts)


def convert_column(parts: Iterable[Cells], column: Column, context: ColumnContext) -> Values:
    # Any delimited text is a string, so there is nothing to check beforehand or to store again.
    if column.type == "string" and not (column.required or context.from_workbook):
        return Values(pa.string(), _Unconverted(parts))
    return convert_parts(parts, lambda cells, own: convert_cells(cells, column, own), context)


def infer_column(parts: Iterable[Cells], context: ColumnContext) -> Values:
    if any(cells.are(CellKind.ERROR).any() for cells in parts):
        return _as_text(parts, context)  # which refuses them
    total = sum(int(cells.filled.sum()) for cells in parts)
    for kind, shape, read in (
        (CellKind.NUMBER, NUMBER_SHAPE, _infer_numbers),
        (CellKind.DATE, DATE_SHAPE, _infer_dates),
        (CellKind.BOOLEAN, _BOOLEAN_WORD, _infer_booleans),
    ):
        misfits = _misfits(parts, kind, shape, total)
        if misfits.cells * 2 >= total or (kind is CellKind.NUMBER and _holds_codes(parts, context)):
            continue
        if not misfits.cells:
            try:
                return read(parts, context)
            except WrongType as wrong:
                misfits = _Misfits(wrong.count, int(wrong.positions[0]))
        if misfits.cells * 2 <= total:
            example = "a cell" if context.is_secret else excerpt(_texts_at(parts, [misfits.first])[0] or "")
            context.warnings.append(
                f"was read as text, since {example} is not a {kind.name.lower()}. Declare its type in `schema`."
            )
    return _as_text(parts, context)


def describe_bad_cells(
    label: str, declared: Column | None, cells: Iterable[Cells] | None, bad: BadCells, places: Sequence[str]
) -> str:
    """A column's part of the error: its first bad cells, and the remedy. Without `cells`, it quotes none."""
    lines = [f"Column {label}{f' ({declared.spelled_type})' if declared else ''}:"]
    texts = [None] * len(places) if cells is None else _texts_at(cells, bad.positions.tolist())
    for text, place in zip(texts, places, strict=True):
        lines.append(f"  {place}{'' if text is None else f': {excerpt(text, 100)}'} {bad.reason}")
    if bad.count > CELLS_SHOWN:
        lines.append(f"  and {bad.count - CELLS_SHOWN:,} more")
    return "\n".join([*lines, f"  {bad.remedy}"])


def _texts_at(parts: Iterable[Cells], positions: Sequence[int]) -> list[str | None]:
    texts, start = [], 0
    for cells in parts:
        texts += [cells.text[at - start].as_py() for at in positions if start <= at < start + len(cells)]
        start += len(cells)
    return texts


class _Misfits(NamedTuple):
    cells: int
    first: int


def _misfits(parts: Iterable[Cells], kind: CellKind, shape: str, total: int) -> _Misfits:
    """Counted only until they are half of the cells."""
    count = first = start = 0
    for cells in parts:
        found = np.flatnonzero(cells.filled & ~looking_like(cells, kind, shape))
        first = start + int(found[0]) if len(found) and not count else first
        count, start = count + len(found), start + len(cells)
        if count * 2 >= total:
            break
    return _Misfits(count, first)


def looking_like(cells: Cells, kind: CellKind, shape: str) -> Mask:
    return cells.are(kind) | _written_as(cells, shape)


def _holds_codes(parts: Iterable[Cells], context: ColumnContext) -> bool:
    """Leading zeros, telephone numbers, and digits that someone took care to store as text."""
    if any(_written_as(cells, _CODE_SHAPE).any() for cells in parts):
        return True
    return context.from_workbook and _all_written_as(parts, r"^\d+$")


def _written_as(cells: Cells, pattern: str) -> Mask:
    written = cells.are(CellKind.TEXT)
    return written & match_cells(cells.text, pattern) if written.any() else written


def _all_written_as(parts: Iterable[Cells], pattern: str) -> bool:
    return all(np.array_equal(_written_as(cells, pattern), cells.filled) for cells in parts)


def _infer_numbers(parts: Iterable[Cells], context: ColumnContext) -> Values:
    plain = convert_parts(parts, numbers.plain_numbers, with_own_shelf(context))
    values = numbers.inferred_numbers(plain, context, stored=not any(cells.are(CellKind.TEXT).any() for cells in parts))
    if values is None:
        return _as_text(parts, context)
    is_outline = context.from_workbook and _all_written_as(parts, r"^[\d.]+$")
    # Items 1.1 and 1.10 of an outline are not one number.
    if is_outline and _distinct(values) != _distinct(cells.text for cells in parts):
        return _as_text(parts, context)
    return values


def _distinct(parts: Iterable[pa.Array]) -> int:
    return int(pc.count_distinct(pa.chunked_array(list(parts))).as_py())


def _infer_dates(parts: Iterable[Cells], context: ColumnContext) -> Values:
    has_times = any(to_mask(pc.match_substring(cells.text, ":")).any() for cells in parts)
    return convert_column(parts, Column("", "timestamp" if has_times else "date"), context)


def _infer_booleans(parts: Iterable[Cells], context: ColumnContext) -> Values:
    return convert_column(parts, Column("", "boolean"), context)


def _as_text(parts: Iterable[Cells], context: ColumnContext) -> Values:
    return convert_column(parts, Column("", "string"), context)


def _to_text(cells: Cells) -> pa.Array:
    stored = cells.are(CellKind.NUMBER)
    if not stored.any():
        return cells.text
    return pc.if_else(stored, numbers.as_shown_text(cells.without(~stored).text), cells.text)


def _to_booleans(cells: Cells) -> pa.Array:
    distinct = cells.text.dictionary_encode(null_encoding="encode")
    words, slots = pc.utf8_lower(distinct.dictionary), distinct.indices.to_numpy()
    true, false = (to_mask(pc.is_in(words, pa.array(spellings))).take(slots) for spellings in (_TRUE, _FALSE))
    if (bad := cells.filled & ~true & ~false).any():
        raise WrongType(bad, "is neither true nor false")
    return pa.array(true, mask=~cells.filled)


def _refuse_faults(cells: Cells) -> None:
    if (faults := cells.are(CellKind.ERROR)).any():
        raise BadCells(
            faults,
            CellRule.VALUE,
            "has no value",
            "Correct the cells and save the workbook from Excel, or list an error such as #N/A in `null_values`.",
        )
