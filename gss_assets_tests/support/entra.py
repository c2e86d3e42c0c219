"""A stand-in for Entra's discovery document and token endpoint, over HTTPS as azure-identity requires."""

import ssl
import tempfile
import time
import uuid
from functools import cache

import trustme

from gss_assets_tests.support.stand_in import Reply, StandIn

TENANT, CLIENT_ID, CLIENT_SECRET = "tenant-1", "entra-client", "entra~secret+for/tests"
SIGN_IN = r"POST .*/token"


@cache
def _own_certificate():
    """A certificate for loopback, and the file of its authority, which lasts as long as the process."""
    authority = trustme.CA()
    trusted = tempfile.NamedTemporaryFile(suffix=".pem")  # noqa: SIM115
    authority.cert_pem.write_to_path(trusted.name)
    return authority.issue_cert("127.0.0.1"), trusted


class Entra(StandIn):
    """Each token is good only at the service whose scope was asked for."""

    def __init__(self, fabric, databricks, certificate=None):
        super().__init__()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        (certificate or _own_certificate()[0]).configure_cert(context)
        self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.origin = self.origin.replace("http:", "https:")
        self._trust = {} if certificate else {"REQUESTS_CA_BUNDLE": _own_certificate()[1].name}
        self.token_seconds = 3600
        self._audiences = _audiences(fabric, databricks)

    def environment(self):
        return {"AZURE_AUTHORITY_HOST": self.origin, **self._trust}

    def handle(self, request):
        form, tenant = request.form, f"{self.origin}/{TENANT}"
        if (request.method, request.path) == ("GET", f"/{TENANT}/v2.0/.well-known/openid-configuration"):
            endpoints = {"authorization_endpoint": "authorize", "token_endpoint": "token"}
            addresses = {name: f"{tenant}/oauth2/v2.0/{last}" for name, last in endpoints.items()}
            return Reply(200, addresses | {"issuer": f"{tenant}/v2.0"})
        if (request.method, request.path) != ("POST", f"/{TENANT}/oauth2/v2.0/token"):
            return _refusal("invalid_request", 90002, "Tenant not found.")
        if form.get("grant_type") != "client_credentials" or form.get("scope") not in self._audiences:
            return _refusal("invalid_scope", 70011, "The provided scope is not valid.")
        if (form.get("client_id"), form.get("client_secret")) != (CLIENT_ID, CLIENT_SECRET):
            return _refusal("invalid_client", 7000215, "Invalid client secret provided.")
        token = self._audiences[form["scope"]].accept(f"entra-{uuid.uuid4()}", self.token_seconds)
        return Reply(200, {"token_type": "Bearer", "expires_in": self.token_seconds, "access_token": token})


class IdentityEndpoint(StandIn):
    """What App Service and Container Apps give a program in place of a secret."""

    HEADER, USER_ASSIGNED = "identity-header-for-tests", "assigned-client"

    def __init__(self, fabric, databricks):
        super().__init__()
        self._audiences = _audiences(fabric, databricks)

    def environment(self):
        # The last one stands for the instance metadata address, should azure-identity ever turn to that.
        return {
            "IDENTITY_ENDPOINT": f"{self.origin}/msi/token",
            "IDENTITY_HEADER": self.HEADER,
            "AZURE_POD_IDENTITY_AUTHORITY_HOST": self.origin,
        }

    def handle(self, request):
        sent = {name.lower(): value for name, value in request.headers.items()}
        if (request.path, sent.get("x-identity-header")) != ("/msi/token", self.HEADER):
            return Reply(401, {"statusCode": 401, "message": "The header is missing or wrong."})
        if request.query.get("client_id", self.USER_ASSIGNED) != self.USER_ASSIGNED:
            return Reply(400, {"statusCode": 400, "message": "No User Assigned Managed Identity found for that id."})
        resource = request.query["resource"]
        token = self._audiences[f"{resource}/.default"].accept(f"identity-{uuid.uuid4()}", 3600)
        expiry = str(int(time.time()) + 3600)
        return Reply(200, {"access_token": token, "expires_on": expiry, "resource": resource, "token_type": "Bearer"})


def _audiences(fabric, databricks):
    return {
        "https://api.fabric.microsoft.com/.default": fabric,
        "2ff814a6-3304-4ab8-85cb-cd0e6f879c1d/.default": databricks,
    }


def _refusal(error, code, description):
    return Reply(400, {"error": error, "error_description": f"AADSTS{code}: {description}", "error_codes": [code]})
