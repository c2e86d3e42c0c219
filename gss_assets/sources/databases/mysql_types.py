"""MySQL's column types in the lake, and the SQL that makes the server send each one exactly."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pymysql.constants import FIELD_TYPE, FLAG

from gss_assets.arrow_values import infinity_of
from gss_assets.lake.values import TIMESTAMP, WALL_TIME, decimal_type

_BINARY_CHARSET = 63
_UNSIGNED_64 = pa.decimal128(20, 0)
# Signed and unsigned. A tinyint(1) is a number like the others, since it may hold 2.
_INTEGERS = {
    FIELD_TYPE.TINY: (pa.int16(), pa.int16()),
    FIELD_TYPE.YEAR: (pa.int16(), pa.int16()),
    FIELD_TYPE.SHORT: (pa.int16(), pa.int32()),
    FIELD_TYPE.INT24: (pa.int32(), pa.int32()),
    FIELD_TYPE.LONG: (pa.int32(), pa.int64()),
    FIELD_TYPE.LONGLONG: (pa.int64(), _UNSIGNED_64),
}
_COUNTS = {
    FIELD_TYPE.DATE: (pa.date32(), "DATEDIFF({}, '1970-01-01')"),
    FIELD_TYPE.DATETIME: (WALL_TIME, "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {})"),
    # The stored instant. Its text would be the same for both passes of a repeated hour.
    FIELD_TYPE.TIMESTAMP: (TIMESTAMP, "CAST(UNIX_TIMESTAMP({}) * 1000000 AS SIGNED)"),
}


@dataclass(frozen=True)
class Form:
    """A column's type, and the SQL for its value, in which {} is the column."""

    kind: pa.DataType
    template: str = "{}"
    is_number: bool = False

    def of(self, column: str) -> str:
        return self.template.replace("{}", column)


def is_a_day(column: str) -> str:
    """Never null: false of null, 0000-00-00, 2026-04-00 and 2026-02-30."""
    return f"COALESCE(YEAR({column}) > 0 AND DAYOFMONTH({column}) BETWEEN 1 AND DAYOFMONTH(LAST_DAY({column})), 0)"


def form_of(field: Any) -> Form:
    """For one of PyMySQL's field descriptors. Dates travel as counts since 1970, and zero dates as -infinity."""
    code, is_unsigned = field.type_code, bool(field.flags & FLAG.UNSIGNED)
    if code in _INTEGERS:
        return Form(_INTEGERS[code][is_unsigned], is_number=True)
    if code in (FIELD_TYPE.DECIMAL, FIELD_TYPE.NEWDECIMAL):
        # The length counts the point and the sign.
        return Form(decimal_type(field.length - bool(field.scale) - (not is_unsigned), field.scale), is_number=True)
    if code in (FIELD_TYPE.FLOAT, FIELD_TYPE.DOUBLE):
        # The server prints six digits of a float, and all of a double.
        return Form(pa.float32() if code == FIELD_TYPE.FLOAT else pa.float64(), "({} + 0e0)", is_number=True)
    if code == FIELD_TYPE.BIT:
        kind = pa.bool_() if field.length == 1 else pa.int64() if field.length < 64 else _UNSIGNED_64
        return Form(kind, "CAST({} AS UNSIGNED)", is_number=True)
    if code in _COUNTS:
        kind, count = _COUNTS[code]
        # IS NULL is also true of a zero date in a NOT NULL column.
        return Form(
            kind, f"CASE WHEN {is_a_day('{}')} THEN {count} WHEN NOT ({{}} <=> NULL) THEN -{infinity_of(kind)} END"
        )
    if code == FIELD_TYPE.GEOMETRY:
        return Form(pa.binary(), "ST_AsBinary({})")
    is_text = field.charsetnr != _BINARY_CHARSET or code in (FIELD_TYPE.JSON, FIELD_TYPE.TIME, FIELD_TYPE.NULL)
    return Form(pa.string() if is_text else pa.binary())
