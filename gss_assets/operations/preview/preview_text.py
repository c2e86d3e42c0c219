"""A preview in words, for a terminal and for a pull request. Names and values are users' text, and stay text."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from gss_assets.errors import listed_names, plural
from gss_assets.lake.table_difference import ExampleRow, TableDifference
from gss_assets.operations.preview.result import DatasetPreview

HEADERS = ("Dataset", "Pipeline", "Status", "Rows added", "Rows removed", "Columns")
NO_CHANGE = "These contracts change no dataset's rows."
_SIGNS = {"removed": "-", "added": "+", "new_columns": "="}
_COLUMNS_SHOWN = 10
_WIDTH = 110
# GitHub refuses a comment of more than 65,536 characters.
_MARKDOWN_BYTES, _TABLE_BYTES, _SECTION_BYTES = 60_000, 20_000, 8_000


def summary(results: Sequence[DatasetPreview]) -> str:
    counts = Counter(each.status.replace("_", " ") for each in results)
    return ", ".join(f"{count} {status}" for status, count in counts.items()).capitalize() + "."


def summary_row(result: DatasetPreview) -> tuple[str, ...]:
    names = printable(result.node.dataset), printable(result.node.pipeline), result.status.replace("_", " ")
    if (difference := result.difference) is None:
        return (*names, "", "", "")
    columns = {
        "added": difference.columns_added,
        "removed": difference.columns_removed,
        "retyped": difference.columns_retyped,
    }
    changes = ", ".join(f"{len(found)} {verb}" for verb, found in columns.items() if found)
    return (*names, f"{difference.rows_added:,}", f"{difference.rows_removed:,}", changes)


def details(result: DatasetPreview) -> list[str]:
    """A heading and what follows it. Examples start with their sign, and every other line with spaces."""
    target = f" -> {result.target}" if result.target else ""
    lines = [f"{result.node}{target}, since {result.reason}.", *(f"  {text}" for text in _sentences(result))]
    if shown := result.change_alone or result.difference:
        lines += _examples(shown)
    return list(map(printable, lines))


def printable(text: str) -> str:
    """With escapes for line ends, and for the characters that steer a terminal or turn text round."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def markdown(results: Sequence[DatasetPreview], warnings: Sequence[str]) -> str:
    """Failures come first, so that they are the last to be left out."""
    results = sorted(results, key=lambda each: (each.status != "failed", not _has_news(each)))
    parts = ["### Data preview", summary(results) if results else NO_CHANGE]
    if warnings:
        parts.append(_fenced([printable(f"Warning: {warning}") for warning in warnings]))
    if results:
        rows = ([_code(cell) for cell in row[:2]] + list(row[2:]) for row in map(summary_row, results))
        lines = [f"| {' | '.join(row)} |" for row in (HEADERS, ("---",) * 3 + ("--:",) * 2 + ("---",), *rows)]
        parts.append("\n".join(table := _within(lines, _TABLE_BYTES)))
        if left_out := len(lines) - len(table):
            parts.append(f"{left_out} more datasets do not fit in this table.")
    sections = [_fenced(details(each)) for each in results]
    kept = _within(sections, _MARKDOWN_BYTES - len("\n\n".join(parts).encode()))
    if left_out := len(sections) - len(kept):
        kept.append(f"The details of {left_out} more datasets do not fit. `gss preview` without `--markdown` has all.")
    return "\n\n".join([*parts, *kept])


def _has_news(result: DatasetPreview) -> bool:
    return (
        result.difference is None
        or result.difference.differs
        or any(check.status != "PASSED" for check in result.checks)
    )


def _sentences(result: DatasetPreview) -> Iterator[str]:
    yield from (result.message or "").splitlines()
    if result.difference:
        yield from _of_difference(result.difference)
    if result.drift and result.change_alone:
        yield f"{result.drift_cause}: even the deployed contracts would {_effect(result.drift)}."
        yield f"Beyond that, this change would {_effect(result.change_alone)}."
    if result.checks:
        passed = sum(check.status == "PASSED" for check in result.checks)
        yield f"Checks: {passed} of {len(result.checks)} pass."
    for check in result.checks:
        if check.status != "PASSED" and check.message not in (result.message or ""):
            yield f"Check {check.label}, {check.status}: {check.message}"
    yield from (f"Warning: {warning}" for warning in result.warnings)
    yield from result.notes


def _of_difference(difference: TableDifference) -> Iterator[str]:
    sizes = f"{difference.rows_before:,} before, {difference.rows_after:,} after"
    yield f"Rows: {difference.rows_added:,} added, {difference.rows_removed:,} removed ({sizes})."
    retyped = {name: " to ".join(types) for name, types in difference.columns_retyped.items()}
    changes = {"added": difference.columns_added, "removed": difference.columns_removed, "retyped": retyped}
    for verb, columns in changes.items():
        if columns:
            yield f"Columns {verb}: {_with_types(columns)}."
    if difference.changes_columns and difference.rows_before and difference.rows_after:
        shared = listed_names(difference.columns_compared)
        yield f"Rows are compared on the columns that stay: {shared}." if shared else "No column stays, so no row does."
    if difference.rows_added == difference.rows_removed and difference.columns_differing:
        yield f"Values differ in: {listed_names(difference.columns_differing)}."
    if all(difference.snapshots):
        yield "The new snapshot of {1} is compared with the stored one of {0}.".format(*difference.snapshots)
    if difference.rows_rounded:
        yield f"{difference.rows_rounded:,} of the changed rows differ only in the last digits of doubles, as sums do."


def _effect(difference: TableDifference) -> str:
    if not difference.differs:
        return "do nothing"
    added = difference.rows_added
    rows = f"add {added:,} {plural(added, 'row')} and remove {difference.rows_removed:,}"
    columns = [*difference.columns_added, *difference.columns_removed, *difference.columns_retyped]
    return f"{rows}, and change the columns {listed_names(columns)}" if columns else rows


def _with_types(columns: Mapping[str, str]) -> str:
    return listed_names([f"{name} ({kind})" for name, kind in columns.items()])


def _examples(difference: TableDifference) -> Iterator[str]:
    for kind, rows in difference.examples.items():
        names = list(rows[0])
        # Of a wide row, its first columns and those that tell the two sides apart.
        telling = (*names[:2], *difference.columns_differing)
        chosen = sorted(names, key=lambda name: name not in telling)[:_COLUMNS_SHOWN]
        for row in rows:
            yield f"{_SIGNS[kind]} {_spelled(row, chosen)}{', …' if len(chosen) < len(names) else ''}"


def _spelled(row: ExampleRow, names: Sequence[str]) -> str:
    return ", ".join(f"{name}={_value(text)}" for name, text in row.items() if name in names)


def _value(text: str | None) -> str:
    if text is None:
        return "null"
    return text if re.fullmatch(r"[\w.:+-]+", text) and text != "null" else "'" + text.replace("'", "''") + "'"


def _code(text: str) -> str:
    """In a table's cell, where a pipe or a backtick would end a code span."""
    if re.fullmatch(r"[\w .-]*", text):
        return f"`{text}`" if text.strip() else ""
    return "<code>" + "".join(char if char.isalnum() else f"&#{ord(char)};" for char in text) + "</code>"


def _fenced(lines: Sequence[str]) -> str:
    """Nothing in a fence is markup, a link or a mention. Only examples may start with a sign, which colours them."""
    marked = [lines[0] if lines[0][0].isalnum() else f" {lines[0]}", *lines[1:]]
    wrapped = [part for line in marked for part in textwrap.wrap(line, _WIDTH, subsequent_indent="    ")]
    kept = _within(wrapped, _SECTION_BYTES)
    text = "\n".join([*kept, "  …"] if len(kept) < len(wrapped) else kept)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}diff\n{text}\n{fence}"


def _within(texts: Sequence[str], most_bytes: int) -> list[str]:
    kept = []
    for text in texts:
        if (most_bytes := most_bytes - len(text.encode()) - 2) < 0:
            break
        kept.append(text)
    return kept
