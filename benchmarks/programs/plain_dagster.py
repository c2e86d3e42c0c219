"""ASSETS plain assets on Dagster's default executor. With WORKSPACE, each waits for a Databricks job, on forkserver."""

import os
import time

import dagster as dg
import requests
from timing import say

COUNT, WORKSPACE = int(os.environ["ASSETS"]), os.environ.get("WORKSPACE")


def work() -> None:
    if WORKSPACE:
        api, session = f"{WORKSPACE}/api/2.1/jobs", requests.Session()
        session.headers["Authorization"] = f"Bearer {os.environ['GSS_SPARK_FLOW_DATABRICKS_TOKEN']}"
        run = {"run_id": session.post(f"{api}/run-now", json={"job_id": 1}, timeout=60).json()["run_id"]}
        while "result_state" not in session.get(f"{api}/runs/get", params=run, timeout=60).json()["state"]:
            time.sleep(1)


def job() -> dg.JobDefinition:
    assets = [dg.asset(name=f"a{n}")(work) for n in range(COUNT)]
    return dg.Definitions(assets, jobs=[dg.define_asset_job("all")]).resolve_job_def("all")


if __name__ == "__main__":
    forkserver = {"max_concurrent": COUNT, "start_method": {"forkserver": {"preload_modules": ["dagster", "requests"]}}}
    config = {"execution": {"config": {"multiprocess": forkserver}}} if WORKSPACE else {}
    with dg.instance_for_test({"telemetry": {"enabled": False}}) as instance:
        run_id = dg.execute_job(dg.reconstructable(job), instance, config, raise_on_error=True).run_id
        say(materialized=instance.get_run_stats(run_id).materializations)
