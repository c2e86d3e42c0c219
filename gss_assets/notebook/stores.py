"""Finding a notebook's metadata database."""

import builtins
import os
import sys
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from dotenv import find_dotenv, load_dotenv

from gss_assets import settings
from gss_assets.environment import Environment
from gss_assets.errors import InputError
from gss_assets.metadata import migrations
from gss_assets.metadata.store import MetadataStore, postgres_store
from gss_assets.notebook.caller_connection import borrowed_engine
from gss_assets.notebook.session import get_spark
from gss_assets.notebook.spark.metadata_layer import BACKEND_NAMES, unity_store
from gss_assets.settings import current_settings

_SCOPE, _KEY = "GSS_SPARK_FLOW_POSTGRES_DSN_SECRET_SCOPE", "GSS_SPARK_FLOW_POSTGRES_DSN_SECRET_KEY"
_POSTGRES = ("postgres", "postgresql")


class _Default(str):
    """A default that can be told from the same text passed on purpose."""


DEFAULT_SCHEMA = _Default("metadata")


def create_metadata_store(
    spark: Any = None,
    backend: str = "postgres",
    catalog: str | None = None,
    schema: str | None = DEFAULT_SCHEMA,
    connection: Any = None,
    dsn: str | None = None,
) -> MetadataStore:
    """Open the metadata, adding the tables of gss-assets where only those of gss-bi-udfs exist.

    The first that is given wins: `connection`, `dsn`, the Databricks secret named in the environment,
    GSS_SPARK_FLOW_POSTGRES_DSN, an embedded store that already exists. Backend `unity_catalog` uses none of
    them: it keeps the tables in `catalog` and `schema`, through `spark`.
    """
    store: MetadataStore
    if (chosen := (backend or "postgres").strip().lower()) in _POSTGRES:
        store = _find_store(connection, dsn, schema, spark)
        remedy = "run `gss init` or call init_metadata_layer_postgres()"
    elif chosen in BACKEND_NAMES:
        store, remedy = unity_store(spark, catalog, _schema_name(schema)), "call init_metadata_layer()"
    else:
        raise InputError(f"{backend!r} is not a metadata backend. Use 'postgres' or 'unity_catalog'.")
    if store.pending_migrations():
        with store.read() as db:
            if not migrations.has_tables(db, store.schema):
                raise InputError(
                    f"There are no metadata tables in {store.label}. Check the database and the schema; "
                    f"to create the tables there, {remedy}."
                )
        store.migrate()
    return store


def PostgresMetadataStore(
    connection: Any = None, dsn: str | None = None, schema: str = DEFAULT_SCHEMA
) -> MetadataStore:
    """`create_metadata_store` for PostgreSQL, under the name of gss-bi-udfs's class."""
    return create_metadata_store(schema=schema, connection=connection, dsn=dsn)


def UnityCatalogMetadataStore(spark: Any, catalog: str | None = None, schema: str = DEFAULT_SCHEMA) -> MetadataStore:
    """`create_metadata_store` for Unity Catalog, under the name of gss-bi-udfs's class."""
    return create_metadata_store(spark, "unity_catalog", catalog, schema)


def init_metadata_layer_postgres(
    connection: Any = None, dsn: str | None = None, schema: str = DEFAULT_SCHEMA, version: str = "1.0.0"
) -> None:
    """Create or upgrade the metadata tables, as `gss init` does, and note `version` in `schema_version`."""
    store = _find_store(connection, dsn, schema, None)
    store.migrate()
    with store.write() as db:
        migrations.note_version(db, version)


def _schema_name(schema: str | None) -> str:
    return schema if schema and schema is not DEFAULT_SCHEMA else current_settings().metadata_schema


def _find_store(connection: Any, dsn: str | None, schema: str | None, spark: Any) -> MetadataStore:
    if connection is None and not dsn:
        load_dotenv(find_dotenv(usecwd=True))
        dsn = _secret_dsn(spark) or current_settings().metadata_dsn
    name = _schema_name(schema)
    if isinstance(connection, str):
        raise InputError("The metadata connection is text. Pass it as the DSN (metadata_dsn) instead.")
    if connection is not None:
        return _shared_store(connection, name, current_settings().metadata_timezone, os.getpid())
    if dsn:
        return _shared_store(dsn, name, current_settings().metadata_timezone, os.getpid())
    if current_settings().embedded_metadata.exists():
        return Environment.from_settings().store
    raise InputError(
        "No metadata database is configured. Pass metadata_connection or metadata_dsn, "
        f"name a Databricks secret with {_SCOPE} and {_KEY}, or set GSS_SPARK_FLOW_POSTGRES_DSN. "
        "The embedded store is used only where `gss init` has created it, under GSS_HOME."
    )


@lru_cache(maxsize=8)
def _shared_store(source: Any, schema: str, zone: ZoneInfo, _process: int) -> MetadataStore:
    """Contexts share one pool, or take turns on one connection. A forked child must open its own."""
    if isinstance(source, str):
        return postgres_store(source, schema, zone)
    return MetadataStore(borrowed_engine(source), schema, f"PostgreSQL schema {schema!r}", zone=zone, serial=True)


def _secret_dsn(spark: Any) -> str | None:
    scope, key = settings.variable(_SCOPE), settings.variable(_KEY)
    if not (scope or key):
        return None
    if not (scope and key):
        raise InputError(f"Set both {_SCOPE} and {_KEY}, or neither.")
    secrets = _dbutils(spark).secrets
    try:
        dsn = str(secrets.get(scope=scope, key=key) or "").strip()
    except Exception as error:  # dbutils raises whatever the JVM did
        raise InputError(
            f"Secret {key!r} of scope {scope!r} could not be read: {error}. Check {_SCOPE} and {_KEY}."
        ) from error
    if not dsn:
        raise InputError(f"Secret {key!r} of scope {scope!r} is empty. Store the metadata DSN in it.")
    return dsn


def _dbutils(spark: Any) -> Any:
    for namespace in (sys.modules.get("__main__"), builtins):
        if (found := getattr(namespace, "dbutils", None)) is not None:
            return found
    try:
        from pyspark.dbutils import DBUtils  # type: ignore[import-not-found]
    except ImportError:
        raise InputError(
            f"{_SCOPE} names a Databricks secret, but there is no dbutils here. "
            f"Outside Databricks, unset it and {_KEY}, and set GSS_SPARK_FLOW_POSTGRES_DSN."
        ) from None
    return DBUtils(get_spark(spark))
