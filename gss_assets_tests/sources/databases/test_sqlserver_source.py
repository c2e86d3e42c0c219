"""No server is at hand. The driver's connection is replaced by one that parses each statement as T-SQL."""

from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import pytest
import sqlglot

from gss_assets.lake.columns import describe
from gss_assets.model.request import RowSelection, Window
from gss_assets.model.watermark import Watermark, WatermarkSpec
from gss_assets_tests.support.needs import missing

URL = "mssql://reader:p%7Dw%3Bd@127.0.0.1:1433/sales?Encrypt=yes&driver=ODBC+Driver+18"
COLUMNS = [("id", int, 10, 0), ("total", Decimal, 19, 4), ("at", datetime, 27, 7), ("guid", UUID, 36, 0)]


class ParsingConnection:
    description = tuple((name, kind, None, size, size, scale, True) for name, kind, size, scale in COLUMNS)

    def __init__(self):
        self.statements, self.rows = [], []

    def cursor(self):
        return self

    def execute(self, statement, *arguments):
        assert len(list(sqlglot.parse_one(statement, read="tsql").find_all(sqlglot.exp.Placeholder))) == len(arguments)
        self.statements.append(statement)

    def fetchall(self):
        rows, self.rows = self.rows, []
        return rows

    def fetchmany(self, size):
        return self.fetchall()

    def close(self):
        pass


@pytest.fixture
def driver():
    try:
        import mssql_python
    except ImportError:
        missing("mssql-python is not installed")
    return mssql_python


@pytest.fixture
def server(driver, monkeypatch):
    connection = ParsingConnection()

    def connect(text, **_):
        connection.text = text
        return connection

    monkeypatch.setattr(driver, "connect", connect)
    return connection


def test_the_url_becomes_an_escaped_connection_string(opened, server):
    with opened(URL, "dbo.[WorkOrder]"):
        assert server.text == "Server={127.0.0.1,1433};Database={sales};UID={reader};PWD={p}}w;d};Encrypt={yes}"


def test_a_query_with_a_cte_and_an_order_is_wrapped_and_keeps_seven_digits(opened, server):
    spec, query = (
        WatermarkSpec(column="at", type="timestamp"),
        "WITH o AS (SELECT * FROM [a $b] WHERE x = $x) SELECT * FROM o ORDER BY id;",
    )
    with opened(URL, query, {"x": 1}) as database:
        server.rows = [("2026-03-01T08:15:30.1234567",)]
        upper = database.upper_bound(spec)
        database.read(RowSelection(spec, Watermark.of("timestamp", "2026-03-01 08:00:00.003000"), upper))
    assert "CONVERT(varchar(40), MAX(q.[at]), 126)" in server.statements[1]
    assert server.statements[2] == (
        "WITH o AS (SELECT * FROM [a $b] WHERE x = ?) SELECT * FROM (SELECT * FROM o) AS q "
        "WHERE q.[at] > '2026-03-01T08:00:00.003' AND q.[at] <= '2026-03-01T08:15:30.1234567'"
    )


@pytest.mark.parametrize(
    ("kind", "value", "sent"),
    [
        ("rowversion", (2001).to_bytes(8, "big"), "<= 0x00000000000007D1"),
        ("string", "O'Ñ", "COLLATE Latin1_General_BIN2 <= N'O''Ñ'"),
        ("date", date(2026, 3, 4), "<= '20260304'"),
        ("boolean", 1, "<= 1"),
    ],
)
def test_each_bound_is_sent_back_as_a_literal_of_its_type(opened, server, kind, value, sent):
    spec = WatermarkSpec(column="id", type=kind)
    with opened(URL, "dbo.t") as database:
        server.rows = [(value,)]
        database.read(RowSelection(spec, None, database.upper_bound(spec), Window.of("2026-03-02", "2026-03-02"), "at"))
    assert f"q.[id] {sent} AND q.[at] >= '20260301'" in server.statements[2]
    assert ("MIN_ACTIVE_ROWVERSION()" in server.statements[1]) == (kind == "rowversion")


def test_rows_take_their_described_types(opened, server):
    zoned = datetime(2026, 3, 1, 7, tzinfo=timezone(timedelta(hours=-3)))
    server.rows = [(1, Decimal("1.5"), zoned, UUID(int=1)), (2, None, datetime(2026, 3, 1, 5), None)]
    with opened(URL, "t", zone="America/Lima") as database:
        table = database.read(RowSelection()).read_all()
    assert [kind for _, kind in describe(table.schema)] == ["int", "decimal(19,4)", "timestamp", "string"]
    assert table["at"].to_pylist() == [datetime(2026, 3, 1, 10, tzinfo=UTC)] * 2
