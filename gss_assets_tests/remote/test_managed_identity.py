import os

import pytest

from gss_assets.errors import InputError, LoadError, TransientError
from gss_assets.model.pipeline import Workspace
from gss_assets.remote import credentials
from gss_assets_tests.support.entra import IdentityEndpoint
from gss_assets_tests.support.stand_in import DROP, Reply


@pytest.fixture(autouse=True)
def identity(services):
    """Every test here has the endpoint's variables, so azure-identity looks for no other address."""
    del os.environ["GSS_SPARK_FLOW_FABRIC_TOKEN"], os.environ["GSS_SPARK_FLOW_DATABRICKS_TOKEN"]
    credentials._cached_credential.cache_clear()
    with IdentityEndpoint(services.fabric, services.databricks) as endpoint:
        os.environ.update(endpoint.environment(), GSS_MANAGED_IDENTITY="true")
        yield endpoint
    assert {request.path for request in endpoint.requests} <= {"/msi/token"}


def test_steps_share_the_identitys_token(steps, remote, identity):
    steps.run(steps.node(remote.name, "a"))
    steps.run(steps.node(remote.name, "b"))
    (asked,) = identity.requests
    assert (steps.statuses(), asked.query.get("client_id")) == (["SUCCESS", "SUCCESS"], None)
    assert "identity-" not in steps.everything_recorded()


def test_it_is_not_asked_without_the_setting(steps, remote, identity):
    del os.environ["GSS_MANAGED_IDENTITY"]
    with pytest.raises(InputError, match="GSS_MANAGED_IDENTITY=true"):
        steps.run(steps.node(remote.name))
    assert identity.requests == []


def test_it_is_the_last_choice(steps, remote, identity):
    os.environ.update(remote.service.environment())
    steps.run(steps.node(remote.name))
    assert identity.requests == []


def test_a_workspaces_client_id_names_a_user_assigned_identity(steps, identity):
    os.environ["AZURE_CLIENT_ID"] = "another"
    steps.add(workspaces={"w": Workspace("w", "databricks", client_id=identity.USER_ASSIGNED)})
    steps.run(steps.node("databricks", workspace_key="w"))
    assert identity.requests[0].query["client_id"] == identity.USER_ASSIGNED


def test_an_identity_that_is_not_assigned_is_explained(steps, remote):
    os.environ["AZURE_CLIENT_ID"] = "another"
    with pytest.raises(LoadError, match=r"Managed identity another could.*No User Assigned.*AZURE_CLIENT_ID") as bad:
        steps.run(steps.node(remote.name))
    assert (isinstance(bad.value, TransientError), remote.service.requests) == (False, [])


@pytest.mark.parametrize("trouble", [Reply(503), Reply(429), DROP])
def test_signing_in_outlasts_passing_trouble(steps, identity, trouble):
    identity.fail("GET", trouble, times=2)
    steps.run(steps.node("fabric"))
    assert steps.statuses() == ["SUCCESS"]


def test_a_revoked_token_is_replaced(steps, remote, identity):
    remote.service.script(work=remote.service.tokens.clear)
    steps.run(steps.node(remote.name))
    assert (steps.statuses(), len(identity.requests)) == (["SUCCESS"], 2)
