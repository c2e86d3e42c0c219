"""The orchestrator's store, and the row operations that its families of methods share."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Table, select

from gss_assets.errors import InputError, did_you_mean
from gss_assets.metadata.configuration import as_deployed
from gss_assets.metadata.rows import Row, delete_rows, matching, upsert
from gss_assets.metadata.store import MetadataStore
from gss_assets.model.clock import now
from gss_assets.notebook import arguments
from gss_assets.notebook.results import local_row
from gss_assets.notebook.snapshots import ConfigurationSnapshot, current_snapshot
from gss_assets.notebook.stores import create_metadata_store
from gss_assets.settings import current_settings


class OrchestratorBase:
    def __init__(
        self,
        catalog: str | None = None,
        schema: str | None = None,
        metadata_backend: str = "postgres",
        metadata_store: MetadataStore | None = None,
        metadata_connection: Any = None,
        metadata_dsn: str | None = None,
    ) -> None:
        catalog = catalog or current_settings().metadata_catalog
        self.metadata_store = metadata_store or create_metadata_store(
            None, metadata_backend, catalog, schema, metadata_connection, metadata_dsn
        )
        self.metadata_schema = self.metadata_store.schema

    def _snapshot(self) -> ConfigurationSnapshot:
        return current_snapshot(self.metadata_store)

    def _put(self, table: Table, is_active: object, **values: object) -> None:
        """Insert or replace a configuration row. Blank text is stored as null."""
        row = {name: arguments.optional(value) if isinstance(value, str) else value for name, value in values.items()}
        row |= {column.key: arguments.required(row[column.key], column.key) for column in table.primary_key}
        row |= {"is_active": arguments.switch(is_active, "is_active"), "created_ts": now(), "updated_ts": now()}
        with self.metadata_store.write() as db:
            upsert(db, as_deployed(db, table), row)

    def _delete(self, table: Table, **key: object) -> None:
        equal = {name: arguments.required(value, name) for name, value in key.items()}
        with self.metadata_store.write() as db:
            delete_rows(db, table, **equal)

    def _list(self, table: Table, active_only: bool, order: Sequence[str] = (), **filters: object) -> list[Row]:
        """The rows that match the filters that are given, by `order` and then by key."""
        equal = {name: text for name, value in filters.items() if (text := arguments.optional(value))}
        with self.metadata_store.read() as db:
            table = as_deployed(db, table)
            query = select(table).where(matching(table, equal)).order_by(*table.c[tuple(order)], *table.primary_key)
            rows = [dict(zip(table.c.keys(), row, strict=True)) for row in db.execute(query)]
        zone = self.metadata_store.zone
        return [local_row(row, zone) for row in rows if not active_only or row.get("is_active") is not False]

    def _get(self, table: Table, key: object, active_only: bool) -> Row:
        column = table.primary_key.columns.keys()[0]
        name = arguments.required(key, column)
        rows = self._list(table, False, (), **{column: name})
        if not rows:
            hint = did_you_mean(name, [row[column] for row in self._list(table, False)]) or " Add one."
            raise InputError(f"{name!r} has no row in {table.name}.{hint}")
        if active_only and rows[0]["is_active"] is False:
            raise InputError(f"The row of {name!r} in {table.name} is inactive. Set its is_active.")
        return rows[0]
