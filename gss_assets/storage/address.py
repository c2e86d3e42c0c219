"""What an object-store URL names."""

import re
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote

from gss_assets.distributions import installed_name
from gss_assets.errors import InputError
from gss_assets.redaction import redact, remember_secret
from gss_assets.storage.variables import default_account
from gss_assets.urls import is_sas

_URL = re.compile(r"([A-Za-z][\w+.-]*)://([^/]*)/?(.*)", re.DOTALL)
_AZURE_HOST = re.compile(r"([a-z0-9-]+)\.(?:dfs|blob)\.(core\.windows\.net|fabric\.microsoft\.com)")
# A workspace's private link is its id, then `.z` and the id's first two digits. deltalake parses the host only without
# that label, so addresses leave it out and `served_host` puts it back.
_PRIVATE_LINK = re.compile(r"^(([0-9a-f]{2})[0-9a-f]{30})(?:\.z\2)?(?=\.\w+\.fabric\.microsoft\.com$)")
_CONTAINER = re.compile(r"[\w.-]+", re.ASCII)
_FORMS = (
    "Use a local path, abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH, az://CONTAINER/PATH, "
    "abfss://WORKSPACE@onelake.dfs.fabric.microsoft.com/ITEM/PATH or s3://BUCKET/PATH."
)
# A SAS is cut from its URL at once, so that no path can print it. It is found again by the folder that it came with.
_signatures: dict[str, str] = {}


@dataclass(frozen=True)
class ObjectAddress:
    scheme: str
    """s3, abfss, or az when the URL leaves the account to the environment."""
    container: str
    host: str
    """The account's DFS host, for abfss."""
    key: str

    @classmethod
    def of(cls, scheme: str, authority: str, key: str) -> "ObjectAddress":
        container, _, host = authority.partition("@")
        return cls(scheme, container, host, key.strip("/"))

    @property
    def is_s3(self) -> bool:
        return self.scheme == "s3"

    @property
    def is_onelake(self) -> bool:
        return self.host.endswith(".fabric.microsoft.com")

    @property
    def account(self) -> str:
        return self.host.partition(".")[0]

    @property
    def served_host(self) -> str:
        return _PRIVATE_LINK.sub(r"\1.z\2", self.host)

    @property
    def url(self) -> str:
        authority = f"{self.container}@{self.host}" if self.host else self.container
        return f"{self.scheme}://{authority}/{self.key}".rstrip("/")

    @property
    def signature(self) -> str | None:
        """The SAS that came in the URL of this folder, or of the nearest one above it."""
        folders = [folder for folder in list(_signatures) if f"{self.url}/".startswith(f"{folder}/")]
        return _signatures[max(folders, key=len)] if folders else None

    def with_account(self) -> "ObjectAddress":
        if self.host:
            return self
        account, suffix = default_account()
        if account is None:
            raise InputError(
                f"{self.url} names no storage account. Set AZURE_STORAGE_ACCOUNT_NAME or "
                f"AZURE_STORAGE_CONNECTION_STRING, or write abfss://{self.container}@ACCOUNT.dfs.core.windows.net/."
            )
        return replace(self, scheme="abfss", host=f"{account}.dfs.{suffix}")

    def check_extra(self) -> None:
        module, extra = ("s3fs", "s3") if self.is_s3 else ("adlfs", "azure")
        if find_spec(module) is None:
            package = f"{installed_name()}[{extra}]"
            raise InputError(f"{self.url} needs the {extra} extra. Install it with: pip install '{package}'")

    def check_fits_table(self) -> None:
        if found := re.search(r"[#?%]", self.key):
            raise InputError(
                f"{self.url} has {found[0]!r} in its path, which Delta would read as part of a URL's syntax. "
                "Write the folder's name without escapes, or use a folder whose name has no #, ? or %."
            )


def is_remote(location: str) -> bool:
    found = _URL.fullmatch(location)
    return found is not None and found[1].lower() != "file"


def local_path(location: str) -> Path:
    if location.startswith("file://"):
        location = unquote(location.removeprefix("file://"))
    return Path(location).expanduser().absolute()


def parse_address(location: str) -> ObjectAddress:
    url, _, query = location.partition("?")
    signed = is_sas(query)
    if signed:
        remember_secret(query)
    address = _parse_url(url if signed else location)
    if signed:
        _signatures[address.url] = query
    return address


def _parse_url(url: str) -> ObjectAddress:
    found = _URL.fullmatch(url)
    if found is None:
        raise _refusal(url, "is not a URL")
    scheme, authority, key = found[1].lower(), found[2], found[3]
    if scheme == "https":
        container, _, key = unquote(key).partition("/")
        address = ObjectAddress.of("abfss", f"{container}@{_dfs_host(url, authority)}", key)
    elif scheme in ("abfss", "abfs", "az") and "@" in authority:
        container, _, host = authority.rpartition("@")
        address = ObjectAddress.of("abfss", f"{container}@{_dfs_host(url, host)}", key)
    elif scheme in ("abfss", "abfs", "az") and "." not in authority:
        address = ObjectAddress.of("az", authority, key)
    elif scheme in ("s3", "s3a") and "@" not in authority:
        address = ObjectAddress.of("s3", authority, key)
    elif scheme in ("abfss", "abfs", "az", "s3", "s3a"):
        raise _refusal(url, "does not start with its container or bucket")
    else:
        raise _refusal(url, f"has the scheme {scheme}://, which is not supported")
    _check_names(url, address)
    return address


def _dfs_host(url: str, host: str) -> str:
    found = _AZURE_HOST.fullmatch(_PRIVATE_LINK.sub(r"\1", host.lower()))
    if found is None:
        raise _refusal(url, "is not on a host of Azure Storage or OneLake")
    return f"{found[1]}.dfs.{found[2]}"


def _check_names(url: str, address: ObjectAddress) -> None:
    if address.is_onelake and address.container and not _CONTAINER.fullmatch(address.container):
        raise InputError(
            f"{redact(url)} names a workspace with a space or a special character, which OneLake's drivers cannot "
            "address. Write the GUIDs of the workspace and the item instead: both are in the item's URL in Fabric."
        )
    if not _CONTAINER.fullmatch(address.container):
        raise _refusal(url, "does not name a container or bucket")
    if address.key and {"", ".", ".."} & set(address.key.split("/")):
        raise InputError(f"{redact(url)} has an empty, . or .. step, which an object store takes literally. Remove it.")


def _refusal(url: str, reason: str) -> InputError:
    return InputError(f"{redact(url)} {reason}. {_FORMS}")
