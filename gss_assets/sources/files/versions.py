"""Which file of a folder is the latest version."""

import hashlib
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from upath import UPath

from gss_assets.environment import Environment
from gss_assets.model.columns import name_key
from gss_assets.model.files import FileSource
from gss_assets.sources.files.arrival import is_arriving
from gss_assets.sources.files.errors import UnreadableFile
from gss_assets.sources.files.formats import (
    Family,
    extension,
    family_of,
    family_of_content,
    is_hidden,
    parquet_parts,
)

_SPARK_PART = re.compile(r"part-\d+.*\.parquet")
# What copying tools and editors leave: p.xlsx._COPYING_, p.xlsx.part1, p.xlsx~.
_LEFTOVER = re.compile(r".*\.(?:xls[xm]?|parquet)(?:~|\.\D.*)", re.IGNORECASE)
# Beside other data files, a .txt is someone's notes, and these workbooks a working copy.
_LAST_RESORTS = {"txt": 1, "xlsb": 2, "ods": 2}


@dataclass(frozen=True)
class FileVersion:
    path: UPath
    """A file, or a folder of Parquet files."""
    size: int
    modified: float

    @classmethod
    def of(cls, path: UPath) -> "FileVersion":
        facts = [_facts(file) for file in data_files(path)]
        return cls(path, sum(size for size, _ in facts), max((modified for _, modified in facts), default=0))

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def signature(self) -> str:
        return f"{self.name}:{self.size}:{self.modified:.6f}"

    def has_changed(self) -> bool:
        return FileVersion.of(self.path) != self

    def content_hash(self) -> str:
        return sha256_of(block for file in data_files(self.path) for block in _blocks(file))


@dataclass(frozen=True)
class Listing:
    latest: FileVersion | None
    arriving: tuple[FileVersion, ...] = ()
    """Later versions that are still being written."""
    warnings: tuple[str, ...] = ()
    earlier: tuple[UPath, ...] = ()
    """The versions before the latest, oldest first."""


def sha256_of(contents: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for content in contents:
        digest.update(content)
    return digest.hexdigest()


def _blocks(path: UPath) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(lambda: file.read(2**20), b"")


def data_files(path: UPath) -> list[UPath]:
    return parquet_parts(path) if path.is_dir() else [path]


def latest_version(environment: Environment, source: FileSource) -> FileVersion | None:
    """The last complete file in natural order, or None. The file's table is not read."""
    return list_versions(environment.files_folder(source.file), family_of(source.format)).latest


def list_versions(folder: UPath, family: Family | None, extensions: Collection[str] = ()) -> Listing:
    try:
        candidates = sorted(_candidates(folder, family, extensions), key=_natural_order, reverse=True)
        arriving: list[FileVersion] = []
        for at, path in enumerate(candidates):
            version = FileVersion.of(path)
            if not is_arriving(path, version.modified, version.has_changed):
                skipped = [f"{each.name} is still being written, so {path.name} was read." for each in arriving]
                doubts = (*_misleading_names(version, candidates[at + 1 :]), *_other_formats(folder, path, candidates))
                return Listing(version, tuple(arriving), (*skipped, *doubts), tuple(candidates[:at:-1]))
            arriving.append(version)
    except OSError as error:
        raise UnreadableFile(f"The folder {folder} cannot be listed ({error}). Check its permissions.") from error
    return Listing(None, tuple(arriving))


def _candidates(folder: UPath, family: Family | None, extensions: Collection[str]) -> list[UPath]:
    # Object stores cache listings, and a sensor lives long.
    folder.fs.invalidate_cache()
    if not folder.is_dir():
        return []
    entries = [entry for entry in folder.iterdir() if not is_hidden(entry.name)]
    if extensions:
        return [entry for entry in entries if extension(entry) in extensions and entry.is_file()]
    # Spark's part files are pieces of one table, not versions of it.
    if family in (None, "parquet") and any(_SPARK_PART.fullmatch(entry.name) for entry in entries):
        return [folder]
    found = [entry for entry in entries if (own := _family(entry)) and family in (None, own)]
    best = min((_LAST_RESORTS.get(extension(entry), 0) for entry in found), default=0)
    return [entry for entry in found if _LAST_RESORTS.get(extension(entry), 0) == best]


def _family(entry: UPath) -> Family | None:
    if entry.is_dir():
        return "parquet" if parquet_parts(entry) else None
    if not entry.is_file():
        return None
    if extension(entry).isalpha():
        return family_of(extension(entry))
    if _LEFTOVER.fullmatch(entry.name):
        return None
    # A copy activity may leave a workbook with no extension, or with a date in its place.
    with entry.open("rb") as file:
        return family_of_content(file.read(8))


def sorts_after(path: UPath, name: str) -> bool:
    return _natural_order(path) > _natural_order(path.with_name(name))


def _natural_order(path: UPath) -> tuple[list[str | int], str]:
    """Numbers compare as numbers; case, accents and separators do not count."""
    pieces = re.split(r"(\d+)", path.stem if extension(path).isalpha() else path.name)
    return [int(piece) if at % 2 else name_key(piece).strip("-_.()") for at, piece in enumerate(pieces)], path.name


def _misleading_names(latest: FileVersion, earlier: list[UPath]) -> list[str]:
    """Names such as 31-01-2026 and 01-02-2026, or enero and abril, do not sort by age."""
    hour = 3600
    return [
        f"{latest.name} was read because its name sorts last, but {path.name} was saved later. "
        "Name versions with a growing number or a year-month-day date."
        for path in earlier
        if path.is_file() and _facts(path)[1] > latest.modified + hour
    ][:1]


def _other_formats(folder: UPath, latest: UPath, candidates: list[UPath]) -> list[str]:
    """A later version that someone saved in a format that does not count."""
    order = _natural_order(latest)[0]
    return [
        f"{latest.name} was read, though {path.name} looks like a later version. Save that as {latest.suffix}."
        for path in sorted(set(folder.iterdir()) - set(candidates), key=_natural_order, reverse=True)
        if not is_hidden(path.name) and family_of(extension(path))
        if (own := _natural_order(path)[0])[0] == order[0] and own > order
    ][:1]


def _facts(file: UPath) -> tuple[int, float]:
    stat = file.stat()
    return stat.st_size, stat.st_mtime
