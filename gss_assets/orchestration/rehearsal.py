"""Finds out whether the thread executor works on the installed Dagster, by running a small job on it."""

import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import dagster as dg

from gss_assets.orchestration import internals

# It runs in a process of its own, which can be killed if it hangs.
_PROGRAM = f"from {__package__} import executor, rehearsal; rehearsal.rehearse(executor.thread_executor)"
_PATIENCE_SECONDS = 60


def obstacle_to_threads(instance: dg.DagsterInstance) -> str | None:
    """Why steps cannot run on threads, or None. The instance's folder remembers a version that has passed."""
    if internals.MISSING_IMPORT or dg.__version__ in internals.TESTED_VERSIONS or _pass_mark(instance).exists():
        return internals.MISSING_IMPORT
    try:
        subprocess.run(
            [sys.executable, "-c", _PROGRAM], capture_output=True, text=True, check=True, timeout=_PATIENCE_SECONDS
        )
    except subprocess.TimeoutExpired:
        return "a trial run on threads did not end"
    except subprocess.CalledProcessError as error:
        return "a trial run on threads failed: " + str(error.stderr).strip().rpartition("\n")[2]
    with suppress(OSError):  # a read-only folder costs only another rehearsal
        _pass_mark(instance).touch()
    return None


def _pass_mark(instance: dg.DagsterInstance) -> Path:
    return Path(instance.root_directory, f"gss-threads-{dg.__version__}")


def rehearse(executor: dg.ExecutorDefinition) -> None:
    """Exit with an error unless a failed step is retried, stops an ordinary child and lets a judging child start."""
    attempts = []

    def step(name: str, **options: Any) -> Any:
        def body(context: dg.AssetExecutionContext) -> None:
            attempts.append((name, context.retry_number, threading.current_thread().name))
            if name == "parent":
                raise dg.RetryRequested(max_retries=1)

        return dg.asset(name=name, **options)(body)

    judge = step("judge", deps=["parent"], op_tags={internals.JUDGES_PARENTS_TAG: "true"})
    assets = [step("parent"), step("child", deps=["parent"]), judge]
    job = dg.Definitions(assets, jobs=[dg.define_asset_job("trial")], executor=executor).resolve_job_def("trial")
    with dg.instance_for_test() as instance:
        _pass_mark(instance).touch()  # or this run would ask for a rehearsal too
        *_, last = internals.stream_run(job, instance, {}, {}, None)[1]
    expected = [("parent", 0, "parent"), ("parent", 1, "parent"), ("judge", 0, "judge")]
    if attempts != expected or "Steps failed" not in str(last.message):
        sys.exit(f"it made {len(attempts)} of {len(expected)} attempts and ended with {last.message!r}")
