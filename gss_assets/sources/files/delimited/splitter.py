"""Splits delimited text into fields, a stretch at a time.

The csv module defines the result. Arrow is given the stretches on which the two cannot differ, which are nearly all.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from gss_assets.model.files import ReadOptions
from gss_assets.sources.files.cells.row_set import Positions
from gss_assets.sources.files.errors import UnreadableFile

UNIT_SEPARATOR = "\x1f"
_SHORTEST_STRETCH = 2**16
_LONGEST_STRETCH = 2**22
# Arrow takes a millisecond to start.
_SHORTEST_FOR_ARROW = 2**13
_LONGEST_ROW = 2**25
_MOST_CELLS = 2**21

# The default refuses a field over 128 KiB. The limit is the process's, so it is only ever raised.
csv.field_size_limit(max(csv.field_size_limit(), 2**30))


class Fields(NamedTuple):
    """Some rows."""

    columns: Sequence[pa.Array]
    counts: Positions
    """How many fields each row has."""


def records_of(lines: Iterable[str], delimiter: str, options: ReadOptions, *, strict: bool) -> Iterator[list[str]]:
    return csv.reader(
        lines,
        delimiter=delimiter,
        quotechar=options.quote or None,
        quoting=csv.QUOTE_MINIMAL if options.quote else csv.QUOTE_NONE,
        escapechar=None if options.escape == options.quote else options.escape,
        skipinitialspace=True,
        strict=strict,
    )


class Splitter:
    def __init__(self, name: str, delimiter: str, options: ReadOptions) -> None:
        self._name, self._written, self._options = name, delimiter, options
        # Both libraries take one character.
        self._delimiter = delimiter if len(delimiter) == 1 else UNIT_SEPARATOR
        self._escape = "" if options.escape in (None, options.quote) else str(options.escape)
        self._rows = 0
        quote = re.escape(options.quote)
        row = rf"(?:[^{quote}\r\n]+|{quote}[^{quote}]*{quote})++" if quote else r"[^\r\n]+"
        self._first_row = re.compile(row.encode())

    def split(self, blocks: Iterator[bytes]) -> Iterator[Fields]:
        """`blocks` are UTF-8, cut anywhere. Each stretch starts where a row does, and is longer while all goes well."""
        pending, size, least = bytearray(), _SHORTEST_STRETCH, _SHORTEST_STRETCH
        while True:
            while len(pending) <= size and (block := next(blocks, None)) is not None:
                pending += block
            if not pending:
                return
            is_last = len(pending) <= size
            # The stretch keeps the memory, and only the little that follows it is copied.
            end = size if is_last else _end_of_lines(pending, size)
            stretch, pending = pending, pending[end:]
            del stretch[end:]
            quick = self._with_arrow(stretch, is_last) if len(stretch) >= _SHORTEST_FOR_ARROW else None
            if quick is None and size > least:
                size, pending = max(size // 8, least), stretch + pending
                continue
            used, pieces = quick or self._with_python(stretch, is_last)
            pending[:0] = stretch[used:]
            del stretch
            if not used:
                if size >= _LONGEST_ROW:
                    raise self._unclosed(
                        f"row {self._rows + 1} does not end within the limit of {_LONGEST_ROW / 2**20:g} MB"
                    )
                size = least = min(size * 2, _LONGEST_ROW)
                continue
            for fields in pieces:
                self._rows += len(fields.counts)
                yield self._restored(fields)
            least = _SHORTEST_STRETCH
            size = min(size * 4, _LONGEST_STRETCH) if quick else least

    def _with_arrow(self, stretch: bytearray, is_last: bool) -> tuple[int, list[Fields]] | None:
        """How many bytes were used, and their rows. None unless all have as many fields, and any quotes are regular."""
        quote, marks = self._options.quote, self._delimiter + self._options.quote
        if (
            not marks.isascii()
            or " " in marks
            or b"\0" in stretch
            or (self._escape and self._escape.encode() in stretch)
        ):
            return None
        text = self._with_one_character(stretch)
        if quote and quote.encode() in text:
            if (lines := _regularly_quoted(text, ord(quote), ord(self._delimiter))) is None:
                return None
            if lines < len(text):
                if is_last or text is not stretch:
                    return None
                stretch = text = text[:lines]
        if not (first := self._first_row.search(text)):
            return None
        outside = first[0].split(quote.encode())[::2] if quote else [first[0]]
        names = list(map(str, range(1 + sum(piece.count(self._delimiter.encode()) for piece in outside))))
        if len(names) * len(text) > _MOST_CELLS * 16 and len(names) * _count_line_ends(text) > len(text) * 4:
            return None  # Arrow would give every empty line all the fields
        with suppress(pa.ArrowInvalid):
            table = pyarrow.csv.read_csv(
                pa.BufferReader(text),
                pyarrow.csv.ReadOptions(use_threads=False, block_size=len(text) + 1, column_names=names),
                pyarrow.csv.ParseOptions(
                    delimiter=self._delimiter,
                    quote_char=quote or False,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                ),
                pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
            )
            columns = [concatenated(column.chunks) for column in table.columns]
            return len(stretch), [Fields(columns, np.full(len(table), len(names)))]
        return None

    def _with_python(self, stretch: bytearray, is_last: bool) -> tuple[int, Iterable[Fields]]:
        """Refuses a quote that is never closed, which would swallow the rows after it."""
        lines = self._unpadded(bytes(self._with_one_character(stretch))).splitlines(keepends=True)
        reader = records_of(map(bytes.decode, lines), self._delimiter, self._options, strict=True)
        records, whole = [], 0
        try:
            for record in reader:
                records.append(record)
                whole = reader.line_num  # type: ignore[attr-defined]
        except csv.Error as error:
            if is_last or "end of data" not in str(error):
                row = self._rows + len(records) + 1
                raise self._unclosed(f"a quoted value in row {row} does not end where its field does") from error
        return sum(map(len, stretch.splitlines(keepends=True)[:whole])), _as_fields(records)

    def _with_one_character(self, text: bytearray) -> bytearray:
        return (
            text if self._written == self._delimiter else text.replace(self._written.encode(), UNIT_SEPARATOR.encode())
        )

    def _restored(self, fields: Fields) -> Fields:
        if self._written == self._delimiter:
            return fields
        return Fields(
            [pc.replace_substring(each, UNIT_SEPARATOR, self._written) for each in fields.columns], fields.counts
        )

    def _unpadded(self, text: bytes) -> bytes:
        """Without the spaces after a closing quote."""
        if not self._options.quote or self._delimiter == " " or f"{self._options.quote} ".encode() not in text:
            return text
        quote, escape = re.escape(self._options.quote), re.escape(self._escape)
        ends = re.escape(self._delimiter) + r"\r\n"
        escaped = f"{escape}." if escape else "(?!)"
        quoted = rf"(?<![^{ends}]) *{quote}(?:[^{quote}{escape}]+|{quote}{quote}|{escaped})*+{quote}"
        padded = rf"({escaped}[^{ends}{escape}]*)|({quoted})(?: +(?![^{ends}]))?"
        return re.sub(padded, r"\1\2", text.decode(), flags=re.DOTALL).encode()

    def _unclosed(self, what: str) -> UnreadableFile:
        return UnreadableFile(
            f"{self._name}: {what}. Correct the quotes, "
            "set `escape` if a backslash precedes inner ones, or set `quote: ''` if they are ordinary characters."
        )


def concatenated(arrays: Sequence[pa.Array]) -> pa.Array:
    return arrays[0] if len(arrays) == 1 else pa.concat_arrays(arrays)


def _end_of_lines(text: bytearray, size: int) -> int:
    """Where the last line that ends within `size` does. A carriage return stays with its line feed."""
    size -= text[size - 1 : size + 1] == b"\r\n"
    feed = text.rfind(b"\n", 0, size)
    return max(feed, text.rfind(b"\r", feed + 1, size)) + 1


def _count_line_ends(text: bytearray) -> int:
    # In pieces that stay in the processor's cache.
    pieces = np.array_split(np.frombuffer(text, np.uint8), 16)
    return sum(int(np.count_nonzero(piece <= ord("\r"))) for piece in pieces)


def _regularly_quoted(text: bytearray, quote: int, delimiter: int) -> int | None:
    """Where the last whole row ends. None unless each quote opens a field, closes one, or is doubled inside one."""
    content = np.frombuffer(text, np.uint8)
    quotes = np.flatnonzero(content == quote)
    beside = np.zeros(256, bool)
    beside[[quote, delimiter, ord("\r"), ord("\n")]] = True
    # At either end of the text, a quote is its own neighbour.
    if not all(beside.take(content.take(at, mode="clip")).all() for at in (quotes[::2] - 1, quotes[1::2] + 1)):
        return None
    if len(quotes) % 2 == 0:
        return len(text)
    ends = np.flatnonzero((content == ord("\n")) | (content == ord("\r")))
    outside = ends[np.searchsorted(quotes, ends) % 2 == 0]
    return int(outside[-1]) + 1 if len(outside) else None


def _as_fields(records: list[list[str]]) -> Iterator[Fields]:
    counts = np.fromiter(map(len, records), np.intp, len(records))
    # One line of many fields must not widen many others.
    if len(records) > 1 and len(records) * counts.max() > _MOST_CELLS:
        yield from _as_fields(records[: len(records) // 2])
        yield from _as_fields(records[len(records) // 2 :])
    else:
        yield Fields([pa.array(column, pa.string()) for column in zip_longest(*records)], counts)
