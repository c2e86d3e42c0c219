"""What each new dataset and its table in the lake are called."""

import re
import unicodedata
from collections import Counter

from gss_assets.operations.discovery.declared import DeclaredSoFar
from gss_assets.operations.discovery.tables import TableId

_LONGEST_NAME_BYTES = 200
LAYER = "bronze"


def name_datasets(name: str, tables: list[TableId], default_schema: str, declared: DeclaredSoFar) -> dict[TableId, str]:
    """NAME_TABLE. Where that is not one table's alone, the schema goes in, or else a number."""
    taken = {str(each.get("target")).casefold().removeprefix(f"{LAYER}.") for each in declared.datasets}
    taken |= {str(each.get("dataset")).casefold() for each in declared.datasets}
    plain = {table: _cleaned(f"{name}_{table.name}") for table in tables}
    schemas_with = Counter(cleaned for cleaned, _ in {(plain[table], table.schema) for table in tables})
    wanted = {}
    for table, cleaned in plain.items():
        is_shared = table.schema != default_schema and (schemas_with[cleaned] > 1 or cleaned.casefold() in taken)
        wanted[table] = _cleaned(f"{name}_{table.schema}_{table.name}") if is_shared else cleaned
    names, reserved = {}, {each.casefold() for each in wanted.values()}
    # A table whose name needed no change has the first claim to it.
    for table in sorted(tables, key=lambda table: (wanted[table] != f"{_cleaned(name)}_{table.name}", table)):
        free, number = wanted[table], 1
        while free.casefold() in taken or (number > 1 and free.casefold() in reserved):
            free = f"{wanted[table]}_{(number := number + 1)}"
        taken.add(free.casefold())
        names[table] = free
    return names


def _cleaned(name: str) -> str:
    cleaned = re.sub(r"\W", "_", unicodedata.normalize("NFC", name).lower())
    return cleaned.encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore")
