"""`gss_remote_run`: every launch, written before it is sent and settled once its end is in the ledger."""

import json
import zlib
from collections.abc import Collection
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, func, select

from gss_assets.metadata import ledger
from gss_assets.metadata.additions import remote_run
from gss_assets.metadata.rows import Row, find_rows, node_columns, node_of, update_rows
from gss_assets.model.clock import now
from gss_assets.model.names import NodeKey

REPORT_MARGIN = timedelta(days=3)
"""How far before a launch its node's tasks are read, to tell the job's own report from them."""
LAUNCHING = "launching"
FORGOTTEN_BY = "forgotten by "
"""Begins the state of a run that a person gave up on. Their name and reason follow."""


@dataclass(frozen=True)
class LaunchDetails:
    """What a later attempt needs in order to take the run over."""

    root: str
    path: str
    fingerprint: str
    """Equal for two launches of the same load."""
    known_tasks: list[str] = field(default_factory=list)
    """The node's recent tasks at the launch. Any other is the job's own report."""
    known_runs: list[str] | None = None
    """The Fabric item's runs at the launch; None when they could not be listed."""
    payload: dict[str, Any] | None = None
    """For repeating a Databricks launch. None when it holds a secret."""
    copy_query: str | None = None
    """The query of a managed copy."""
    confirms_watermark: bool = False
    watermark: str | None = None
    """The stored watermark at the launch."""
    cancelling: bool = False


@dataclass(frozen=True)
class RemoteRun:
    launch_id: str
    node: NodeKey
    engine: str
    request_json: str
    launched: datetime
    details: LaunchDetails
    remote_id: str | None = None
    """None until the service's answer arrives, and for good when that was lost."""
    remote_url: str | None = None
    state: str = LAUNCHING


def insert(db: Connection, run: RemoteRun) -> None:
    fixed = {"launch_id": run.launch_id, "engine": run.engine, "request_json": run.request_json}
    db.execute(remote_run.insert(), node_columns(run.node) | fixed | _changing(run))


def save(db: Connection, run: RemoteRun) -> None:
    update_rows(db, remote_run, {"launch_id": run.launch_id, "settled_ts": None}, _changing(run))


def settle(db: Connection, run: RemoteRun, state: str) -> None:
    """Mark the run as over. No later attempt will look at it, so what that would have needed is dropped."""
    details = LaunchDetails(run.details.root, run.details.path, run.details.fingerprint)
    ending = _changing(replace(run, details=details, state=state)) | {"settled_ts": now()}
    update_rows(db, remote_run, {"launch_id": run.launch_id, "settled_ts": None}, ending)


def unsettled(db: Connection, node: NodeKey | None = None) -> list[RemoteRun]:
    """The launches whose end is not recorded, oldest first. A node has one at most."""
    rows = find_rows(db, remote_run, settled_ts=None, **(node_columns(node) if node else {}))
    return sorted(map(_from_row, rows), key=lambda run: run.launched)


def count_unsettled(db: Connection, engine: str) -> int:
    return db.scalar(select(func.count()).where(remote_run.c.settled_ts.is_(None), remote_run.c.engine == engine)) or 0


def claimed(db: Connection, remote_ids: Collection[str]) -> set[str]:
    """Those of the ids that belong to a launch."""
    return set(db.scalars(select(remote_run.c.remote_id).where(remote_run.c.remote_id.in_(remote_ids))))


def serialise_launches(db: Connection, engine: str) -> None:
    """Make the engine's other launches wait for this transaction. On SQLite, every writer already does."""
    if db.dialect.name == "postgresql":
        db.execute(select(func.pg_advisory_xact_lock(zlib.crc32(f"gss_remote_run/{engine}".encode()))))


def _changing(run: RemoteRun) -> Row:
    return {
        "remote_id": run.remote_id,
        "remote_url": run.remote_url,
        "state": ledger.storable(run.state),
        "details_json": json.dumps(asdict(run.details)),
        "launched_ts": run.launched,
    }


def _from_row(row: Row) -> RemoteRun:
    same = {name: row[name] for name in ("launch_id", "engine", "request_json", "remote_id", "remote_url", "state")}
    details = LaunchDetails(**json.loads(row["details_json"]))
    return RemoteRun(node=node_of(row), launched=row["launched_ts"], details=details, **same)
