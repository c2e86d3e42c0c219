"""What reaches Oracle's driver, as SQLAlchemy's real dialect compiles it. The driver is a stand-in, with no server."""

import sys
from collections import namedtuple
from datetime import UTC, date, datetime
from decimal import Decimal
from unittest.mock import MagicMock

import pyarrow as pa
import pytest
import sqlglot

from gss_assets.lake.values import TIMESTAMP, UNCONSTRAINED_DECIMAL, WALL_TIME
from gss_assets.model.request import RowSelection, Window
from gss_assets.model.watermark import Watermark, WatermarkSpec

URL = "oracle+oracledb://hr:hr@127.0.0.1:1521/?service_name=FREE"
NOON = datetime(2026, 3, 1, 12)
DbType = namedtuple("DbType", "name")
# The name, the driver's type, precision and scale, its value, and the lake's type.
COLUMNS = [
    ("ID", "NUMBER", 10, 0, Decimal(7), pa.int64()),
    ("N", "NUMBER", 0, -127, Decimal("0." + "3" * 38), UNCONSTRAINED_DECIMAL),
    ("PAY", "NUMBER", 8, 2, Decimal("1.5"), pa.decimal128(8, 2)),
    ("Mixed", "VARCHAR", None, None, "a", pa.string()),
    ("D", "DATE", None, None, NOON, WALL_TIME),
    ("TS", "TIMESTAMP", 0, 9, NOON, WALL_TIME),
    ("TZ", "TIMESTAMP_TZ", 0, 6, NOON, TIMESTAMP),
]


@pytest.fixture
def sent(monkeypatch):
    """Each SELECT that the driver is given, with its parameters."""
    selects = []

    def cursor():
        made, rows = MagicMock(description=None), []

        def execute(statement, parameters=None):
            if statement.startswith("SELECT"):
                sqlglot.parse_one(statement, "oracle")
                selects.append((statement, parameters))
                columns = COLUMNS[-1:] if "max(" in statement else COLUMNS
                made.description = [(c[0], DbType(f"DB_TYPE_{c[1]}"), 0, 0, *c[2:4], 1) for c in columns]
                rows.append(tuple(column[4] for column in columns))

        made.execute, made.fetchone = execute, lambda: rows.pop() if rows else None
        made.fetchmany = lambda _: [rows.pop()] if rows else []
        return made

    driver = MagicMock(version="3.0.0", __version__="3.0.0", paramstyle="named", Error=type("Error", (Exception,), {}))
    driver.connect.return_value.cursor = cursor
    monkeypatch.setitem(sys.modules, "oracledb", driver)
    monkeypatch.setattr("sqlalchemy.dialects.oracle.cx_oracle.OracleDialect_cx_oracle.initialize", lambda *_: None)
    return selects


@pytest.mark.parametrize(
    ("table", "name"), [("hr.staff", '"HR"."STAFF"'), ('HR."staff"', '"HR"."staff"'), ("Staff", '"Staff"')]
)
def test_names_fold_as_oracle_folds_them(sent, opened, table, name):
    with opened(URL, table, kind="sqlalchemy"):
        assert sent == [(f"SELECT * FROM (SELECT * FROM {name}) q WHERE 1 = 0", {})]


def test_types_come_from_the_description(sent, opened):
    with opened(URL, "t", kind="sqlalchemy", zone="America/Lima") as database:
        rows = database.read(RowSelection()).read_all()
        mark = database.upper_bound(WatermarkSpec(column="tz", type="timestamp"))
    assert rows.schema == pa.schema((column[0], column[5]) for column in COLUMNS)
    values = [7, Decimal("0." + "3" * 18), Decimal("1.5"), "a", NOON, NOON, NOON.replace(tzinfo=UTC)]
    assert (list(rows.to_pylist()[0].values()), +database.rounded) == (values, {"N": 1})
    assert mark.text == "2026-03-01T12:00:00+00:00"
    assert 'q."TS", SYS_EXTRACT_UTC(q."TZ") FROM' in sent[1][0]
    assert sent[2][0] == 'SELECT SYS_EXTRACT_UTC(max(q."TZ")) FROM (SELECT * FROM "T") q'


@pytest.mark.parametrize(
    ("column", "kind", "mark", "condition", "parameters"),
    [
        ("d", "timestamp", NOON, """q."D" >= TO_DATE('2026-03-01 12:00:01', 'YYYY-MM-DD HH24:MI:SS')""", {}),
        ("ts", "timestamp", NOON, """q."TS" >= TIMESTAMP '2026-03-01 12:00:00.000001'""", {}),
        ("tz", "timestamp", NOON, """q."TZ" >= TIMESTAMP '2026-03-01 17:00:00.000001 +00:00'""", {}),
        ("d", "date", NOON.date(), """q."D" > TO_DATE('2026-03-01 00:00:00', 'YYYY-MM-DD HH24:MI:SS')""", {}),
        ("n", "decimal", "0.1", 'q."N" >  :gss_0 ', {"gss_0": Decimal("0.1")}),
        ("mixed", "string", "O'N", 'q."Mixed" >  :gss_0 ', {"gss_0": "O'N"}),
    ],
)
def test_a_bound_keeps_its_digits_and_its_zone(sent, opened, column, kind, mark, condition, parameters):
    with opened(URL, "t", kind="sqlalchemy", zone="America/Lima") as database:
        database.read(RowSelection(WatermarkSpec(column=column, type=kind), Watermark.of(kind, mark))).read_all()
    assert (sent[-1][0].partition(" WHERE ")[2], sent[-1][1]) == (condition, parameters)


def test_a_window_of_a_query_with_parameters(sent, opened):
    day = date(2026, 3, 2)
    with opened(URL, "SELECT * FROM v$t WHERE a = $a AND b = ':b $c';", {"a": day}, kind="sqlalchemy") as database:
        database.read(RowSelection(window=Window(day, day), window_column="ts")).read_all()
    assert sent[-1][1] == {"gss_0": day}
    assert sent[-1][0].endswith(
        "(SELECT * FROM v$t WHERE a =  :gss_0  AND b = ':b $c') q "
        """WHERE q."TS" >= TIMESTAMP '2026-03-01 00:00:00' AND q."TS" < TIMESTAMP '2026-03-04 00:00:00'"""
    )
