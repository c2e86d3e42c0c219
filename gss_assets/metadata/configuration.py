"""One version of the configuration tables, as plain rows."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from sqlalchemy import Connection, Table, select

from gss_assets.metadata import additions, tables
from gss_assets.metadata.contract_places import ContractPlace, read_places
from gss_assets.metadata.rows import Row, find_rows, primary_key, stored_column_names
from gss_assets.model.names import NodeKey

CONFIGURATION_TABLES = (
    tables.pipeline_execution_config,
    tables.execution_workspace_config,
    tables.execution_compute_config,
    tables.connection_config,
    tables.bronze_ingestion_config,
    tables.dataset_config,
    tables.dataset_execution_policy,
    tables.pipeline_dependency,
    tables.pipeline_dependency_group,
    tables.pipeline_dependency_group_schedule,
    additions.connection,
    additions.pipeline,
    additions.dataset,
    additions.setting,
)
BOOKKEEPING_COLUMNS = ("created_ts", "updated_ts")


@dataclass(frozen=True)
class Configuration:
    rows: Mapping[str, list[Row]] = field(default_factory=dict)
    """By table name. A column that a row lacks counts as null."""
    owned_schedules: frozenset[str] = frozenset()
    git_sha: str | None = None
    """The commit of the newest apply."""
    has_contracts: bool = False
    places: Mapping[NodeKey, ContractPlace] = field(default_factory=dict)

    def of(self, table: Table) -> list[Row]:
        return self.rows.get(table.name, [])

    @cached_property
    def content_hash(self) -> str:
        """Equal for equal rows, whatever their order and whenever they were written."""
        content = {
            name: sorted(json.dumps(row, sort_keys=True) for row in rows) for name, rows in self._content().items()
        }
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()

    @property
    def version(self) -> object:
        """Differs whenever definitions built from it would."""
        return self.content_hash, self.owned_schedules, self.git_sha, self.has_contracts, self.places

    def to_json(self) -> str:
        places = list(self.places.items())
        return json.dumps([self._content(), sorted(self.owned_schedules), self.git_sha, self.has_contracts, places])

    @classmethod
    def from_json(cls, text: str) -> "Configuration":
        rows, owned_schedules, git_sha, has_contracts, listed = json.loads(text)
        places = {NodeKey(*key): ContractPlace(*place) for key, place in listed}
        return cls(rows, frozenset(owned_schedules), git_sha, has_contracts, places)

    def _content(self) -> dict[str, list[Row]]:
        return {name: [content_of(row) for row in rows] for name, rows in self.rows.items() if rows}


def content_of(row: Row) -> Row:
    """The row without its nulls and bookkeeping dates."""
    return {name: value for name, value in row.items() if value is not None and name not in BOOKKEEPING_COLUMNS}


def key_json(table: Table, row: Row) -> str:
    """How `gss_owned_row` names a row."""
    return json.dumps(list(primary_key(table, row).values()), ensure_ascii=False)


def as_deployed(db: Connection, table: Table) -> Table:
    """The table in this database's layout: 5.2.0 renamed a column of `execution_workspace_config`."""
    if table is not tables.execution_workspace_config:
        return table
    return tables.execution_workspace_config_v5 if "workspace_id" in stored_column_names(db, table) else table


def read_configuration(db: Connection) -> Configuration:
    rows = {table.name: find_rows(db, as_deployed(db, table)) for table in CONFIGURATION_TABLES}
    owned, deployment = additions.owned_row.c, additions.deployment.c
    schedules = select(owned.key_json).where(owned.table_name == tables.pipeline_dependency_group_schedule.name)
    newest = db.execute(select(deployment.git_sha).order_by(deployment.applied_ts.desc()).limit(1)).first()
    owned_schedules = frozenset(json.loads(key)[0] for key in db.scalars(schedules))
    return Configuration(rows, owned_schedules, newest.git_sha if newest else None, newest is not None, read_places(db))
