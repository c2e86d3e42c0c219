"""Bearer tokens: given outright, or fetched for a service principal and renewed before they expire."""

import base64
import re
import threading
import time
from dataclasses import dataclass, field
from functools import cache
from urllib.parse import quote

from gss_assets import settings
from gss_assets.errors import InputError
from gss_assets.model.names import slug
from gss_assets.model.pipeline import Workspace
from gss_assets.redaction import remember_secret
from gss_assets.remote.origins import entra_root
from gss_assets.remote.transport import Client, Credential, Refused

_ENTRA_SCOPES = {
    "fabric": "https://api.fabric.microsoft.com/.default",
    "databricks": "2ff814a6-3304-4ab8-85cb-cd0e6f879c1d/.default",
}
_USED_SHARE_OF_LIFETIME = 0.8
_principals_lock = threading.Lock()


@dataclass(frozen=True)
class FixedCredential:
    origin: str
    scheme: str
    value: str = field(repr=False)

    def header(self, asker: Client) -> str:
        if not re.fullmatch(r"[!-~]+", remember_secret(self.value)):
            raise InputError(f"There is a space, line break or non-ASCII character in {self.origin}. Copy it again.")
        return f"{self.scheme} {self.value}"

    def renew(self, refused_header: str) -> bool:
        return False


@dataclass(frozen=True)
class _Grant:
    """A request for a token, by the OAuth client credentials flow."""

    issuer: str
    root: str
    path: str
    scope: str
    client_id: str
    secret: str = field(repr=False)

    def fetch(self, asker: Client) -> tuple[str, float]:
        """The token, and its lifetime in seconds."""
        form, basic = {"grant_type": "client_credentials", "scope": self.scope}, None
        remember_secret(self.secret)
        if self.issuer == "Entra":
            form |= {"client_id": self.client_id, "client_secret": self.secret}
        else:
            pair = base64.b64encode(f"{self.client_id}:{self.secret}".encode()).decode()
            basic = FixedCredential("DATABRICKS_CLIENT_SECRET", "Basic", pair)
        try:
            fields = asker.like(self.issuer, self.root, basic).send("POST", self.path, data=form).fields()
        except Refused as error:
            raise Refused(f"Service principal {self.client_id} could not sign in. {error}") from None
        if not isinstance(fields.get("access_token"), str):
            raise Refused(f"{self.issuer} gave no access_token at {self.root}{self.path}. Check that address.")
        lifetime = str(fields.get("expires_in"))
        return remember_secret(fields["access_token"]), float(lifetime) if lifetime.isdigit() else 300.0


class _Principal:
    def __init__(self, grant: _Grant) -> None:
        self._grant, self._lock = grant, threading.Lock()
        self._header, self._stale_at = "", 0.0
        self.origin = f"service principal {grant.client_id}"

    def header(self, asker: Client) -> str:
        with self._lock:
            # The wall clock, because a token also ages while the machine sleeps.
            if (asked_at := time.time()) >= self._stale_at:
                token, lifetime = self._grant.fetch(asker)
                self._header = FixedCredential(f"the token of {self.origin}", "Bearer", token).header(asker)
                self._stale_at = asked_at + lifetime * _USED_SHARE_OF_LIFETIME
            return self._header

    def renew(self, refused_header: str) -> bool:
        with self._lock:
            if refused_header == self._header:
                self._stale_at = 0.0
        return True


_cached_principal = cache(_Principal)


def _principal(grant: _Grant) -> Credential:
    """One for the whole process, so that parallel steps share a token."""
    with _principals_lock:
        return _cached_principal(grant)


def find_credential(engine: str, root: str, workspace: Workspace | None, token: str | None) -> Credential:
    """The first of: the given token, the workspace's own principal, a token variable, a principal in variables."""
    if token:
        return FixedCredential("the given token", "Bearer", token.strip())
    if workspace and workspace.tenant_id and workspace.client_id and (secret := _workspace_secret(workspace)):
        return _entra(engine, workspace.tenant_id, workspace.client_id, secret)
    variables = (f"GSS_SPARK_FLOW_{engine.upper()}_TOKEN", f"{engine.upper()}_TOKEN")
    for name in variables:
        if value := settings.variable(name):
            return FixedCredential(f"the token in {name}", "Bearer", value)
    client_id, secret = settings.variable("DATABRICKS_CLIENT_ID"), settings.variable("DATABRICKS_CLIENT_SECRET")
    if engine == "databricks" and client_id and secret:
        return _principal(_Grant("Databricks", root, "/oidc/v1/token", "all-apis", client_id, secret))
    tenant, client_id, secret = (
        settings.variable(f"AZURE_{name}") for name in ("TENANT_ID", "CLIENT_ID", "CLIENT_SECRET")
    )
    if tenant and client_id and secret:
        return _entra(engine, tenant, client_id, secret)
    choices = [variables[0], "AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET"]
    if engine == "databricks":
        choices.append("DATABRICKS_CLIENT_ID and DATABRICKS_CLIENT_SECRET")
    if workspace and workspace.tenant_id and workspace.client_id:
        choices.append(f"{_secret_variable(workspace)} for the principal of workspace {workspace.key!r}")
    raise InputError(f"There are no credentials for {engine.title()}. Set {'; or '.join(choices)}.")


def _entra(engine: str, tenant: str, client_id: str, secret: str) -> Credential:
    path = f"/{quote(tenant, safe='')}/oauth2/v2.0/token"
    return _principal(_Grant("Entra", entra_root(), path, _ENTRA_SCOPES[engine], client_id, secret))


def _secret_variable(workspace: Workspace) -> str:
    return f"GSS_{slug(workspace.key).upper()}_CLIENT_SECRET"


def _workspace_secret(workspace: Workspace) -> str | None:
    shares_principal = settings.variable("AZURE_CLIENT_ID") in (None, workspace.client_id)
    return settings.variable(_secret_variable(workspace), *["AZURE_CLIENT_SECRET"] * shares_principal)
