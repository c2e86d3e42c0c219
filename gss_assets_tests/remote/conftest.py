import pytest

from gss_assets.environment import Environment
from gss_assets_tests.support import databricks as databricks_support
from gss_assets_tests.support import fabric as fabric_support
from gss_assets_tests.support.remote_services import remote_services
from gss_assets_tests.support.remote_steps import Steps


@pytest.fixture
def services():
    with remote_services() as started:
        yield started


@pytest.fixture
def fabric(services):
    return services.fabric


@pytest.fixture
def databricks(services):
    return services.databricks


@pytest.fixture
def steps(services):
    """On the embedded store."""
    return Steps(Environment.from_settings().store, services)


@pytest.fixture
def steps_on_each_store(store, services):
    return Steps(store, services)


class Remote:
    """One service, with its own words for what both can do."""

    def __init__(self, name, services):
        self.name, self.service = name, getattr(services, name)
        support = {"fabric": fabric_support, "databricks": databricks_support}[name]
        self.launch, self.poll = support.LAUNCH, support.POLL
        self.active, self.success, self.failure = {
            "fabric": ("InProgress", "Completed", fabric_support.failed("Boom", "No such table")),
            "databricks": ("RUNNING", databricks_support.SUCCESS, databricks_support.ended("FAILED", "No such table")),
        }[name]


@pytest.fixture(params=["fabric", "databricks"])
def remote(request, services):
    return Remote(request.param, services)
