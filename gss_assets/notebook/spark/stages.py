"""Catalogs by environment: `sales` is `sales_dev` where ENV is `dev`. Importing this does not import Spark."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from gss_assets import settings
from gss_assets.errors import InputError
from gss_assets.notebook import arguments
from gss_assets.notebook.session import get_spark
from gss_assets.notebook.spark.delta_table import CatalogTable
from gss_assets.notebook.spark.frames import name_parts
from gss_assets.sql.quoting import backticked

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def get_env(default: str = "dev") -> str:
    """The variable ENV."""
    return settings.variable("ENV") or default


def get_env_catalog(catalog: str) -> str:
    """The catalog's name in this environment: with `_` and ENV after it, unless ENV is `pro`."""
    name, stage = arguments.required(catalog, "catalog"), settings.current_settings().stage
    return name if stage == "pro" else f"{name}_{stage}"


def get_env_table_path(catalog: str, table_path: str) -> str:
    """The full name of `table_path`, which is schema.table, in this environment's catalog."""
    return f"{get_env_catalog(catalog)}.{table_path}"


def get_schema_root_location(
    spark: SparkSession | None = None, catalog: str | None = None, schema: str | None = None
) -> str:
    """The folder of a schema in this environment's catalog."""
    named = name_parts(f"{arguments.required(catalog, 'catalog')}.{arguments.required(schema, 'schema')}")
    parts = [get_env_catalog(named[0]), *named[1:]]
    if (folder := _folder_of_schema(get_spark(spark), parts)) is None:
        raise InputError(f"Schema {'.'.join(parts)} has no location of its own. Create it with a MANAGED LOCATION.")
    return folder


def get_table_info(
    spark: SparkSession | None = None,
    *,
    full_table_name: str | None = None,
    catalog: str | None = None,
    schema: str | None = None,
    table: str | None = None,
) -> dict[str, Any]:
    """A table's name in this environment, whether it exists, and its folder or the one that it would get."""
    found = _stage_table(spark, full_table_name or full_name(catalog=catalog, schema=schema, table=table))
    exists = found.exists()
    facts = _describe_table(found) if exists else {}
    root = None if exists else _folder_of_schema(found.spark, found.parts[:-1])
    return dict(zip(("catalog", "schema", "table"), found.parts, strict=True)) | {
        "full_table_name": str(found),
        "path": f"{root.rstrip('/')}/{found.parts[-1]}" if root else facts.get("Location"),
        "exists": exists,
        "provider": facts.get("Provider"),
        "table_type": facts.get("Type"),
    }


def full_name(**parts: str | None) -> str:
    """The parts joined by dots. One that is missing is refused under its argument's name."""
    return ".".join(arguments.required(part, role) for role, part in parts.items())


def find_stage_table(spark: SparkSession | None, name: str) -> CatalogTable:
    """A table to write to. A wrong ENV shows here, before the rows are computed."""
    table = _stage_table(spark, name)
    describe_schema(table.spark, table.parts[:-1], f"{table} cannot be written")
    return table


def _stage_table(spark: SparkSession | None, name: str) -> CatalogTable:
    parts = name_parts(name)
    if len(parts) != 3:
        raise InputError(f"{name!r} is not a full table name. Write catalog.schema.table.")
    return CatalogTable(get_spark(spark), [get_env_catalog(parts[0]), *parts[1:]])


def describe_schema(spark: SparkSession, parts: Sequence[str], problem: str | None = None) -> dict[str, str]:
    from pyspark.errors import AnalysisException

    try:
        facts = spark.sql(f"DESCRIBE SCHEMA EXTENDED {backticked(*parts)}").collect()
    except AnalysisException as error:
        problem = problem or f"{'.'.join(parts)} cannot be used"
        raise InputError(
            f"{problem}: {str(error).splitlines()[0]} Check that the schema exists, and ENV "
            f"(now {get_env()!r}), which is added to the catalog's name unless it is 'pro'."
        ) from error
    return {fact[0]: fact[1] for fact in facts}


def _folder_of_schema(spark: SparkSession, parts: Sequence[str]) -> str | None:
    """Unity Catalog calls it RootLocation, and other catalogs Location."""
    facts = describe_schema(spark, parts)
    return facts.get("RootLocation", facts.get("Location")) or None


def _describe_table(table: CatalogTable) -> dict[str, str]:
    """The facts come after the columns, so they win over a column that is named like one."""
    return {fact[0]: fact[1] for fact in table.spark.sql(f"DESCRIBE EXTENDED {table.name}").collect()}
