"""The records of JSON text, one at a time, whether it is an array of objects or objects one after another."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple, TextIO

from gss_assets.records.shape import CHUNK_RECORDS
from gss_assets.records.values import KINDS, Flaw, wrapped_list
from gss_assets.sources.files.errors import UnreadableFile

LONGEST_RECORD = 64 * 2**20
_BLOCK = 2**20
# Files that were joined keep their byte order marks, and json-seq starts each record with \x1e.
_GAP = re.compile(r"[ \t\r\n\ufeff\x1e\x1a]*")
# The parser blames the start of a word or an escape that the end of the text cuts.
_LONGEST_TOKEN = 16


class JsonChunk(NamedTuple):
    records: list[dict[str, Any]]
    lines: list[int]
    first: int

    def place(self, at: int) -> str:
        line, number = self.lines[at], self.first + at + 1
        return f"line {line}" if line == number else f"record {number} (line {line})"


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        repeated = (key for key, uses in Counter(key for key, _ in pairs).items() if uses > 1)
        found.update(dict.fromkeys(repeated, Flaw("has a key twice in one object. Keep one of the two values.")))
    return found


def _constant(word: str) -> Flaw:
    return Flaw(f"holds NaN or an infinity, which JSON lacks. Write null, or list {word} in `null_values`.", word)


_DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_float=Decimal, parse_constant=_constant)


class JsonScanner:
    """Reads records in chunks. It holds one block of the text, or one record if that is longer."""

    def __init__(self, name: str, text: TextIO, *, is_ndjson: bool) -> None:
        self._name, self._file, self._is_ndjson = name, text, is_ndjson
        self._text, self._at, self._line, self._blocks = "", 0, 1, 0
        self._values_read = 0

    def chunks(self) -> Iterator[JsonChunk]:
        chunk, blocks = JsonChunk([], [], 0), 0
        for line, record in self._records():
            if not isinstance(record, dict):
                found = KINDS.get(type(record), "null")
                raise UnreadableFile(
                    f"{self._name}, line {line}: record {chunk.first + len(chunk.records) + 1} is {found}, not an "
                    'object. Write each record with its keys, as in {"id": 1}.'
                )
            chunk.records.append(record)
            chunk.lines.append(line)
            if len(chunk.records) == CHUNK_RECORDS or self._blocks > blocks + 2:
                yield chunk
                chunk, blocks = JsonChunk([], [], chunk.first + len(chunk.records)), self._blocks
        if chunk.records:
            yield chunk

    def _records(self) -> Iterator[tuple[int, Any]]:
        if not self._next() and not self._is_ndjson:
            raise UnreadableFile(f"{self._name} is blank. Export it again, with [] if there are no records.")
        if self._next() == "{" and not self._is_ndjson:
            line, document = self._value()
            records = [document] if self._next() else self._unwrapped(document)
            yield from ((line, record) for record in records)
        while start := self._next():
            if start == "[":
                yield from self._array()
            else:
                yield self._value()

    def _array(self) -> Iterator[tuple[int, Any]]:
        self._at += 1
        if self._next() != "]":
            yield self._value()
            while self._next() == ",":
                self._at += 1
                self._next()
                yield self._value()
        if self._next() != "]":
            raise self._malformed("Expecting ',' or ']'", self._at, is_cut=not self._next())
        self._at += 1

    def _unwrapped(self, document: dict[str, Any]) -> list[Any]:
        """The records of a file that is one object."""
        if (key := wrapped_list(document)) is None:
            return [document]
        inner: Any = document
        while isinstance(inner, dict) and len(inner) == 1:
            (inner,) = inner.values()
        if isinstance(inner, list):
            return inner
        raise UnreadableFile(
            f"{self._name} is one object, which may be a record or may wrap the records in {key!r}. If it is a "
            "record, set `format: ndjson`. If not, save only that list, or return it from a `python` function."
        )

    def _next(self) -> str:
        """Moves to the next character that counts, and gives it. Empty at the end."""
        while True:
            gap = _GAP.match(self._text, self._at)
            assert gap is not None
            self._move_to(gap.end())
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def _value(self) -> tuple[int, Any]:
        line = self._line
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                is_cut = error.pos > len(self._text) - _LONGEST_TOKEN or error.msg.startswith("Unterminated")
                if not (is_cut and self._read_more()):
                    is_cut = is_cut and not self._text[error.pos :].rstrip().endswith(("}", "]"))
                    raise self._malformed(error.msg.removesuffix(" at"), error.pos, is_cut=is_cut) from None
            except (RecursionError, ValueError, ArithmeticError):
                raise UnreadableFile(
                    f"{self._name}, line {line}: the record is nested too deeply, or has a number of thousands of "
                    "digits. Correct it."
                ) from None
            else:
                self._move_to(end)
                self._values_read += 1
                return line, value

    def _move_to(self, position: int) -> None:
        self._line += self._text.count("\n", self._at, position)
        self._at = position

    def _read_more(self) -> bool:
        held = len(self._text) - self._at
        if held >= LONGEST_RECORD:
            raise UnreadableFile(
                f"{self._name}, line {self._line}: one object takes over {LONGEST_RECORD // 2**20} MB, which is the "
                "limit. If it wraps the records, save only their list, or write one record a line."
            )
        if more := self._file.read(min(max(_BLOCK, 3 * held), LONGEST_RECORD - held)):
            self._text, self._at = self._text[self._at :] + more, 0
            self._blocks += 1 + len(more) // (_BLOCK + 1)
        return bool(more)

    def _malformed(self, reason: str, position: int, *, is_cut: bool) -> UnreadableFile:
        if is_cut:
            return UnreadableFile(
                f"{self._name} ends too early, at or after line {self._line} ({reason}). "
                "It may not have been copied whole. Export or copy it again."
            )
        line = self._line + self._text.count("\n", self._at, position)
        begun = f", which starts on line {self._line}" if line > self._line else ""
        return UnreadableFile(
            f"{self._name}: line {line} is not JSON ({reason}), at record {self._values_read + 1}{begun}. "
            "Correct it, or check `format`."
        )
