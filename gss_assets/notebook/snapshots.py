"""The configuration as it is now, cheap enough to ask for on every call of a notebook's loop."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from weakref import WeakKeyDictionary

from sqlalchemy import Select, Table, Text, cast, literal_column, select

from gss_assets.metadata import tables
from gss_assets.metadata.configuration import BOOKKEEPING_COLUMNS, CONFIGURATION_TABLES, Configuration
from gss_assets.metadata.estate import build_estate
from gss_assets.metadata.rows import Row
from gss_assets.metadata.store import MetadataStore
from gss_assets.model.estate import Estate
from gss_assets.model.names import NodeKey
from gss_assets.planning.graph import Cycle, describe_cycle, find_cycles


@dataclass(frozen=True)
class ConfigurationSnapshot:
    configuration: Configuration
    version: tuple[str, ...] | None = None

    @cached_property
    def estate(self) -> Estate:
        return build_estate(self.configuration)

    @cached_property
    def cycles(self) -> list[Cycle]:
        return find_cycles(self.estate.parents)

    @property
    def cycle_problem(self) -> str | None:
        if not self.cycles:
            return None
        return f"The dependencies have a cycle: {describe_cycle(self.cycles[0].path)}. Remove one of them."

    @cached_property
    def edge_positions(self) -> Mapping[tuple[NodeKey, NodeKey], int]:
        return {(edge.parent, edge.child): position for position, edge in enumerate(self.estate.edges)}

    def row(self, table: Table, key: str) -> Row | None:
        """A row of a table whose key is one column. It is shared: copy it before changing it."""
        return self._by_key[table.name].get(key)

    @cached_property
    def _by_key(self) -> Mapping[str, Mapping[str, Row]]:
        keys = {table: table.primary_key.columns.keys() for table in CONFIGURATION_TABLES}
        return {
            table.name: {row[names[0]]: row for row in self.configuration.of(table)}
            for table, names in keys.items()
            if len(names) == 1
        }


def _per_table(expression: str) -> Select[*tuple[str, ...]]:
    value = cast(literal_column(expression), Text)
    return select(*(select(value).select_from(table.alias("t")).scalar_subquery() for table in CONFIGURATION_TABLES))


# Any write gives a row a new xmin, the id of the transaction that wrote it, so no client can go unnoticed.
_VERSION = _per_table("concat(count(*), '/', sum(hashtext(t.xmin::text)))")
# One statement sees one version of all the tables, in either layout.
_VERSION_AND_ROWS = _VERSION.add_columns(*_per_table("json_agg(t)").selected_columns)
_newest: WeakKeyDictionary[MetadataStore, ConfigurationSnapshot] = WeakKeyDictionary()


def current_snapshot(store: MetadataStore) -> ConfigurationSnapshot:
    known = _newest.get(store)
    if store.engine.dialect.name == "postgresql":
        snapshot = _postgres_snapshot(store, known)
    else:
        configuration = store.configuration()
        snapshot = known if known and known.configuration == configuration else ConfigurationSnapshot(configuration)
    _newest[store] = snapshot
    return snapshot


def _postgres_snapshot(store: MetadataStore, known: ConfigurationSnapshot | None) -> ConfigurationSnapshot:
    with store.read() as db:
        if known is not None and known.version == tuple(db.execute(_VERSION).one()):
            return known
        answer = tuple(db.execute(_VERSION_AND_ROWS).one())
    version, contents = answer[: len(CONFIGURATION_TABLES)], answer[len(CONFIGURATION_TABLES) :]
    rows = {table.name: _rows(table, text) for table, text in zip(CONFIGURATION_TABLES, contents, strict=True)}
    return ConfigurationSnapshot(Configuration(rows), version)


def _rows(table: Table, text: str | None) -> list[Row]:
    rows: list[Row] = json.loads(text or "[]")
    dates = [name for name in BOOKKEEPING_COLUMNS if name in table.c]
    for row in rows:
        for name in dates:
            row[name] = row[name] and datetime.fromisoformat(row[name])
        if table is tables.execution_workspace_config and "workspace_id" in row:
            row["fabric_workspace_id"] = row.pop("workspace_id")
    return rows
