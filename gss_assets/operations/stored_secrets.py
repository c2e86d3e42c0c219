"""Masks secrets in what the control tables hold. gss-assets stores none, but other writers may have."""

import json
import re
from typing import Any

from gss_assets.redaction import SECRET_REFERENCE, redact

_SECRET_KEY = re.compile(r"(?i)passw(or)?d|pwd|secret|token|credential|(api|account|access|sas|private)[_.-]?key")
# These say where a secret is kept.
_POINTER_KEY = re.compile(r"(?i)(_env|secret_scope|^client_secret_key)$")


def may_hold_secrets(text: str) -> bool:
    """A quick test for many values joined together. False means that `without_secrets` would change none."""
    return bool(_SECRET_KEY.search(text)) or "\\" in text or redact(text) != text


def without_secrets(text: str) -> str:
    """The text redacted. JSON stays JSON, and also loses the values of keys such as `password`."""
    if text.lstrip().startswith(("{", "[")):
        try:
            value = json.loads(text)
        except ValueError:
            return redact(text)
        masked = _masked(value)
        return text if masked == value else json.dumps(masked, ensure_ascii=False)
    return redact(text)


def _masked(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: "***" if _is_secret(key, item) else _masked(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item) for item in value]
    return without_secrets(value) if isinstance(value, str) else value


def _is_secret(key: str, value: object) -> bool:
    is_harmless = value in (None, "") or isinstance(value, bool) or SECRET_REFERENCE.fullmatch(str(value))
    return bool(_SECRET_KEY.search(key) and not _POINTER_KEY.search(key) and not is_harmless)
