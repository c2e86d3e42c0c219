"""No SQL Server is at hand, so this checks only what Spark would be told to send."""

from datetime import date
from unittest import mock

import pytest
import sqlglot

from gss_assets.model.load import Connection, SqlSource
from gss_assets.model.request import RowSelection
from gss_assets.sources.databases.database import open_source


def test_the_query_is_one_derived_table_with_its_parameters_in_place(monkeypatch):
    driver, jdbc = pytest.importorskip("mssql_python"), pytest.importorskip("gss_assets.loading.backends.spark.jdbc")
    cursor = mock.Mock(description=[("id", int, None, 10, 10, 0, True), ("day", date, None, 10, 10, 0, True)])
    cursor.fetchmany.return_value, cursor.fetchall.side_effect = [], [[(1,)], [(90,)]]
    monkeypatch.setattr(driver, "connect", lambda *_, **__: mock.Mock(cursor=lambda: cursor))
    monkeypatch.setenv("ERP", "mssql://reader:pass%3Bword@127.0.0.1:1433/sales?Encrypt=yes")
    query = "WITH o AS (SELECT * FROM [a?] WHERE x=$x) SELECT * FROM o WHERE y <> '?' AND d = $d OPTION (MAXDOP 1)"
    source = SqlSource(connection="erp", query=query, partitions={"column": "id", "count": 4})
    spark = mock.MagicMock()
    spark.keep.side_effect = InterruptedError
    parameters = {"x": "it's", "d": date(2026, 3, 1)}
    with open_source(Connection(type="sqlserver", url_env="ERP"), source, parameters) as database:
        rows = jdbc.database_rows(spark, database, RowSelection(), source.partitions)
        with pytest.raises(InterruptedError):
            rows.read()
    options = spark.session.read.format().options.call_args.kwargs
    sent = f"{options['prepareQuery']}SELECT * FROM {options['dbtable']}"
    assert sent == (
        "WITH o AS (SELECT * FROM [a?] WHERE x=N'it''s') SELECT * FROM (SELECT q.[id] AS c0, "
        "CONVERT(varchar(40), q.[day], 126) AS c1, q.[id] AS gss_split "
        "FROM (SELECT * FROM o WHERE y <> '?' AND d = '20260301') AS q) AS gss_source"
    )
    assert sqlglot.parse_one(sent, read="tsql")
    chosen = [options[name] for name in ("url", "password", "Encrypt", "lowerBound", "upperBound")]
    assert chosen == ["jdbc:sqlserver://127.0.0.1:1433", "pass;word", "true", "1", "90"]
