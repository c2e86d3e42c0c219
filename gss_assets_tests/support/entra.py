"""A stand-in for Entra's token endpoint."""

import uuid

from gss_assets_tests.support.stand_in import Reply, StandIn

TENANT, CLIENT_ID, CLIENT_SECRET = "tenant-1", "entra-client", "entra~secret+for/tests"


class Entra(StandIn):
    """Each token is good only at the service whose scope was asked for."""

    def __init__(self, fabric, databricks):
        super().__init__()
        self.token_seconds = 3600
        self._audiences = {
            "https://api.fabric.microsoft.com/.default": fabric,
            "2ff814a6-3304-4ab8-85cb-cd0e6f879c1d/.default": databricks,
        }

    def environment(self):
        return {"AZURE_AUTHORITY_HOST": self.origin}

    def handle(self, request):
        form = request.form
        if (request.method, request.path) != ("POST", f"/{TENANT}/oauth2/v2.0/token"):
            return _refusal("invalid_request", 90002, "Tenant not found.")
        if form.get("grant_type") != "client_credentials" or form.get("scope") not in self._audiences:
            return _refusal("invalid_scope", 70011, "The provided scope is not valid.")
        if (form.get("client_id"), form.get("client_secret")) != (CLIENT_ID, CLIENT_SECRET):
            return _refusal("invalid_client", 7000215, "Invalid client secret provided.")
        token = self._audiences[form["scope"]].accept(f"entra-{uuid.uuid4()}", self.token_seconds)
        return Reply(200, {"token_type": "Bearer", "expires_in": self.token_seconds, "access_token": token})


def _refusal(error, code, description):
    return Reply(400, {"error": error, "error_description": f"AADSTS{code}: {description}", "error_codes": [code]})
