"""SQL Server's types: how each is read from text, spelled by CONVERT, and laid out in TDS."""

import re
import struct
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from decimal import Context, Decimal
from uuid import UUID

LATIN1_GENERAL = bytes.fromhex("0904d00034")
_SECOND = 10**7
_DAY = 86_400 * _SECOND
_DAYS_BEFORE_1900 = date(1900, 1, 1).toordinal() - 1
_EXACT = Context(prec=99)
# The TDS id of each nullable type, with the struct format of those of one size.
_NUMBERS = {"tinyint": (0x26, "B"), "smallint": (0x26, "h"), "int": (0x26, "i"), "bigint": (0x26, "q")}
_NUMBERS |= {"bit": (0x68, "?"), "real": (0x6D, "f"), "float": (0x6D, "d")}
_STRINGS = {"varchar": (0xA7, "cp1252"), "nvarchar": (0xE7, "utf-16-le"), "varbinary": (0xA5, None)}
_TIMES = {"date": 0x28, "time": 0x29, "datetime2": 0x2A, "datetimeoffset": 0x2B, "datetime": 0x6F}
_ODD_HEADERS = {
    "xml": b"\xf1\0",
    "sql_variant": struct.pack("<BI", 0x62, 8009),
    "geography": b"\xf0\xff\xff\0\0\x09" + "geography".encode("utf-16-le") + bytes(2),
    "ntext": struct.pack("<BI", 0x63, 2**31 - 2) + LATIN1_GENERAL + b"\x01\x01\0t\0",
}
_SPELLED_TIME = re.compile(
    r"(?:(\d{4})(-?)(\d\d)-?(\d\d))?([T ])?(?:(\d\d):(\d\d):(\d\d)(?:\.(\d{1,7}))?)?(?:([+-])(\d\d):(\d\d)|Z)?"
)


class ServerError(Exception):
    def __init__(self, number, text, severity=16):
        super().__init__(number, text, severity)
        self.number, self.text, self.severity = number, text, severity


@dataclass(frozen=True, order=True)
class Moment:
    ticks: int
    """Tenths of a microsecond since the year 1, in UTC if there is an offset."""
    offset_minutes: int = field(default=0, compare=False)


@dataclass(frozen=True)
class SqlType:
    name: str
    size: int | None = None
    """None is `max`."""
    scale: int = 0

    @classmethod
    def of(cls, declared):
        name, *sizes = re.findall(r"\w+", declared.lower())
        name = {"integer": "int", "numeric": "decimal"}.get(name, name)
        sizes = [int(size) for size in sizes if size != "max"]
        return cls(name, None, *(sizes or [3 if name == "datetime" else 7])) if name in _TIMES else cls(name, *sizes)

    @property
    def is_text(self):
        return self.name.endswith("char")

    def take(self, value, day_first=False):
        """A literal as this type. Under DATEFORMAT dmy, a datetime reads 2026-03-01 as the third of January."""
        if not isinstance(value, str):
            return value
        if self.name not in _TIMES:
            return {"uniqueidentifier": UUID, "decimal": Decimal, "money": Decimal}.get(self.name, str)(value)
        refusal = ServerError(241, "Conversion failed when converting date and/or time from character string.")
        if not (parts := _SPELLED_TIME.fullmatch(value)):
            raise refusal
        year, dash, month, day, separator, *clock, fraction, sign, hours, minutes = parts.groups()
        if self.name == "datetime" and (sign or len(fraction or "") > 3):
            raise refusal
        if self.name == "datetime" and day_first and dash and separator != "T":
            month, day = day, month
        try:
            since = datetime(*(int(part or 1) for part in (year, month, day)), *(int(part or 0) for part in clock))
        except ValueError:
            raise refusal from None
        offset = int(f"{sign}1") * (int(hours) * 60 + int(minutes)) if sign and self.name == "datetimeoffset" else 0
        seconds = (since - datetime.min) // timedelta(seconds=1) - offset * 60
        return Moment(seconds * _SECOND + int((fraction or "").ljust(7, "0")), offset)

    def spell(self, value):
        """As CONVERT to text does, with style 126 for a date or time."""
        if self.name not in _TIMES:
            return str(value).upper() if self.name == "uniqueidentifier" else str(value)
        seconds, fraction = divmod(value.ticks + value.offset_minutes * 60 * _SECOND, _SECOND)
        day, _, clock = (datetime.min + timedelta(seconds=seconds)).isoformat().partition("T")
        clock += f".{fraction:07}"[: self.scale + 1] if fraction else ""
        hours, minutes = divmod(abs(value.offset_minutes), 60)
        offset = f"{'-' if value.offset_minutes < 0 else '+'}{hours:02}:{minutes:02}"
        return {"date": day, "time": clock, "datetimeoffset": f"{day}T{clock}{offset}"}.get(self.name, f"{day}T{clock}")

    def header(self):
        """Its TYPE_INFO."""
        if self.name in _NUMBERS:
            return bytes([_NUMBERS[self.name][0], struct.calcsize(_NUMBERS[self.name][1])])
        if self.name in _STRINGS:
            tag, encoding = _STRINGS[self.name]
            longest = 0xFFFF if self.size is None else self.size * (2 if self.name == "nvarchar" else 1)
            return struct.pack("<BH", tag, longest) + (LATIN1_GENERAL if encoding else b"")
        if self.name in _TIMES:
            return bytes([_TIMES[self.name], *{"date": [], "datetime": [8]}.get(self.name, [self.scale])])
        if self.name in _ODD_HEADERS:
            return _ODD_HEADERS[self.name]
        others = {"decimal": (0x6A, 17, self.size, self.scale), "money": (0x6E, 8), "uniqueidentifier": (0x24, 16)}
        return bytes(others[self.name])

    def pack(self, value):
        """A value with its length before it."""
        if like := {"xml": "nvarchar", "geography": "varbinary"}.get(self.name):
            return SqlType(like).pack(value)
        if self.name == "sql_variant":  # always of an int
            return bytes(4) if value is None else struct.pack("<IBBi", 6, 0x38, 0, value)
        if self.name == "ntext":
            data = (value or "").encode("utf-16-le")
            return b"\0" if value is None else b"\x10" + bytes(24) + struct.pack("<I", len(data)) + data
        if self.name not in _STRINGS:
            data = b"" if value is None else self._bytes_of(value)
            return bytes([len(data)]) + data
        if value is None:
            return b"\xff" * (2 if self.size else 8)
        encoding = _STRINGS[self.name][1]
        data = value.encode(encoding, "replace") if encoding else value
        if self.size:
            return struct.pack("<H", len(data)) + data
        return struct.pack("<QI", len(data), len(data)) + (data + bytes(4) if data else b"")

    def _bytes_of(self, value):
        match self.name:
            case "uniqueidentifier":
                return value.bytes_le
            case "decimal":
                return bytes([value >= 0]) + abs(int(_EXACT.scaleb(value, self.scale))).to_bytes(16, "little")
            case "money":
                return struct.pack("<iI", *divmod(int(value * 10_000), 2**32))
            case "datetime":
                days, ticks = divmod(value.ticks, _DAY)
                return struct.pack("<iI", days - _DAYS_BEFORE_1900, round(ticks * 300 / _SECOND))
            case name if name in _NUMBERS:
                return struct.pack(f"<{_NUMBERS[name][1]}", value)
        days, ticks = divmod(value.ticks, _DAY)
        clock = (ticks // 10 ** (7 - self.scale)).to_bytes(3 + (self.scale > 2) + (self.scale > 4), "little")
        day, offset = days.to_bytes(3, "little"), struct.pack("<h", value.offset_minutes)
        return {"date": day, "time": clock, "datetime2": clock + day}.get(self.name, clock + day + offset)


def read_parameter(stream):
    """The type and the value of a procedure's argument."""

    def number(size):
        return int.from_bytes(stream.read(size), "little")

    tag = number(1)
    if name := next((name for name, (each, _) in _STRINGS.items() if each == tag), None):
        longest, encoding = number(2), _STRINGS[name][1]
        stream.read(len(LATIN1_GENERAL) if encoding else 0)
        length_size = 8 if longest == 0xFFFF else 2
        if (length := number(length_size)) == 256**length_size - 1:
            return SqlType(name), None
        data = stream.read(length) if length_size == 2 else b"".join(iter(lambda: stream.read(number(4)), b""))
        return SqlType(name), data.decode(encoding) if encoding else data
    if tag == _TIMES["date"]:
        return SqlType("date"), Moment(number(number(1)) * _DAY)
    if tag == _TIMES["datetime2"]:
        scale, length = number(1), number(1)
        return SqlType("datetime2"), Moment(number(length - 3) * 10 ** (7 - scale) + number(3) * _DAY)
    if tag == 0x63:  # ntext, as which ODBC sends a statement
        stream.read(4 + len(LATIN1_GENERAL))
        length = number(4)
        return SqlType("nvarchar"), None if length == 2**32 - 1 else stream.read(length).decode("utf-16-le")
    size, data = number(1), stream.read(number(1))
    name, code = next((n, code) for n, (each, code) in _NUMBERS.items() if (each, struct.calcsize(code)) == (tag, size))
    return SqlType(name), struct.unpack(f"<{code}", data)[0] if data else None
