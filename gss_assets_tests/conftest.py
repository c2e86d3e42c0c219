import os
from contextlib import nullcontext
from importlib.util import find_spec
from unittest import mock

import pytest

from gss_assets.environment import Environment
from gss_assets.metadata.store import postgres_store
from gss_assets_tests.support import postgres as postgres_support
from gss_assets_tests.support import runtimes
from gss_assets_tests.support.needs import missing, reference

pytest_plugins = ["gss_assets_tests.support.spark"]
collect_ignore = [] if runtimes.CURRENT else ["light_wheel"]
os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
_FOREIGN_SETTINGS = ("GSS_", "DATABRICKS_", "FABRIC_", "AZURE_", "IDENTITY_", "MSI_", "IMDS_", "AWS_", "DAGSTER_HOME")


def settings_of_its_own(home):
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_FOREIGN_SETTINGS)}
    kept.pop("ENV", None)
    return mock.patch.dict(os.environ, kept | {"GSS_HOME": str(home)}, clear=True)


@pytest.fixture(autouse=True)
def home(tmp_path):
    """Every test gets its own GSS_HOME, and none of the machine's settings."""
    with settings_of_its_own(tmp_path / "home"):
        yield tmp_path / "home"


@pytest.fixture(autouse=True, scope="session")
def no_load_is_long():
    """Or a slow machine would add lines of progress to the output that tests compare."""
    # A notebook's runtime has no loads.
    with nullcontext() if runtimes.CURRENT else mock.patch("gss_assets.loading.progress.INTERVAL_SECONDS", 3600):
        yield


@pytest.fixture(scope="session")
def postgres():
    binaries = postgres_support.find_binaries()
    if binaries is None:
        missing("PostgreSQL's server programs (initdb) are not installed")
    with postgres_support.running_server(binaries) as server:
        yield server


@pytest.fixture
def database_url(postgres):
    """An empty PostgreSQL database."""
    url = postgres.new_database()
    yield url
    postgres.drop(url)


@pytest.fixture(scope="session")
def mariadb():
    from gss_assets_tests.support import mariadb

    if mariadb.find_program() is None:
        missing("MariaDB's server (mariadbd) is not installed")
    with mariadb.running_server() as server:
        yield server


@pytest.fixture
def mariadb_url(mariadb):
    """An empty MariaDB database."""
    return mariadb.new_database()


@pytest.fixture(scope="session")
def sqlserver_process():
    if find_spec("mssql_python") is None:
        missing("mssql-python is not installed")
    from gss_assets_tests.support.sqlserver.server import ServerProcess

    with ServerProcess() as process:
        yield process


@pytest.fixture
def sqlserver(sqlserver_process):
    """An empty stand-in for SQL Server, whose login writes the day before the month."""
    return sqlserver_process.new_server(day_first=True)


@pytest.fixture
def postgres_metadata(database_url):
    """An empty, initialised store on PostgreSQL, which the environment names."""
    os.environ["GSS_SPARK_FLOW_POSTGRES_DSN"] = database_url
    postgres_store(database_url, "metadata").migrate()
    return Environment.from_settings().store


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request):
    """An empty store on each backend, which the environment names."""
    return (
        Environment.from_settings().store if request.param == "sqlite" else request.getfixturevalue("postgres_metadata")
    )


@pytest.fixture
def grocer_url(database_url):
    """A database that gss-bi-udfs filled and that `gss init` has not seen. The environment names it."""
    from gss_assets_tests.support import grocer  # that library is slow to import

    grocer.fill(database_url)
    os.environ["GSS_SPARK_FLOW_POSTGRES_DSN"] = database_url
    return database_url


@pytest.fixture
def insurer_url(postgres, database_url):
    """The outside database on which the answers of gss-bi-udfs were recorded. Only for comparing with those."""
    postgres.restore(database_url, reference("gss-bi-udfs", "metadata.sql"))
    os.environ["GSS_SPARK_FLOW_POSTGRES_DSN"] = database_url
    return database_url
