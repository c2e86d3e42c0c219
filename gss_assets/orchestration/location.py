"""Puts the code location together."""

from dataclasses import replace
from typing import Any

import dagster as dg

from gss_assets import settings
from gss_assets.environment import Environment
from gss_assets.orchestration import internals
from gss_assets.orchestration.assets import build_assets, build_specs
from gss_assets.orchestration.audit_job import audit_schedule, gss_audit
from gss_assets.orchestration.automation import automation_sensors
from gss_assets.orchestration.deployment import ENVIRONMENT, Deployment
from gss_assets.orchestration.executor import configured_executor
from gss_assets.orchestration.group_jobs import build_group_jobs
from gss_assets.orchestration.io_managers import IO_MANAGERS
from gss_assets.orchestration.io_managers.one_lake import in_one_lake
from gss_assets.orchestration.maintenance_job import gss_maintain, maintenance_schedule
from gss_assets.orchestration.operator_jobs import gss_list_locks, gss_release_lock, gss_set_watermark
from gss_assets.orchestration.remote_resources import DatabricksResource, FabricResource
from gss_assets.orchestration.report_job import gss_report
from gss_assets.orchestration.run_options import RUN_OPTIONS, RunOptions
from gss_assets.orchestration.schedules import build_trigger
from gss_assets.orchestration.sensors import build_sensors
from gss_assets.orchestration.spec_hook import SpecHook, apply_hook
from gss_assets.orchestration.undo_job import gss_undo
from gss_assets.orchestration.verification import verification_definitions


def build_definitions(
    *, get_asset_spec: SpecHook | None = None, set_executor: bool = True, **resources: Any
) -> dg.Definitions:
    """The definitions for the metadata that the environment names. Other keywords replace or add resources.

    `get_asset_spec(spec, node)` returns the spec to use for each node. Without `set_executor`, the definitions that
    these are merged with choose the executor.

    The metadata is read when the code location loads. Every process of a run then sees that same version.

    Example:
        defs = dagster.Definitions.merge(build_definitions(), dagster.Definitions(assets=[my_asset]))
    """
    settings.load_defaults()
    environment = Environment.from_settings()
    state = internals.pinned("gss_assets", lambda: Deployment.read(environment).to_json())
    return definitions_of(
        Deployment.from_json(environment, state), resources, get_asset_spec, set_executor=set_executor
    )


def definitions_of(
    deployment: Deployment,
    resources: dict[str, Any] | None = None,
    hook: SpecHook | None = None,
    *,
    set_executor: bool = True,
) -> dg.Definitions:
    given = resources or {}
    environment, resources = in_one_lake(deployment.environment, default_resources(deployment) | given)
    deployment = replace(deployment, environment=environment)
    specs = build_specs(deployment)
    if hook:
        deployment, specs = apply_hook(deployment, specs, hook)
    jobs = build_group_jobs(deployment)
    active = [row for row in deployment.estate.schedules if row.active]
    triggers = [build_trigger(deployment, row, jobs.get(row.group)) for row in active]
    triggers += [
        audit_schedule(deployment),
        maintenance_schedule(),
        *build_sensors(deployment),
        *automation_sensors(deployment),
    ]
    generated = dg.Definitions(
        assets=build_assets(deployment, specs),
        jobs=[
            *jobs.values(),
            gss_audit,
            gss_release_lock,
            gss_list_locks,
            gss_set_watermark,
            gss_undo,
            gss_report,
            gss_maintain,
        ],
        schedules=[trigger for trigger in triggers if isinstance(trigger, dg.ScheduleDefinition)],
        sensors=[trigger for trigger in triggers if isinstance(trigger, dg.SensorDefinition)],
        resources=resources | {ENVIRONMENT: given.get(ENVIRONMENT, environment)},
        executor=configured_executor() if set_executor else None,
    )
    return dg.Definitions.merge(generated, verification_definitions(deployment))


def default_resources(deployment: Deployment) -> dict[str, Any]:
    resources = {RUN_OPTIONS: RunOptions.blank(), "fabric": FabricResource(), "databricks": DatabricksResource()}
    if any(node.engine == "spark" for node in deployment.estate.nodes.values()):
        from gss_assets.orchestration.spark_resource import SparkResource

        resources["pyspark"] = SparkResource()
    return resources | {ENVIRONMENT: deployment.environment} | {key: kind() for key, kind in IO_MANAGERS.items()}
