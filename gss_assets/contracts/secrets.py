"""Recognises secrets, which belong neither in Git nor in the metadata tables."""

import re
from collections.abc import Iterator
from typing import Any

from gss_assets.contracts.problems import KeyPath
from gss_assets.redaction import redact

_SECRET_KEY = re.compile(r"(?i)(password|passwd|pwd|secret|token|(api|account|access|sas)[_.-]?key)$")
_DATABRICKS_TOKEN = re.compile(r"\bdapi[0-9a-f]{32}")
# Databricks resolves this form itself, so the text is only the secret's name.
_REFERENCE = re.compile(r"\{\{secrets/[^}]+\}\}")
_PROSE_KEY = re.compile(r"(sql|query|description)$")


def secret_paths(value: Any) -> list[KeyPath]:
    """Where plain data holds something that looks like a secret."""
    texts = list(_texts(value, ()))
    # Redacting is slow, so single values are tried only when the whole holds something.
    whole = "\n".join(text for _, text in texts)
    suspect = redact(whole) != whole
    return [
        path
        for path, text in texts
        if not _REFERENCE.fullmatch(text) and (_is_plainly_secret(path, text) or (suspect and _is_masked(path, text)))
    ]


def _is_plainly_secret(path: KeyPath, text: str) -> bool:
    return bool(path and text and _SECRET_KEY.search(str(path[-1]))) or _DATABRICKS_TOKEN.search(text) is not None


def _is_masked(path: KeyPath, text: str) -> bool:
    if path and _PROSE_KEY.search(str(path[-1])):
        text = text.replace("Bearer ", "")  # as in bearer bonds
    return redact(text) != text


def _texts(value: Any, path: KeyPath) -> Iterator[tuple[KeyPath, str]]:
    if isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _texts(item, (*path, step))
    elif isinstance(value, str | int) and not isinstance(value, bool):
        yield path, str(value)
