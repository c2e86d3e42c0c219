import os
from unittest import mock

import pytest

from gss_assets_tests.support import postgres as postgres_support
from gss_assets_tests.support.needs import missing

os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
_FOREIGN_SETTINGS = ("GSS_", "DATABRICKS_", "FABRIC_", "AZURE_", "AWS_", "DAGSTER_HOME")


@pytest.fixture(autouse=True)
def home(tmp_path):
    """Every test gets its own GSS_HOME, and none of the machine's settings."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_FOREIGN_SETTINGS)}
    kept.pop("ENV", None)
    with mock.patch.dict(os.environ, kept | {"GSS_HOME": str(tmp_path / "home")}, clear=True):
        yield tmp_path / "home"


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
    return postgres.new_database()
