"""The body of an alert, in the form that its receiver shows: Teams, Slack or a plain webhook."""

import html
import re
from typing import Any
from urllib.parse import urlsplit

_RECEIVERS = {
    "teams": re.compile(r"[^/]+\.(logic\.azure\.(com|us)|api\.powerplatform\.(com|us)|webhook\.office\.com)/.*"),
    # Its workflows, at other paths, take the plain body's keys as their variables.
    "slack": re.compile(r"hooks\.slack(-gov)?\.com/services/.*"),
}
# Teams drops a card of over 28 kB after it has accepted the call.
_MOST_CHARACTERS, _MOST_LINES = 8000, 20


def format_of(url: str, chosen: str) -> str:
    """The chosen format, or for `auto` the one that the address shows."""
    if chosen != "auto":
        return chosen
    parts = urlsplit(url)
    place = f"{parts.hostname}{parts.path or '/'}"
    return next((name for name, pattern in _RECEIVERS.items() if pattern.fullmatch(place)), "plain")


def body_for(receiver: str, alert: dict[str, Any]) -> dict[str, Any]:
    """`alert` is the plain body. Nothing in its text becomes markup, a link or a mention."""
    lines = _fitted(alert["text"])
    if receiver == "slack":
        return {"text": html.escape("\n".join(lines), quote=False), "mrkdwn": False}
    if receiver == "teams":
        # The plain keys stay, for a flow of the user's own that reads them at the same kind of address.
        attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": _card(lines)}
        return alert | {"type": "message", "attachments": [attachment]}
    return alert


def _card(lines: list[str]) -> dict[str, Any]:
    # A TextBlock would read Markdown, and lose the underscores of names.
    runs = [{"type": "TextRun", "text": line} for line in lines]
    runs[0]["weight"] = "Bolder"
    return {
        "type": "AdaptiveCard",
        "version": "1.4",
        "body": [{"type": "RichTextBlock", "inlines": [run]} for run in runs],
        "msteams": {"width": "Full"},
    }


def _fitted(text: str) -> list[str]:
    """Its lines. A long one loses its middle, since the cause is at its start and the remedy at its end."""
    lines = [line for line in text.splitlines() if line.strip()]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES - 1 :] = [" ".join(lines[_MOST_LINES - 1 :])]
    half = _MOST_CHARACTERS // len(lines) // 2 - 1
    return [line if len(line) <= 2 * half else f"{line[:half]}…{line[-half:]}" for line in lines]
