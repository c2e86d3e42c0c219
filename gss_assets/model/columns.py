"""The `schema` of a file source: column names and types, written as in Spark SQL."""

import re
import unicodedata
from typing import NamedTuple

from gss_assets.errors import InputError, did_you_mean

MAX_PRECISION = 38
_TYPES = {
    "string": ("string", "text", "varchar", "char"),
    "tinyint": ("tinyint", "byte"),
    "smallint": ("smallint", "short"),
    "int": ("int", "integer"),
    "bigint": ("bigint", "long"),
    "float": ("float", "real"),
    "double": ("double",),
    "decimal": ("decimal", "numeric", "dec"),
    "boolean": ("boolean", "bool"),
    "date": ("date",),
    "timestamp": ("timestamp", "datetime", "timestamp_ntz"),
}
_TYPE_BY_SPELLING = {spelling: name for name, spellings in _TYPES.items() for spelling in spellings}
_ENTRY = re.compile(r"(?:`[^`]*`|\([^()]*\)|[^,])+")
_COLUMN = re.compile(
    r"(?:`(?P<quoted>(?:[^`]|``)+)`|(?P<bare>[^`]+?))(?:\s*:\s*|\s+)(?P<type>[a-z_]\w*)\s*"
    r"(?:\(\s*(?P<precision>\d+)\s*(?:,\s*(?P<scale>\d+)\s*)?\))?(?P<required>\s+not\s+null)?",
    re.IGNORECASE,
)
_EXAMPLE = '"cuenta string, importe decimal(18,2), fecha date"'


class Column(NamedTuple):
    name: str
    type: str
    precision: int = 0
    scale: int = 0
    required: bool = False

    @property
    def spelled_type(self) -> str:
        return f"decimal({self.precision},{self.scale})" if self.type == "decimal" else self.type


def name_key(name: str) -> str:
    """What two spellings of a column name share: case, accents, spaces and punctuation are left out."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    return "".join(char for char in letters if char.isalnum() or char in "%$#€") or name.strip()


def quote_name(name: str) -> str:
    return name if name.isidentifier() else f"`{name.replace('`', '``')}`"


def parse_schema(text: str) -> tuple[Column, ...]:
    columns = tuple(_column(entry.strip()) for entry in _ENTRY.findall(text) if entry.strip())
    if not columns:
        raise InputError(f"The schema names no column. Write it as {_EXAMPLE}.")
    seen = set()
    for column in columns:
        if column.name.casefold() in seen:
            raise InputError(f"The schema names the column {column.name!r} twice. Keep one.")
        seen.add(column.name.casefold())
    return columns


def _column(entry: str) -> Column:
    match = _COLUMN.fullmatch(entry)
    if match is None:
        raise InputError(f"{entry!r} in the schema is not a name and a type. Write the schema as {_EXAMPLE}.")
    name = match["bare"] or match["quoted"].replace("``", "`")
    kind = _TYPE_BY_SPELLING.get(match["type"].lower())
    if kind is None:
        raise InputError(
            f"{match['type']!r}, the type of {name!r} in the schema, is not one of {', '.join(_TYPES)}."
            + did_you_mean(match["type"], _TYPES)
        )
    if kind != "decimal":
        return Column(name, kind, required=bool(match["required"]))
    # Spark reads a bare `decimal` as decimal(10,0), which would round the cents away.
    precision, scale = int(match["precision"] or 0), int(match["scale"] or 0)
    if not 1 <= precision <= MAX_PRECISION or scale > precision:
        raise InputError(
            f"{entry!r} in the schema needs a precision from 1 to {MAX_PRECISION} and a scale no larger, "
            "such as decimal(18,2)."
        )
    return Column(name, kind, precision, scale, bool(match["required"]))
