"""HTTP to one service: timeouts, bounded retries, and errors that say whether a request may have taken effect."""

import json
import re
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from gss_assets.errors import Cancelled, LoadError, TransientError
from gss_assets.redaction import redact
from gss_assets.remote.origins import is_loopback
from gss_assets.settings import current_settings

if TYPE_CHECKING:
    import requests  # slow to import, and a local run sends nothing

T = TypeVar("T")
LONGEST_PAUSE = 300.0
_LONGEST_EXCERPT = 1000
# Databricks answers an expired token with 403.
_DENIED = (401, 403)
_TURNED_AWAY = (429, 430)
CAPACITY_IS_FULL = re.compile(r"TooManyRequestsFor(Capacity|Jobs)|CapacityLimitExceeded")
# Databricks gives these with a 400, while a workspace or a cluster is not ready.
_NOT_READY = re.compile(
    r"worker ?environment|ClusterNotReady|try again later|token bucket limit|REQUEST_LIMIT_EXCEEDED",
    re.IGNORECASE,
)


class RequestFailed(LoadError):
    def __init__(
        self, message: str, *, status: int = 0, may_have_happened: bool = False, retry_after: float | None = None
    ) -> None:
        """`may_have_happened` is whether the service may have acted on one of the tries."""
        super().__init__(redact(message))
        self.status, self.may_have_happened, self.retry_after = status, may_have_happened, retry_after


class Refused(RequestFailed):
    """The service answered, and said no."""


class Unreachable(RequestFailed, TransientError):
    """No usable answer came."""


class Interrupted(RequestFailed, Cancelled):
    """The step was cancelled between two tries."""


class ApiCredential(Protocol):
    @property
    def origin(self) -> str:
        """Where it comes from, for messages."""

    def header(self, asker: "ApiClient") -> str:
        """The Authorization header. A token is fetched with the patience of the client that asks."""

    def renew(self, refused_header: str) -> bool:
        """Drop a header that the service refused. False when there is no other to be had."""


@dataclass(frozen=True)
class ApiAnswer:
    status: int
    headers: Mapping[str, str]
    text: str

    def json(self, *, exact: bool = False) -> Any:
        """The body, or None when it is not JSON. `exact` keeps every digit of a fraction."""
        try:
            return json.loads(self.text, parse_float=Decimal if exact else float)
        except ValueError:
            return None

    def fields(self) -> dict[str, Any]:
        body = self.json()
        return body if isinstance(body, dict) else {}

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300

    def to_error(self, service: str, request: str, hint: str = "") -> RequestFailed:
        reason = describe_error(self.fields()) or to_sentence(self.text) or "no reason given."
        said = f"{service} answered {self.status} to {request}: {reason}"
        if self.status == 408 or self.status >= 500:
            return Unreachable(said, may_have_happened=True, retry_after=self.retry_after)
        may_pass = (
            self.fields().get("isRetriable") is True or CAPACITY_IS_FULL.search(reason) or _NOT_READY.search(reason)
        )
        # A 404 is how Fabric says that a run is not visible yet, which its callers wait for.
        if self.status in _TURNED_AWAY or (may_pass and self.status != 404):
            return Unreachable(said, retry_after=self.retry_after)
        if self.status < 400:
            hint = " Redirects are not followed: configure the final address."
        return Refused(said + hint, status=self.status)

    @property
    def retry_after(self) -> float | None:
        from urllib3.exceptions import InvalidHeader
        from urllib3.util import Retry

        try:
            return Retry().parse_retry_after(self.headers.get("Retry-After", ""))
        except InvalidHeader:
            return None


class ApiClient:
    """An HTTP client for one service. It calls only paths under `root` and follows no redirect, to keep its token."""

    def __init__(
        self,
        name: str,
        root: str,
        credential: ApiCredential,
        *,
        timeout: float | None = None,
        retries: int | None = None,
        stop: threading.Event | None = None,
    ) -> None:
        self.name, self.root = name, root
        self.stop = stop or threading.Event()
        self._credential = credential
        self.timeout = timeout or current_settings().remote_request_seconds
        self._retries = current_settings().remote_retries if retries is None else retries

    def sign_in(self) -> None:
        """Fail now, rather than halfway through something, if no token can be had."""
        self._header()

    def with_credential(self, credential: ApiCredential) -> "ApiClient":
        return ApiClient(self.name, self.root, credential, timeout=self.timeout, retries=self._retries, stop=self.stop)

    def with_one_short_try(self, timeout: float) -> "ApiClient":
        """The same service for a step that is already cancelled or late: one short try of each request."""
        return ApiClient(self.name, self.root, self._credential, timeout=min(self.timeout, timeout), retries=0)

    def send(
        self, method: str, path: str, *, repeatable: bool = True, retries: int | None = None, **content: Any
    ) -> ApiAnswer:
        """A 2xx answer. A request that is not `repeatable` is retried only when it certainly had no effect."""
        return self.retry(lambda: self._send_signed(method, path, content), repeatable=repeatable, retries=retries)

    def retry(self, request: Callable[[], T], *, repeatable: bool = True, retries: int | None = None) -> T:
        """Call `request` until it is not Unreachable, the tries run out, or the step is cancelled."""
        tries_left, backoff = self._retries if retries is None else retries, min(current_settings().poll_seconds, 1.0)
        doubt = False
        while True:
            try:
                return request()
            except RequestFailed as error:
                doubt = error.may_have_happened = doubt or error.may_have_happened
                if not isinstance(error, Unreachable) or not tries_left or (doubt and not repeatable):
                    raise
                pause = max(error.retry_after or 0, backoff)
                if pause > LONGEST_PAUSE:
                    raise
            if self.stop.wait(pause):
                message = f"The run was cancelled while waiting to call {self.name} again."
                raise Interrupted(message, may_have_happened=doubt)
            tries_left, backoff = tries_left - 1, min(backoff * 2, 30.0)

    def _send_signed(self, method: str, path: str, content: Mapping[str, Any]) -> ApiAnswer:
        header = self._header()
        answer = self._send_once(method, path, header, content)
        if answer.status in _DENIED and self._credential.renew(header):
            answer = self._send_once(method, path, self._header(), content)
        if answer.is_success:
            return answer
        hint = f" Check that {self._credential.origin} is current and has access." if answer.status in _DENIED else ""
        raise answer.to_error(self.name, f"{method} {self.root}{path}", hint)

    def _header(self) -> str:
        try:
            return self._credential.header(self)
        except RequestFailed as error:
            error.may_have_happened = False  # only the request for a token was sent
            raise

    def _send_once(self, method: str, path: str, header: str, content: Mapping[str, Any]) -> ApiAnswer:
        import requests

        def sign(request: requests.PreparedRequest) -> requests.PreparedRequest:
            # Given as `auth`, or an entry in .netrc would replace it.
            request.headers["Authorization"] = header
            return request

        # A new connection each time: a kept one that the server has closed would look like a lost answer.
        with requests.Session() as session:
            session.trust_env = not is_loopback(self.root)
            try:
                response = session.request(
                    method, self.root + path, auth=sign, timeout=self.timeout, allow_redirects=False, **content
                )
            except requests.RequestException as error:
                raise self._no_answer(f"{method} {self.root}{path}", error) from None
            return ApiAnswer(response.status_code, response.headers, response.content.decode(errors="replace"))

    def _no_answer(self, request: str, error: "requests.RequestException") -> Unreachable:
        from requests import Timeout
        from urllib3.exceptions import ConnectTimeoutError, ProxyError

        reason = getattr(error.args[0], "reason", error) if error.args else error
        # urllib3 files refused connections and unknown hosts under ConnectTimeoutError.
        unsent = isinstance(reason, ConnectTimeoutError | ProxyError) or "CERTIFICATE_VERIFY_FAILED" in str(reason)
        cause = f"nothing came within {self.timeout:g} s" if isinstance(error, Timeout) else reason
        return Unreachable(f"{self.name} did not answer {request}: {cause}.", may_have_happened=not unsent)


def describe_error(fields: Mapping[str, Any]) -> str:
    """An error object of Fabric, Databricks or Entra, as a sentence. Empty when it says nothing."""
    code = fields.get("errorCode") or fields.get("error_code") or fields.get("error")
    message = fields.get("message") or fields.get("error_description")
    more = [describe_error(detail) for detail in fields.get("moreDetails") or () if isinstance(detail, dict)]
    return " ".join(filter(None, [to_sentence(": ".join(str(part) for part in (code, message) if part)), *more]))


def to_sentence(text: str) -> str:
    # Redacted before it is cut, or half a secret would pass.
    text = " ".join(redact(text).split())[:_LONGEST_EXCERPT]
    return text if not text or text.endswith((".", "!", "?")) else f"{text}."
