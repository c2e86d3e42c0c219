"""A Dagster schedule for each active schedule row; a sensor where five-field cron cannot say it."""

from datetime import UTC, datetime
from typing import Any

import dagster as dg

from gss_assets.errors import InputError
from gss_assets.lifecycle.attempt import skip_if_fresh
from gss_assets.lifecycle.work import WorkOrder
from gss_assets.metadata import executions, ledger
from gss_assets.metadata.schedule_edits import last_edit
from gss_assets.model.clock import now, zone_named
from gss_assets.model.cron import parse_cron
from gss_assets.model.estate import Schedule
from gss_assets.model.request import LoadRequest
from gss_assets.orchestration import tags
from gss_assets.orchestration.deployment import Deployment
from gss_assets.orchestration.partitions import date_tags
from gss_assets.orchestration.run_options import run_config
from gss_assets.planning.verdicts import spared_as_fresh


def build_trigger(deployment: Deployment, row: Schedule, job: Any) -> dg.ScheduleDefinition | dg.SensorDefinition:
    name, running = deployment.schedule_names[row.name], deployment.starts_by_itself(owned=row.owned)
    sensor_status = dg.DefaultSensorStatus.RUNNING if running else dg.DefaultSensorStatus.STOPPED
    try:
        cron, zone = parse_cron(row.cron), zone_named(row.timezone)
        if job is None:
            raise InputError(f"Group {row.group!r} has no active target. Add one, or switch the schedule off.")
    except InputError as error:
        return _broken(name, f"Broken: schedule {row.name!r} cannot run. {error}", sensor_status)
    description = f"Quartz `{row.cron}` in {zone.key}."

    def on_schedule(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        # Our own reading of the tick, so that the two copies of a repeated hour are the same tick.
        tick = cron.last_until(context.scheduled_execution_time, zone)
        return _launch(deployment, row, tick or context.scheduled_execution_time, context.instance)

    def on_sensor(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        moment = now()
        # Ticks from before the sensor was switched on are not owed.
        since = max(float(context.cursor or 0), context.last_sensor_start_time or 0) or moment.timestamp()
        tick = cron.last_until(moment, zone)
        context.update_cursor(str(moment.timestamp()))
        if tick is not None and tick.timestamp() > since:
            return _launch(deployment, row, tick, context.instance)
        upcoming = cron.next_after(moment, zone)
        return dg.SkipReason(f"The next tick is at {upcoming.astimezone(zone)}." if upcoming else "No tick is left.")

    if (unix := cron.as_unix()) is None:
        return dg.SensorDefinition(
            name,
            evaluation_fn=on_sensor,
            job=job,
            minimum_interval_seconds=5 if len(cron.seconds) > 1 else 15,
            description=description,
            default_status=sensor_status,
        )
    return dg.ScheduleDefinition(
        name,
        execution_fn=on_schedule,
        job=job,
        cron_schedule=unix,
        execution_timezone=zone.key,
        description=description,
        default_status=dg.DefaultScheduleStatus.RUNNING if running else dg.DefaultScheduleStatus.STOPPED,
    )


def _broken(name: str, problem: str, status: dg.DefaultSensorStatus) -> dg.SensorDefinition:
    def complain() -> None:
        raise dg.Failure(problem)

    return dg.SensorDefinition(
        name, evaluation_fn=complain, minimum_interval_seconds=3600, description=problem, default_status=status
    )


def _launch(
    deployment: Deployment, row: Schedule, tick: datetime, instance: dg.DagsterInstance
) -> dg.RunRequest | dg.SkipReason:
    # The tag outlives edits to the expression, even one that turns the schedule into a sensor.
    tick_id = f"{row.name}@{tick.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
    launched = instance.get_runs(dg.RunsFilter(tags={tags.TICK: tick_id}))
    # A run that the daemon created and died before submitting is one that it picks up again.
    if any(run.status != dg.DagsterRunStatus.NOT_STARTED for run in launched):
        return dg.SkipReason(f"Tick {tick_id} has already run.")
    estate, store, nodes = deployment.estate, deployment.environment.store, deployment.plans[row.group]
    zone = zone_named(row.timezone)
    with store.read() as db:
        edited = last_edit(db, row.name)
    # Dagster makes up the newest tick that it missed, and counts those that the schedule did not have at the time.
    if edited and tick == parse_cron(row.cron).last_until(edited, zone):
        return dg.SkipReason(f"Tick {tick_id} is from before the schedule was last edited.")
    request = LoadRequest(tick.astimezone(zone).date())
    spared = spared_as_fresh(estate, store.history(estate, nodes), nodes, request, now())
    if len(spared) == len(nodes):
        execution = deployment.execution(ledger.new_id(), request, row.group, "schedule", row.name)
        with store.write() as db:
            executions.begin(db, execution, [])
            skip_if_fresh(db, execution, [WorkOrder(estate, estate.nodes[key], request) for key in nodes])
        return dg.SkipReason("Every dataset is fresh.")
    due = [deployment.asset_keys[key] for key in nodes if key not in spared]
    return dg.RunRequest(
        run_key=tick_id,
        run_config=run_config(snapshot_date=request.snapshot_date.isoformat()),
        tags={tags.TICK: tick_id} | date_tags(estate, set(nodes) - spared, request.snapshot_date),
        asset_selection=due if spared else None,
    )
