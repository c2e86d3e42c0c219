"""Pruning the ledger by age, for `gss maintain` and its job."""

from datetime import timedelta

from gss_assets.errors import InputError
from gss_assets.metadata.pruning import prune_ledger
from gss_assets.metadata.remote_runs import REPORT_MARGIN
from gss_assets.metadata.store import MetadataStore
from gss_assets.model.clock import now
from gss_assets.planning.explanations import spell_time
from gss_assets.settings import current_settings

LONGEST_DAYS = 36_500


def prune_history(store: MetadataStore, days: int, retention: timedelta, person: str, *, dry_run: bool = False) -> str:
    """Prune the ledger of what is older than `days`. Returns what was done, as a sentence."""
    age, shortest = timedelta(days=min(days, LONGEST_DAYS)), max(retention, REPORT_MARGIN)
    if age < shortest:
        raise InputError(
            f"The ledger must keep at least {-(-shortest // timedelta(days=1))} days: a run can be undone for as long "
            "as its replaced files are kept, and a remote job's report is told from recent tasks. Give a greater age."
        )
    pruned = prune_ledger(store, now() - age, person, dry_run=dry_run)
    return (
        f"{'Would prune' if dry_run else 'Pruned'} {pruned.removed:,} task(s) from before "
        f"{spell_time(pruned.before, current_settings().timezone)}. {pruned.kept:,} as old are still needed, and stay."
    )
