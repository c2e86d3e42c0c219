"""MySQL's column types in the lake, and the SQL that makes the server send each one exactly."""

from typing import Any

import pyarrow as pa
from pymysql.constants import FIELD_TYPE, FLAG

from gss_assets.arrow_values import infinity_of
from gss_assets.lake.values import TIMESTAMP, WALL_TIME, decimal_type
from gss_assets.sources.databases.column_form import Form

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
TEXT_ORDER = "CAST(CONVERT({} USING utf8mb4) AS BINARY)"


def is_a_day(column: str) -> str:
    """The condition that a value is a day of the calendar. It is false of null, 0000-00-00 and 2026-02-30."""
    return f"COALESCE(YEAR({column}) > 0 AND DAYOFMONTH({column}) BETWEEN 1 AND DAYOFMONTH(LAST_DAY({column})), 0)"


def _counted(kind: pa.DataType, count: str) -> Form:
    """A date travels as a count since 1970, and a zero date, of which IS NULL may be true too, as -infinity."""
    return Form(kind, f"CASE WHEN {is_a_day('{}')} THEN {count} WHEN NOT ({{}} <=> NULL) THEN -{infinity_of(kind)} END")


PLAIN_FORMS = {
    # The server prints six digits of a float, and all of a double.
    FIELD_TYPE.FLOAT: Form(pa.float32(), "({} + 0e0)", is_number=True),
    FIELD_TYPE.DOUBLE: Form(pa.float64(), "({} + 0e0)", is_number=True),
    FIELD_TYPE.DATE: _counted(pa.date32(), "DATEDIFF({}, '1970-01-01')"),
    FIELD_TYPE.DATETIME: _counted(WALL_TIME, "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {})"),
    # The stored instant. Its text would be the same for both passes of a repeated hour.
    FIELD_TYPE.TIMESTAMP: _counted(TIMESTAMP, "CAST(UNIX_TIMESTAMP({}) * 1000000 AS SIGNED)"),
    FIELD_TYPE.TIME: Form(pa.string(), "CAST({} AS CHAR)"),
    FIELD_TYPE.GEOMETRY: Form(pa.binary(), "ST_AsBinary({})"),
    FIELD_TYPE.JSON: Form(pa.string()),
    FIELD_TYPE.NULL: Form(pa.string()),
}
"""For the types that their code alone settles."""


def form_of(field: Any) -> Form:
    """The form of the column of one of PyMySQL's field descriptors."""
    code, is_unsigned = field.type_code, bool(field.flags & FLAG.UNSIGNED)
    if code in _INTEGERS:
        return Form(_INTEGERS[code][is_unsigned], is_number=True)
    if code in (FIELD_TYPE.DECIMAL, FIELD_TYPE.NEWDECIMAL):
        # The length counts the point and the sign.
        return Form(decimal_type(field.length - bool(field.scale) - (not is_unsigned), field.scale), is_number=True)
    if code == FIELD_TYPE.BIT:
        kind = pa.bool_() if field.length == 1 else pa.int64() if field.length < 64 else _UNSIGNED_64
        return Form(kind, "CAST({} AS UNSIGNED)", is_number=True)
    return PLAIN_FORMS.get(code) or Form(pa.binary() if field.charsetnr == _BINARY_CHARSET else pa.string())
