"""A stand-in for a Databricks workspace: the Jobs API 2.1 and its OAuth endpoint."""

import base64
import json
import uuid

from gss_assets_tests.support.stand_in import Reply, Run, StandIn

LAUNCH = r"POST .*/jobs/(run-now|runs/submit)"
POLL = r"GET .*/runs/get\?"
CLIENT_ID, CLIENT_SECRET = "databricks-client", "databricks-secret-for-tests"
_FINAL = ("TERMINATED", "SKIPPED", "INTERNAL_ERROR")
_TASK_IDS_FROM = 1_000_000


def ended(result, message="", *, cycle="TERMINATED", code=None, kind="CLIENT_ERROR"):
    state = {"life_cycle_state": cycle, "state_message": message, **({"result_state": result} if result else {})}
    details = {"status": {"state": "TERMINATED", "termination_details": {"code": code, "type": kind}}} if code else {}
    return {"state": state, **details}


SUCCESS = ended("SUCCESS", code="SUCCESS", kind="SUCCESS")


def _invalid(message):
    return Reply(400, {"error_code": "INVALID_PARAMETER_VALUE", "message": message})


class Databricks(StandIn):
    """A state is a life cycle state, or the fields of a run."""

    def __init__(self):
        super().__init__()
        self.url = self.origin
        self.jobs_with_parameters = set()
        self.token_seconds = 3600
        self.runs_one_at_a_time = False

    def environment(self):
        return {"GSS_SPARK_FLOW_DATABRICKS_TOKEN": self.accept("databricks-token-for-tests")}

    def handle(self, request):
        line = f"{request.method} {request.path}"
        if line == "POST /oidc/v1/token":
            return self._issue_token(request)
        if not self.is_authorised(request):
            return Reply(403, {"error_code": 403, "message": "Invalid access token."})
        action = {
            "POST /api/2.1/jobs/run-now": self._run_now,
            "POST /api/2.1/jobs/runs/submit": self._submit,
            "GET /api/2.1/jobs/runs/get": self._poll,
            "GET /api/2.1/jobs/runs/get-output": self._output,
            "POST /api/2.1/jobs/runs/cancel": self._cancel,
        }.get(line)
        return action(request) if action else Reply(404, b"<html>Not found</html>")

    def _issue_token(self, request):
        basic = "Basic " + base64.b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode()
        if request.headers.get("Authorization") != basic:
            return Reply(401, {"error": "invalid_client", "error_description": "Client authentication failed"})
        if request.form != {"grant_type": "client_credentials", "scope": "all-apis"}:
            return Reply(400, {"error": "invalid_request"})
        token = self.accept(f"oauth-{uuid.uuid4()}", self.token_seconds)
        return Reply(200, {"access_token": token, "token_type": "Bearer", "expires_in": self.token_seconds})

    def _run_now(self, request):
        body = request.json
        if type(body.get("job_id")) is not int:
            return _invalid("job_id must be an integer.")
        if "notebook_params" in body and ("job_parameters" in body or body["job_id"] in self.jobs_with_parameters):
            return _invalid("Cannot use legacy parameters (notebook_params) because the job has job parameters.")
        if len(json.dumps(body.get("notebook_params", {}))) > 10_000:
            return _invalid("The JSON representation of notebook_params cannot exceed 10,000 bytes.")
        return self._launch(body, body.get("job_parameters") or body.get("notebook_params", {}))

    def _submit(self, request):
        (task,) = request.json["tasks"]
        if not task["task_key"] or not task["notebook_task"]["notebook_path"].startswith("/"):
            return _invalid("A task needs a key and an absolute notebook path.")
        if "existing_cluster_id" in task and "new_cluster" in task:
            return _invalid("Only one of existing_cluster_id and new_cluster may be given.")
        return self._launch(request.json, task["notebook_task"].get("base_parameters", {}))

    def _launch(self, body, parameters):
        token = body.get("idempotency_token")
        if token is not None and len(token) > 64:
            return _invalid("idempotency_token must have at most 64 characters.")
        if not all(isinstance(value, str) for value in parameters.values()):
            return _invalid("Parameters must be strings.")
        run = next((run for run in self.runs if token and run.body.get("idempotency_token") == token), None)
        if run is None:
            run = Run(7 + len(self.runs), parameters, ["PENDING", "RUNNING", SUCCESS])
            run.body, run.error = body, None
            if self.runs_one_at_a_time and any(not _fields(other.states[0])["end_time"] for other in self.runs):
                skipped = [ended("MAXIMUM_CONCURRENT_RUNS_REACHED", cycle="SKIPPED")]
                run.states = ["QUEUED", *run.states] if body.get("queue") == {"enabled": True} else skipped
            self.add_run(run)
        return Reply(200, {"run_id": run.id, **({"number_in_job": run.id} if "job_id" in body else {})})

    def _poll(self, request):
        if (run := self.find_run(request.query.get("run_id"))) is None:
            return _invalid(f"Run {request.query.get('run_id')} does not exist.")
        fields = _fields(run.poll())
        task = {"run_id": _TASK_IDS_FROM + run.id, "task_key": "run_notebook", "attempt_number": 0, **fields}
        page = f"{self.origin}/?o=1#job/1/run/{run.id}"
        return Reply(200, {"run_id": run.id, "run_page_url": page, "tasks": [task], **fields})

    def _output(self, request):
        if (run := self.find_run(int(request.query["run_id"]) - _TASK_IDS_FROM)) is None:
            return _invalid("Retrieving the output of runs with multiple tasks is not supported.")
        return Reply(200, {"error": run.error, "error_trace": "Traceback"} if run.error else {"notebook_output": {}})

    def _cancel(self, request):
        run_id = request.json.get("run_id")
        if type(run_id) is not int or (run := self.find_run(run_id)) is None:
            return _invalid(f"Run {run_id} does not exist.")
        run.cancel_requests += 1
        if run.heeds_cancel and not _fields(run.states[0])["end_time"]:
            run.states = ["TERMINATING", ended("CANCELED", "Run cancelled by user", code="USER_CANCELED")]
        return Reply(200, {})


def _fields(state):
    fields = state if isinstance(state, dict) else {"state": {"life_cycle_state": state, "state_message": ""}}
    is_over = fields.get("state", {}).get("life_cycle_state", "TERMINATED") in _FINAL
    return {"end_time": 1_776_254_400_000 if is_over else 0, **fields}
