"""A stand-in for Fabric's job scheduler."""

import re
import uuid
from datetime import UTC, datetime
from urllib.parse import quote

from gss_assets_tests.support.stand_in import Reply, Run, StandIn

LAUNCH = r"POST .*/jobs/instances\?"
POLL = r"GET .*/jobs/instances/"
LISTING = r"GET .*/jobs/instances($|\?)"
ACTIVITIES = r"POST .*/queryactivityruns"
_ACTIVE = ("NotStarted", "InProgress")
_FINAL = ("Completed", "Failed", "Cancelled", "Deduped")
_NOTEBOOK_TYPES = {"string": str, "int": int, "float": float, "bool": bool}
_PAGE = 2


def failed(code, message="It failed.", **more):
    return {"status": "Failed", "failureReason": {"errorCode": code, "message": message, **more}}


def activity(kind, output, *, status="Succeeded", error=("", ""), name=None, attempt=None, query=None):
    return {
        "activityName": name or kind,
        "activityType": kind,
        "activityRunId": str(uuid.uuid4()),
        "status": status,
        "input": {"source": {"sqlReaderQuery": query}} if query else {},
        "output": output,
        "retryAttempt": attempt,
        "iterationHash": "",
        "error": {"errorCode": error[0], "message": error[1], "failureType": "", "target": "", "details": ""},
    }


def _error(status, code, message):
    return Reply(status, {"requestId": str(uuid.uuid4()), "errorCode": code, "message": message})


class Fabric(StandIn):
    """A state is a status, the fields of a job instance, or a whole Reply."""

    def __init__(self):
        super().__init__()
        self.url = f"{self.origin}/v1"
        self.retry_after = 0
        """The real service says 60."""
        self.pages_activities = False

    def environment(self):
        return {"GSS_FABRIC_API_URL": self.url, "GSS_SPARK_FLOW_FABRIC_TOKEN": self.accept("fabric-token-for-tests")}

    def start_run(self, item, parameters=None, job_type="Pipeline", invoke_type="Manual"):
        run = Run(str(uuid.uuid4()), parameters or {}, ["NotStarted", "InProgress", "Completed"])
        run.item, run.job_type, run.invoke_type = item, job_type, invoke_type
        run.started, run.activities = datetime.now(UTC), []
        return self.add_run(run)

    def handle(self, request):
        if not self.is_authorised(request):
            return _error(401, "TokenExpired", "Access token has expired, resubmit with a new access token")
        line = f"{request.method} {request.path}"
        if match := re.fullmatch(r"(\w+) /v1/workspaces/[^/]+/items/([^/]+)/jobs/instances", line):
            return self._launch(request, match[2]) if match[1] == "POST" else self._list(request, match[2])
        for route, action in (
            (r"GET /v1/workspaces/[^/]+/items/[^/]+/jobs/instances/([^/]+)", self._poll),
            (r"POST /v1/workspaces/[^/]+/items/[^/]+/jobs/instances/([^/]+)/cancel", self._cancel),
            (r"POST /v1/workspaces/[^/]+/datapipelines/pipelineruns/([^/]+)/queryactivityruns", self._activities),
        ):
            if (match := re.fullmatch(route, line)) and (run := self.find_run(match[1])):
                return action(request, run)
        return _error(404, "ItemNotFound", "The requested item was not found")

    def _launch(self, request, item):
        job_type = request.query.get("jobType")
        if job_type not in ("Pipeline", "RunNotebook"):
            return _error(400, "InvalidJobType", "The job type is invalid")
        if request.headers.get("Content-Type") != "application/json" or set(request.json) - {"executionData"}:
            return _error(400, "InvalidInput", "The request has an invalid input")
        parameters = request.json.get("executionData", {}).get("parameters", {})
        if job_type == "RunNotebook" and not all(map(_is_typed, parameters.values())):
            return _error(400, "InvalidInput", "A notebook parameter needs a type and a value")
        run = self.start_run(item, parameters, job_type)
        return Reply(202, None, {"Location": f"{self.origin}{request.path}/{run.id}", "Retry-After": self.retry_after})

    def _poll(self, request, run):
        state = run.poll()
        return state if isinstance(state, Reply) else Reply(200, _instance(run, state))

    def _cancel(self, request, run):
        run.cancel_requests += 1
        if _instance(run, run.states[0])["status"] in _FINAL:
            return _error(400, "JobAlreadyCompleted", "The job has already completed")
        if run.heeds_cancel:
            run.states = ["InProgress", {"status": "Cancelled", "endTimeUtc": None}]
        location = self.origin + request.path.removesuffix("/cancel")
        return Reply(202, None, {"Location": location, "Retry-After": 60})

    def _list(self, request, item):
        token = request.query.get("continuationToken", "+0==")
        if not re.fullmatch(r"\+\d+==", token):
            return _error(400, "InvalidContinuationToken", "The token was encoded twice, or not at all")
        runs, first = [run for run in self.runs if run.item == item], int(token[1:-2])
        page = {"value": [_instance(run, run.states[0]) for run in runs[first : first + _PAGE]]}
        if first + _PAGE < len(runs):
            token = quote(f"+{first + _PAGE}==")
            uri = f"{self.origin}{request.path}?continuationToken={token}"
            page |= {"continuationToken": token, "continuationUri": uri}
        return Reply(200, page)

    def _activities(self, request, run):
        query = request.json
        dates = [query.get(name, "") for name in ("lastUpdatedAfter", "lastUpdatedBefore")]
        if "filters" not in query or not all(date.endswith("Z") for date in dates):
            return _error(400, "InvalidInput", "filters and both dates are required")
        first, last = map(datetime.fromisoformat, dates)
        found = run.activities if first <= run.started <= last else []
        if not self.pages_activities:
            return Reply(200, found)
        index = int(query.get("continuationToken", 0))
        more = {"continuationToken": str(index + 1)} if index + 1 < len(found) else {}
        return Reply(200, {"value": found[index : index + 1], **more})


def _is_typed(value):
    return isinstance(value, dict) and type(value.get("value")) is _NOTEBOOK_TYPES.get(value.get("type"))


def _instance(run, state):
    fields = state if isinstance(state, dict) else {"status": state if isinstance(state, str) else _ACTIVE[0]}
    # UTC with no zone, and seven digits.
    started = f"{run.started:%Y-%m-%dT%H:%M:%S.%f}7"
    return {
        "id": run.id,
        "itemId": run.item,
        "jobType": run.job_type,
        "invokeType": run.invoke_type,
        "failureReason": None,
        "startTimeUtc": started,
        "endTimeUtc": started if fields["status"] in _FINAL else None,
        **fields,
    }
