"""Bytes to text, for delimited files and contracts alike."""

from contextlib import suppress
from typing import NamedTuple

from charset_normalizer import from_bytes

_CANDIDATES = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252", "utf_16_le", "utf_16_be"]
# The library's own ranking is for prose: in a short table it may put mojibake above valid UTF-8.
_PREFERENCE = {"ascii": 2, "utf_8": 2, "cp1252": 1}
# Its default, 0.2, refuses tables of codes and symbols. UTF-16 read a byte at a time scores about 4.
_MOST_MESS = 1.5
_UNCERTAIN = {"cp1252": "Windows-1252", "utf_16_le": "UTF-16", "utf_16_be": "UTF-16"}


class DecodedText(NamedTuple):
    text: str
    assumed: str | None
    """The encoding's name, when it is a guess to warn of: UTF-8 with a damaged byte can pass for one of those."""


def decode_text(content: bytes, stated: str | None = None) -> DecodedText:
    """The text of a file. A byte order mark wins over the `stated` encoding. Raises UnicodeDecodeError."""
    if not stated and b"\0" not in content:
        # Valid UTF-8 is never a guess, though the library finds a run of accents too messy for it.
        with suppress(UnicodeDecodeError):
            return DecodedText(content.decode("utf-8-sig"), None)
    matches = from_bytes(content, cp_isolation=_CANDIDATES, threshold=_MOST_MESS, preemptive_behaviour=False)
    match = max(matches, key=lambda match: _PREFERENCE.get(match.encoding, 0), default=None)
    if match is None or (stated and not match.bom):
        # With no match the content is not UTF-8, and this error says where.
        return DecodedText(content.decode(stated or "utf-8").removeprefix("\ufeff"), None)
    return DecodedText(str(match).removeprefix("\ufeff"), _UNCERTAIN.get(match.encoding))
