"""Reads the files that `sql_file` names, so that the rest sees their text as if the contract held it."""

import posixpath
import re
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from gss_assets.contracts.parse.block_errors import SECRET_FOUND
from gss_assets.contracts.parse.problems import KeyPath, Place, ProblemReport, place_at_line
from gss_assets.contracts.parse.secrets import secret_paths
from gss_assets.contracts.parse.text_file import read_text
from gss_assets.model.load import SQL_FILE, sql_blocks

_NOT_RELATIVE = re.compile(r"/|~/|[A-Za-z]+:")
_STAND_IN = "SELECT 1"


class WithSql(NamedTuple):
    data: dict[str, Any]
    place: Place
    is_whole: bool
    """False when a file's fault has been reported. A stand-in for its text lets the other keys be checked."""


def name_in_folder(written: str, start: str = "") -> str | None:
    """A file's path from the contracts' folder, as it is stored. None if it is not within that folder."""
    path = written.replace("\\", "/")
    name = posixpath.normpath(posixpath.join(start, path))
    return None if _NOT_RELATIVE.match(path) or name.split("/")[0] == ".." or "\0" in name else name


class SqlFiles:
    """Those of one folder of contracts. Each is read once, however many datasets name it."""

    def __init__(self, folder: Path, report: ProblemReport) -> None:
        self.folder, self.report = folder, report
        self.texts: dict[str, str | None] = {}
        """By stored name. None for a file that is at fault."""

    def fill_in(self, dataset: dict[str, Any], place: Place) -> WithSql:
        """The dataset with the text of its file beside that file's stored name."""
        data = {key: dict(value) if isinstance(value, dict) else value for key, value in dataset.items()}
        files: dict[KeyPath, str] = {}
        is_whole = True
        for outer, block, key in sql_blocks(data):
            if (written := block.pop(SQL_FILE, None)) is None:
                continue
            where = place.at(*outer, SQL_FILE)
            if rival := next((rival for rival in (key, "table") if block.get(rival) is not None), None):
                self.report.error(where, f"`{SQL_FILE}` takes the place of `{rival}`. Keep one of them.")
            elif (name := self._find(written, where)) and (text := self._text(name)):
                block |= {key: text, SQL_FILE: name}
                files[place.at(*outer, key).path] = str(self.folder / name)
            else:
                block[key], is_whole = _STAND_IN, False
        return WithSql(data, replace(place, files=files), is_whole)

    def _find(self, written: Any, place: Place) -> str | None:
        if not isinstance(written, str) or not written.strip() or "\n" in written:
            self.report.error(place, f"`{SQL_FILE}` takes the path of one file, such as sql/orders.sql. Correct it.")
            return None
        name = name_in_folder(written, Path(place.file).parent.relative_to(self.folder).as_posix())
        if name is None:
            self.report.error(
                place,
                f"{written} is not a relative path within {self.folder}, which is what gets applied and exported. "
                "Move the file there, and give its path from this contract's folder.",
            )
        elif problem := self._why_not_a_file(self.folder / name):
            self.report.error(place, problem)
            return None
        return name

    def _why_not_a_file(self, path: Path) -> str | None:
        try:
            if path.is_file():
                return None
            if path.exists():
                return f"{path} is not a file. Name the one file that holds the query."
            others = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
        except OSError as error:
            return f"{path} cannot be reached ({error.strerror}). Check the path and its permissions."
        hint = self.report.suggest(path.name, others)
        return f"There is no file {path}.{hint} The path starts at this contract's folder."

    def _text(self, name: str) -> str | None:
        if name not in self.texts:
            self.texts[name] = self._read(self.folder / name)
        return self.texts[name]

    def _read(self, path: Path) -> str | None:
        if (text := read_text(path, self.report)) is None:
            return None
        # As YAML does, so that every checkout gives the same query.
        text = re.sub(r"\r\n?", "\n", text)
        faults = {number: fault for number, line in enumerate(text.split("\n"), 1) if (fault := _fault_of(line))}
        if not text.strip():
            faults[1] = "The file is empty. Write the query in it."
        for number, fault in list(faults.items())[:1]:
            self.report.error(place_at_line(str(path), number), fault)
        return None if faults else text


def _fault_of(line: str) -> str | None:
    if "\0" in line:
        return "This line holds a NUL, which cannot be stored. Save the file as UTF-8 text."
    if line.startswith("<<<<<<< "):
        return "The file holds a merge conflict. Resolve it."
    return SECRET_FOUND if any(secret_paths([line])) else None
