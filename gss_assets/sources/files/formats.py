"""The families of files, by extension and by first bytes."""

from pathlib import PurePosixPath
from typing import Literal

from upath import UPath

Family = Literal["excel", "delimited", "parquet", "json"]

ZIP = b"PK\x03\x04"
OLE = b"\xd0\xcf\x11\xe0"
_FAMILIES: dict[str, Family] = {
    "xlsx": "excel",
    "xlsm": "excel",
    "xls": "excel",
    "xlsb": "excel",
    "ods": "excel",
    "csv": "delimited",
    "tsv": "delimited",
    "tab": "delimited",
    "psv": "delimited",
    "txt": "delimited",
    "parquet": "parquet",
    "json": "json",
    "ndjson": "json",
    "jsonl": "json",
}


def extension(path: UPath | PurePosixPath) -> str:
    """csv for both x.csv and x.csv.gz."""
    return _unpacked_name(path).suffix.lower().lstrip(".")


def stem(path: UPath | PurePosixPath) -> str:
    """x for both x.csv and x.csv.gz."""
    return _unpacked_name(path).stem


def _unpacked_name(path: UPath | PurePosixPath) -> PurePosixPath:
    name = PurePosixPath(path.name)
    inner = PurePosixPath(name.stem)
    is_text = family_of(inner.suffix.lower().lstrip(".")) in ("delimited", "json")
    return inner if is_text and name.suffix.lower() == ".gz" else name


def family_of(name: str | None) -> Family | None:
    """The family that an extension or a `format` names."""
    return "excel" if name == "excel" else "delimited" if name == "delimited" else _FAMILIES.get(name or "")


def family_of_content(head: bytes) -> Family | None:
    if head.startswith((ZIP, OLE)):
        return "excel"
    # A CSV's header may start with PAR1 too, but no control character follows it.
    return "parquet" if head[:4] in (b"PAR1", b"PARE") and not head[4:8].decode("latin-1").isprintable() else None


def is_gzip(head: bytes) -> bool:
    """Also when only its first byte has arrived."""
    return head[:2] in (b"\x1f\x8b", b"\x1f")


def is_hidden(name: str) -> bool:
    """Hidden files, Office's lock and temporary files, and Spark's markers."""
    return name.startswith((".", "~", "_"))


def parquet_parts(folder: UPath) -> list[UPath]:
    """The data files of a table that is stored as a folder."""
    parts = []
    for entry in sorted(folder.iterdir(), key=str):
        if not is_hidden(entry.name):
            parts += parquet_parts(entry) if entry.is_dir() else [entry] if extension(entry) == "parquet" else []
    return parts
