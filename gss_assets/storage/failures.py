"""Turns what an object store answered, through any client, into an error that names the remedy."""

import re

from gss_assets.errors import LoadError, TransientError
from gss_assets.redaction import redact
from gss_assets.storage.address import ObjectAddress, is_remote, parse_address
from gss_assets.storage.services import store_for

_NO_CONTAINER = re.compile(r"(?:Container|Filesystem|Workspace|Artifact)NotFound|NoSuchBucket")
_REFUSED = re.compile(
    r"Authentication(?:Failed|Error)|Authorization\w*(?:Failure|Mismatch)|InvalidAuthenticationInfo|AADSTS\d+"
    r"|AccessDenied|InvalidAccessKeyId|SignatureDoesNotMatch|(?:Expired|Invalid)Token|invalid_client"
    r"|401 Unauthorized|403 Forbidden|\(403\)|NoCredentialsError|CredentialUnavailable"
)
_WRONG_REGION = re.compile(r"PermanentRedirect|AuthorizationHeaderMalformed|incorrectly configured region")
_PASSING = re.compile(
    r"timed ?out|TimeoutError|error sending request|connection (reset|refused|closed)|status code: (429|5\d\d)"
    r"|Service(Request|Response)Error|ConnectionError|ServerBusy|SlowDown|InternalError|ServiceUnavailable",
    re.IGNORECASE,
)


def explain(location: str, error: BaseException) -> LoadError | None:
    """A store's failure as our error; None for any other. Raise it `from None`: causes may hold a SAS."""
    return _recognise_failure(parse_address(location), error) if is_remote(location) else None


def to_load_error(address: ObjectAddress, error: BaseException) -> LoadError:
    return _recognise_failure(address, error) or LoadError(
        f"Could not use {address.url}: {_spell_cause(error)}. Check the location and the permissions on it."
    )


def _recognise_failure(address: ObjectAddress, error: BaseException) -> LoadError | None:
    # s3fs keeps the service's code only in the cause.
    text = " ".join(f"{type(each).__name__} {each}" for each in (error, error.__cause__) if each)
    if found := _NO_CONTAINER.search(text):
        kind = "bucket" if address.is_s3 else "workspace or item" if address.is_onelake else "container"
        return LoadError(f"The {kind} of {address.url} does not exist ({found[0]}). Correct the URL, or create it.")
    if _WRONG_REGION.search(text):
        return LoadError(f"The bucket of {address.url} is in another region. Set AWS_REGION to the bucket's.")
    if found := _REFUSED.search(text):
        return LoadError(
            f"Access to {address.url} was refused for {store_for(address).origin} ({found[0]}). Check that it is "
            "right, has not expired, and may list, read and write there, and that no firewall shuts this machine out."
        )
    if _PASSING.search(text):
        return TransientError(
            f"The storage of {address.url} did not answer: {_spell_cause(error)}. Check the endpoint and the network."
        )
    return None


def _spell_cause(error: BaseException) -> str:
    """The error on one line. deltalake joins its causes with coloured arrows."""
    text = re.sub(r"\s*(\x1b\[\d+m)?↳(\x1b\[\d+m)?", ":", str(error) or type(error).__name__)
    return " ".join(redact(text).split()).rstrip(".")
