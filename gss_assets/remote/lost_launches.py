"""Looks for the run of a Fabric launch whose answer was lost.

Fabric's runs carry neither a key nor their parameters, and several datasets may share one item. So a run is taken
for ours only when it is the one run that is new since the launch and that no other launch can account for.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

from gss_assets.errors import Cancelled
from gss_assets.lifecycle.work import Work
from gss_assets.metadata import remote_runs
from gss_assets.metadata.remote_runs import RemoteRun
from gss_assets.model.clock import now
from gss_assets.model.outcome import Status
from gss_assets.planning.commands import command
from gss_assets.remote.fabric import FabricService, ListedRun
from gss_assets.remote.poll_budget import least_pause
from gss_assets.remote.runs import RemoteRunFailed
from gss_assets.remote.tracking import advise_forgetting
from gss_assets.settings import current_settings

# Generous, because Fabric's clock is not ours and a launch may have been throttled.
_NEAR = timedelta(minutes=10)


@dataclass(frozen=True)
class SearchResult:
    candidates: list[ListedRun]
    certain: bool = False
    """Whether the only candidate can be no other launch's."""


def search_for_run(work: Work, service: FabricService, run: RemoteRun, until: datetime) -> SearchResult:
    """Look until a run is certainly ours on two looks in a row, or until `until`, when any run would be visible."""
    previous = SearchResult([])
    while True:
        overdue = now() >= until
        found = _find_candidates(work, service, run)
        if found.certain and previous.certain and found.candidates[0].id == previous.candidates[0].id:
            return found
        if overdue and not found.certain:
            return found
        previous = found
        if work.stop.wait(max(current_settings().poll_seconds, least_pause(work.store, run.engine))):
            raise Cancelled(
                f"The step was cancelled while looking for a Fabric run of {run.node} that may have started. "
                "The next attempt looks again."
            )


def error_for_ambiguity(run: RemoteRun, found: SearchResult) -> RemoteRunFailed:
    return RemoteRunFailed(
        f"Fabric's answer to the launch of {run.node} at {run.launched:%Y-%m-%d %H:%M:%S} UTC was lost, and it is "
        f"ambiguous whether one of these runs of the item is ours: {', '.join(each.id for each in found.candidates)}. "
        "Nothing was launched again. Compare their parameters in Fabric's monitor. If one is this dataset's, name it "
        f"with: {command('remote attach', run.node, 'RUN_ID')} . {advise_forgetting(run.node)}",
        Status.UNKNOWN,
    )


def _find_candidates(work: Work, service: FabricService, run: RemoteRun) -> SearchResult:
    known = run.details.known_runs
    listed = {each.id: each for each in service.listed_runs()}.values()
    if known is None:
        fresh = [each for each in listed if not each.started or each.started >= run.launched - _NEAR]
    else:
        fresh = [each for each in listed if each.id not in known]
    # A launch is recorded before it is sent and only then gains its id. Reading in this order therefore meets
    # the owner of every listed run, as a rival or as a claim.
    with work.store.read() as db:
        rivals = [other for other in remote_runs.unsettled(db) if _is_rival(other, run)]
        claimed = remote_runs.claimed(db, [each.id for each in fresh])
    candidates = [each for each in fresh if each.id not in claimed]
    if len(candidates) != 1 or rivals or known is None:
        return SearchResult(candidates)
    return SearchResult(candidates, certain=abs((candidates[0].started or now()) - run.launched) <= _NEAR)


def _is_rival(other: RemoteRun, run: RemoteRun) -> bool:
    unanswered = other.remote_id is None and other.launch_id != run.launch_id
    return unanswered and other.details.path == run.details.path and abs(other.launched - run.launched) <= 2 * _NEAR
