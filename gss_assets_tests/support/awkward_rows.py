"""Rows whose statistics mislead, and queries that tempt an engine to trust them."""

import math
import random
import re
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import duckdb
import pyarrow as pa
from deltalake import write_deltalake

from gss_assets.lake.commit import WRITER
from gss_assets.lake.duckdb_session import DuckSession
from gss_assets.lake.query import run_query
from gss_assets.storage import delta_options

_NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
_FLOATS = [5.0, 5.0, 1.5, 0.0, -0.0, math.nan, -math.nan, math.inf, -math.inf, 0.1]
_TEXTS = [
    "",
    "a",
    "a\0",
    "A",
    "ñ",
    "x" * 70 + "a",
    "x" * 70 + "b",
    "x" * 63 + "ñ",
    "\U0010ffff" * 20 + "z",
    "\x7f" * 70,
]
_MOMENTS = [_NOON + timedelta(microseconds=n) for n in (0, 1, 999, 1001, -1)]
_WIDE = ["1234567890123456789.000000000000000001", "1234567890123456789.000000000000000002", "-1E-18", "0", "0.1"]
VALUES = {
    "double": (pa.float64(), _FLOATS),
    "float": (pa.float32(), _FLOATS),
    "text": (pa.string(), _TEXTS),
    "bytes": (pa.binary(), [b"", b"\0", b"\xff" * 70, b"\xff" * 70 + b"\1", b"a"]),
    "long": (pa.int64(), [-(2**63), 2**63 - 1, 2**53, 2**53 + 1, 0]),
    "wide": (pa.decimal128(38, 18), [Decimal(text) for text in _WIDE]),
    "whole": (pa.decimal128(38, 0), [Decimal(n) for n in (10**37 + 1, 10**37 + 2, -(10**37), 2**63, 1)]),
    "money": (
        pa.decimal128(18, 2),
        [Decimal(text) for text in ("9999999999999999.98", "9999999999999999.97", "-0.01")],
    ),
    "moment": (pa.timestamp("us", "UTC"), [*_MOMENTS, datetime(1969, 12, 31, 23, 59, 59, 999_500, UTC)]),
    "day": (pa.date32(), [date.min, date.max, date(2026, 3, 1), date(1582, 10, 10)]),
    "flag": (pa.bool_(), [True, False]),
    "pair": (pa.struct([("x", pa.float64())]), [{"x": value} for value in (*_FLOATS, None)]),
    "list": (pa.list_(pa.float64()), [[], [5.0], [math.nan], [5.0, math.nan], [None]]),
}
_SCHEMA = pa.schema([("id", pa.int64()), *((name, kind) for name, (kind, _) in VALUES.items())])
_QUERIES = [
    *(f"SELECT id FROM bronze.t WHERE {{c}} {sign} {{v}}" for sign in ("=", "<>", "<", "<=", ">", ">=")),
    "SELECT id FROM bronze.t WHERE {c} IS DISTINCT FROM {v}",
    "SELECT id FROM bronze.t WHERE {c} IS NULL",
    "SELECT id FROM bronze.t WHERE {c} IN ({v}, {w})",
    "SELECT id FROM bronze.t WHERE NOT ({c} BETWEEN {v} AND {w})",
    "SELECT id, {c} = {v}, {c} > {w} FROM bronze.t",
    "SELECT id FROM bronze.t JOIN (VALUES ({v}), ({w})) k(k) ON {c} = k",
    "SELECT id FROM bronze.t WHERE {c} >= (SELECT max({c}) FROM bronze.t)",
    "SELECT id FROM bronze.t ORDER BY {c} DESC, id LIMIT 2",
    "SELECT id FROM bronze.t ORDER BY {c}, id LIMIT 2",
    "SELECT min({c}), max({c}), count({c}), count(*) FROM bronze.t",
    "SELECT max({c}) FROM bronze.t",
    "SELECT min(id), count(*) FROM bronze.t GROUP BY {c}",
]


def files_of(seed):
    """Each file has one or two values in a column, so that its statistics are narrow."""
    chance, files = random.Random(seed), []
    for first in range(0, 4 * chance.choice([1, 3, 6]), 4):
        columns = [chance.choices(chance.choices([*values, None], k=2), k=4) for _, values in VALUES.values()]
        files.append(pa.table([range(first, first + 4), *columns], schema=_SCHEMA))
    return files


def fill(lake, files, **options):
    """Write them as bronze.t, and return a DuckDB that has the same rows in memory under that name."""
    location = lake.location("bronze.t")
    for file in files:
        options |= {"writer_properties": WRITER, "storage_options": delta_options(location)}
        write_deltalake(location, file, mode="append", **options)
    database = duckdb.connect(config={"autoload_known_extensions": False})
    database.register("given", pa.concat_tables(files).to_reader())
    database.execute("SET TimeZone = 'UTC'; CREATE SCHEMA bronze; CREATE TABLE bronze.t AS FROM given")
    return database


def queries(database, seed, count):
    chance = random.Random(seed)
    for _ in range(count):
        column = chance.choice([*(f'"{name}"' for name in VALUES), "pair.x", '"list"[1]', '"double"', '"float"'])
        held = database.execute(f"SELECT hex(encode({column}::text)), typeof({column}) FROM bronze.t").fetchall()
        v, w = ("NULL" if x is None else f"decode(unhex('{x}'))::{kind}" for x, kind in chance.sample(held, 2))
        yield chance.choice(_QUERIES).format(c=column, v=v, w=w)


def comparable(rows):
    """Sorted text. SQL may give either of two equal values, so zero and NaN lose their signs."""
    return sorted(re.sub(r"-(?=nan|0\.0\b)", "", repr(tuple(row))) for row in rows)


def as_text(database, query):
    return comparable(database.execute(f"SELECT COLUMNS(*)::text FROM ({query})").fetchall())


def stored(loader, table, columns="*", where="TRUE"):
    """The rows as deltalake reads them, in the form of `as_text`."""
    with duckdb.connect(config={"autoload_known_extensions": False}) as database:
        database.register("given", loader.lake.read(table).to_reader())
        database.execute("SET TimeZone = 'UTC'; CREATE TABLE t AS FROM given")
        return as_text(database, f"SELECT {columns} FROM t WHERE {where}")


def check_queries(lake, database, seed, count):
    with closing(DuckSession()) as session:
        tables = [lake.open("bronze.t")]
        for query in queries(database, seed, count):
            rows = run_query(session, query, tables, as_text=True).read_all()
            found, tables = zip(*(column.to_pylist() for column in rows.columns), strict=True), []
            assert comparable(found) == as_text(database, query), query


def check_merges(loader, database, key):
    """Merges bronze.t by `key`, four ids at a time."""
    target, write = f"silver.by_{key}", {"mode": "merge", "keys": [key], "order_by": "id"}
    rows = f'SELECT * FROM bronze.t WHERE "{key}" IS NOT NULL'
    for first in range(0, database.execute("SELECT count(*) FROM bronze.t").fetchone()[0], 4):
        node = loader.dataset(target, sql=f"{rows} AND id BETWEEN {first} AND {first + 3}", write=write)
        outcome = loader.run(node)
    newest = as_text(database, f'{rows} QUALIFY id = max(id) OVER (PARTITION BY "{key}")')
    assert stored(loader, target) == newest
    assert outcome.counts.target_rows_total == len(newest)
    assert loader.run(node).counts.rows_out == 0
