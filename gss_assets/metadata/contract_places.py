"""`gss_contract_place`: where the last apply found each dataset. A move changes nothing that runs."""

from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import Connection

from gss_assets.metadata.additions import contract_place
from gss_assets.metadata.rows import find_rows, node_columns, node_of
from gss_assets.model.names import NodeKey


class ContractPlace(NamedTuple):
    folder: str
    """The folder that was applied, on the machine that applied it."""
    file: str
    """Within that folder."""
    line: int | None


def read_places(db: Connection) -> dict[NodeKey, ContractPlace]:
    rows = find_rows(db, contract_place)
    return {node_of(row): ContractPlace(row["folder"], row["file"], row["line"]) for row in rows}


def record_places(db: Connection, places: Mapping[NodeKey, ContractPlace]) -> None:
    if read_places(db) != places:
        db.execute(contract_place.delete())
        if places:
            db.execute(contract_place.insert(), [node_columns(key) | at._asdict() for key, at in places.items()])
