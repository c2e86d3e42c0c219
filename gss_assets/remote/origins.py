"""The addresses to which a token or a secret may be sent."""

import ipaddress
from urllib.parse import urlsplit

from gss_assets import settings
from gss_assets.errors import InputError
from gss_assets.settings import current_settings


def fabric_root() -> str:
    return checked_root(current_settings().fabric_api_url, "GSS_FABRIC_API_URL")


def entra_root() -> str:
    address = settings.variable("AZURE_AUTHORITY_HOST") or "https://login.microsoftonline.com"
    return checked_root(address, "AZURE_AUTHORITY_HOST", http_on_loopback=False)


def checked_root(address: str, what: str, *, http_on_loopback: bool = True) -> str:
    """The address as a prefix for requests. A bare host gets https, and a pasted `?o=123` is dropped."""
    address = address.strip()
    try:
        parts = urlsplit(address if "://" in address else f"https://{address}")
        # HTTP libraries disagree about where the host ends when a backslash or a user name comes before it.
        is_plain = bool(parts.hostname) and parts.port != 0 and not set(parts.netloc) & set("@\\ ")
    except ValueError:
        is_plain = False
    if not is_plain:
        raise InputError(f"{what} is not a plain URL. Write it as https://HOST, with no user name or password.")
    root = f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/')}"
    if parts.scheme != "https" and not (parts.scheme == "http" and http_on_loopback and is_loopback(root)):
        raise InputError(f"{what} is {root}, and credentials are sent only over HTTPS. Start it with https://.")
    return root


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
