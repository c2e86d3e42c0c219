"""The Jobs API of one Databricks workspace."""

import re
from collections.abc import Mapping
from typing import Any

from gss_assets.model.outcome import Status
from gss_assets.remote.databricks_payloads import JOBS
from gss_assets.remote.runs import RunState, StartedRun
from gss_assets.remote.transport import ApiClient, Refused, RequestFailed, Unreachable, to_sentence

_ACTIVE = ("QUEUED", "PENDING", "RUNNING", "TERMINATING", "BLOCKED", "WAITING_FOR_RETRY", "WAITING")
_FINAL = ("TERMINATED", "SKIPPED", "INTERNAL_ERROR")
# A run that was skipped, excluded or disabled loaded nothing, so it must not satisfy a child as a skip would.
_RESULTS = {
    "SUCCESS": Status.SUCCESS,
    "SUCCESS_WITH_FAILURES": Status.FAILED,
    "FAILED": Status.FAILED,
    "TIMEDOUT": Status.TIMED_OUT,
    "CANCELED": Status.CANCELED,
    "MAXIMUM_CONCURRENT_RUNS_REACHED": Status.FAILED,
    "EXCLUDED": Status.FAILED,
    "UPSTREAM_FAILED": Status.UPSTREAM_FAILED,
    "UPSTREAM_CANCELED": Status.CANCELED,
    "DISABLED": Status.FAILED,
}
_TERMINATIONS = {"SUCCESS": Status.SUCCESS, "USER_CANCELED": Status.CANCELED, "CANCELED": Status.CANCELED}
_PASSING_TROUBLE = (
    "CLOUD_FAILURE",
    "CLUSTER_REQUEST_LIMIT_EXCEEDED",
    "WORKSPACE_RUN_LIMIT_EXCEEDED",
    "MAX_CONCURRENT_RUNS_EXCEEDED",
    "MAX_JOB_QUEUE_SIZE_EXCEEDED",
    "MAXIMUM_CONCURRENT_RUNS_REACHED",
)
_WANTS_JOB_PARAMETERS = re.compile(r"legacy|job[ _-](level[ _])?param", re.IGNORECASE)
_MOST_TASKS_EXPLAINED = 5


class DatabricksService:
    def __init__(self, client: ApiClient, launch_path: str) -> None:
        self.client = client
        self._launch_path = launch_path

    def start(self, payload: dict[str, Any], launch_id: str) -> StartedRun:
        """Launch the job. It is safe to repeat: a launch id that Databricks knows gives the run that it started."""
        request = payload | {"idempotency_token": launch_id}
        if "job_id" in payload:
            # Datasets may share a job, which would skip every run past its limit.
            request["queue"] = {"enabled": True}
        try:
            answer = self.client.send("POST", self._launch_path, json=request)
        except Refused as error:
            if not (error.status == 400 and "notebook_params" in payload and _WANTS_JOB_PARAMETERS.search(str(error))):
                raise
            request["job_parameters"] = request.pop("notebook_params")
            answer = self.client.send("POST", self._launch_path, json=request)
        run_id = str(answer.fields().get("run_id"))
        if not run_id.isdecimal():
            raise Unreachable("Databricks accepted the launch, but named no run.", may_have_happened=True)
        return StartedRun(run_id, None, answer.status, answer.json())

    def link(self, remote_id: str) -> None:
        return None

    def look(self, remote_id: str) -> RunState:
        try:
            return _parse_state(self._get("runs/get", remote_id))
        except Refused as error:
            # An unknown run gives 400, not 404.
            if not re.search("INVALID_PARAMETER_VALUE|RESOURCE_DOES_NOT_EXIST", str(error)):
                raise
            return RunState("not found", Status.UNKNOWN, str(error), doubtful=True)

    def cancel(self, remote_id: str) -> None:
        self.client.send("POST", f"{JOBS}/runs/cancel", json={"run_id": int(remote_id)})

    def causes(self, remote_id: str) -> list[str]:
        tries = sorted(self._get("runs/get", remote_id).get("tasks") or (), key=lambda t: t.get("attempt_number") or 0)
        last_tries = {task.get("task_key"): task for task in tries}.values()
        failed = [task for task in last_tries if _parse_state(task).ending in (Status.FAILED, Status.TIMED_OUT)]
        return [self._cause(task) for task in failed[:_MOST_TASKS_EXPLAINED]]

    def _cause(self, task: Mapping[str, Any]) -> str:
        state = _parse_state(task)
        try:
            # Output is kept by task: the job run's id is refused here.
            said = to_sentence(str(self._get("runs/get-output", task.get("run_id")).get("error") or ""))
        except RequestFailed:
            said = ""
        return f"Task {task.get('task_key')!r} ended {state.label}: {said or state.reason or 'it gave no reason.'}"

    def _get(self, route: str, run_id: object) -> dict[str, Any]:
        return self.client.send("GET", f"{JOBS}/{route}?run_id={run_id}").fields()


def _parse_state(run: Mapping[str, Any]) -> RunState:
    """Reads the older `state` and the newer `status`; a workspace may send either or both."""
    state, status = run.get("state") or {}, run.get("status") or {}
    details = status.get("termination_details") or {}
    cycle = state.get("life_cycle_state") or status.get("state")
    result, code = state.get("result_state"), details.get("code")
    link = run.get("run_page_url")
    if cycle in _ACTIVE:
        return RunState(cycle, reason=to_sentence(state.get("queue_reason") or ""), link=link)
    label = "/".join(dict.fromkeys(filter(None, (cycle, result, code)))) or "no state"
    said = dict.fromkeys(to_sentence(text) for text in (state.get("state_message"), details.get("message")) if text)
    if cycle not in _FINAL:
        return RunState(label, Status.UNKNOWN if run.get("end_time") else None, " ".join(said), link, recognised=False)
    transient = cycle == "SKIPPED" or any(word in _PASSING_TROUBLE for word in (result, code, details.get("type")))
    return RunState(label, _ending(cycle, result, code), " ".join(said), link, transient=transient)


def _ending(cycle: str, result: str | None, code: str | None) -> Status:
    by_code = _TERMINATIONS.get(code, Status.FAILED) if code else Status.UNKNOWN
    ending = _RESULTS.get(result, Status.UNKNOWN) if result else by_code
    if cycle != "TERMINATED" and ending in (Status.SUCCESS, Status.UNKNOWN):
        return Status.FAILED
    return by_code if ending == Status.SUCCESS and code else ending
