"""Delimited files made from a seed: sound ones with their values, and ones that something is wrong with."""

import gzip
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from random import Random
from typing import NamedTuple

TEXTS = ["caja", "año 2", "dos\nlíneas", "a\r\nb", 'di "sí"', "x,y;z|w", "€ net", "resumen", "a\\b", "p" * 70]
ODD_CELLS = [
    *[
        "",
        " ",
        "n/a",
        "abc",
        "Total",
        "Subtotal caja",
        "Nota: x",
        "007",
        "0",
        "-0",
        "+5",
        "(3)",
        "$ 4",
        "1e20",
        "1e999",
    ],
    *["1,5", "1.5", "1.234", "1,234", "0,123", "-0.123", "1.234,5", "9" * 20, "0.12345678901234567890", "1.005", "sí"],
    *["03/04/2026", "13/04/2026", "04/13/2026", "2026-02-30", "46115", "2026-04-03T10:00Z", "2026-04-03 10:00:00"],
    *["31/12/1969 23:59:59", "1969-12-31 23:59:59", "2026-04-03 24:00:00", "0999-01-01", "\u00a0x\u200b", "e\u0301"],
]
ODD_FIELDS = ['"open', 'in"side', '"a"b', ' "a,b"', '"a,b"  ', '""', "a\0b", '"\n"', "\ufeffx"]
ODD_OPTIONS = [
    *[{"skip_rows": count} for count in (0, 2)],
    *[{"skip_footer": count} for count in (0, 1, 3)],
    *[{"totals": choice} for choice in ("drop", "drop", "keep")],
    *[{"locale": name} for name in ("es-AR", "en-US", None)],
    *[{"ragged": True}, {"ragged": True}, {"header": False}, {"header_rows": 2}, {"header_row": 2}],
    *[{"null_values": ["n/a", "abc"]}, {"infer_types": False}, {"quote": ""}, {"encoding": "utf-8"}],
]


class Generated(NamedTuple):
    content: bytes
    options: dict
    values: dict | None
    """None when the file has been tampered with."""


def _columns(chance, count):
    """Name, type, values and texts. How a column is written shows only from some row on."""
    late, comma, day_first = chance.randrange(count), chance.random() < 0.5, chance.random() < 0.5
    amounts = [Decimal(chance.randrange(1000, 10**6)) / (1000 if at != late else 10**4) for at in range(count)]
    marked = [f"{each:.{4 if at == late else 3}f}".replace(".", ",."[not comma]) for at, each in enumerate(amounts)]
    yield "amount", "decimal(12,4)", amounts, marked
    days = [date(2026, chance.randint(1, 12), 25 if at == late else chance.randint(1, 12)) for at in range(count)]
    order = chance.choice(["%d/%m/%Y" if day_first else "%m/%d/%Y"] * 3 + ["%Y-%m-%d"])
    yield "day", "date", days, [f"{day:{order}}" for day in days]
    moments = [datetime(day.year, day.month, day.day) + timedelta(seconds=chance.randrange(86_400)) for day in days]
    yield "seen", "timestamp", moments, [f"{moment:{order} %H:%M:%S}" for moment in moments]
    zoned = [None if at < late else moment.replace(tzinfo=UTC) for at, moment in enumerate(moments)]
    zone = timezone(timedelta(hours=-3))
    yield "sent", "timestamp", zoned, [each.astimezone(zone).isoformat() if each else "" for each in zoned]
    rates = [chance.randrange(200) + (at == late) / 2 for at in range(count)]
    yield "rate", "double", rates, [f"{rate:g}" for rate in rates]
    flags = [chance.random() < 0.5 for _ in range(count)]
    yield "paid", "boolean", flags, list(map(str, flags))
    texts = [chance.choice(TEXTS) for _ in range(count)]
    yield "note", "string", texts, texts
    codes = ["0" * (at == late) + str(chance.randrange(10, 999)) for at in range(count)]
    yield "code", "string", codes, codes


def _tamper(chance, rows):
    width, at = len(rows[0]), chance.choice([len(rows), chance.randint(1, len(rows))])
    row = rows[max(at - 1, 0)]
    above = sum(int(each[0]) for each in rows[1:at] if each and each[0].isascii() and each[0].isdigit())
    match chance.randrange(10):
        case 0 | 1 | 2 if row:
            column, odd = chance.randrange(len(row)), chance.choice(ODD_CELLS)
            for each in [row, *chance.sample(rows[1:], chance.choice([0, 0, len(rows) // 2]))]:
                each[column : column + 1] = [odd]
        case 3:
            row[-1:] = chance.choice([[], [*row[-1:], ""], [*row[-1:], "x"], [*row[-1:], "", "x"]])
        case 4:
            rows.insert(at, [str(above), chance.choice(["Total", "Total caja", ""]), *[""] * (width - 2)])
        case 5:
            rows.insert(at, [str(above), chance.choice(["Total", "Subtotal"]), *row[2:]])
        case 6:
            rows[at:at] = [*chance.choice([[[]], []]), chance.choice([["Fuente: caja"], ["Borrador"], ["a", "b"]])]
        case 7:
            rows.insert(at, ["", "", *[""] * width, "beside"][: chance.choice([width, width + 3])])
        case 8:
            rows[:] = [each for row in rows for each in (row, [])]
        case _:
            del rows[: min(len(rows) - 1, 1)]


def generated(seed, most_rows=25):
    chance = Random(seed)
    count, is_sound = chance.randint(3, most_rows), seed % 3 == 0
    ids, names = list(range(101, 101 + count)), [f"name {chance.choice('abc')}" for _ in range(count)]
    columns = [("id", "bigint", ids, list(map(str, ids))), ("name", "string", names, names)]
    columns += chance.sample(list(_columns(chance, count)), chance.randint(1, 3))
    options = {"schema": ", ".join(f"{name} {kind}" for name, kind, *_ in columns)} if chance.random() < 0.6 else {}
    values = {name: list(map(float, own)) if name == "amount" and not options else own for name, _, own, _ in columns}
    rows = list(map(list, zip(*([name, *texts] for name, _, _, texts in columns), strict=True)))
    if chance.random() < 0.2:
        rows.insert(chance.randint(2, count), list(rows[0]))
    for _ in range(0 if is_sound else chance.randint(1, 3)):
        _tamper(chance, rows)
        options |= chance.choice(ODD_OPTIONS) if chance.random() < 0.5 else {}
    if chance.random() < 0.2:
        rows[:0] = [["Informe"], []]
    separator, end = chance.choice([*",,;\t|", "::"]), chance.choice(["\n", "\r\n", "\r"])
    options |= {"delimiter": separator} if separator == "::" else {}
    escape, always = chance.choice('""""\\'), chance.random() < 0.2
    options |= {"escape": escape} if escape != '"' else {}

    def field(text):
        if not is_sound and chance.random() < 0.004:
            return chance.choice(ODD_FIELDS)
        if not (always or set(text) & set('",;|\r\n\\')):
            return text
        return '"' + (text.replace("\\", "\\\\") if escape != '"' else text).replace('"', escape + '"') + '"'

    text = end.join(separator.join(map(field, row)) for row in rows) + chance.choice(["", end, end * 2, end + "\x1a"])
    content = text.encode(chance.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16", "cp1252"]), "replace")
    if not is_sound and chance.random() < 0.05:
        content += b"\xf1"
    return Generated(content, options, values if is_sound else None)


def packed(content, cut):
    """In two members, as joined files are."""
    return gzip.compress(content[:cut]) + gzip.compress(content[cut:])
