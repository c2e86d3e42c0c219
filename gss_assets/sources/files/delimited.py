"""CSV, TSV and other separated text, as a grid."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, zip_longest

import numpy as np
import pyarrow as pa

from gss_assets.decoding import decode_text
from gss_assets.model.files import ReadOptions
from gss_assets.sources.files.errors import UnreadableFile
from gss_assets.sources.files.grid import Cells, Grid, Positions
from gss_assets.sources.files.limits import check_cells

# In order of preference: a comma is the likeliest to be part of a value.
_SEPARATORS = "\t;|,"
_UNIT_SEPARATOR = "\x1f"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[ \t;,]*(?=[\r\n])', re.IGNORECASE)
_FENCED = re.compile(r"\s*```\w*(?=[\r\n])(.*)```\s*", re.DOTALL)
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x19]")
_SNIFFED_CHARACTERS = 2**18
_BATCH_ROWS = 5_000

# The default refuses a field over 128 KiB. The limit is the process's, so it is only ever raised.
csv.field_size_limit(max(csv.field_size_limit(), 2**30))


def read_delimited(name: str, content: bytes, options: ReadOptions) -> Grid:
    try:
        text, assumed = decode_text(content, options.encoding)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise UnreadableFile(
            f"{name}: line {line} is not {options.encoding or 'utf-8'} text. Save the file as UTF-8, or set `encoding`."
        ) from error
    text = text.removesuffix("\x1a")
    if len(_CONTROL.findall(text, 0, 4096)) > 8:
        raise UnreadableFile(f"{name} is not text, a workbook or Parquet. It may be damaged or compressed.")
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1]
    delimiter = options.delimiter
    if stated := _SEPARATOR_LINE.match(text):
        text, delimiter = text[stated.end() :], delimiter or stated[1]
    delimiter = delimiter or _find_delimiter(text[:_SNIFFED_CHARACTERS], options)
    if delimiter in (options.quote, options.escape):
        raise UnreadableFile(f"{name}: {delimiter!r} cannot be the `delimiter` and also the `quote` or `escape`.")
    if len(delimiter) == 1:
        records = _checked_records(name, text, delimiter, options)
    else:
        # The csv module takes one character.
        split = _checked_records(name, text.replace(delimiter, _UNIT_SEPARATOR), _UNIT_SEPARATOR, options)
        records = ([field.replace(_UNIT_SEPARATOR, delimiter) for field in record] for record in split)
    warnings = [f"it is not UTF-8, so it was read as {assumed}. Check its accents; `encoding` settles it."]
    return Grid(name, *_read_columns(name, records), warnings=warnings if assumed else ())


def _find_delimiter(sample: str, options: ReadOptions) -> str:
    """The separator that splits the most lines, the header among them, into one same number of fields."""
    bare = _without_quoted_text(sample, options)

    def score(separator: str) -> tuple[int, bool]:
        records: list[list[str]] = []
        with suppress(csv.Error):
            records.extend(islice(filter(any, _records(bare, separator, options, strict=False)), 200))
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
    return "," if "," in first_line and first_line.startswith('"') else _UNIT_SEPARATOR


def _without_quoted_text(sample: str, options: ReadOptions) -> str:
    """What is inside quotes separates nothing, whichever separator is beside them."""
    if not options.quote:
        return sample
    quote, escape = re.escape(options.quote), re.escape(options.escape or options.quote)
    ends = re.escape(f"{_SEPARATORS}\r\n")
    quoted = rf"(?<![^{ends}]) *{quote}(?:{escape}[{quote}{escape}]|[^{quote}])*+{quote} *(?![^{ends}])"
    return re.sub(quoted, "x", sample)


def _records(text: str, delimiter: str, options: ReadOptions, *, strict: bool) -> Iterator[list[str]]:
    return csv.reader(
        io.StringIO(text, newline=""),
        delimiter=delimiter,
        quotechar=options.quote or None,
        quoting=csv.QUOTE_MINIMAL if options.quote else csv.QUOTE_NONE,
        escapechar=None if options.escape == options.quote else options.escape,
        skipinitialspace=True,
        strict=strict,
    )


def _checked_records(name: str, text: str, delimiter: str, options: ReadOptions) -> Iterator[list[str]]:
    """Refuses a quote that is never closed, which would swallow the rows after it."""
    if options.quote and delimiter != " " and f"{options.quote} " in text:
        quote, separator = re.escape(options.quote), re.escape(delimiter)
        padded = rf"((?:^|{separator}) *{quote}(?:[^{quote}]|{quote}{quote})*+{quote})(?: +(?={separator}|\r|$))?"
        text = re.sub(padded, r"\1", text, flags=re.MULTILINE)
    row = 0
    try:
        for record in _records(text, delimiter, options, strict=True):
            row += 1
            yield record
    except csv.Error as error:
        raise UnreadableFile(
            f"{name}: a quoted value in row {row + 1} does not end where its field does. Correct the quotes, "
            "set `escape` if a backslash precedes inner ones, or set `quote: ''` if they are ordinary characters."
        ) from error


def _read_columns(name: str, records: Iterator[list[str]]) -> tuple[list[Cells], Positions]:
    """The columns, and how many fields each record had."""
    counts: list[int] = []
    columns: list[list[pa.Array]] = []
    while batch := list(islice(records, _BATCH_ROWS)):
        widths = list(map(len, batch))
        check_cells(name, len(counts) + len(batch), max(len(columns), *widths))
        columns += [[pa.nulls(len(counts), pa.string())] for _ in range(max(widths) - len(columns))]
        for chunks, fields in zip_longest(columns, zip_longest(*batch)):
            chunks.append(pa.array(fields or [None] * len(batch), pa.string()))
        counts += widths
    return [Cells.of_text(pa.concat_arrays(chunks)) for chunks in columns], np.array(counts, np.intp)
