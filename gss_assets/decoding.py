"""Bytes to text, for delimited files and contracts alike."""

import codecs
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from charset_normalizer import from_bytes

_CANDIDATES = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252", "utf_16_le", "utf_16_be"]
# The library's own ranking is for prose: in a short table it may put mojibake above valid UTF-8.
_PREFERENCE = {"ascii": 2, "utf_8": 2, "cp1252": 1}
# Its default, 0.2, refuses tables of codes and symbols. UTF-16 read a byte at a time scores about 4.
_MOST_MESS = 1.5
_UNCERTAIN = {"cp1252": "Windows-1252", "utf_16_le": "UTF-16", "utf_16_be": "UTF-16"}
_SAMPLE_BYTES = 2**22

Blocks = Callable[[], Iterable[bytes]]
"""Gives a file's bytes from their start, each time that it is called."""


class Encoding(NamedTuple):
    name: str
    assumed: str | None = None
    fits: bool = True
    """False when no encoding that may be chosen decodes the whole file."""


class DecodedText(NamedTuple):
    text: str
    assumed: str | None
    """The encoding's name, when it is a guess to warn of: UTF-8 with a damaged byte can pass for one of those."""


def decode_text(content: bytes, stated: str | None = None) -> DecodedText:
    """The text of a file. A byte order mark wins over the `stated` encoding. Raises UnicodeDecodeError."""
    encoding = choose_encoding(lambda: [content], stated)
    return DecodedText(content.decode(encoding.name).removeprefix("\ufeff"), encoding.assumed)


def choose_encoding(blocks: Blocks, stated: str | None = None) -> Encoding:
    """The library ranks the encodings on the file's start, and the best that decodes all of it is chosen."""
    # Valid UTF-8 is never a guess, though the library finds a run of accents too messy for it.
    if not stated and _decodes(blocks(), "utf-8", refusing=b"\0"):
        return Encoding("utf-8")
    sample, candidates = _start_of(blocks()), list(_CANDIDATES)
    while candidates:
        matches = from_bytes(sample, cp_isolation=candidates, threshold=_MOST_MESS, preemptive_behaviour=False)
        match = max(matches, key=lambda match: _PREFERENCE.get(match.encoding, 0), default=None)
        if match is None or match.encoding not in candidates or (stated and not match.bom):
            break
        if _decodes(blocks(), match.encoding):
            return Encoding(match.encoding, _UNCERTAIN.get(match.encoding))
        candidates.remove(match.encoding)
    name = codecs.lookup(stated or "utf-8").name
    # Only a whole file is taken for the machine's own byte order when it has no mark.
    if name in ("utf-16", "utf-32") and not sample.startswith((codecs.BOM_LE, codecs.BOM_BE, codecs.BOM_UTF32_BE)):
        name += f"-{sys.byteorder[0]}e"
    return Encoding(name, fits=_decodes(blocks(), name))


def as_utf8(blocks: Iterable[bytes], encoding: Encoding) -> Iterator[bytes]:
    if codecs.lookup(encoding.name).name in ("utf-8", "ascii"):
        return iter(blocks)
    return map(str.encode, codecs.iterdecode(blocks, encoding.name))


def undecodable_line(blocks: Iterable[bytes], encoding: Encoding) -> int:
    decoder, line = codecs.getincrementaldecoder(encoding.name)(), 1
    for block in blocks:
        try:
            decoder.decode(block)
        except UnicodeDecodeError as error:
            # The error counts from the first byte that the decoder held back.
            return line + block.count(b"\n", 0, max(len(block) - len(error.object) + error.start, 0))
        line += block.count(b"\n")
    return line


def _decodes(blocks: Iterable[bytes], name: str, refusing: bytes | None = None) -> bool:
    decoder = codecs.getincrementaldecoder(name)()
    try:
        for block in blocks:
            if refusing and refusing in block:
                return False
            # A shortcut for ASCII, unless a character was left open.
            if name != "utf-8" or not block.isascii() or decoder.getstate()[0]:
                decoder.decode(block)
        decoder.decode(b"", final=True)
    except UnicodeDecodeError:
        return False
    return True


def _start_of(blocks: Iterable[bytes]) -> bytes:
    """Cut inside no character of UTF-8, UTF-16 or UTF-32."""
    start = b""
    for block in blocks:
        if len(start := start + block) > _SAMPLE_BYTES:
            for end in range(_SAMPLE_BYTES, _SAMPLE_BYTES // 2, -4):
                if start[end] & 0xC0 != 0x80 and not any(0xD8 <= byte <= 0xDB for byte in start[end - 2 : end]):
                    break
            return start[:end]
    return start
