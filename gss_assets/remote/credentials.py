"""Bearer tokens: given outright, or fetched for an identity and renewed before they expire."""

import base64
import re
import threading
import time
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cache
from typing import Protocol

from gss_assets import settings
from gss_assets.errors import InputError
from gss_assets.model.names import slug
from gss_assets.model.pipeline import Workspace
from gss_assets.redaction import remember_secret
from gss_assets.remote import entra
from gss_assets.remote.origins import entra_root
from gss_assets.remote.transport import (
    ApiClient,
    ApiCredential,
    Refused,
)

_DATABRICKS_TOKEN_PATH = "/oidc/v1/token"
_USED_SHARE_OF_LIFETIME = 0.8
_principals_lock = threading.Lock()


@dataclass(frozen=True)
class FixedCredential:
    origin: str
    scheme: str
    value: str = field(repr=False)

    def header(self, asker: ApiClient) -> str:
        if not re.fullmatch(r"[!-~]+", remember_secret(self.value)):
            raise InputError(f"There is a space, line break or non-ASCII character in {self.origin}. Copy it again.")
        return f"{self.scheme} {self.value}"

    def renew(self, refused_header: str) -> bool:
        return False


class _Login(Hashable, Protocol):
    @property
    def origin(self) -> str: ...

    def fetch_token(self, asker: ApiClient) -> tuple[str, float]:
        """The token, and its lifetime in seconds."""


@dataclass(frozen=True)
class _DatabricksLogin:
    """A service principal of Databricks, which its workspace signs in."""

    root: str
    client_id: str
    secret: str = field(repr=False)

    @property
    def origin(self) -> str:
        return f"service principal {self.client_id}"

    def fetch_token(self, asker: ApiClient) -> tuple[str, float]:
        pair = base64.b64encode(f"{self.client_id}:{remember_secret(self.secret)}".encode()).decode()
        client = asker.with_credential(FixedCredential("DATABRICKS_CLIENT_SECRET", "Basic", pair))
        form = {"grant_type": "client_credentials", "scope": "all-apis"}
        fields = client.send("POST", _DATABRICKS_TOKEN_PATH, data=form).fields()
        if not isinstance(fields.get("access_token"), str):
            raise Refused(
                f"Databricks gave no access_token at {self.root}{_DATABRICKS_TOKEN_PATH}. Check that address."
            )
        lifetime = str(fields.get("expires_in"))
        return fields["access_token"], float(lifetime) if lifetime.isdigit() else 300.0


class _RenewingCredential:
    def __init__(self, login: _Login) -> None:
        self._login, self._lock = login, threading.Lock()
        self._header, self._stale_at = "", 0.0
        self.origin = login.origin

    def header(self, asker: ApiClient) -> str:
        with self._lock:
            # The wall clock, because a token also ages while the machine sleeps.
            if (asked_at := time.time()) >= self._stale_at:
                try:
                    token, lifetime = self._login.fetch_token(asker)
                except Refused as error:
                    raise Refused(f"{self.origin[0].upper()}{self.origin[1:]} could not sign in. {error}") from None
                self._header = FixedCredential(f"the token of {self.origin}", "Bearer", token).header(asker)
                self._stale_at = asked_at + lifetime * _USED_SHARE_OF_LIFETIME
            return self._header

    def renew(self, refused_header: str) -> bool:
        with self._lock:
            if refused_header == self._header:
                self._stale_at = 0.0
        return True


_cached_credential = cache(_RenewingCredential)


def _share_credential(login: _Login) -> ApiCredential:
    """The login's one credential in the whole process, so that parallel steps share a token."""
    with _principals_lock:
        return _cached_credential(login)


def find_credential(engine: str, root: str, workspace: Workspace | None, token: str | None) -> ApiCredential:
    """The first of: the given token, the workspace's own principal, a token variable, a principal in variables,
    and the managed identity if a setting asks for it.
    """
    if token:
        return FixedCredential("the given token", "Bearer", token.strip())
    if workspace and workspace.tenant_id and workspace.client_id and (secret := _workspace_secret(workspace)):
        return _entra_credential(engine, workspace.tenant_id, workspace.client_id, secret)
    variables = (f"GSS_SPARK_FLOW_{engine.upper()}_TOKEN", f"{engine.upper()}_TOKEN")
    for name in variables:
        if value := settings.variable(name):
            return FixedCredential(f"the token in {name}", "Bearer", value)
    client_id, secret = settings.variable("DATABRICKS_CLIENT_ID"), settings.variable("DATABRICKS_CLIENT_SECRET")
    if engine == "databricks" and client_id and secret:
        return _share_credential(_DatabricksLogin(root, client_id, secret))
    tenant, client_id, secret = (
        settings.variable(f"AZURE_{name}") for name in ("TENANT_ID", "CLIENT_ID", "CLIENT_SECRET")
    )
    if tenant and client_id and secret:
        return _entra_credential(engine, tenant, client_id, secret)
    if settings.current_settings().managed_identity:
        return _share_credential(
            entra.ManagedLogin(entra.SCOPES[engine], (workspace and workspace.client_id) or client_id)
        )
    choices = [variables[0], "AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET"]
    if engine == "databricks":
        choices.append("DATABRICKS_CLIENT_ID and DATABRICKS_CLIENT_SECRET")
    if workspace and workspace.tenant_id and workspace.client_id:
        choices.append(f"{_secret_variable(workspace)} for the principal of workspace {workspace.key!r}")
    choices.append("GSS_MANAGED_IDENTITY=true, for this machine's managed identity")
    raise InputError(f"There are no credentials for {engine.title()}. Set {'; or '.join(choices)}.")


def _entra_credential(engine: str, tenant: str, client_id: str, secret: str) -> ApiCredential:
    return _share_credential(entra.PrincipalLogin(entra_root(), tenant, entra.SCOPES[engine], client_id, secret))


def _secret_variable(workspace: Workspace) -> str:
    return f"GSS_{slug(workspace.key).upper()}_CLIENT_SECRET"


def _workspace_secret(workspace: Workspace) -> str | None:
    shares_principal = settings.variable("AZURE_CLIENT_ID") in (None, workspace.client_id)
    fallbacks = ["AZURE_CLIENT_SECRET"] if shares_principal else []
    return settings.variable(_secret_variable(workspace), *fallbacks)
