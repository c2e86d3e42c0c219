import pytest

from gss_assets.model.load import Connection, SqlSource
from gss_assets.model.request import RowSelection
from gss_assets.sources.databases.database import open_source


@pytest.fixture
def opened(monkeypatch):
    """Opens a table, or a query, of the database at a URL."""

    def open_url(url, what, parameters=None, zone="UTC"):
        monkeypatch.setenv("SOURCE_URL", url)
        kind = {"sqlite": "sqlite", "mssql": "sqlserver", "mysql": "mysql"}.get(url.partition(":")[0], "postgresql")
        source = SqlSource(connection="db", **{"query" if "SELECT" in what else "table": what})
        return open_source(Connection(type=kind, url_env="SOURCE_URL", timezone=zone), source, parameters)

    return open_url


@pytest.fixture
def read(opened):
    def read_all(url, what, **parameters):
        with opened(url, what, parameters) as database:
            return database.read(RowSelection()).read_all()

    return read_all
