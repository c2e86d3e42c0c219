"""How nodes, lake tables and assets are named."""

import hashlib
import re
import unicodedata
from datetime import date
from typing import NamedTuple

from gss_assets.errors import InputError

LAYERS = ("bronze", "silver", "gold")
UNASSIGNED_LAYER = "unassigned"
SNAPSHOT_COLUMN = "SnapshotDate"
SOURCE_FILE = "source_file"
# When a history's current version ends.
END_OF_TIME = date(9999, 12, 31)
# The dependency table's key columns refuse nulls, so "the whole pipeline" is stored as empty text.
WHOLE_PIPELINE = ""

_TABLE_PART = re.compile(r"\w[\w-]*")
_LONGEST_FOLDER_NAME = 255
_REFUSED_BY_SPARK = re.compile(r"[ ,;{}()\n\t=]")


class NodeKey(NamedTuple):
    pipeline: str
    dataset: str

    @property
    def name(self) -> str:
        """Its dataset's, or its pipeline's when it stands for all of that."""
        return self.dataset or self.pipeline

    def __str__(self) -> str:
        return f"{self.dataset} ({self.pipeline})" if self.dataset else self.pipeline


def layer_rank(layer: str | None) -> int:
    """For sorting: bronze first, and a node with no layer last."""
    return (*LAYERS, None).index(layer)


def slug(name: str) -> str:
    """`name` in ASCII letters, digits and underscores."""
    if not name.isascii():
        name = "".join(char for char in unicodedata.normalize("NFKD", name) if not unicodedata.combining(char))
    return re.sub(r"[^A-Za-z0-9_]", "_", name) or "_"


def lake_name(name: str) -> str:
    """What a source's column is called in the lake."""
    return _REFUSED_BY_SPARK.sub("_", name) or "_"


def column_id(name: str) -> str:
    """Equal for two names that would be one column in the lake."""
    return lake_name(name).casefold()


def asset_name_suffix(key: NodeKey) -> str:
    """What sets a node's asset apart from an earlier one of the same name."""
    return "_" + hashlib.sha256(repr(tuple(key)).encode()).hexdigest()[:6]


def table_parts(table: str) -> tuple[str, ...]:
    """The folders of a lake table: `bronze.invoice` gives `("bronze", "invoice")`."""
    parts = tuple(table.split("."))
    if len(parts) not in (2, 3) or not all(_TABLE_PART.fullmatch(part) for part in parts):
        raise InputError(
            f"{table!r} is not a lake table name. Write schema.table, such as bronze.invoice, "
            "using letters, digits, '_' and '-'."
        )
    _refuse_long_names(parts)
    return parts


def folder_parts(folder: str) -> tuple[str, ...]:
    """The steps of a relative folder that cannot leave its root."""
    parts = tuple(folder.rstrip("/").split("/"))
    if any(part in ("", ".", "..") or re.search(r"[\\:\x00]", part) for part in parts):
        raise InputError(
            f"{folder!r} is not a folder under the files root. Write a relative path such as "
            "finanzas/tesoreria, without '..', ':' or a leading '/'."
        )
    _refuse_long_names(parts)
    return parts


def _refuse_long_names(folders: tuple[str, ...]) -> None:
    for name in folders:
        if (size := len(name.encode(errors="replace"))) > _LONGEST_FOLDER_NAME:
            raise InputError(
                f"{name[:30]}... is {size} bytes long, too long for a folder. Shorten it to {_LONGEST_FOLDER_NAME}."
            )
