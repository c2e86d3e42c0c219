"""As much of Spark SQL as the control tables need."""

from typing import Any

from sqlalchemy import Column, Connection, Dialect, Table
from sqlalchemy.dialects import registry
from sqlalchemy.engine.default import DefaultDialect
from sqlalchemy.schema import CreateSchema, CreateTable
from sqlalchemy.sql import compiler

from gss_assets.metadata.unity import driver
from gss_assets.metadata.unity.syntax import location
from gss_assets.sql.quoting import backticked

URL = "gss_spark://"
_TYPES = {"TEXT": "STRING", "DATETIME": "TIMESTAMP", "INTEGER": "INT"}
# Each statement adds a file, so they are compacted as they come.
_PROPERTIES = "'delta.autoOptimize.autoCompact' = 'true'"
# Databricks would otherwise settle conflicts row by row, where two inserts of one key need not collide.
_ONE_WINNER = "'delta.isolationLevel' = 'Serializable', 'delta.enableDeletionVectors' = 'false'"


class _Names(compiler.IdentifierPreparer):
    dialect: "SparkDialect"

    def __init__(self, dialect: Dialect, *args: Any, **options: Any) -> None:
        super().__init__(dialect, initial_quote="`", escape_quote="`")

    def quote(self, ident: str, *args: Any) -> str:
        return self.quote_identifier(ident)

    def quote_schema(self, schema: str) -> str:
        """With its catalog, so that the session's current one never matters."""
        if schema.startswith("__[SCHEMA_"):  # SQLAlchemy's stand-in, which comes back here with the real name
            return schema
        return f"{self.quote(self.dialect.catalog)}.{self.quote(schema)}"


class _Statements(compiler.SQLCompiler):
    def visit_column(self, column: Any, *args: Any, **options: Any) -> str:
        name = super().visit_column(column, *args, **options)
        # On Delta, gss-bi-udfs stores "the whole pipeline" as a null key, where PostgreSQL has ''.
        names_dataset = isinstance(column, Column) and column.primary_key and column.name.endswith("dataset")
        is_ours = names_dataset and column.table.name.startswith("gss_")
        return f"coalesce({name}, '')" if names_dataset and not is_ours and "." in name else name

    def visit_empty_set_expr(self, element_types: Any, **options: Any) -> str:
        return "SELECT CAST(NULL AS STRING) WHERE FALSE"

    def for_update_clause(self, select: Any, **options: Any) -> str:
        return ""


class _Definitions(compiler.DDLCompiler):
    dialect: "SparkDialect"

    def visit_create_schema(self, create: CreateSchema, **options: Any) -> str:
        root = self.dialect.managed_location or self.dialect.external_location
        # Unity Catalog and Spark's own catalog spell it differently.
        keyword = "LOCATION" if self.dialect.catalog in ("spark_catalog", "hive_metastore") else "MANAGED LOCATION"
        place = f" {keyword} {_escaped(location(root))}" if root else ""
        return f"CREATE SCHEMA IF NOT EXISTS {self.preparer.quote_schema(create.element)}{place}"

    def get_column_specification(self, column: Column[Any], **options: Any) -> str:
        return f"{backticked(column.name)} {spark_type(column)}"

    def visit_create_table(self, create: CreateTable, **options: Any) -> str:
        table: Table = create.element
        columns = ", ".join(map(self.get_column_specification, table.columns))
        root = self.dialect.external_location
        place = " LOCATION " + _escaped(location(f"{root.rstrip('/')}/{table.name}")) if root else ""
        properties = f"{_PROPERTIES}, {_ONE_WINNER}" if table.name.startswith("gss_") else _PROPERTIES
        return (
            f"CREATE TABLE IF NOT EXISTS {self.preparer.format_table(table)} ({columns}) "
            f"USING DELTA{place} TBLPROPERTIES ({properties})"
        )


class SparkDialect(DefaultDialect):
    name = "spark"
    preparer = _Names
    statement_compiler = _Statements
    ddl_compiler = _Definitions
    supports_statement_cache = True
    supports_native_boolean = True
    supports_multivalues_insert = True
    postfetch_lastrowid = False

    def __init__(
        self,
        catalog: str = "spark_catalog",
        managed_location: str | None = None,
        external_location: str | None = None,
        **options: Any,
    ) -> None:
        self.catalog, self.managed_location, self.external_location = catalog, managed_location, external_location
        super().__init__(**options)

    @classmethod
    def import_dbapi(cls) -> Any:
        return driver

    def has_schema(self, connection: Connection, schema_name: str, **options: Any) -> bool:
        found = connection.exec_driver_sql(_escaped(f"SHOW SCHEMAS IN {backticked(self.catalog)}")).scalars()
        return schema_name.lower() in {name.strip("`").lower() for name in found}

    def get_table_names(self, connection: Connection, schema: str | None = None, **options: Any) -> list[str]:
        if schema is None or not self.has_schema(connection, schema):
            return []
        found = connection.exec_driver_sql(_escaped(f"SHOW TABLES IN {backticked(self.catalog, schema)}"))
        return [name for _, name, is_temporary, *_ in found if not is_temporary]

    def has_table(self, connection: Connection, table_name: str, schema: str | None = None, **options: Any) -> bool:
        return table_name in self.get_table_names(connection, schema)


def _escaped(text: str) -> str:
    return text.replace("%", "%%")


registry.register("gss_spark", __name__, SparkDialect.__name__)


def spark_type(column: Column[Any]) -> str:
    kind = column.type.compile(DefaultDialect())
    return _TYPES.get(kind, kind)
