"""The files that a source's `file` names: those of a folder, those that match a pattern, or one."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from upath import UPath

from gss_assets.sources.files.errors import UnreadableFile
from gss_assets.sources.files.formats import is_hidden

_WILDCARD = re.compile(r"[*?\[]")
# The disk's `created` is its ctime, which no copying tool can set back. An object store has an `etag` instead.
_CHANGE_MARKS = ("size", "mtime", "created", "etag")


@dataclass(frozen=True)
class DroppedFile:
    folder: UPath
    relative: str
    facts: dict[str, Any]
    """As the listing gave them, so that a known file costs no request of its own."""

    @property
    def name(self) -> str:
        """Its path under the folder, as text that a table can hold."""
        return self.relative.encode(errors="backslashreplace").decode()

    @property
    def path(self) -> UPath:
        return self.folder / self.relative

    @property
    def size(self) -> int:
        return int(self.facts.get("size") or 0)

    @property
    def modified(self) -> float:
        return float(self.facts.get("mtime") or 0)

    @property
    def signature(self) -> str:
        """Changes whenever the content may have."""
        return hashlib.sha256(repr([str(self.facts.get(mark)) for mark in _CHANGE_MARKS]).encode()).hexdigest()[:12]

    @property
    def is_folder(self) -> bool:
        return bool(self.facts["type"] == "directory")


@dataclass(frozen=True)
class FilePlace:
    """Where a source's files are."""

    folder: UPath
    pattern: tuple[str, ...] = ()
    """For each level under the folder. None is given when the source names the folder itself."""

    @classmethod
    def of(cls, named: UPath) -> "FilePlace":
        # Object stores cache listings, and a sensor lives long.
        named.fs.invalidate_cache()
        if named.is_dir():
            return cls(named)
        if named.is_file():
            return cls(named.parent, (_WILDCARD.sub(r"[\g<0>]", named.name),))
        folder, pattern = named, list[str]()
        while _WILDCARD.search(str(folder)) and not folder.is_dir():
            folder, pattern = folder.parent, [folder.name, *pattern]
        return cls(folder, tuple(pattern))

    @property
    def names_the_extension(self) -> bool:
        """Whether whatever matches is meant as data, even with an extension that says nothing."""
        return bool(self.pattern and re.search(r"\.\w+$|^[^*?\[]+$", self.pattern[-1]))

    def entries(self) -> list[DroppedFile]:
        """Files and folders, without the hidden ones."""
        try:
            return list(self._under("", self.pattern or ("*",))) if self.folder.is_dir() else []
        except OSError as error:
            raise unlistable(self.folder, error) from error

    def _under(self, prefix: str, pattern: tuple[str, ...]) -> Iterator[DroppedFile]:
        fs, path = self.folder.fs, (self.folder / prefix if prefix else self.folder).path
        for facts in fs.ls(path, detail=True):
            name = facts["name"].rstrip("/").rpartition("/")[2]
            is_itself = facts["name"].strip("/") == path.strip("/")
            if is_itself or is_hidden(name) or not fnmatchcase(name.casefold(), pattern[0].casefold()):
                continue
            entry = DroppedFile(self.folder, prefix + name, facts)
            if len(pattern) == 1:
                yield entry
            elif entry.is_folder:
                yield from self._under(f"{entry.relative}/", pattern[1:])


def unlistable(folder: UPath, error: OSError) -> UnreadableFile:
    return UnreadableFile(f"The folder {folder} cannot be listed ({error}). Check its permissions.")
