"""Opening and creating metadata that is kept in Unity Catalog."""

from functools import lru_cache
from typing import TYPE_CHECKING

from gss_assets.errors import InputError
from gss_assets.metadata import migrations
from gss_assets.metadata.unity.store import UnityCatalogStore
from gss_assets.notebook import arguments
from gss_assets.notebook.session import get_spark

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

BACKEND_NAMES = ("unity_catalog", "unity", "spark", "delta")


def unity_store(spark: "SparkSession | None", catalog: str | None, schema: str) -> UnityCatalogStore:
    """The shared store in a catalog's schema; by default in the session's current catalog."""
    spark = get_spark(spark)
    return _shared_store(spark, _bare(catalog or spark.catalog.currentCatalog(), "catalog"), _bare(schema, "schema"))


def init_metadata_layer(
    spark: "SparkSession | None", catalog: str = "spark_catalog", schema: str = "dbo", version: str = "1.0.0"
) -> None:
    """Create the schema and whichever metadata tables it lacks, as Delta tables, and note `version`."""
    _initialise(unity_store(spark, catalog, schema), version)


def init_metadata_layer_with_location(
    spark: "SparkSession | None",
    catalog: str = "spark_catalog",
    schema: str = "dbo",
    version: str = "1.0.0",
    managed_location: str | None = None,
    external_location: str | None = None,
) -> None:
    """As `init_metadata_layer`, with managed tables under one location or external tables under the other."""
    managed, external = arguments.optional(managed_location), arguments.optional(external_location)
    if (managed is None) == (external is None):
        raise InputError("Give either managed_location or external_location. For neither, call init_metadata_layer().")
    names = _bare(catalog, "catalog"), _bare(schema, "schema")
    _initialise(
        UnityCatalogStore(get_spark(spark), *names, managed_location=managed, external_location=external), version
    )


def _initialise(store: UnityCatalogStore, version: str) -> None:
    store.migrate()
    with store.write() as db:
        migrations.note_version(db, version)


@lru_cache(maxsize=8)
def _shared_store(spark: "SparkSession", catalog: str, schema: str) -> UnityCatalogStore:
    return UnityCatalogStore(spark, catalog, schema)


def _bare(name: str | None, role: str) -> str:
    text = arguments.required(name, f"The metadata {role}")
    return text[1:-1].replace("``", "`") if len(text) > 2 and text[0] == text[-1] == "`" else text
