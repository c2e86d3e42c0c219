"""Launching jobs as Dagster's run launcher does: on the job's own executor."""

import dagster as dg

from gss_assets.orchestration import internals, tags
from gss_assets.orchestration.location import build_definitions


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
