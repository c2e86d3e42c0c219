"""Shares Fabric's quota of calls among the runs that are being followed, in whichever process."""

from gss_assets.errors import MetadataUnavailable
from gss_assets.metadata import remote_runs
from gss_assets.metadata.store import MetadataStore
from gss_assets.settings import current_settings


def least_pause(store: MetadataStore, engine: str) -> float:
    """The seconds that each run must leave between its polls, for all of them to stay within the budget."""
    settings = current_settings()
    if engine != "fabric" or not settings.fabric_polls_per_minute:
        return 0
    try:
        with store.read() as db:
            runs = remote_runs.count_unsettled(db, engine)
    except MetadataUnavailable:
        runs = settings.fabric_max_runs  # the run must still be watched
    # Launches that nobody follows any more stay unsettled, and are not polled.
    return 60 * min(runs, settings.fabric_max_runs or runs) / settings.fabric_polls_per_minute
