import re

import pytest

from gss_assets.model.load import Connection, SqlSource
from gss_assets.model.request import RowSelection
from gss_assets.model.watermark import WatermarkSpec
from gss_assets.sources.databases.database import open_source


@pytest.fixture
def opened(monkeypatch):
    """Opens a table, or a query, of the database at a URL."""

    def open_url(url, what, parameters=None, zone="UTC", kind=None):
        monkeypatch.setenv("SOURCE_URL", url)
        kind = kind or {"sqlite": "sqlite", "mssql": "sqlserver", "mysql": "mysql"}.get(
            re.split("[+:]", url)[0], "postgresql"
        )
        source = SqlSource(connection="db", **{"query" if "SELECT" in what else "table": what})
        return open_source(Connection(type=kind, url_env="SOURCE_URL", timezone=zone), source, parameters)

    return open_url


@pytest.fixture
def read(opened):
    def read_all(url, what, **parameters):
        with opened(url, what, parameters) as database:
            return database.read(RowSelection()).read_all()

    return read_all


@pytest.fixture
def increments(opened):
    """Gives a function that reads the ids of t's rows whose `at` has passed the last watermark, as a load would."""

    def follow(url, watermark_type, **options):
        spec, marks = WatermarkSpec(column="at", type=watermark_type), [None]

        def load():
            with opened(url, "t", **options) as database:
                marks.append(database.upper_bound(spec))
                assert marks[-1].is_after(marks[-2])
                return database.read(RowSelection(spec, *marks[-2:])).read_all()["id"].to_pylist()

        return load

    return follow
