"""What is wrong with a folder of contracts, and where."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from gss_assets.errors import InputError, did_you_mean, plural
from gss_assets.redaction import redact

KeyPath = tuple[str | int, ...]

_MOST_SUGGESTIONS = 30


@dataclass(frozen=True)
class Place:
    """A value in a contract file."""

    file: str
    path: KeyPath = ()
    lines: Mapping[KeyPath, int] = field(default_factory=dict, compare=False, repr=False)
    files: Mapping[KeyPath, str] = field(default_factory=dict, compare=False, repr=False)
    """For each value that was read from a file of its own, that file."""

    def at(self, *steps: str | int) -> "Place":
        path = (*self.path, *steps)
        return Place(self.files[path]) if path in self.files else Place(self.file, path, self.lines, self.files)

    def in_text(self, line: int | None) -> "Place":
        """That line of a text that has a file of its own. In YAML, which may fold lines, the text's key."""
        return self if self.lines or line is None else place_at_line(self.file, line)

    @property
    def line(self) -> int | None:
        """The line of this value or, where it is not written, of the nearest block around it."""
        around = (self.path[:length] for length in range(len(self.path), -1, -1))
        return next((self.lines[path] for path in around if path in self.lines), None)

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


def place_at_line(file: str, line: int) -> Place:
    return Place(file, (), {(): line})


class InvalidContracts(InputError):
    """Contracts were refused. It carries every problem, so that one pass is enough to mend them all."""

    def __init__(self, problems: list[str]) -> None:
        count = f"{len(problems)} {plural(len(problems), 'problem')}"
        super().__init__(
            "\n".join([f"The contracts have {count}, so nothing was changed (runbook CFG-01).", *problems])
        )
        self.problems = problems


class ProblemReport:
    """Collects errors and warnings. Each is worded as `file:line: cause and remedy`."""

    def __init__(self) -> None:
        self._errors: list[tuple[Place, str]] = []
        self._warnings: list[tuple[Place, str]] = []

    def error(self, place: Place, message: str) -> None:
        self._errors.append((place, message))

    def warn(self, place: Place, message: str) -> None:
        self._warnings.append((place, message))

    def suggest(self, name: str, known: Iterable[str]) -> str:
        """A "Did you mean" sentence. They are slow in a large estate, so only the first errors get one."""
        return did_you_mean(name, known) if len(self._errors) < _MOST_SUGGESTIONS else ""

    @property
    def warnings(self) -> list[str]:
        return _in_reading_order(self._warnings)

    def raise_errors(self) -> None:
        if self._errors:
            raise InvalidContracts(_in_reading_order(self._errors))


def _in_reading_order(notes: list[tuple[Place, str]]) -> list[str]:
    ordered = sorted(notes, key=lambda note: (note[0].file, note[0].line or 0))
    return list(dict.fromkeys(redact(f"{place}: {message}") for place, message in ordered))
