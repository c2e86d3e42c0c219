import os
import socket

import pytest

from gss_assets.errors import InputError, LoadError
from gss_assets.model.pipeline import Workspace
from gss_assets_tests.support import databricks as databricks_support
from gss_assets_tests.support.entra import CLIENT_ID, CLIENT_SECRET, SIGN_IN, TENANT
from gss_assets_tests.support.stand_in import DROP, Reply


@pytest.fixture
def no_tokens(services):
    del os.environ["GSS_SPARK_FLOW_FABRIC_TOKEN"], os.environ["GSS_SPARK_FLOW_DATABRICKS_TOKEN"]


@pytest.fixture
def principal(no_tokens):
    os.environ.update(AZURE_TENANT_ID=TENANT, AZURE_CLIENT_ID=CLIENT_ID, AZURE_CLIENT_SECRET=CLIENT_SECRET)


def test_the_old_librarys_short_variable_works(steps, remote, no_tokens):
    os.environ[f"{remote.name.upper()}_TOKEN"] = remote.service.accept("from-the-short-variable") + "\n"
    steps.run(steps.node(remote.name))
    assert steps.statuses() == ["SUCCESS"]


def test_with_no_credentials_the_error_names_the_variables(steps, remote, no_tokens):
    with pytest.raises(InputError, match=f"GSS_SPARK_FLOW_{remote.name.upper()}_TOKEN.*AZURE_CLIENT_SECRET"):
        steps.run(steps.node(remote.name))
    assert (remote.service.requests, steps.unsettled()) == ([], [])


def test_steps_share_the_token_of_an_entra_principal(steps, remote, services, principal):
    steps.run(steps.node(remote.name, "a"))
    steps.run(steps.node(remote.name, "b"))
    assert (steps.statuses(), len(services.entra.seen(SIGN_IN))) == (["SUCCESS", "SUCCESS"], 1)


def test_a_databricks_principal_signs_in_at_its_workspace(steps, databricks, no_tokens):
    os.environ["DATABRICKS_CLIENT_ID"] = databricks_support.CLIENT_ID
    os.environ["DATABRICKS_CLIENT_SECRET"] = databricks_support.CLIENT_SECRET
    steps.run(steps.node("databricks"))
    assert len(databricks.seen("/oidc/v1/token")) == 1


def test_a_workspaces_own_principal_wins_over_the_token_variable(steps, services):
    os.environ["GSS_ADB_PRO_CLIENT_SECRET"] = CLIENT_SECRET
    steps.add(workspaces={"adb-pro": Workspace("adb-pro", "databricks", tenant_id=TENANT, client_id=CLIENT_ID)})
    steps.run(steps.node("databricks", workspace_key="adb-pro"))
    assert services.databricks.requests[0].headers["Authorization"].startswith("Bearer entra-")


def test_a_token_is_renewed_before_it_expires_during_a_long_wait(steps, services, principal):
    fabric, entra = services.fabric, services.entra
    entra.token_seconds = 1
    fabric.script("InProgress")
    answer = entra.handle

    def outlive_the_token_and_end_on_renewal(request):
        reply = answer(request)
        if request.method == "GET":
            return reply
        fabric.accept(reply.body["access_token"])
        for run in fabric.runs:
            run.states = ["Completed"]
        return reply

    entra.handle = outlive_the_token_and_end_on_renewal
    steps.run(steps.node("fabric"))
    assert fabric.requests[0].headers["Authorization"] != fabric.requests[-1].headers["Authorization"]


def test_a_revoked_token_is_replaced(steps, remote, services, principal):
    remote.service.script(work=remote.service.tokens.clear)
    steps.run(steps.node(remote.name))
    assert (steps.statuses(), len(services.entra.seen(SIGN_IN))) == (["SUCCESS"], 2)


def test_a_fixed_token_that_expires_leaves_the_run_to_the_next_attempt(steps, remote):
    node = steps.node(remote.name)
    remote.service.script(work=remote.service.tokens.clear)
    with pytest.raises(LoadError, match=f"may still be running.*GSS_SPARK_FLOW_{remote.name.upper()}_TOKEN is current"):
        steps.run(node)
    remote.service.environment()
    steps.run(node)
    assert (steps.statuses(), len(remote.service.runs)) == (["UNKNOWN", "SUCCESS"], 1)


def test_a_wrong_secret_is_explained_and_starts_nothing(steps, remote, principal):
    os.environ["AZURE_CLIENT_SECRET"] = "not-the-secret"
    with pytest.raises(LoadError, match=r"could not sign in.*AADSTS7000215"):
        steps.run(steps.node(remote.name))
    assert (remote.service.requests, steps.unsettled()) == ([], [])


@pytest.mark.parametrize("trouble", [Reply(503), Reply(429, headers={"Retry-After": 0}), DROP])
@pytest.mark.parametrize("request_line", ["GET ", SIGN_IN])
def test_signing_in_outlasts_passing_trouble(steps, services, principal, request_line, trouble):
    services.entra.fail(request_line, trouble, times=2)
    steps.run(steps.node("fabric"))
    assert steps.statuses() == ["SUCCESS"]


def test_signing_in_asks_no_host_but_the_authority(steps, services, principal, monkeypatch):
    hosts, resolve = set(), socket.getaddrinfo

    def resolve_loopback_only(host, *arguments, **options):
        hosts.add(host)
        assert host == "127.0.0.1"
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_loopback_only)
    steps.run(steps.node("fabric"))
    assert (hosts, [request.method for request in services.entra.requests]) == ({"127.0.0.1"}, ["GET", "POST"])


@pytest.mark.parametrize(
    ("tenant", "kind", "words"), [("other", LoadError, "could not sign in.*AADSTS90002"), ("a/b", InputError, "'a/b'")]
)
def test_a_wrong_tenant_is_explained(steps, principal, tenant, kind, words):
    os.environ["AZURE_TENANT_ID"] = tenant
    with pytest.raises(kind, match=words):
        steps.run(steps.node("fabric"))


def test_an_authority_without_https_gets_no_secret(steps, services, principal):
    os.environ["AZURE_AUTHORITY_HOST"] = services.fabric.origin
    with pytest.raises(InputError, match=r"AZURE_AUTHORITY_HOST.*HTTPS"):
        steps.run(steps.node("fabric"))
    assert services.fabric.requests == []


def test_a_secret_that_entra_repeats_is_not_shown(steps, services, principal, caplog):
    services.entra.fail(
        SIGN_IN, Reply(400, {"error": "invalid_client", "error_description": f"{CLIENT_SECRET} is bad"})
    )
    with pytest.raises(LoadError, match=r"\*\*\* is bad"):
        steps.run(steps.node("fabric"))
    assert CLIENT_SECRET not in steps.everything_recorded() + caplog.text


def test_a_token_with_a_line_break_is_refused_unseen(steps):
    os.environ["GSS_SPARK_FLOW_FABRIC_TOKEN"] = "first-half\nsecond-half"
    with pytest.raises(InputError, match="line break"):
        steps.run(steps.node("fabric"))
    assert "-half" not in steps.everything_recorded()


def test_no_secret_is_logged_or_stored_even_when_the_service_repeats_it(steps, remote, principal):
    node = steps.node(remote.name)
    steps.run(node)
    (token,) = (token for token in remote.service.tokens if token.startswith("entra-"))
    remote.service.fail(remote.launch, Reply(400, {"message": f"{token} of {CLIENT_SECRET} is bad"}))
    with pytest.raises(LoadError, match=r"\*\*\* of \*\*\* is bad"):
        steps.run(node)
    recorded = steps.everything_recorded()
    assert token not in recorded
    assert CLIENT_SECRET not in recorded


def test_a_secret_parameter_is_sent_but_not_kept_with_the_run(steps, databricks):
    databricks.fail(databricks_support.LAUNCH, Reply(503), times=99, after_acting=True)
    dsn = "postgresql://etl:hunter2hunter2@db/metadata"
    with pytest.raises(LoadError):
        steps.run(steps.node("databricks"), dsn=dsn)
    assert databricks.runs[0].parameters["dsn"] == dsn
    assert "hunter2" not in repr(steps.unsettled()[0])
