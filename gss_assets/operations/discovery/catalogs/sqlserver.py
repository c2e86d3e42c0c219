"""SQL Server's catalog."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import mssql
from sqlalchemy.engine.interfaces import ReflectedColumn

from gss_assets.errors import InputError
from gss_assets.model.load import SqlSource
from gss_assets.operations.discovery.catalogs.base import Catalog
from gss_assets.operations.discovery.tables import FoundColumn, TableId
from gss_assets.sources.databases.sqlserver.database import SqlServer, connection_string

_ROLES = ("owner", "accessadmin", "securityadmin", "ddladmin", "backupoperator", "datareader", "datawriter")
_SYSTEM_SCHEMAS = {"sys", "INFORMATION_SCHEMA", "guest", "cdc", "db_denydatareader", "db_denydatawriter"}
_SYSTEM_SCHEMAS |= {f"db_{role}" for role in _ROLES}


class SqlServerCatalog(Catalog):
    names_every_schema = True

    @classmethod
    def engine(cls, url: sa.URL, connection: str) -> sa.Engine:
        source = SqlServer(url, "UTC", SqlSource(connection=connection, table="none"), {}, None)

        def connect() -> Any:
            with source.errors():  # which knows the remedy for each refusal
                return engine.dialect.loaded_dbapi.connect(connection_string(url))

        try:
            engine = sa.create_engine("mssql+mssqlpython://", creator=connect)
        except (ImportError, sa.exc.NoSuchModuleError):
            raise InputError("To discover SQL Server, install gss-assets[sqlserver] and SQLAlchemy 2.1.") from None
        return engine

    def own_schemas(self) -> list[str]:
        return [schema for schema in self.schemas if schema not in _SYSTEM_SCHEMAS]

    def table_names(self, schema: str) -> dict[str, bool]:
        self.parts[TableId("dbo", "sysdiagrams")] = None
        return super().table_names(schema)

    def column(self, found: ReflectedColumn) -> FoundColumn:
        column = super().column(found)
        if isinstance(found["type"], mssql.TIMESTAMP):
            column.kind, column.is_stamped = "rowversion", True
        return column
