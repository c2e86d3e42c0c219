"""A column of each MySQL type: its declaration, a literal, its type in the lake and the value there."""

import struct
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa

from gss_assets.lake.values import TIMESTAMP

WIDE = "-" + "9" * 35 + "." + "1" * 30
VALUES = [
    ("tinyint(1)", "2", pa.int16(), 2),
    ("tinyint unsigned", "255", pa.int16(), 255),
    ("smallint unsigned", "65535", pa.int32(), 65535),
    ("mediumint", "-8388608", pa.int32(), -8388608),
    ("int unsigned", "4294967295", pa.int64(), 2**32 - 1),
    ("int(6) zerofill", "42", pa.int64(), 42),
    ("bigint", "-9223372036854775808", pa.int64(), -(2**63)),
    ("bigint unsigned", "18446744073709551615", pa.decimal128(20, 0), 2**64 - 1),
    ("decimal(38,10)", "-" + "9" * 28 + ".0000000001", pa.decimal128(38, 10), Decimal("-" + "9" * 28 + ".0000000001")),
    ("decimal(6,2) zerofill", "1.5", pa.decimal128(6, 2), Decimal("1.50")),
    ("decimal(4,4)", "-0.1234", pa.decimal128(4, 4), Decimal("-0.1234")),
    ("decimal(65,30)", WIDE, pa.string(), WIDE),
    ("float", "16777215", pa.float32(), 16777215.0),
    ("float(7,2)", "0.1", pa.float32(), pa.scalar(0.1, pa.float32()).as_py()),
    ("double", "-1.2345678901234567e-300", pa.float64(), -1.2345678901234567e-300),
    ("bit(1)", "1", pa.bool_(), True),
    ("bit(12)", "2049", pa.int64(), 2049),
    ("bit(64)", "18446744073709551615", pa.decimal128(20, 0), 2**64 - 1),
    ("year", "2155", pa.int16(), 2155),
    ("date", "'0001-01-01'", pa.date32(), date(1, 1, 1)),
    ("date", "'1582-10-10'", pa.date32(), date(1582, 10, 10)),
    ("datetime(6)", "'9999-12-31 23:59:59.999999'", TIMESTAMP, datetime.max.replace(tzinfo=UTC)),
    ("timestamp(3) null", "FROM_UNIXTIME(2147483647.125)", TIMESTAMP, datetime.fromtimestamp(2147483647.125, UTC)),
    ("time", "'838:59:59'", pa.string(), "838:59:59"),
    ("time(3)", "'-00:00:01.5'", pa.string(), "-00:00:01.500"),
    ("char(5)", "'a'", pa.string(), "a"),
    ("varchar(5)", "''", pa.string(), ""),
    ("varchar(9) collate utf8mb4_bin", "'ñ😀\\0 '", pa.string(), "ñ😀\0 "),
    ("text character set latin1", "'€ é'", pa.string(), "€ é"),
    ("json", """'{"n": 1.10}'""", pa.string(), '{"n": 1.10}'),
    ("enum('z','a')", "'a'", pa.string(), "a"),
    ("set('x','y')", "'y,x'", pa.string(), "x,y"),
    ("uuid", "'123e4567-e89b-12d3-a456-426614174000'", pa.string(), "123e4567-e89b-12d3-a456-426614174000"),
    ("inet6", "'::1'", pa.string(), "::1"),
    ("binary(3)", "X'ff'", pa.binary(), b"\xff\0\0"),
    ("longblob", "X'00fe'", pa.binary(), b"\0\xfe"),
    ("point", "POINT(0.1, -2)", pa.binary(), struct.pack("<bidd", 1, 1, 0.1, -2)),
]
EVERY_TYPE = (
    f"CREATE TABLE t (id int, {', '.join(f'v{at} {each[0]}' for at, each in enumerate(VALUES))});"
    f"INSERT INTO t VALUES (1, {', '.join(each[1] for each in VALUES)}); INSERT INTO t (id) VALUES (2)"
)
