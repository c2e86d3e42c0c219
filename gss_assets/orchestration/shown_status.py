"""Keeps what the UI shows of an asset true to that asset's own history.

Dagster judges an asset, and its checks, by the last run that planned them. A run plans every asset of its job, also
those that it then skips or leaves out, so each such step hands its asset back to the attempt that really came last.
"""

from datetime import UTC, datetime

import dagster as dg

from gss_assets.metadata.executions import LastStep
from gss_assets.model.outcome import GOOD_STATUSES
from gss_assets.orchestration import internals

OTHER_DATE = "loaded_for_other_date"
"""The metadata entry of a materialization that says nothing of the present."""
_FIRST_RUN = "evaluated_in_run"
_EVENTS_SEARCHED = 50


def hand_back(
    instance: dg.DagsterInstance, asset_key: dg.AssetKey, partition: str | None, last: LastStep | None
) -> None:
    """Let the asset be red only if `last`, its last attempt, failed."""
    is_open = last is not None and last.status not in GOOD_STATUSES and instance.has_run(last.execution_id)
    internals.attribute_asset(instance, asset_key, partition, last.execution_id if last and is_open else None)


def restate_check(instance: dg.DagsterInstance, run: dg.DagsterRun | None, key: dg.AssetCheckKey) -> None:
    """Give a check that this run planned and did not evaluate its last real result."""
    if (last := internals.last_evaluation(instance, key)) is None:
        if run:
            internals.report_check(instance, None, key, None)
        return
    run_id, evaluation = last
    origin = {_FIRST_RUN: dg.MetadataValue.dagster_run(run_id)} if run_id else {}
    internals.report_check(instance, run, key, evaluation.with_metadata(origin | dict(evaluation.metadata)))


def last_present(instance: dg.DagsterInstance, asset_key: dg.AssetKey) -> dg.EventLogEntry | None:
    """The asset's newest materialization that was a load for the present."""
    for record in instance.fetch_materializations(asset_key, limit=_EVENTS_SEARCHED).records:
        if (event := record.asset_materialization) and OTHER_DATE not in event.metadata:
            return record.event_log_entry
    return None


def keep_present_latest(instance: dg.DagsterInstance, asset_key: dg.AssetKey, day: datetime) -> None:
    """Follows the materialization of another day's partition, which must make nothing fresh."""
    if present := last_present(instance, asset_key):
        restate(instance, present)
    elif (latest := instance.get_latest_materialization_event(asset_key)) and latest.asset_materialization:
        internals.report_past_materialization(instance, latest.asset_materialization, day)


def restate(instance: dg.DagsterInstance, entry: dg.EventLogEntry) -> None:
    """Make an earlier materialization the latest again, under its own time. Freshness is judged by the latest."""
    assert entry.asset_materialization
    when = datetime.fromtimestamp(entry.timestamp, UTC)
    internals.report_past_materialization(instance, entry.asset_materialization, when)
