"""The 17 tables that gss-bi-udfs shares with us, described as that library describes them."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Column
from sqlalchemy.dialects.postgresql.base import PGDialect

from gss_assets.metadata.tables import ORIGINAL_TABLES
from gss_assets.metadata.unity.dialect import spark_type


@dataclass(frozen=True)
class MetadataColumn:
    name: str
    spark_type: str
    postgres_type: str


def _described(column: Column[Any]) -> MetadataColumn:
    postgres = column.type.compile(PGDialect()).removesuffix(" WITHOUT TIME ZONE")  # type: ignore[no-untyped-call]
    return MetadataColumn(column.name, spark_type(column), postgres)


METADATA_TABLES = {table.name: [_described(column) for column in table.c] for table in ORIGINAL_TABLES}
POSTGRES_PRIMARY_KEYS = {
    table.name: tuple(table.primary_key.columns.keys()) for table in ORIGINAL_TABLES if table.primary_key
}


def expected_columns(table_name: str) -> dict[str, str]:
    """Each column's Spark type, by its name."""
    return {column.name: column.spark_type for column in METADATA_TABLES[table_name]}


def all_expected_columns_by_full_table(catalog: str, schema: str) -> dict[str, dict[str, str]]:
    return {f"{catalog}.{schema}.{name}": expected_columns(name) for name in METADATA_TABLES}
