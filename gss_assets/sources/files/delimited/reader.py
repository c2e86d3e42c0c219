"""CSV, TSV and other separated text, as a grid."""

import csv
import io
import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice

import numpy as np
import pyarrow as pa

from gss_assets.decoding import Blocks, as_utf8, choose_encoding, undecodable_line
from gss_assets.model.files import ReadOptions
from gss_assets.sources.files.cells.grid import Cells, Grid, GridColumn
from gss_assets.sources.files.cells.row_set import RowMarks, RowSet
from gss_assets.sources.files.cells.shelf import Shelf, Shelved
from gss_assets.sources.files.delimited.splitter import UNIT_SEPARATOR, Fields, Splitter, concatenated, records_of
from gss_assets.sources.files.errors import UnreadableFile
from gss_assets.sources.files.limits import TEXT, check_cells

# In order of preference: a comma is the likeliest to be part of a value.
_SEPARATORS = "\t;|,"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[ \t;,]*(?=[\r\n])', re.IGNORECASE)
_OPENING_FENCE = re.compile(rb"\s*```\w*(?=[\r\n])")
_CLOSING_FENCE = re.compile(rb"```\s*\Z")
_END_MARK = re.compile(rb"\x1a\Z")
_BYTE_ORDER_MARK = "\ufeff".encode()
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x19]")
_SNIFFED_CHARACTERS = 2**18
_END_BYTES = 1024
_PART_CELLS = 2**20
_PART_BYTES = 2**24
# Each column of a part has a fixed cost, so a wide table's parts are larger.
_WIDE_PART_ROWS = 2**13
_WIDE_PART_CELLS = 2**22


def read_delimited(name: str, blocks: Blocks, options: ReadOptions) -> Grid:
    encoding = choose_encoding(blocks, options.encoding)
    if not encoding.fits:
        raise UnreadableFile(
            f"{name}: line {undecodable_line(blocks(), encoding)} is not {options.encoding or 'utf-8'} text. "
            "Save the file as UTF-8, or set `encoding`."
        )

    def whole_text() -> Iterator[bytes]:
        return _without_end(as_utf8(blocks(), encoding), _END_MARK)

    start, rest = _start_and_rest(whole_text())
    start = start.removeprefix(_BYTE_ORDER_MARK)
    if len(_CONTROL.findall(_characters(start, 4096))) > 8:
        raise UnreadableFile(f"{name} is not text, a workbook or Parquet. It may be damaged or compressed.")
    if (fence := _OPENING_FENCE.match(start)) and _CLOSING_FENCE.search(deque(whole_text(), maxlen=1)[0]):
        start, rest = _start_and_rest(_without_end(chain([start[fence.end() :]], rest), _CLOSING_FENCE))
    delimiter = options.delimiter
    if stated := _SEPARATOR_LINE.match(_characters(start, 4096)):
        start, delimiter = start[len(stated[0].encode()) :], delimiter or stated[1]
    delimiter = delimiter or _find_delimiter(_characters(start, _SNIFFED_CHARACTERS), options)
    if delimiter in (options.quote, options.escape):
        raise UnreadableFile(f"{name}: {delimiter!r} cannot be the `delimiter` and also the `quote` or `escape`.")
    pieces = Splitter(name, delimiter, options).split(chain([start], rest))
    warnings = [f"it is not UTF-8, so it was read as {encoding.assumed}. Check its accents; `encoding` settles it."]
    return Grid(name, *_read_columns(name, pieces), warnings=warnings if encoding.assumed else ())


def _start_and_rest(blocks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    start = b""
    while len(start) < 4 * _SNIFFED_CHARACTERS + _END_BYTES and (block := next(blocks, None)) is not None:
        start += block
    return start, blocks


def _characters(text: bytes, count: int) -> str:
    return text[: 4 * count].decode(errors="ignore")[:count]


def _without_end(blocks: Iterable[bytes], ending: re.Pattern[bytes]) -> Iterator[bytes]:
    """The last block that it gives holds the text's last bytes."""
    held = b""
    for block in blocks:
        if len(block) >= _END_BYTES:
            yield held
            held = b""
        held += block
    yield held[:-_END_BYTES] + ending.sub(b"", held[-_END_BYTES:])


def _find_delimiter(sample: str, options: ReadOptions) -> str:
    """The separator that splits the most lines, the header among them, into one same number of fields."""
    bare = _without_quoted_text(sample, options)

    def score(separator: str) -> tuple[int, bool]:
        records: list[list[str]] = []
        with suppress(csv.Error):
            records.extend(
                islice(filter(any, records_of(io.StringIO(bare, newline=""), separator, options, strict=False)), 200)
            )
        widths = Counter(len(record) for record in records if len(record) > 1)
        if not widths:
            return 0, False
        width, lines = widths.most_common(1)[0]
        first = next(record for record in records if len(record) > 1)
        # A lone column of 12,5 has no comma in its header.
        if options.header and len(records[0]) == 1 and first[-1].strip(" -)").isdigit() and width == 2:
            return 0, False
        splits_all = widths.total() == len(records)
        if options.ragged and len(records[0]) >= max(widths):
            lines = widths.total()
        return (lines, splits_all) if lines * 2 >= len(records) or len(records[0]) > 1 or width > 2 else (0, False)

    scores = {separator: score(separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    if scores[best][0]:
        return best
    first_line = re.split(r"[\r\n]", sample.lstrip(), maxsplit=1)[0]
    return "," if "," in first_line and first_line.startswith('"') else UNIT_SEPARATOR


def _without_quoted_text(sample: str, options: ReadOptions) -> str:
    """What is inside quotes separates nothing, whichever separator is beside them."""
    if not options.quote:
        return sample
    quote, escape = re.escape(options.quote), re.escape(options.escape or options.quote)
    ends = re.escape(f"{_SEPARATORS}\r\n")
    quoted = rf"(?<![^{ends}]) *{quote}(?:{escape}[{quote}{escape}]|[^{quote}])*+{quote} *(?![^{ends}])"
    return re.sub(quoted, "x", sample)


def _read_columns(name: str, pieces: Iterator[Fields]) -> tuple[list[GridColumn], dict[int, RowSet]]:
    """The columns, and the filled rows that had each number of fields."""
    shelf, bounds = Shelf(), [0]
    stored: list[tuple[dict[int, Shelved], RowMarks]] = []
    by_count: defaultdict[int, RowMarks] = defaultdict(RowMarks)
    for part in _in_parts(pieces):
        start, counts = bounds[-1], np.concatenate([piece.counts for piece in part])
        width = max(len(piece.columns) for piece in part)
        stored += [({}, RowMarks()) for _ in range(width - len(stored))]
        check_cells(name, start + len(counts), len(stored), TEXT)
        for at, (parts, filled) in enumerate(stored[:width]):
            cells = Cells.of_text(concatenated([_column_of(piece, at) for piece in part]))
            parts[len(bounds) - 1] = shelf.put(cells.text)
            filled.add(start, cells.filled)
        for count in np.flatnonzero(np.bincount(counts)).tolist():
            by_count[count].add(start, counts == count)
        bounds.append(start + len(counts))
    columns = [GridColumn(bounds, partial(_load, bounds, parts), filled.rows()) for parts, filled in stored]
    # The two libraries count the fields of an empty line differently.
    filled_rows = RowSet.union(column.filled for column in columns)
    return columns, {count: rows.rows() & filled_rows for count, rows in by_count.items()}


def _in_parts(pieces: Iterable[Fields]) -> Iterator[list[Fields]]:
    part: list[Fields] = []
    rows = width = size = 0
    for piece in pieces:
        rows, width = rows + len(piece.counts), max(width, len(piece.columns), 1)
        is_wide = rows < _WIDE_PART_ROWS and rows * width < _WIDE_PART_CELLS
        if part and (size > _PART_BYTES * (2 if is_wide else 1) or (rows * width > _PART_CELLS and not is_wide)):
            yield part
            part, rows, width, size = [], len(piece.counts), len(piece.columns), 0
        part.append(piece)
        size += sum(column.get_total_buffer_size() for column in piece.columns)
    if part:
        yield part


def _column_of(piece: Fields, at: int) -> pa.Array:
    return piece.columns[at] if at < len(piece.columns) else pa.nulls(len(piece.counts), pa.string())


def _load(bounds: Sequence[int], parts: dict[int, Shelved], part: int) -> Cells:
    return Cells.of_tidy_text(
        parts[part]() if part in parts else pa.nulls(bounds[part + 1] - bounds[part], pa.string())
    )
