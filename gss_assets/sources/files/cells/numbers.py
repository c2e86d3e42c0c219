"""Numbers as people write them: 1.234,56 and 1,234.56, (87.10) and 87.10-."""

import decimal
from contextlib import suppress
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gss_assets.model.columns import MAX_PRECISION
from gss_assets.sources.files.cells.bad_cells import Ambiguity, BadCells, CellRule, ColumnContext, WrongType
from gss_assets.sources.files.cells.grid import CellKind, Cells
from gss_assets.sources.files.cells.text_bytes import (
    Shapes,
    bytes_of,
    is_all_digits,
    is_filled,
    lengths_of,
    match_cells,
    match_holding,
    to_mask,
)
from gss_assets.sources.files.cells.whole_column import Values, convert_parts

EXCEL_DIGITS = 15
_MARK = Ambiguity("a decimal comma", "a decimal point", "es-AR reads 1.234 as 1234, and en-US reads 1,234 as 1234")
_CURRENCY = r"(?:US\$|U\$S|R\$|[$€£])"
_SIGNS = (
    ("^[−–]|[−–]$", "-"),
    (rf"^([-+(]?) ?{_CURRENCY} ?", r"\1"),
    (rf" ?{_CURRENCY}([-)]?)$", r"\1"),
    (r"^\( *([^-+]*?) *\)$", r"-\1"),
    (r"^([^-+]*?) ?-$", r"-\1"),
    (r"^(?:\+|(-)) ?([\d.,])", r"\1\2"),
)
_EXACT = decimal.Context(prec=2 * MAX_PRECISION, rounding=decimal.ROUND_HALF_UP)


def _written_with(mark: str, group: str) -> str:
    grouped = "|".join(rf"[1-9]\d{{0,2}}(?:{separator}\d{{3}})+" for separator in (group, " ", "['’]"))
    return rf"^-?(?:(?:\d+|{grouped})(?:{mark}\d+)?|{mark}\d+)(?:[eE][-+]?\d{{1,3}})?$"


_WITH_POINT = _written_with(r"\.", ",")
_WITH_COMMA = _written_with(",", r"\.")


def plain_numbers(cells: Cells, context: ColumnContext) -> pa.Array:
    """Each cell's number as text with a leading minus, a decimal point and no thousands marks."""
    if (foreign := cells.are(CellKind.DATE, CellKind.BOOLEAN)).any():
        raise WrongType(foreign, "is not a number")
    written = cells.are(CellKind.TEXT)
    text = cells.text
    if not written.any() or is_all_digits(text):
        return text
    shapes = Shapes(text)
    point, comma = shapes.matching(_WITH_POINT) & written, shapes.matching(_WITH_COMMA) & written
    if (unusual := written & ~point & ~comma).any():
        text = pc.replace_with_mask(text, unusual, _with_leading_sign(text.filter(pa.array(unusual))))
        shapes = Shapes(text)
        point, comma = shapes.matching(_WITH_POINT) & written, shapes.matching(_WITH_COMMA) & written
    if (bad := written & ~point & ~comma).any():
        raise WrongType(bad, "is not a number")
    either = point & comma & shapes.matching("[.,]")
    decimal_comma = _MARK.settle(comma & ~point, point & ~comma, either, context.conventions.decimal_comma, context)
    for mark, plain in (("." if decimal_comma else ",", ""), (" ", ""), ("'", ""), ("’", ""), (",", ".")):
        if shapes.holds(mark):
            text = pc.replace_substring(text, mark, plain)
    return text if np.array_equal(written, cells.filled) else pc.if_else(written, text, cells.text)


def _with_leading_sign(text: pa.Array) -> pa.Array:
    # Full-width digits and signs only: NFKC would also turn 10² into 102.
    text = pc.if_else(match_cells(text, "^[ -~！-～]*$"), pc.utf8_normalize(text, "NFKC"), text)
    for pattern, replacement in _SIGNS:
        text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def to_floats(plain: pa.Array, target: pa.DataType) -> pa.Array:
    values = plain.cast(target)
    _refuse_too_large(np.flatnonzero(to_mask(pc.is_inf(values))).tolist())
    return values


def to_integers(plain: pa.Array, target: pa.DataType) -> pa.Array:
    refuse_lost_digits(plain)
    with suppress(pa.ArrowInvalid):
        return plain.cast(target)
    numbers = [None if text is None else _as_shown(text, 0) for text in plain.to_pylist()]
    if broken := [at for at, number in enumerate(numbers) if number and number != number.to_integral_value()]:
        remedy = "Correct the cells, or declare a decimal type in `schema`."
        raise BadCells(broken, CellRule.WHOLENESS, "is not a whole number", remedy)
    limit = 2 ** (target.bit_width - 1)
    _refuse_too_large([at for at, number in enumerate(numbers) if number and not -limit <= number < limit])
    return pa.array([None if number is None else int(number) for number in numbers], target)


def to_decimals(plain: pa.Array, target: pa.DataType) -> pa.Array:
    """Rounds to the target's scale, halves away from zero, as Excel and Spark do."""
    whole_digits = target.precision - target.scale
    fitting = rf"^-?\d{{1,{whole_digits}}}(?:\.\d{{0,{target.scale}}})?$"
    # Arrow refuses to round, but is not trusted with a number that may be too large.
    is_short = lengths_of(plain).max(initial=0) <= whole_digits and bytes_of(plain)[0].max(initial=0) <= ord("9")
    if is_short or (whole_digits and np.array_equal(Shapes(plain).matching(fitting), is_filled(plain))):
        with suppress(pa.ArrowInvalid):
            return plain.cast(target)
    step, limit = Decimal(1).scaleb(-target.scale), Decimal(1).scaleb(whole_digits)
    numbers = [None if text is None else _as_shown(text, target.scale) for text in plain.to_pylist()]
    rounded = [
        _EXACT.quantize(each, step) if each is not None and each.copy_abs() < limit else each for each in numbers
    ]
    _refuse_too_large([at for at, number in enumerate(rounded) if number and number.copy_abs() >= limit])
    return pa.array(rounded, target)


def _as_shown(text: str, scale: int) -> Decimal:
    """The number without the noise that binary arithmetic leaves past Excel's 15 digits: 1.0049999999999999."""
    number = Decimal(text)
    if len(text) > EXCEL_DIGITS + 1 and number.adjusted() + scale + 2 < EXCEL_DIGITS and repr(float(text)) == text:
        return Decimal(f"{float(text):.{EXCEL_DIGITS}g}")
    return number


def _refuse_too_large(positions: list[int]) -> None:
    if positions:
        remedy = "Correct the cells, or declare a wider type."
        raise BadCells(positions, CellRule.SIZE, "is too large for the column's type", remedy)


def refuse_lost_digits(plain: pa.Array) -> None:
    """Refuse a long code that passed through a spreadsheet as a number, and so lost its last digits."""
    if (lost := match_holding(plain, r"[eE]\+?0?(?:1[5-9]|[2-9]\d)$", b"e")).any():
        raise BadCells(
            lost,
            CellRule.DIGITS,
            f"has lost digits, since a spreadsheet keeps only {EXCEL_DIGITS} of a number",
            "Format the column as text and enter the values again, or declare it as double in `schema`.",
        )


def as_shown_text(plain: pa.Array) -> pa.Array:
    """Stored numbers as a text column shows them: 120 and 0.3, never 120.0, 1.2e+2 or 0.30000000000000004."""
    refuse_lost_digits(plain)
    odd = match_cells(plain, r"e|[\d.]{17}")
    shown = [format(_as_shown(text, 0), "f") for text in plain.filter(pa.array(odd)).to_pylist()]
    return pc.replace_with_mask(plain, odd, pa.array(shown, pa.string()))


def inferred_numbers(plain: Values, context: ColumnContext, *, stored: bool) -> Values | None:
    """The numbers in the narrowest of bigint, double and decimal that keeps every digit. None if none does."""
    if not stored and all(np.array_equal(match_cells(part, r"^-?\d+$"), is_filled(part)) for part in plain):
        with suppress(pa.ArrowInvalid):
            return convert_parts(plain, lambda part, _: part.cast(pa.int64()), context)
        return None
    values = convert_parts(plain, lambda part, _: to_floats(part, pa.float64()), context)
    if stored:
        is_whole = all(map(_is_whole, values))
        return convert_parts(values, lambda part, _: part.cast(pa.int64()), context) if is_whole else values
    if all(_is_a_double(text) for part in plain for text in _longer_than_excel(part)):
        return values
    scale = max(-int(Decimal(text).as_tuple().exponent) for part in plain for text in part.drop_null().to_pylist())
    target = pa.decimal128(MAX_PRECISION, min(max(scale, 0), MAX_PRECISION))
    with suppress(BadCells):
        return convert_parts(plain, lambda part, _: to_decimals(part, target), context)
    return None


def _is_whole(values: pa.Array) -> bool:
    whole = pc.and_(pc.equal(values, pc.trunc(values)), pc.less(pc.abs(values), 10.0**EXCEL_DIGITS))
    return bool(pc.all(whole, min_count=0).as_py())


def _longer_than_excel(plain: pa.Array) -> list[str]:
    long = plain.filter(pc.greater(pc.binary_length(plain), EXCEL_DIGITS))
    # What Arrow prints back is a double's shortest text, which spares most cells the closer look.
    return long.filter(pc.not_equal(long.cast(pa.float64()).cast(pa.string()), long)).to_pylist()  # type: ignore[no-any-return]


def _is_a_double(text: str) -> bool:
    """Whether a double gives the text back, printed in any of the ways that programs print one."""
    number = float(text)
    return Decimal(text) in (Decimal(repr(number)), Decimal(f"{number:.16g}"), Decimal(f"{number:.17g}"))
