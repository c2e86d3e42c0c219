"""What Dagster's UI makes of an instance, by the rules of its own pages."""

import dagster as dg
from dagster._core.storage.partition_status_cache import get_and_update_asset_status_cache_value

from gss_assets.orchestration.location import build_definitions


def red(instance):
    """The names of the assets that the graph paints red."""
    names = set()
    for key in instance.all_asset_keys():
        planned = instance.get_latest_planned_materialization_info(key)
        record = planned and instance.get_run_record_by_id(planned.run_id)
        if record and record.dagster_run.is_failure:
            last = instance.get_latest_materialization_event(key)
            if not (last and (last.run_id == planned.run_id or last.timestamp > record.end_time)):
                names.add(key.path[-1])
    return names


def partitions(instance, *path):
    """The days that the partition view shows as materialized, and those that it shows as failed."""
    key = dg.AssetKey(path)
    days = build_definitions().resolve_assets_def(key).partitions_def
    status = get_and_update_asset_status_cache_value(instance, key, days)
    subsets = status.deserialize_materialized_partition_subsets(days), status.deserialize_failed_partition_subsets(days)
    return [sorted(subset.get_partition_keys()) for subset in subsets]


def check(instance, name, *path):
    """The check's newest evaluation; None if its newest run only planned it."""
    key = dg.AssetCheckKey(dg.AssetKey(path), name)
    record = instance.event_log_storage.get_latest_asset_check_execution_by_key([key])[key]
    return None if record.status.value == "PLANNED" else record.evaluation


def log(instance, run):
    """All the text of a run's page."""
    return "\n".join(f"{entry.user_message} {entry.dagster_event or ''}" for entry in instance.all_logs(run.run_id))
