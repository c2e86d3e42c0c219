"""A OneLake URL on Azurite, with tokens from a stand-in for Entra. Both need HTTPS, so `gss` runs as a process."""

import os
import time

import jwt
import pyarrow as pa
import pytest
import trustme
from deltalake import write_deltalake

from gss_assets.lake.commit import TABLE_PROPERTIES
from gss_assets_tests.support.azurite import running_azurite
from gss_assets_tests.support.commands import start_gss
from gss_assets_tests.support.entra import CLIENT_ID, CLIENT_SECRET, TENANT, Entra, IdentityEndpoint

AUDIENCE = "https://storage.azure.com"


def token(seconds):
    now = int(time.time())
    claims = {"aud": AUDIENCE, "iss": f"https://sts.windows.net/{TENANT}/", "iat": now - 99, "nbf": now - 99}
    return jwt.encode(claims | {"exp": now + seconds}, "Azurite does not check the signature")


class StorageEntra(Entra):
    def __init__(self, certificate):
        super().__init__(None, None, certificate)
        self._audiences = {f"{AUDIENCE}/.default": self}

    def accept(self, _, seconds):
        return token(seconds)


class StorageIdentity(IdentityEndpoint):
    def __init__(self):
        super().__init__(None, None)
        self._audiences = {f"{AUDIENCE}/.default": self}

    def accept(self, _, seconds):
        return token(seconds)


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    """The variables that name a workspace with one table, and no credential for it."""
    folder, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    certificate = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(trusted := str(folder / "authority.pem"))
    certificate.private_key_and_cert_chain_pem.write_to_path(served := str(folder / "server.pem"))
    with running_azurite(served, trusted) as azurite, StorageEntra(certificate) as entra:
        workspace = azurite.new_container("onelake")
        write_deltalake(folder / "t", pa.table({"id": [1]}), configuration=TABLE_PROPERTIES)
        for file in (folder / "t").rglob("*.*"):
            workspace.upload_blob(f"G.Lakehouse/Tables/bronze/{file.relative_to(folder)}", file.read_bytes())
        root = f"https://onelake.dfs.fabric.microsoft.com/{workspace.container_name}/G.Lakehouse/Tables"
        yield azurite.variables("onelake") | entra.environment() | {"GSS_LAKE": root, "SSL_CERT_FILE": trusted}


def maintain(services, *tables, **credential):
    """With no table named it first lists the lake through fsspec. With one it starts with deltalake."""
    process = start_gss("maintain", *tables, env=os.environ | services | credential)
    output = " ".join(process.communicate()[0].split())
    return process.returncode, output


def principal(secret):
    return {"AZURE_TENANT_ID": TENANT, "AZURE_CLIENT_ID": CLIENT_ID, "AZURE_CLIENT_SECRET": secret}


@pytest.mark.parametrize(
    "credential", [principal(CLIENT_SECRET), {"AZURE_STORAGE_TOKEN": token(3600)}], ids=["sp", "token"]
)
def test_a_principal_or_a_token_opens_the_workspace(services, credential):
    status, output = maintain(services, **credential)
    assert status == 0, output
    assert output.endswith("bronze.t 1 1 0")


def test_a_managed_identity_opens_a_workspace_on_its_private_link(services):
    workspace = "c0" + "1" * 30
    root = services["GSS_LAKE"].replace("//onelake.", f"//{workspace}.zc0.")
    private = {"GSS_LAKE": root, "AZURE_STORAGE_ACCOUNT_NAME": workspace, "GSS_MANAGED_IDENTITY": "true"}
    with StorageIdentity() as identity:
        status, output = maintain(services, **private, **identity.environment())
    assert (status, output.endswith("bronze.t 1 1 0")) == (0, True), output


@pytest.mark.parametrize("tables", [(), ("bronze.t",)])
def test_a_wrong_client_secret_is_named_and_not_shown(services, tables):
    status, output = maintain(services, *tables, **principal("not-the-secret"))

    assert status != 0
    assert f"refused for service principal {CLIENT_ID}" in output
    assert "not-the-secret" not in output
