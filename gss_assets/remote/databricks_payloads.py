"""Turns layered parameters into a Databricks request: an existing job's run, or a one-off run of a notebook."""

from collections.abc import Mapping
from typing import Any

from gss_assets.errors import InputError
from gss_assets.metadata.stored_specs import json_value
from gss_assets.model.pipeline import Compute

JOBS = "/api/2.1/jobs"
_JOB_KEYS = ("databricks_job_id", "job_id")
_INFRASTRUCTURE = (*_JOB_KEYS, "existing_cluster_id", "new_cluster", "libraries", "timeout_seconds")


def build_run_request(
    layered: Mapping[str, Any],
    *,
    run_name: str,
    notebook_path: str | None,
    compute: Compute | None = None,
    job_parameters: bool = False,
) -> tuple[str, dict[str, Any]]:
    """The path and the payload. Infrastructure in the parameters wins over the compute's."""
    given = {name: layered[name] for name in _INFRASTRUCTURE if layered.get(name) not in (None, "")}
    texts = {
        name: "" if value is None else str(value) for name, value in layered.items() if name not in _INFRASTRUCTURE
    }
    if job_key := next((name for name in _JOB_KEYS if name in given), None):
        field = "job_parameters" if job_parameters else "notebook_params"
        return f"{JOBS}/run-now", {"job_id": _whole_number(given, job_key), field: texts}
    if not notebook_path:
        raise InputError("It names no notebook and no job. Set databricks_path, or job_id in its parameters.")
    cluster = _cluster(given, compute)
    if cluster is None and texts.pop("serverless", "").lower() != "true":
        raise InputError(
            "It says nowhere what to run on. Put job_id, existing_cluster_id, new_cluster or `serverless: true` "
            "in its parameters, or set execution_compute_key."
        )
    notebook = {"notebook_path": notebook_path, "base_parameters": texts}
    task = {"task_key": "run_notebook", "notebook_task": notebook, **(cluster or {}), **_retries(compute)}
    if libraries := _parse_structure(given, "libraries", list) or list(compute.libraries if compute else ()):
        if not cluster:
            raise InputError("A serverless notebook takes no `libraries`. Declare them in the notebook's environment.")
        task["libraries"] = libraries
    timeout = _whole_number(given, "timeout_seconds") or (compute.timeout_seconds if compute else None)
    limit = {"timeout_seconds": timeout} if timeout else {}
    return f"{JOBS}/runs/submit", {"run_name": run_name, "tasks": [task], **limit}


def _cluster(given: Mapping[str, Any], compute: Compute | None) -> dict[str, Any] | None:
    """The task's cluster field: empty for serverless compute, None when nothing names any compute."""
    if "existing_cluster_id" in given:
        return {"existing_cluster_id": str(given["existing_cluster_id"])}
    if spec := _parse_structure(given, "new_cluster", dict):
        return {"new_cluster": spec}
    if compute is None:
        return None
    if compute.type == "serverless":
        return {}
    if compute.type == "existing_cluster" and compute.existing_cluster_id:
        return {"existing_cluster_id": compute.existing_cluster_id}
    if compute.type == "job_cluster" and compute.cluster_spec:
        policy = {"policy_id": compute.policy_id} if compute.policy_id else {}
        return {"new_cluster": {**compute.cluster_spec, **policy}}
    raise InputError(
        f"Compute {compute.key!r}, of type {compute.type}, cannot run a notebook. Use existing_cluster with "
        "existing_cluster_id, job_cluster with cluster_spec_json, or serverless."
    )


def _retries(compute: Compute | None) -> dict[str, int]:
    names = ("max_retries", "min_retry_interval_millis")
    return {name: value for name in names if (value := getattr(compute, name, None)) is not None}


def _whole_number(given: Mapping[str, Any], name: str) -> int | None:
    if name not in given:
        return None
    if not str(given[name]).strip().isdecimal():
        raise InputError(f"{name} is {given[name]!r}. Set it to a whole number.")
    return int(given[name])


def _parse_structure(given: Mapping[str, Any], name: str, kind: type) -> Any:
    """A list or an object, which `--param` gives as JSON text."""
    value = json_value(given[name], name) if isinstance(given.get(name), str) else given.get(name)
    if value is not None and not isinstance(value, kind):
        raise InputError(f"{name} is {value!r}. Set it to a JSON {'list' if kind is list else 'object'}.")
    return value
