"""A column of each type, with what the lake must hold for it when the connection's zone is New York's."""

from datetime import UTC, date, datetime
from decimal import Decimal

ZONE = "America/New_York"
_GUID = "6f9619ff-8b86-d011-b42d-00c04fc964ff"
_WIDEST = "-1234567890123456789012345678.0123456789"
_LONG = "\ufeff" + "x" * 4090 + "\0" * 9 + "😀\0"
# The declared type, the lake's, the stored value, and the loaded one.
SAMPLES = [
    ("tinyint", "smallint", 255, 255),
    ("smallint", "smallint", -(2**15), -(2**15)),
    ("bigint", "bigint", 2**63 - 1, 2**63 - 1),
    ("bit", "boolean", True, True),
    ("real", "double", 0.1, 0.10000000149011612),
    ("float", "double", 0.1 + 0.2, 0.30000000000000004),
    ("decimal(38,10)", "decimal(38,10)", _WIDEST, Decimal(_WIDEST)),
    ("money", "decimal(19,4)", "-922337203685477.5808", Decimal("-922337203685477.5808")),
    ("uniqueidentifier", "string", _GUID, _GUID),
    ("varchar(5)", "string", "€ ÑÚ ", "€ ÑÚ "),
    ("nvarchar(9)", "string", "", ""),
    ("nvarchar(36)", "string", _GUID.upper(), _GUID.upper()),
    ("nvarchar(max)", "string", _LONG, _LONG),
    ("ntext", "string", "año", "año"),
    ("xml", "string", "<a>ñ</a>", "<a>ñ</a>"),
    ("varbinary(max)", "binary", b"\0a\0\0", b"\0a\0\0"),
    ("date", "date", "0001-01-01", date.min),
    ("time(7)", "string", "23:59:59.9999999", "23:59:59.999999"),
    ("time(7)", "string", "10:00:00.0000009", "10:00:00"),
    ("time(3)", "string", "10:00:00.120", "10:00:00.120000"),
    ("time(0)", "string", "00:00:00", "00:00:00"),
    ("datetime", "timestamp", "1950-03-01T00:00:00.997", datetime(1950, 3, 1, 5, 0, 0, 997000, UTC)),
    ("datetime2(7)", "timestamp", "2026-03-08T02:30:00.1234567", datetime(2026, 3, 8, 7, 30, 0, 123456, UTC)),
    ("datetime2(0)", "timestamp", "2026-11-01T01:30:00", datetime(2026, 11, 1, 5, 30, tzinfo=UTC)),
    ("datetime2(0)", "timestamp", "2050-07-01T00:00:00", datetime(2050, 7, 1, 4, tzinfo=UTC)),
    (
        "datetimeoffset(7)",
        "timestamp",
        "2026-03-01T07:00:00.9999999-03:30",
        datetime(2026, 3, 1, 10, 30, 0, 999999, UTC),
    ),
]


def create_samples(server, samples=SAMPLES):
    """Table t, with a row of values and one of nulls."""
    declared = ", ".join(f"v{at} {sample[0]}" for at, sample in enumerate(samples))
    rows = [(1, *(sample[2] for sample in samples)), (2, *[None] * len(samples))]
    server.create("t", f"id int, {declared}", rows)
