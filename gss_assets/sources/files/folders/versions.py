"""Which files of a folder are data, in what order, and which is the latest version."""

import hashlib
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from upath import UPath

from gss_assets.environment import Environment
from gss_assets.model.columns import name_key
from gss_assets.model.files import FileSource
from gss_assets.sources.files.errors import UnreadableFile
from gss_assets.sources.files.folders.arrival import is_arriving
from gss_assets.sources.files.folders.entries import DroppedFile, FilePlace, unlistable
from gss_assets.sources.files.formats import (
    Family,
    extension,
    family_of,
    family_of_content,
    parquet_parts,
    stem,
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


def list_versions(named: UPath, family: Family | None, extensions: Collection[str] = ()) -> Listing:
    """`named` is a folder, a file or a pattern."""
    place = FilePlace.of(named)
    try:
        entries = sorted(place.entries(), key=lambda entry: natural_order(entry.name), reverse=True)
        candidates = _candidates(place, entries, family, extensions)
        arriving: list[FileVersion] = []
        for at, path in enumerate(candidates):
            version = FileVersion.of(path)
            if not is_arriving(path, version.modified, version.has_changed):
                skipped = [f"{each.name} is still being written, so {path.name} was read." for each in arriving]
                doubts = (*_misleading_names(version, candidates[at + 1 :]), *_other_formats(entries, path, candidates))
                return Listing(version, tuple(arriving), (*skipped, *doubts), tuple(candidates[:at:-1]))
            arriving.append(version)
    except OSError as error:
        raise unlistable(place.folder, error) from error
    return Listing(None, tuple(arriving))


def no_file_in(named: UPath, source: FileSource) -> UnreadableFile:
    return UnreadableFile(
        f"There is no {source.format or 'data'} file in {named}. "
        "Put one there, or check `file`, `format`, GSS_FILES_ROOT and ENV."
    )


def _candidates(
    place: FilePlace, entries: list[DroppedFile], family: Family | None, extensions: Collection[str]
) -> list[UPath]:
    if extensions:
        return [entry.path for entry in entries if extension(entry.path) in extensions and not entry.is_folder]
    # Spark's part files are pieces of one table, not versions of it.
    if not place.pattern and family in (None, "parquet") and any(_SPARK_PART.fullmatch(e.name) for e in entries):
        return [place.folder]
    return [entry.path for entry in data_among(place, entries, family)]


def data_among(
    place: FilePlace, entries: list[DroppedFile], family: Family | None, beside: Iterable[str] = ()
) -> list[DroppedFile]:
    """Those that are tables of that family. `beside` names files that are known to be."""
    if place.names_the_extension or not entries:
        return entries
    found = [entry for entry in entries if (own := _family(entry.path)) and family in (None, own)]
    best = min(map(_reluctance, (*beside, *(entry.name for entry in found))), default=0)
    return [entry for entry in found if _reluctance(entry.name) == best]


def _reluctance(name: str) -> int:
    return _LAST_RESORTS.get(extension(PurePosixPath(name)), 0)


def looks_like_data_beside(name: str, others: Iterable[str]) -> bool:
    """Whether it has a table's extension, and starts as one of the others does."""
    start = _pieces(name)[0]
    return bool(family_of(extension(PurePosixPath(name)))) and any(_pieces(other)[0] == start for other in others)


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
    return natural_order(path.name) > natural_order(name)


def natural_order(name: str) -> tuple[list[list[str | int]], str]:
    """Numbers compare as numbers; case, accents and separators do not count."""
    folders = name.split("/")[:-1]
    return [*map(_numbers_and_words, folders), _pieces(name)], name


def _pieces(name: str) -> list[str | int]:
    path = PurePosixPath(name)
    return _numbers_and_words(stem(path) if extension(path).isalpha() else path.name)


def _numbers_and_words(text: str) -> list[str | int]:
    pieces = re.split(r"(\d+)", text)
    return [int(piece) if at % 2 else name_key(piece).strip("-_.()") for at, piece in enumerate(pieces)]


def _misleading_names(latest: FileVersion, earlier: list[UPath]) -> list[str]:
    """Names such as 31-01-2026 and 01-02-2026, or enero and abril, do not sort by age."""
    hour = 3600
    return [
        f"{latest.name} was read because its name sorts last, but {path.name} was saved later. "
        "Name versions with a growing number or a year-month-day date."
        for path in earlier
        if path.is_file() and _facts(path)[1] > latest.modified + hour
    ][:1]


def _other_formats(entries: list[DroppedFile], latest: UPath, candidates: list[UPath]) -> list[str]:
    """A later version that someone saved in a format that does not count."""
    counted = set(candidates)
    return [
        f"{latest.name} was read, though {entry.name} looks like a later version. Save that as {latest.suffix}."
        for entry in entries
        if entry.path not in counted and looks_like_data_beside(entry.name, [latest.name])
        if _pieces(entry.name) > _pieces(latest.name)
    ][:1]


def _facts(file: UPath) -> tuple[int, float]:
    stat = file.stat()
    return stat.st_size, stat.st_mtime
