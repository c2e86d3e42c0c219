"""Fabric's job scheduler, for one item."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import quote, urlsplit

from gss_assets.model.clock import now
from gss_assets.model.outcome import Status
from gss_assets.remote.runs import RunState, StartedRun
from gss_assets.remote.transport import ApiClient, Refused, Unreachable, describe_error

RUN_ID = re.compile(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_PORTAL = "https://app.fabric.microsoft.com"
_ACTIVE = ("NotStarted", "InProgress")
# A Deduped run loaded nothing, so it must not satisfy a child as a skip would.
_ENDINGS = {
    "Completed": Status.SUCCESS,
    "Failed": Status.FAILED,
    "Cancelled": Status.CANCELED,
    "Deduped": Status.FAILED,
}
_NOT_VISIBLE_YET = ("NotFound", "ItemNotFound", "RequestExecutionFailed")
_MOST_PAGES = 200
# A run lasts days at most, but one that a step attaches to may have ended long ago.
_ACTIVITY_SPAN = timedelta(days=90)


@dataclass(frozen=True)
class ListedRun:
    id: str
    started: datetime | None
    ended: bool


class FabricService:
    def __init__(self, client: ApiClient, launch_path: str) -> None:
        self.client = client
        self._launch_path = launch_path
        self._runs, _, query = launch_path.partition("?")
        _, _, self._workspace, _, self._item, *_ = self._runs.split("/")
        self._is_pipeline = query == "jobType=Pipeline"

    def start(self, payload: dict[str, Any], launch_id: str) -> StartedRun:
        """Launch the item. Fabric takes no idempotency key, so a request that may have arrived is not repeated."""
        answer = self.client.send("POST", self._launch_path, json=payload, repeatable=False)
        location = answer.headers.get("Location")
        offered = (urlsplit(location or "").path.rstrip("/").rpartition("/")[2], answer.headers.get("x-ms-job-id", ""))
        if (run_id := next(filter(RUN_ID.fullmatch, offered), None)) is None:
            raise Unreachable("Fabric accepted the launch, but named no run.", may_have_happened=True)
        return StartedRun(run_id, self.link(run_id), answer.status, answer.json(), location, answer.retry_after)

    def link(self, remote_id: str) -> str:
        if not self._is_pipeline:
            return f"{_PORTAL}/groups/{self._workspace}/synapsenotebooks/{self._item}"
        monitor = f"{_PORTAL}/workloads/data-pipeline/monitoring"
        return f"{monitor}/workspaces/{self._workspace}/pipelines/{self._item}/{remote_id}"

    def look(self, remote_id: str) -> RunState:
        try:
            answer = self.client.send("GET", f"{self._runs}/{remote_id}")
        except Refused as error:
            if error.status != 404:
                raise
            return RunState("not found", Status.UNKNOWN, str(error), doubtful=True)
        run = answer.fields()
        label, failure = str(run.get("status") or "no status"), _as_dict(run.get("failureReason"))
        if label in _ACTIVE:
            return RunState(label, retry_after=answer.retry_after)
        reason = "Another run of this item was in progress, so this one did nothing." if label == "Deduped" else ""
        return RunState(
            label,
            _ending(run),
            describe_error(failure) or reason,
            retry_after=answer.retry_after,
            doubtful=label == "Failed" and failure.get("errorCode") in _NOT_VISIBLE_YET,
            recognised=label in _ENDINGS,
            transient=label == "Deduped" or failure.get("isRetriable") is True,
        )

    def cancel(self, remote_id: str) -> None:
        self.client.send("POST", f"{self._runs}/{remote_id}/cancel")

    def causes(self, remote_id: str) -> list[str]:
        activities = self.activities(remote_id) if self._is_pipeline else []
        return [describe_activity(activity) for activity in activities if activity.get("status") == "Failed"]

    def listed_runs(self, *, retries: int | None = None) -> list[ListedRun]:
        """The item's runs that a request, not Fabric's own scheduler, started."""
        return [
            ListedRun(str(run["id"]), _parse_time(run.get("startTimeUtc")), _ending(run) is not None)
            for run in self._listing(retries)
            if run.get("id") and run.get("invokeType") != "Scheduled"
        ]

    def activities(self, remote_id: str) -> list[dict[str, Any]]:
        """The last try of each activity of a pipeline run."""
        path = f"/workspaces/{self._workspace}/datapipelines/pipelineruns/{remote_id}/queryactivityruns"
        query: dict[str, Any] = {
            "filters": [],
            "orderBy": [{"orderBy": "ActivityRunStart", "order": "DESC"}],
            "lastUpdatedAfter": f"{now() - _ACTIVITY_SPAN:%Y-%m-%dT%H:%M:%SZ}",
            "lastUpdatedBefore": f"{now() + timedelta(days=1):%Y-%m-%dT%H:%M:%SZ}",
        }
        found: list[dict[str, Any]] = []
        for _ in range(_MOST_PAGES):
            page = self.client.send("POST", path, json=query).json(exact=True)
            found += _entries(page)
            if not (token := _as_dict(page).get("continuationToken")):
                return _last_tries(found)
            query["continuationToken"] = token
        raise Unreachable(f"Fabric's list of the activities of run {remote_id} did not end.")

    def _listing(self, retries: int | None) -> Iterator[dict[str, Any]]:
        query = ""
        for _ in range(_MOST_PAGES):
            page = self.client.send("GET", self._runs + query, retries=retries).json()
            yield from _entries(page)
            uri, token = _as_dict(page).get("continuationUri"), _as_dict(page).get("continuationToken")
            if not (uri or token):
                return
            # Only the query is taken from the URI, so the token stays on its own origin. It is already encoded.
            query = f"?{urlsplit(uri).query}" if uri else f"?continuationToken={quote(str(token), safe='%')}"
        raise Unreachable("Fabric's list of the item's runs did not end.")


def describe_activity(activity: dict[str, Any]) -> str:
    said = describe_error(_as_dict(activity.get("error"))) or "it gave no reason."
    return f"Activity {activity.get('activityName')!r} ended {activity.get('status')}: {said}"


def _ending(run: dict[str, Any]) -> Status | None:
    label = str(run.get("status"))
    return _ENDINGS.get(label) or (Status.UNKNOWN if run.get("endTimeUtc") and label not in _ACTIVE else None)


def _last_tries(activities: list[dict[str, Any]]) -> list[dict[str, Any]]:
    ordered = sorted(activities, key=lambda activity: int(activity.get("retryAttempt") or 0))
    return list({(each.get("activityName"), each.get("iterationHash")): each for each in ordered}.values())


def _entries(page: Any) -> list[dict[str, Any]]:
    entries = page if isinstance(page, list) else _as_dict(page).get("value")
    if not isinstance(entries, list):
        raise Unreachable("Fabric answered with something other than a list.")
    return [entry for entry in entries if isinstance(entry, dict)]


def _as_dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _parse_time(text: Any) -> datetime | None:
    with suppress(ValueError):
        moment = datetime.fromisoformat(str(text))
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None
