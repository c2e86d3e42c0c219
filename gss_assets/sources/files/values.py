"""One column of cells to one Arrow array, of a declared type or of the type that the whole column shows."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gss_assets.model.columns import Column, quote_name
from gss_assets.sources.files import numbers
from gss_assets.sources.files.bad_cells import BadCells, ColumnContext, WrongType
from gss_assets.sources.files.dates import to_timestamps
from gss_assets.sources.files.grid import CellKind, Cells, Mask, excerpt, match_cells, to_mask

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
        raise BadCells(~cells.filled, "is empty", "Fill the cells, or take `not null` out of `schema`.")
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


def infer_column(cells: Cells, context: ColumnContext) -> pa.Array:
    _refuse_faults(cells)
    total = int(cells.filled.sum())
    if total == 0:
        return cells.text
    for kind, shape, read in (
        (CellKind.NUMBER, NUMBER_SHAPE, _infer_numbers),
        (CellKind.DATE, DATE_SHAPE, _infer_dates),
        (CellKind.BOOLEAN, _BOOLEAN_WORD, lambda cells, _: _to_booleans(cells)),
    ):
        fitting = looking_like(cells, kind, shape)
        if fitting.sum() * 2 <= total or (kind is CellKind.NUMBER and _holds_codes(cells, context)):
            continue
        misfits = np.flatnonzero(cells.filled & ~fitting)
        if not len(misfits):
            try:
                return read(cells, context)
            except WrongType as wrong:
                misfits = wrong.positions
        if len(misfits) * 2 <= total:
            example = excerpt(cells.text[misfits[0]].as_py())
            context.warnings.append(
                f"was read as text, since {example} is not a {kind.name.lower()}. Declare its type in `schema`."
            )
    return _to_text(cells)


def looking_like(cells: Cells, kind: CellKind, shape: str) -> Mask:
    written = cells.are(CellKind.TEXT)
    return cells.are(kind) | (written & match_cells(cells.text, shape)) if written.any() else cells.are(kind)


def _holds_codes(cells: Cells, context: ColumnContext) -> bool:
    """Leading zeros, telephone numbers, and digits that someone took care to store as text."""
    written = cells.are(CellKind.TEXT)
    if not written.any():
        return False
    if (match_cells(cells.text, _CODE_SHAPE) & written).any():
        return True
    return context.from_workbook and np.array_equal(match_cells(cells.text, r"^\d+$") & written, cells.filled)


def _infer_numbers(cells: Cells, context: ColumnContext) -> pa.Array:
    written = cells.are(CellKind.TEXT)
    values = numbers.inferred_numbers(numbers.plain_numbers(cells, context), stored=not written.any())
    if values is None:
        return _to_text(cells)
    outline = context.from_workbook and np.array_equal(match_cells(cells.text, r"^[\d.]+$") & written, cells.filled)
    # Items 1.1 and 1.10 of an outline are not one number.
    return cells.text if outline and pc.count_distinct(values) != pc.count_distinct(cells.text) else values


def _infer_dates(cells: Cells, context: ColumnContext) -> pa.Array:
    return to_timestamps(cells, context, days_only=not to_mask(pc.match_substring(cells.text, ":")).any())


def _to_text(cells: Cells) -> pa.Array:
    stored = cells.are(CellKind.NUMBER)
    if not stored.any():
        return cells.text
    return pc.if_else(stored, numbers.as_shown_text(cells.without(~stored).text), cells.text)


def _to_booleans(cells: Cells) -> pa.Array:
    words = pc.utf8_lower(cells.text)
    true, false = (to_mask(pc.is_in(words, pa.array(spellings))) for spellings in (_TRUE, _FALSE))
    if (bad := cells.filled & ~true & ~false).any():
        raise WrongType(bad, "is neither true nor false")
    return pa.array(true, mask=~cells.filled)


def _refuse_faults(cells: Cells) -> None:
    if (faults := cells.are(CellKind.ERROR)).any():
        raise BadCells(
            faults,
            "has no value",
            "Correct the cells and save the workbook from Excel, or list an error such as #N/A in `null_values`.",
        )
