"""The configuration as it is now, cheap enough to ask for on every call of a notebook's loop."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, Select, Table, Text, cast, literal_column, select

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
# This changes at every commit on the server, except on a standby.
_COMMITS = select(literal_column("CASE WHEN NOT pg_is_in_recovery() THEN txid_current_snapshot()::text END", Text))
# One statement sees one version of all the tables, in either layout.
_EVERYTHING = _COMMITS.add_columns(*_VERSION.selected_columns, *_per_table("json_agg(t)").selected_columns)
_newest: WeakKeyDictionary[MetadataStore, tuple[ConfigurationSnapshot, str | None]] = WeakKeyDictionary()


def current_snapshot(store: MetadataStore) -> ConfigurationSnapshot:
    if store.engine.dialect.name == "postgresql":
        with store.read() as db:
            return _postgres_snapshot(store, db)
    configuration, (known, _) = store.configuration(), _newest.get(store, (None, None))
    snapshot = known if known and known.configuration == configuration else ConfigurationSnapshot(configuration)
    _newest[store] = snapshot, None
    return snapshot


@contextmanager
def read_with_snapshot(store: MetadataStore) -> Iterator[tuple[Connection, ConfigurationSnapshot]]:
    """`store.read()` and the current snapshot, which on PostgreSQL share a transaction."""
    snapshot = None if store.engine.dialect.name == "postgresql" else current_snapshot(store)
    with store.read() as db:
        yield db, snapshot or _postgres_snapshot(store, db)


def _postgres_snapshot(store: MetadataStore, db: Connection) -> ConfigurationSnapshot:
    """Asks the cheapest question first: has anything been committed, and then, has the configuration changed?"""
    if (known := _newest.get(store)) is not None:
        (snapshot, commits_then), commits = known, db.scalar(_COMMITS)
        if (commits is not None and commits == commits_then) or snapshot.version == tuple(db.execute(_VERSION).one()):
            _newest[store] = snapshot, commits
            return snapshot
    commits, *answer = db.execute(_EVERYTHING).one()
    version, contents = answer[: len(CONFIGURATION_TABLES)], answer[len(CONFIGURATION_TABLES) :]
    rows = {table.name: _rows(table, text) for table, text in zip(CONFIGURATION_TABLES, contents, strict=True)}
    snapshot = ConfigurationSnapshot(Configuration(rows), tuple(version))
    _newest[store] = snapshot, commits
    return snapshot


def _rows(table: Table, text: str | None) -> list[Row]:
    rows: list[Row] = json.loads(text or "[]")
    dates = [name for name in BOOKKEEPING_COLUMNS if name in table.c]
    for row in rows:
        for name in dates:
            row[name] = row[name] and datetime.fromisoformat(row[name])
        if table is tables.execution_workspace_config and "workspace_id" in row:
            row["fabric_workspace_id"] = row.pop("workspace_id")
    return rows
