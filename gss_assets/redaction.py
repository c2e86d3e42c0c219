"""Keeps secrets out of any text that is logged, stored or printed."""

import os
import re
from urllib.parse import unquote

SECRET_REFERENCE = re.compile(r"\{\{secrets/[^}]+\}\}")
"""Databricks resolves this form itself, so the text is only the secret's name."""
_MASK = "***"
# Shorter values would mask ordinary words.
_SHORTEST_SECRET = 6
_SECRET_VARIABLE = re.compile(
    r"(TOKEN|PASSWORD|SECRET|_DSN|ACCOUNT_KEY|ACCESS_KEY|SAS_KEY|CONNECTION_STRING|GSS_WEBHOOK_URL|GSS_MASK_KEY)$"
)
# In a value that is one URL, a password may hold anything.
_LOGIN = re.compile(r"[\w+]+://[^/:]*:(.+)@", re.DOTALL)
_PASSWORDS = (
    re.compile(r'(://[^/\s:@]*:)([^\s"]+)(?=@)'),
    re.compile(r"(?i)(\b(?:(?:ssl)?password|pwd|client_secret|accountkey|sig)=)('[^']*'|\{[^}]*\}|[^\s;&]+)"),
    re.compile(r"(\bBearer )([\w.~+/=-]{8,})"),
    re.compile(r"(\bdapi)([0-9a-f]{32})"),
)
_remembered: set[str] = set()


def remember_secret(value: str) -> str:
    """Mask `value`, and any password inside it, from now on. Returns it unchanged."""
    _remembered.update(_with_passwords(value))
    return value


def redact(text: str) -> str:
    secrets, logins = set(_remembered), set()
    for name, value in list(os.environ.items()):
        if _SECRET_VARIABLE.search(name):
            secrets.update(_with_passwords(value))
        if login := _LOGIN.match(value):
            logins.add(f":{login[1]}@")
    for password in sorted(logins, key=len, reverse=True):
        text = text.replace(password, f":{_MASK}@")
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, _MASK)
    for pattern in _PASSWORDS:
        text = pattern.sub(rf"\g<1>{_MASK}", text)
    return text


def _with_passwords(value: str) -> set[str]:
    found = {value}
    for pattern in _PASSWORDS:
        for _, password in pattern.findall(value):
            found |= {password, unquote(password), password.strip("'{}")}
    return {secret for secret in found if len(secret) >= _SHORTEST_SECRET}
