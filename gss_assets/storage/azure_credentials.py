"""Which of the environment's credentials belong to an Azure account, and how each client spells them."""

import base64
import binascii
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import quote

from gss_assets import settings
from gss_assets.errors import InputError
from gss_assets.redaction import remember_secret
from gss_assets.settings import current_settings
from gss_assets.storage import variables
from gss_assets.storage.address import ObjectAddress

_OAUTH = "org.apache.hadoop.fs.azurebfs.oauth2"


@dataclass(frozen=True)
class AzureCredential:
    origin: str
    secret: str = field(default="", repr=False)

    def for_delta(self) -> dict[str, str]:
        raise NotImplementedError

    def for_hadoop(self) -> dict[str, str]:
        """Hadoop's settings, without the `fs.azure.` before each name and the account after it."""
        raise NotImplementedError


class AccountKey(AzureCredential):
    def for_delta(self) -> dict[str, str]:
        return {"azure_storage_account_key": self.secret}

    def for_hadoop(self) -> dict[str, str]:
        return {"account.auth.type": "SharedKey", "account.key": self.secret}


class SasToken(AzureCredential):
    def for_delta(self) -> dict[str, str]:
        return {"azure_storage_sas_key": self.secret}

    def for_hadoop(self) -> dict[str, str]:
        return {"account.auth.type": "SAS", "sas.fixed.token": self.secret}


class BearerToken(AzureCredential):
    def for_delta(self) -> dict[str, str]:
        return {"azure_storage_token": self.secret}

    def for_hadoop(self) -> dict[str, str]:
        raise InputError(
            f"Spark's Azure connector cannot use {self.origin}. "
            "Unset it, and set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET."
        )


@dataclass(frozen=True, kw_only=True)
class ServicePrincipal(AzureCredential):
    tenant: str
    client_id: str
    authority: str

    def for_delta(self) -> dict[str, str]:
        return {
            "azure_storage_tenant_id": self.tenant,
            "azure_storage_client_id": self.client_id,
            "azure_storage_client_secret": self.secret,
            "azure_storage_authority_host": self.authority,
        }

    def for_hadoop(self) -> dict[str, str]:
        return {
            "account.auth.type": "OAuth",
            "account.oauth.provider.type": f"{_OAUTH}.ClientCredsTokenProvider",
            "account.oauth2.client.endpoint": f"{self.authority}/{quote(self.tenant, safe='')}/oauth2/token",
            "account.oauth2.client.id": self.client_id,
            "account.oauth2.client.secret": self.secret,
        }


@dataclass(frozen=True, kw_only=True)
class ManagedIdentity(AzureCredential):
    tenant: str | None
    client_id: str | None
    endpoint: str | None = None
    """Where App Service and Container Apps give tokens. They have no instance metadata address."""

    def for_delta(self) -> dict[str, str]:
        """deltalake asks for the machine's identity whenever it has no credential."""
        named = {"azure_storage_client_id": self.client_id, "azure_msi_endpoint": self.endpoint}
        return {name: value for name, value in named.items() if value}

    def for_hadoop(self) -> dict[str, str]:
        named = {"account.oauth2.msi.tenant": self.tenant, "account.oauth2.client.id": self.client_id}
        chosen = {"account.auth.type": "OAuth", "account.oauth.provider.type": f"{_OAUTH}.MsiTokenProvider"}
        return chosen | {name: value for name, value in named.items() if value}


def is_named_account(address: ObjectAddress) -> bool:
    """Whether the key, SAS and endpoint variables are this account's. OneLake must be named to get them."""
    named = variables.account_name()
    return named == address.account if named else not address.is_onelake


def own_connection_fields(address: ObjectAddress) -> dict[str, str]:
    fields = variables.connection_fields()
    return fields if fields.get("accountname") == address.account else {}


def find_credential(address: ObjectAddress, url_signature: str | None) -> AzureCredential:
    found = SasToken("the SAS in the URL", url_signature) if url_signature else next(_offer_credentials(address), None)
    if found:
        return found
    choices = ["AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET", "AZURE_STORAGE_TOKEN"]
    if not address.is_onelake:
        choices += ["AZURE_STORAGE_ACCOUNT_KEY", "AZURE_STORAGE_SAS_TOKEN", variables.CONNECTION_STRING]
    other = variables.default_account()[0]
    aside = f" The account variables are for {other!r}." if other not in (None, address.account) else ""
    raise InputError(
        f"There are no credentials for {address.url}.{aside} Set {'; or '.join(choices)}. "
        f"To use this machine's managed identity, set {variables.MANAGED_IDENTITY}=true."
    )


def _offer_credentials(address: ObjectAddress) -> Iterator[AzureCredential]:
    fields = own_connection_fields(address)
    if key := fields.get("accountkey"):
        yield _account_key(variables.CONNECTION_STRING, key)
    if signature := fields.get("sharedaccesssignature"):
        yield _signature(variables.CONNECTION_STRING, signature)
    if is_named_account(address):
        if found := variables.secret("AZURE_STORAGE_ACCOUNT_KEY", "AZURE_STORAGE_ACCESS_KEY", "AZURE_STORAGE_KEY"):
            yield _account_key(*found)
        if found := variables.secret("AZURE_STORAGE_SAS_TOKEN", "AZURE_STORAGE_SAS_KEY"):
            yield _signature(*found)
    if found := variables.secret("AZURE_STORAGE_TOKEN"):
        yield BearerToken(f"the token in {found[0]}", found[1])
    for prefix in ("AZURE_STORAGE", "AZURE"):
        if secret := settings.variable(f"{prefix}_CLIENT_SECRET"):
            yield _principal(prefix, remember_secret(secret))
    if current_settings().storage_managed_identity or current_settings().managed_identity:
        tenant, client_id = settings.variable("AZURE_TENANT_ID"), settings.variable("AZURE_CLIENT_ID")
        endpoint = settings.variable("IDENTITY_ENDPOINT") if variables.secret("IDENTITY_HEADER") else None
        yield ManagedIdentity("this machine's managed identity", tenant=tenant, client_id=client_id, endpoint=endpoint)


def _account_key(variable: str, key: str) -> AzureCredential:
    try:
        base64.b64decode(remember_secret(key), validate=True)
    except (binascii.Error, ValueError):
        raise InputError(f"The account key in {variable} is not Base64. Copy it again, whole.") from None
    return AccountKey(f"the account key in {variable}", key)


def _signature(variable: str, signature: str) -> AzureCredential:
    if "sig=" not in signature:
        raise InputError(f"The SAS in {variable} has no sig= field. Copy it again, in quotes, since it holds &.")
    return SasToken(f"the SAS in {variable}", remember_secret(signature.removeprefix("?")))


def _principal(prefix: str, secret: str) -> AzureCredential:
    tenant, client_id = settings.variable(f"{prefix}_TENANT_ID"), settings.variable(f"{prefix}_CLIENT_ID")
    if not tenant or not client_id:
        raise InputError(f"{prefix}_CLIENT_SECRET is set, so set {prefix}_TENANT_ID and {prefix}_CLIENT_ID too.")
    authority = settings.variable("AZURE_AUTHORITY_HOST") or "login.microsoftonline.com"
    authority = f"https://{authority.removeprefix('https://').rstrip('/')}"
    return ServicePrincipal(
        f"service principal {client_id}", secret, tenant=tenant, client_id=client_id, authority=authority
    )
