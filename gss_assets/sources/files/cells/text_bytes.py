"""Questions about a column of text that its bytes answer many times sooner than a pattern on each cell does."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gss_assets.sources.files.cells.row_set import Mask

Bytes = NDArray[np.uint8]
Offsets = NDArray[np.int32]
_LOWER_CASE = 0x20


def to_mask(flags: pa.Array) -> Mask:
    known = flags.fill_null(False) if flags.null_count else flags
    return known.to_numpy(zero_copy_only=False)  # type: ignore[no-any-return]


def match_cells(text: pa.Array, pattern: str) -> Mask:
    return to_mask(pc.match_substring_regex(text, pattern))


def is_filled(text: pa.Array) -> Mask:
    return to_mask(text.is_valid()) if text.null_count else np.ones(len(text), bool)


def bytes_of(text: pa.Array) -> tuple[Bytes, Offsets]:
    """The cells' UTF-8 end to end, and where each starts. The last offset is the end."""
    _, offsets, content = text.buffers()
    if not len(text) or not content:
        return np.zeros(0, np.uint8), np.zeros(len(text) + 1, np.int32)
    bounds = np.frombuffer(offsets, np.int32, len(text) + 1, text.offset * 4)
    return np.frombuffer(content, np.uint8)[bounds[0] : bounds[-1]], bounds - bounds[0] if bounds[0] else bounds


def text_of(content: Bytes, offsets: Offsets, filled: Mask) -> pa.Array:
    validity = None if filled.all() else pa.py_buffer(np.packbits(filled, bitorder="little"))
    return pa.Array.from_buffers(pa.string(), len(filled), [validity, pa.py_buffer(offsets), pa.py_buffer(content)])


def is_all_digits(text: pa.Array) -> bool:
    return bool((bytes_of(text)[0] - ord("0")).max(initial=0) < 10)


def lengths_of(text: pa.Array) -> Offsets:
    """In bytes."""
    return np.diff(bytes_of(text)[1])


def match_holding(text: pa.Array, pattern: str, *words: bytes) -> Mask:
    """The cells that hold one of the lower-case ASCII `words`, in any case, and match."""
    found = np.zeros(len(text), bool)
    content, offsets = bytes_of(text)
    if content.max(initial=0) < ord("A"):
        return found
    lower = content | np.uint8(_LOWER_CASE)
    for word in words:
        places = np.flatnonzero(starts_of(word, lower))
        cells = np.searchsorted(offsets, places, "right") - 1
        found[cells[places + len(word) <= offsets[cells + 1]]] = True
    if found.any():
        found[found] = match_cells(text.filter(pa.array(found)), pattern)
    return found


def starts_of(word: bytes, content: Bytes) -> Mask:
    """Marks where the word starts. The mask may end early, where no more marks follow."""
    span = max(len(content) - len(word) + 1, 0)
    starts: Mask = content[:span] == word[0]
    for at, letter in enumerate(word[1:], start=1):
        if not starts.any():
            return starts[:0]
        starts &= content[at : at + span] == letter
    return starts


class Shapes:
    """A column's texts with their digits made alike, so that a pattern is tried once on each of a few shapes.

    A pattern may tell digits apart only by a zero in the first two bytes.
    """

    def __init__(self, text: pa.Array) -> None:
        content, offsets = bytes_of(text)
        ones = content ^ ((content ^ ord("1")) * (content - ord("0") < 10))
        for starts in (offsets[:-1], offsets[:-1] + 1) if len(content) else ():
            zeros = starts[content.take(starts, mode="clip") == ord("0")]
            ones[zeros[zeros < len(ones)]] = ord("0")
        shapes = text_of(ones, offsets, is_filled(text)).dictionary_encode(null_encoding="encode")
        self._distinct, self._slots = shapes.dictionary, shapes.indices.to_numpy()

    def matching(self, pattern: str) -> Mask:
        flags = match_cells(self._distinct, pattern)
        return flags.take(self._slots) if flags.any() != flags.all() else np.full(len(self._slots), flags.any())

    def holds(self, mark: str) -> bool:
        return bool(to_mask(pc.match_substring(self._distinct, mark)).any())
