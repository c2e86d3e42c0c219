"""Every test in this folder is for each engine that writes the lake. support/spark_cases.py picks those for Spark."""

import pytest

from gss_assets_tests.support.loading import ENGINES, Loader, Source


@pytest.fixture(params=list(ENGINES))
def engine_name(request):
    if request.param == "spark":
        request.getfixturevalue("spark")
    return request.param


@pytest.fixture
def loader(engine_name, tmp_path, monkeypatch):
    """Loads from SQLite."""
    return Loader(engine_name, Source(f"sqlite:///{tmp_path}/source.db"), monkeypatch)


@pytest.fixture
def pg_loader(engine_name, database_url, monkeypatch):
    return Loader(engine_name, Source(database_url), monkeypatch)


@pytest.fixture(params=["sqlite", "postgresql"])
def any_loader(request, engine_name):
    return request.getfixturevalue("loader" if request.param == "sqlite" else "pg_loader")
