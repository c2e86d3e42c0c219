"""Entra's tokens, through azure-identity: for a service principal, or for the machine's managed identity."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from gss_assets import settings
from gss_assets.errors import InputError
from gss_assets.redaction import remember_secret
from gss_assets.remote.transport import ApiAnswer, ApiClient, Refused, RequestFailed, Unreachable, to_sentence

SCOPES = {
    "fabric": "https://api.fabric.microsoft.com/.default",
    "databricks": "2ff814a6-3304-4ab8-85cb-cd0e6f879c1d/.default",
}


@dataclass(frozen=True)
class PrincipalLogin:
    authority: str
    tenant: str
    scope: str
    client_id: str
    secret: str = field(repr=False)

    @property
    def origin(self) -> str:
        return f"service principal {self.client_id}"

    def fetch_token(self, asker: ApiClient) -> tuple[str, float]:
        from azure.identity import ClientSecretCredential

        def credential(**options: Any) -> Any:
            names = (self.tenant, self.client_id, remember_secret(self.secret))
            return ClientSecretCredential(*names, authority=self.authority, disable_instance_discovery=True, **options)

        try:
            return asker.retry(lambda: _fetch_once(credential, self.scope, "Entra", asker.timeout))
        except ValueError as error:
            raise InputError(f"Tenant {self.tenant!r} cannot be used: {to_sentence(str(error))}") from None


@dataclass(frozen=True)
class ManagedLogin:
    scope: str
    client_id: str | None
    """Of a user-assigned identity."""

    @property
    def origin(self) -> str:
        return f"managed identity {self.client_id}" if self.client_id else "this machine's managed identity"

    def fetch_token(self, asker: ApiClient) -> tuple[str, float]:
        from azure.identity import ManagedIdentityCredential

        def credential(**options: Any) -> Any:
            return ManagedIdentityCredential(client_id=self.client_id, **options)

        remember_secret(settings.variable("IDENTITY_HEADER") or "")
        try:
            return asker.retry(lambda: _fetch_once(credential, self.scope, "The identity endpoint", asker.timeout))
        except (Refused, ValueError) as error:
            raise Refused(
                f"{to_sentence(str(error))} Check that the identity is assigned to this machine, and that "
                "AZURE_CLIENT_ID is its client id if it is user-assigned; or unset GSS_MANAGED_IDENTITY."
            ) from None


def _fetch_once(new_credential: Callable[..., Any], scope: str, issuer: str, timeout: float) -> tuple[str, float]:
    from azure.core.exceptions import AzureError
    from azure.identity import CredentialUnavailableError

    failures: list[RequestFailed] = []

    def raise_for_status(exchange: Any) -> None:
        # Ours says whether to try again, and is redacted before the library logs it.
        response = exchange.http_response
        answer = ApiAnswer(response.status_code, response.headers, response.text())
        # Azure Arc's endpoint begins each sign-in with a challenge, which the library answers.
        is_challenge = answer.status == 401 and answer.headers.get("WWW-Authenticate", "").startswith("Basic realm=")
        if not (answer.is_success or is_challenge):
            failures.append(answer.to_error(issuer, f"{exchange.http_request.method} {exchange.http_request.url}"))
            raise failures[-1]

    try:
        # A new one each time, since its cache would give back a token that the service has refused.
        with new_credential(
            connection_timeout=timeout,
            read_timeout=timeout,
            retry_total=0,  # its own waits could not be cancelled
            raw_response_hook=raise_for_status,
        ) as credential:
            token = credential.get_token(scope)
    except AzureError as error:
        kind = Refused if isinstance(error, CredentialUnavailableError) else Unreachable
        raise (failures[-1] if failures else kind(f"{issuer} gave no token: {to_sentence(str(error))}")) from None
    return token.token, token.expires_on - time.time()
