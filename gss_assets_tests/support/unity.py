"""Metadata as Delta tables in the local Spark catalog, created once and emptied after each test."""

from pathlib import Path

import pytest
from sqlalchemy.schema import CreateTable

from gss_assets import create_metadata_store
from gss_assets.metadata import tables
from gss_assets.metadata.unity.store import UnityCatalogStore

SCHEMA = "2026"  # a name that must be quoted


@pytest.fixture(scope="session")
def unity_schema(spark):
    """Begun as gss-bi-udfs would, and completed by opening it. Gives the schema's folder."""
    spark.sql(f"CREATE SCHEMA `{SCHEMA}`")
    spark.sql(
        f"CREATE TABLE `{SCHEMA}`.schema_version USING DELTA AS SELECT '1.0.0' version, "
        "TIMESTAMP '2025-01-01 00:00:00Z' applied_ts, 'theirs' description, 'run' modified_tables"
    )
    create_metadata_store(spark, backend="unity_catalog", catalog="spark_catalog", schema=SCHEMA)
    return Path(spark.catalog.getDatabase(f"`{SCHEMA}`").locationUri.removeprefix("file:"))


@pytest.fixture
def unity_store(spark, unity_schema):
    store = UnityCatalogStore(spark, "spark_catalog", SCHEMA)
    yield store
    for table in tables.catalog.tables.values():
        commits = list((unity_schema / table.name / "_delta_log").glob("*.json"))
        if len(commits) > 1 and table is not tables.schema_version:
            spark.sql(f"DROP TABLE `{SCHEMA}`.{table.name}")
            with store.write() as db:
                db.execute(CreateTable(table))
