"""Writes YAML with comments, and adds to a file without changing a character that it has."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import yaml

from gss_assets.contracts.parse.format import VERSIONS

_WIDTH = 116
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TEXT = "tag:yaml.org,2002:str"


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        # Editors and other parsers take more for numbers and switches than this one does, such as 1e3.
        is_plain = re.match(r"[^\W\d]", data) and data.lower() not in ("y", "n")
        is_printable = data.replace("\n", "").isprintable()
        style = '"' if not is_printable else "|" if "\n" in data else None if is_plain else "'"
        return yaml.ScalarNode(_TEXT, data, style=style)


_Dumper.add_representer(str, _Dumper.represent_str)


def _dump(value: Any, *, inline: bool | None) -> str:
    options: dict[str, Any] = {"sort_keys": False, "allow_unicode": True, "width": 2**30}
    return str(yaml.dump(value, Dumper=_Dumper, default_flow_style=inline, **options))


def _comment(text: str) -> str:
    return "# " + "".join(char if char.isprintable() else " " for char in text)


def _block_lines(keys: Mapping[str, Any], comments: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """Each key on one line, where that is short enough."""
    for key, value in keys.items():
        yield from map(_comment, comments.get(key, ()))
        if not isinstance(value, dict):
            yield from _dump({key: value}, inline=False).splitlines()
        elif len(line := f"{key}: {_dump(value, inline=True).strip()}") <= _WIDTH and "description" not in line:
            yield line
        else:
            yield from _dump({key: value}, inline=None).splitlines()


def named_line(name: str, block: Mapping[str, Any]) -> list[str]:
    return [_dump({name: block}, inline=True).strip()[1:-1]]


def item_lines(keys: Mapping[str, Any], comments: Mapping[str, Sequence[str]]) -> list[str]:
    first, *rest = _block_lines(keys, comments)
    return [f"- {first}", *_indented(rest, 2)]


def packed_lines(names: Iterable[str]) -> list[str]:
    """List items that are each a line of names."""
    rows: list[list[str]] = [[]]
    for name in names:
        if rows[-1] and sum(len(each) + 2 for each in (*rows[-1], name)) > _WIDTH - 4:
            rows.append([])
        rows[-1].append(name)
    return [f"- {_dump(row, inline=True).strip()}" for row in rows]


def _indented(lines: Iterable[str], spaces: int) -> list[str]:
    return [line and " " * spaces + line for line in lines]


def with_sections(text: str, sections: Mapping[str, Sequence[str]], comments: Mapping[str, str]) -> str:
    """The text with these lines at the end of each top-level key. One that is absent is added, under its comment."""
    newline = found[0] if (found := re.search(r"\r\n?|\n", text)) else "\n"
    text += newline if text and not text.endswith(("\r", "\n")) else ""

    def whole(key: str) -> list[str]:
        return ["", *([_comment(comments[key])] if key in comments else []), f"{key}:", *_indented(sections[key], 2)]

    def joined(lines: Iterable[str]) -> str:
        return "".join(line + newline for line in lines)

    apart = joined(line for key in sections for line in whole(key))
    root = next(reversed(list(yaml.compose_all(text, _LOADER))), None)
    if root is None:
        return text + apart
    written = {key.value: value for key, value in root.value} if isinstance(root, yaml.MappingNode) else {}
    if "template_version" not in written or written["template_version"].value == VERSIONS[-1]:
        lines = text.splitlines(keepends=True)
        for key in sorted(written.keys() & sections, key=lambda key: -written[key].start_mark.line):
            at, depth = _end_of(written[key], lines)
            lines[at:at] = [joined(_indented(sections[key], depth))]
        merged = "".join(lines) + joined(line for key in sections if key not in written for line in whole(key))
        if _holds_both(merged, text, apart):
            return merged
    # A list in brackets, say, cannot be continued. The documents of a file are read as one contract.
    return f"{text}---{apart}"


def _end_of(section: yaml.Node, lines: Sequence[str]) -> tuple[int, int]:
    """The line before which more items go, and their indentation."""
    first = section.start_mark.line
    if not section.value:
        return first + 1, 2
    end = section.end_mark.line
    while end > first + 1 and (lines[end - 1].startswith("#") or not lines[end - 1].strip()):
        end -= 1
    return end, section.start_mark.column


def _holds_both(merged: str, old: str, added: str) -> bool:
    with suppress(yaml.YAMLError, AttributeError, TypeError, ValueError):
        *others, expected = yaml.load_all(old, _LOADER)
        for key, more in yaml.load(added, _LOADER).items():
            had = expected.get(key) or type(more)()
            expected[key] = had | more if isinstance(more, dict) else had + more
        return list(yaml.load_all(merged, _LOADER)) == [*others, expected]
    return False
