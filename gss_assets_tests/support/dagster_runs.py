"""Launching jobs as Dagster's run launcher does: on the job's own executor."""

import dagster as dg
from dagster._core.definitions.job_base import InMemoryJob
from dagster._core.execution.api import create_execution_plan, execute_run_iterator

from gss_assets.orchestration import internals, tags
from gss_assets.orchestration.location import build_definitions
from gss_assets.orchestration.run_options import run_config


def launch(instance, job, run_config=None, *, run_tags=None, selection=None):
    """Returns the finished run and its events. `job` is a definition, or the name of a generated job."""
    if isinstance(job, str):
        job = build_definitions().resolve_job_def(job)
    subset = selection and frozenset(selection)
    run_id, events = internals.stream_run(
        job, instance, run_config or {}, {tags.FROM_TERMINAL: "true"} | (run_tags or {}), subset
    )
    events = list(events)
    return instance.get_run_by_id(run_id), events


def launch_request(instance, job, request):
    return launch(instance, job, request.run_config, run_tags=dict(request.tags), selection=request.asset_selection)


def evaluate_sensor(instance, name, **context):
    defs = build_definitions()
    return defs.resolve_sensor_def(name).evaluate_tick(dg.build_sensor_context(instance, definitions=defs, **context))


def launch_in_ui(instance, job, *, run_tags=None, parent=None, steps=None, **options):
    """As the Launchpad does, or with `parent` and `steps` as a re-execution does. Returns the finished run."""
    job = build_definitions().resolve_job_def(job)
    config = run_config(**options) if parent is None else parent.run_config
    plan = create_execution_plan(job, config, step_keys_to_execute=steps)
    lineage = {"root_run_id": parent.run_id, "parent_run_id": parent.run_id} if parent else {}
    run = instance.create_run_for_job(job, plan, run_config=config, tags=parent.tags if parent else run_tags, **lineage)
    list(execute_run_iterator(InMemoryJob(job), run, instance))
    return instance.get_run_by_id(run.run_id)
