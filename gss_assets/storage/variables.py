"""The environment variables that more than one part of storage reads."""

import re

from gss_assets import settings
from gss_assets.errors import InputError
from gss_assets.redaction import remember_secret

MANAGED_IDENTITY = "GSS_STORAGE_MANAGED_IDENTITY"
CONNECTION_STRING = "AZURE_STORAGE_CONNECTION_STRING"
_PUBLIC_CLOUD = "core.windows.net"


def secret(*names: str) -> tuple[str, str] | None:
    """The name and value of the first of these variables that is set."""
    for name in names:
        if value := settings.variable(name):
            if not re.fullmatch(r"[!-~]+", remember_secret(value)):
                raise InputError(f"There is a space, line break or non-ASCII character in {name}. Copy it again.")
            return name, value
    return None


def endpoint(*names: str) -> str | None:
    for name in names:
        if value := settings.variable(name):
            return checked_endpoint(value, name)
    return None


def checked_endpoint(value: str, origin: str) -> str:
    if not re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w./-]*)?", value):
        raise InputError(f"{origin} must be a URL such as https://storage.example.com, with no credentials or query.")
    return value.rstrip("/")


def account_name() -> str | None:
    return settings.variable("AZURE_STORAGE_ACCOUNT_NAME", "AZURE_STORAGE_ACCOUNT")


def connection_fields() -> dict[str, str]:
    """The connection string's fields by lower-case name, always with `accountname`. Empty when there is none."""
    text = settings.variable(CONNECTION_STRING)
    if text is None:
        return {}
    pairs = (field.partition("=") for field in remember_secret(text).split(";"))
    fields = {name.strip().lower(): value.strip() for name, _, value in pairs if value.strip()}
    # One made for a SAS names the account only in its endpoint: as the host, or on an emulator as the path.
    if found := re.search(r"//(\w+)\.blob\.|//[^/]+/(\w+)", fields.get("blobendpoint", "")):
        fields.setdefault("accountname", found[1] or found[2])
    if "accountname" not in fields or not fields.keys() & {"accountkey", "sharedaccesssignature"}:
        raise InputError(
            f"{CONNECTION_STRING} must have AccountName or BlobEndpoint, and AccountKey or SharedAccessSignature. "
            "Copy it again from the storage account, in quotes, since a shell ends a command at each semicolon."
        )
    return fields


def default_account() -> tuple[str | None, str]:
    """The account of a URL that names none, and the DNS suffix of its cloud."""
    fields = connection_fields()
    account = account_name() or fields.get("accountname")
    if account == "onelake":
        return account, "fabric.microsoft.com"
    own = fields if fields.get("accountname") == account else {}
    return account, own.get("endpointsuffix", _PUBLIC_CLOUD)
