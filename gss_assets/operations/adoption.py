"""What a team should hear when it first points gss-assets at its metadata."""

from datetime import timedelta

from sqlalchemy import text

from gss_assets.metadata import locks
from gss_assets.metadata.store import MetadataStore
from gss_assets.model.clock import now
from gss_assets.model.estate import Estate


def adoption_warnings(store: MetadataStore, estate: Estate) -> list[str]:
    broken = [node for node in estate.nodes.values() if node.active and node.problem]
    warnings = [f"{node.key} cannot run. {node.problem}" for node in broken]
    with store.read() as db:
        held = locks.holders(db, estate)
    if held:
        warnings.append(f"{len(held)} task(s) are RUNNING and hold their datasets. See `gss locks list`.")
    if server_zone := _other_server_zone(store):
        warnings.append(
            f"The server's time zone is {server_zone}, in which gss-bi-udfs writes its timestamps, but "
            f"GSS_METADATA_TIMEZONE is {store.zone.key}. If that library uses this database, set it to {server_zone}."
        )
    return warnings


def _other_server_zone(store: MetadataStore) -> str | None:
    """The server's zone, when its clocks differ from ours in either half of the year."""
    if store.engine.dialect.name != "postgresql":
        return None
    ask = text("SELECT current_setting('TimeZone'), EXTRACT(timezone FROM CAST(:moment AS timestamptz))")
    with store.read() as db:
        for moment in (now(), now() - timedelta(days=182)):
            name, offset = db.execute(ask, {"moment": moment}).one()
            if timedelta(seconds=int(offset)) != moment.astimezone(store.zone).utcoffset():
                return str(name)
    return None
