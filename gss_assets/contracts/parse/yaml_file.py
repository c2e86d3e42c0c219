"""Reads one YAML file into plain data, keeping each value's line and how it was spelled."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from gss_assets.contracts.parse.problems import KeyPath, Place, ProblemReport, place_at_line
from gss_assets.contracts.parse.text_file import read_text

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TAG = "tag:yaml.org,2002:"
_SCALAR_TAGS = {_TAG + name for name in ("null", "bool", "int", "float", "timestamp")}
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")
TIME_OF_DAY = re.compile(r"\d+(:[0-5]?\d)+")
_DEEPEST = 50
# What aliases may expand a file to: ample for shared blocks, and never much work for a small file.
_FREE_VALUES, _VALUES_PER_CHARACTER, _MOST_VALUES = 20_000, 20, 2_000_000
_CHARACTERS_PER_VALUE = 100


@dataclass
class Document:
    place: Place
    data: Any = None
    spellings: dict[KeyPath, tuple[str, Any]] = field(default_factory=dict)
    """For each value that YAML does not read as text: what was written, and what it was read as."""
    faulted: set[KeyPath] = field(default_factory=set)
    """Values that have been reported already."""


class _YamlFault(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


@dataclass
class _Budget:
    """How many more values a file's aliases and merges may give."""

    left: int

    def spend(self, values: int, node: yaml.Node, depth: int) -> None:
        self.left -= values
        if depth > _DEEPEST or self.left < 0:
            raise _YamlFault(_line(node), "The aliases here refer to themselves or multiply without end. Remove one.")


def read_documents(path: Path, report: ProblemReport) -> list[Document] | None:
    """The file's documents, or None when it cannot be read."""
    if (text := read_text(path, report)) is None:
        return None
    try:
        budget = _Budget(min(_FREE_VALUES + _VALUES_PER_CHARACTER * len(text), _MOST_VALUES))
        return [_DocumentBuilder(str(path), report, budget).build(node) for node in _compose(text)]
    except _YamlFault as error:
        report.error(place_at_line(str(path), error.line), str(error))
    return None


def _compose(text: str) -> list[yaml.Node]:
    if control := _CONTROL_CHARACTER.search(text):
        line = text.count("\n", 0, control.start()) + 1
        raise _YamlFault(line, f"YAML does not allow the control character U+{ord(control[0]):04X}. Remove it.")
    try:
        _refuse_deep_nesting(text)
        return list(yaml.compose_all(text, _LOADER))
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text.splitlines()) from None


def _refuse_deep_nesting(text: str) -> None:
    """The composer recurses in C, where too many levels end the process."""
    depth = 0
    for event in yaml.parse(text, _LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > _DEEPEST:
            line = event.start_mark.line + 1 if event.start_mark else 1
            raise _YamlFault(line, f"This is nested over {_DEEPEST} levels deep. Flatten it.")


def _syntax_error(error: yaml.MarkedYAMLError, lines: list[str]) -> _YamlFault:
    """Never quotes the line, which may hold a secret."""
    number = min(error.problem_mark.line if error.problem_mark else 0, len(lines) - 1)
    if re.match(r" *\t", lines[number]):
        return _YamlFault(number + 1, "The line is indented with a tab, which YAML forbids. Indent with spaces.")
    if conflict := next((at for at, line in enumerate(lines, 1) if line.startswith("<<<<<<<")), None):
        return _YamlFault(conflict, "The file holds a merge conflict. Resolve it.")
    opened = f" {error.context} from line {error.context_mark.line + 1}" if error.context_mark else ""
    remedy = "Check the indentation, and quote text that holds ': ' or ' #' or starts with one of { [ * & @ %."
    return _YamlFault(number + 1, f"This is not valid YAML: {error.problem}{opened}. {remedy}")


class _DocumentBuilder:
    """Turns nodes into data. Keys are always text, and an alias is expanded wherever it is used."""

    def __init__(self, file: str, report: ProblemReport, budget: _Budget) -> None:
        self.lines: dict[KeyPath, int] = {}
        self.document = Document(Place(file, (), self.lines))
        self.report, self.budget = report, budget
        self.scalars = yaml.constructor.SafeConstructor()

    def build(self, root: yaml.Node) -> Document:
        self.document.data = self._value(root, (), root)
        return self.document

    def _value(self, node: yaml.Node, path: KeyPath, written_at: yaml.Node) -> Any:
        self.lines[path] = _line(written_at)
        length = len(node.value) if isinstance(node, yaml.ScalarNode) else 0
        self.budget.spend(1 + length // _CHARACTERS_PER_VALUE, node, len(path))
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, (*path, number), item) for number, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            pairs = self._pairs(node, len(path))
            return {name: self._value(value, (*path, name), key) for name, (key, value) in pairs.items()}
        return self._scalar(node, path)

    def _pairs(self, node: yaml.MappingNode, depth: int) -> dict[str, tuple[yaml.Node, yaml.Node]]:
        self.budget.spend(1, node, depth)
        merged: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        own: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _YamlFault(_line(key), "A key must be plain text. Quote a value that starts with {{ or [.")
            if key.tag == _TAG + "merge":
                for base in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    if not isinstance(base, yaml.MappingNode):
                        raise _YamlFault(_line(key), "`<<` merges blocks of keys. Give it an alias, as in <<: *name.")
                    merged = self._pairs(base, depth + 1) | merged
                    self.budget.spend(len(merged), key, depth)
            elif key.value in own:
                self.report.error(
                    place_at_line(self.document.place.file, _line(key)),
                    f"Duplicate key {key.value!r}: it is on line {_line(own[key.value][0])} too. Keep one of them.",
                )
            else:
                own[key.value] = key, value
        return merged | own

    def _scalar(self, node: Any, path: KeyPath) -> Any:
        if node.tag in _SCALAR_TAGS:
            try:
                value = self.scalars.yaml_constructors[node.tag](self.scalars, node)
            except (ValueError, KeyError, AttributeError):
                self._fault(
                    path, f"YAML cannot read {node.value} as a date or number. Correct it, or quote it as text."
                )
                return node.value
            self.document.spellings[path] = node.value, value
            return value
        if node.tag not in (_TAG + "str", _TAG + "value"):
            self._fault(path, f"Contracts take no YAML tags, such as {node.tag}. Quote text that starts with '!'.")
        elif "\0" in node.value:
            self._fault(path, "The text holds a NUL, which cannot be stored. For a backslash, use single quotes.")
        elif not node.style and TIME_OF_DAY.fullmatch(node.value):
            # This parser keeps 06:00 as text but not 18:00, and others keep neither.
            self.document.spellings[path] = node.value, node.value
        return node.value

    def _fault(self, path: KeyPath, message: str) -> None:
        self.document.faulted.add(path)
        self.report.error(self.document.place.at(*path), message)


def _line(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1
