"""Recognises secrets, which belong neither in Git nor in the metadata tables.

A match refuses a contract, so this goes by a value's form alone and is narrower than redaction, which also masks the
environment's passwords: where one of those is `postgres`, `type: postgresql` must still be valid.
"""

import re
from collections.abc import Iterator
from typing import Any

from gss_assets.contracts.parse.problems import KeyPath
from gss_assets.redaction import SECRET_REFERENCE

_SECRET_KEY = re.compile(r"(?i)(password|passwd|pwd|secret|token|(api|account|access|sas)[_.-]?key)$")
_SECRET_FORM = re.compile(
    r"://[^/\s:@]*:(?!\d+/)\S+@"
    r"|(?i:(?<![\w.])(password|pwd|client_secret|accountkey|sig)=[^\s;&$@])"
    r"|\bBearer [\w.~+/=-]{20,}"
    r"|\bdapi[0-9a-f]{32}"
)


def secret_paths(value: Any, path: KeyPath = ()) -> Iterator[KeyPath]:
    """Where plain data holds something that looks like a secret."""
    if isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from secret_paths(item, (*path, step))
    elif isinstance(value, str | int) and not isinstance(value, bool):
        text = SECRET_REFERENCE.sub("", str(value))
        if _SECRET_FORM.search(text) or (text and path and _SECRET_KEY.search(str(path[-1]))):
            yield path
