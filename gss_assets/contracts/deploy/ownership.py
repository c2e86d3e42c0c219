"""What is deployed, and which of those rows contracts own."""

import json
from dataclasses import dataclass, field
from functools import cached_property

from sqlalchemy import Connection

from gss_assets.contracts.validate.row_comparison import RowId, as_json, is_same_row, rows_by_id
from gss_assets.metadata.additions import owned_row
from gss_assets.metadata.configuration import Configuration, content_of, key_json, read_configuration
from gss_assets.metadata.estate import build_estate
from gss_assets.metadata.rows import Row, delete_rows, find_rows, upsert
from gss_assets.metadata.store import MetadataStore
from gss_assets.model.estate import Estate


@dataclass(frozen=True)
class OwnedRow:
    row: Row
    """As the last apply left it."""
    dropped: bool = False
    """No contract declares it any more. It stays owned, so that declaring it again revives it."""


@dataclass(frozen=True)
class DeployedState:
    configuration: Configuration = field(default_factory=Configuration)
    owned: dict[RowId, OwnedRow] = field(default_factory=dict)

    @cached_property
    def rows(self) -> dict[RowId, Row]:
        return rows_by_id(self.configuration)

    @cached_property
    def estate(self) -> Estate:
        return build_estate(self.configuration)

    def edited_by_hand(self, row_id: RowId) -> bool:
        applied, row = self.owned.get(row_id), self.rows.get(row_id)
        tidied_away = applied is not None and applied.dropped and row is None
        return applied is not None and not tidied_away and not is_same_row(row_id, applied.row, row)


def read_deployed(db: Connection) -> DeployedState:
    owned = {
        RowId(row["table_name"], tuple(json.loads(row["key_json"]))): OwnedRow(**json.loads(row["applied_json"]))
        for row in find_rows(db, owned_row)
    }
    return DeployedState(read_configuration(db), owned)


def load_deployed(store: MetadataStore) -> DeployedState:
    with store.snapshot() as db:
        return read_deployed(db)


def record_owned(db: Connection, before: dict[RowId, OwnedRow], after: dict[RowId, OwnedRow]) -> None:
    for row_id in before.keys() - after.keys():
        delete_rows(db, owned_row, **_key_columns(row_id))
    added = []
    for row_id, applied in after.items():
        if row_id not in before:
            added.append(_key_columns(row_id) | _content_columns(applied))
        elif _content_columns(before[row_id]) != _content_columns(applied):
            upsert(db, owned_row, _key_columns(row_id) | _content_columns(applied))
    if added:
        db.execute(owned_row.insert(), added)


def _key_columns(row_id: RowId) -> Row:
    return {"table_name": row_id.table_name, "key_json": key_json(row_id.table, row_id.key_columns)}


def _content_columns(applied: OwnedRow) -> Row:
    return {"applied_json": as_json({"row": content_of(applied.row), "dropped": applied.dropped})}
