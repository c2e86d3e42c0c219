"""Daily partitions, for an estate that declares a `calendar`."""

import time
from collections.abc import Iterable
from datetime import date, datetime
from functools import lru_cache

import dagster as dg

from gss_assets import settings
from gss_assets.errors import GssError
from gss_assets.metadata import executions
from gss_assets.model.clock import now
from gss_assets.model.estate import Estate, Node
from gss_assets.model.names import NodeKey
from gss_assets.orchestration import internals, shown_status, tags
from gss_assets.orchestration.deployment import Deployment
from gss_assets.planning.dates import is_per_day
from gss_assets.redaction import redact
from gss_assets.settings import current_settings

# Dagster gives a sensor a minute. The next tick goes on where this one stopped.
_SENSOR_SECONDS = 30
_GONE = "The lake no longer has this snapshot. Materialize the partition to load it again."


def is_partitioned(estate: Estate, node: Node) -> bool:
    return estate.calendar is not None and is_per_day(estate, node)


def partitions_of(estate: Estate, node: Node) -> dg.DailyPartitionsDefinition | None:
    if estate.calendar is None or not is_per_day(estate, node):
        return None
    return _days_from(estate.calendar.start, current_settings().timezone.key)


@lru_cache(maxsize=4)
def _days_from(start: date, zone: str) -> dg.DailyPartitionsDefinition:
    # Without the offset, today would not be a partition until it had ended.
    return dg.DailyPartitionsDefinition(start_date=start.isoformat(), timezone=zone, end_offset=1)


def date_tags(estate: Estate, nodes: Iterable[NodeKey], day: date) -> dict[str, str]:
    """The tags of a run of these nodes for that day."""
    fills = any(is_partitioned(estate, estate.nodes[key]) for key in nodes) and on_calendar(estate, day)
    return {tags.DATE: day.isoformat()} | ({tags.PARTITION: day.isoformat()} if fills else {})


def on_calendar(estate: Estate, day: date) -> bool:
    return estate.calendar is not None and estate.calendar.start <= day <= settings.today()


def start_of(day: date) -> datetime:
    return min(datetime.combine(day, datetime.min.time(), current_settings().timezone), now())


def partition_sensors(deployment: Deployment) -> list[dg.SensorDefinition]:
    estate = deployment.estate
    nodes = [node for node in estate.nodes.values() if is_partitioned(estate, node)]

    @dg.sensor(minimum_interval_seconds=60, default_status=dg.DefaultSensorStatus.RUNNING)
    def gss_stored_days(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        """Fills the partitions of days that were loaded before the calendar was declared, or outside Dagster."""
        held = deployment.environment.store.history(estate, [node.key for node in nodes]).holders
        position, deadline, filled = int(context.cursor or 0), time.monotonic() + _SENSOR_SECONDS, 0
        while position < len(nodes) and time.monotonic() < deadline:
            node, position = nodes[position], position + 1
            try:
                filled += 0 if node.key in held else _show_stored_days(deployment, context.instance, node)
            except GssError as error:
                context.log.warning(redact(f"{node.key}: {error}"))
        context.update_cursor(str(position if position < len(nodes) else 0))
        return dg.SkipReason(f"Filled {filled} partition(s).")

    return [gss_stored_days] if nodes else []


def _show_stored_days(deployment: Deployment, instance: dg.DagsterInstance, node: Node) -> int:
    asset_key, stored = deployment.asset_keys[node.key], _stored_days(deployment, node)
    shown = instance.get_materialized_partitions(asset_key)
    for key in sorted(shown - {day.isoformat() for day in stored}) if node.load else ():
        # Dagster cannot empty one partition, so this is said on it instead.
        its_own = dg.AssetRecordsFilter(asset_key, asset_partitions=[key])
        said = instance.fetch_observations(its_own, limit=1).records
        if not (said and said[0].asset_observation and said[0].asset_observation.description == _GONE):
            instance.report_runless_asset_event(dg.AssetObservation(asset_key, _GONE, partition=key))
    missing = [day for day in sorted(stored) if day.isoformat() not in shown and on_calendar(deployment.estate, day)]
    present = shown_status.last_present(instance, asset_key) if missing else None
    for day in missing:
        rows = {} if stored[day] is None else {tags.ROW_COUNT: stored[day]}
        facts = {"snapshot_date": day.isoformat(), shown_status.OTHER_DATE: True, **rows}
        event = dg.AssetMaterialization(asset_key, "Already loaded. Dated by its day.", facts, day.isoformat())
        internals.report_past_materialization(instance, event, start_of(day))
    if present:
        shown_status.restate(instance, present)
    for check in node.load.checks if node.load and missing else ():
        shown_status.restate_check(instance, None, dg.AssetCheckKey(asset_key, check.label))
    return len(missing)


def _stored_days(deployment: Deployment, node: Node) -> dict[date, int | None]:
    """With their rows. Of a remote job's table, only the ledger tells."""
    if node.load is None:
        with deployment.environment.store.read() as db:
            return dict.fromkeys(executions.days_loaded(db, node.key))
    table = deployment.environment.lake.find(node.load.target)
    return {day: table.count(day) for day in table.snapshot_dates()} if table else {}
