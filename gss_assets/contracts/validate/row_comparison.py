"""Names rows, and compares them by what they mean rather than by how they are spelled."""

import json
from typing import Any, NamedTuple

from sqlalchemy import Table

from gss_assets.metadata.configuration import CONFIGURATION_TABLES, Configuration, content_of
from gss_assets.metadata.rows import Row, primary_key
from gss_assets.metadata.stored_specs import split_keys

_TABLES = {table.name: table for table in CONFIGURATION_TABLES}
_WHEN_NULL = {"is_active": True, "skip_if_fresh": True, "is_cdc": False, "dependency_mode": "hard"}
_WORDS = ("medallion_layer", "execution_engine", "dependency_mode", "compute_type")


class RowId(NamedTuple):
    table_name: str
    key: tuple[str, ...]

    @classmethod
    def of(cls, table: Table, row: Row) -> "RowId":
        return cls(table.name, tuple(primary_key(table, row).values()))

    @property
    def table(self) -> Table:
        return _TABLES[self.table_name]

    @property
    def key_columns(self) -> Row:
        return {column.key: value for column, value in zip(self.table.primary_key, self.key, strict=True)}


def rows_by_id(configuration: Configuration) -> dict[RowId, Row]:
    return {RowId.of(table, row): row for table in CONFIGURATION_TABLES for row in configuration.of(table)}


def configuration_of(rows: dict[RowId, Row]) -> Configuration:
    by_table: dict[str, list[Row]] = {}
    for row_id, row in sorted(rows.items()):
        by_table.setdefault(row_id.table_name, []).append(row)
    return Configuration(by_table)


def normalize_row(row_id: RowId, row: Row) -> Row:
    """The row's settings: no keys, dates, blanks or defaults, with JSON parsed and key lists split."""
    keys = row_id.key_columns
    values = {name: _normalize_value(name, value) for name, value in content_of(row).items() if name not in keys}
    return {name: value for name, value in values.items() if value not in (_WHEN_NULL.get(name), None, "", {}, [])}


def is_same_row(row_id: RowId, one: Row | None, other: Row | None) -> bool:
    if one is None or other is None:
        return one is other
    return as_json(normalize_row(row_id, one)) == as_json(normalize_row(row_id, other))


def as_json(value: Any) -> str:
    """Canonical JSON. It serves to compare, too: Python takes 1, 1.0 and true for equal, and a job does not."""
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


def _normalize_value(column: str, value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if column in _WORDS or not value.strip():
        return value.strip().lower()
    if column == "merge_keys":
        return split_keys(value)
    if column.endswith("_json"):
        try:
            return json.loads(value)
        except json.JSONDecodeError:
            return value
    return value
