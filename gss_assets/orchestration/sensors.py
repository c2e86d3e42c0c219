"""Sensors that keep Dagster in step with the metadata and with the world outside it."""

import json
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

import dagster as dg

from gss_assets import settings
from gss_assets.environment import Environment
from gss_assets.errors import GssError
from gss_assets.metadata.rows import find_rows
from gss_assets.metadata.store import MetadataStore
from gss_assets.metadata.tables import lineage
from gss_assets.model.clock import now
from gss_assets.model.files import FileSource
from gss_assets.model.history import HolderKind, Task
from gss_assets.model.names import NodeKey
from gss_assets.model.outcome import Outcome
from gss_assets.operations.alerts import alert_zombies
from gss_assets.orchestration import internals, tags
from gss_assets.orchestration.deployment import Deployment
from gss_assets.orchestration.partitions import date_tags, partition_sensors
from gss_assets.orchestration.results import outcome_metadata
from gss_assets.orchestration.run_cleanup import close_ledger_and_alert
from gss_assets.orchestration.run_options import run_config
from gss_assets.orchestration.verification import nightly_checks
from gss_assets.planning.graph import reachable
from gss_assets.redaction import redact
from gss_assets.settings import current_settings
from gss_assets.urls import checked_http_url

_RUNNING = dg.DefaultSensorStatus.RUNNING


def build_sensors(deployment: Deployment) -> list[dg.SensorDefinition]:
    sources = {
        key: node.load.source
        for key, node in deployment.estate.nodes.items()
        if node.active and not node.problem and node.load and isinstance(node.load.source, FileSource)
    }
    watchers = [_new_files(deployment, sources)] if sources else []
    watchers += partition_sensors(deployment)
    return [_metadata_changes(deployment), _external_loads(deployment), _watchdog(deployment.environment), *watchers]


def _metadata_changes(deployment: Deployment) -> dg.SensorDefinition:
    @dg.sensor(minimum_interval_seconds=10, default_status=_RUNNING)
    def gss_metadata_changes(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        """Reloads this code location when the metadata changes."""
        if deployment.environment.store.configuration().version == deployment.configuration.version:
            return dg.SkipReason("The metadata is unchanged.")
        origin = context.code_location_origin
        _reload(origin.location_name if origin else internals.LOCATION)
        return dg.SkipReason("The metadata changed, and the code location was reloaded.")

    return gss_metadata_changes


def _reload(location: str) -> None:
    from dagster_graphql import DagsterGraphQLClient, DagsterGraphQLClientError, ReloadRepositoryLocationStatus

    url = checked_http_url(current_settings().webserver_url, "GSS_WEBSERVER_URL")
    parts = urlsplit(url)
    try:
        client = DagsterGraphQLClient(parts.netloc + parts.path.rstrip("/"), use_https=parts.scheme == "https")
        result = client.reload_repository_location(location)
    except DagsterGraphQLClientError:
        raise dg.Failure(
            f"The metadata changed, but no Dagster webserver answered at {redact(url)}. "
            "Set GSS_WEBSERVER_URL to its address, or press Reload in the UI."
        ) from None
    if result.status != ReloadRepositoryLocationStatus.SUCCESS:
        raise dg.Failure(f"The metadata changed, but the code location did not reload: {result.message}")


def _external_loads(deployment: Deployment) -> dg.SensorDefinition:
    @dg.sensor(minimum_interval_seconds=30, default_status=_RUNNING)
    def gss_external_loads(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        """Shows loads made outside Dagster as materializations, dated when they happened."""
        history = deployment.environment.store.history(deployment.estate)
        # A job that one of our steps launched is that step's to report.
        launched = {key for key, holder in history.holders.items() if holder.kind == HolderKind.DELEGATED}
        loads = {
            deployment.asset_keys[key]: task
            for key, task in history.last_load.items()
            if key in deployment.asset_keys and key not in launched and not task.other_date
        }
        shown = context.instance.get_latest_materialization_events(loads) if loads else {}
        renamed = {deployment.asset_keys[key] for key in deployment.renamed_from}
        news = {
            asset_key: task
            for asset_key, task in loads.items()
            if _is_unreported(task, shown.get(asset_key))
            and not _is_shown_by_its_run(context.instance, task, is_renamed=asset_key in renamed)
        }
        for asset_key, task in news.items():
            assert task.moment
            load = deployment.estate.nodes[task.node].load
            is_snapshot = load is not None and load.write.rules.copy_per_day
            facts = {"task_run_id": str(task.task_run_id), "run_id": task.run_id}
            if task.watermark_out:
                facts["watermark"] = task.watermark_out
            metadata = outcome_metadata(Outcome(counts=task.counts, details=facts, is_snapshot=is_snapshot))
            event = dg.AssetMaterialization(
                asset_key, "Loaded outside Dagster.", metadata, tags={tags.DATA_VERSION: str(task.task_run_id)}
            )
            internals.report_past_materialization(context.instance, event, min(task.moment, now()))
        return dg.SkipReason(f"Reported {len(news)} load(s) made outside Dagster.")

    return gss_external_loads


def _is_shown_by_its_run(instance: dg.DagsterInstance, task: Task, *, is_renamed: bool) -> bool:
    """Whether the task's run reported it. `gss run` knows no spec hook, so it reports under the generated key."""
    run = instance.get_run_by_id(task.execution_id or "")
    return run is not None and not (is_renamed and tags.FROM_TERMINAL in run.tags)


def _is_unreported(task: Task, shown: dg.EventLogEntry | None) -> bool:
    if task.moment is None or shown is None or shown.asset_materialization is None:
        return task.moment is not None
    shown_task = shown.asset_materialization.metadata.get("task_run_id")
    return task.moment.timestamp() > shown.timestamp and (shown_task and shown_task.value) != task.task_run_id


def _new_files(deployment: Deployment, sources: dict[NodeKey, FileSource]) -> dg.SensorDefinition:
    estate = deployment.estate
    inactive = {key for key, node in estate.nodes.items() if not node.active}

    def affected(keys: Any) -> list[dg.AssetKey]:
        return sorted(deployment.asset_keys[key] for key in reachable(estate.children, keys, avoid=inactive))

    @dg.sensor(
        asset_selection=dg.AssetSelection.assets(*affected(sources)) - nightly_checks(deployment),
        minimum_interval_seconds=15,
        default_status=_RUNNING,
    )
    def gss_new_files(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Runs a file's dataset and its descendants when a new version lands."""
        from gss_assets.sources.files.folders.intake import signature_of_due_files
        from gss_assets.sources.files.folders.versions import latest_version

        seen: dict[str, str] = json.loads(context.cursor or "{}")
        history = deployment.environment.store.history(estate, sources)
        landed = []
        for key, source in sources.items():
            name, loaded = deployment.step_key(key), history.last_load.get(key)
            try:
                if (load := estate.nodes[key].load) and load.takes_each_file:
                    due = signature_of_due_files(deployment.environment, source, load.target)
                    if due and due != seen.get(name):
                        landed.append(key)
                    seen[name] = due
                    continue
                version = latest_version(deployment.environment, source)
                if version is None or seen.get(name) == version.signature:
                    continue
                # Someone may have loaded it by hand already.
                if loaded is None or version.content_hash() not in _inputs(deployment.environment.store, loaded):
                    landed.append(key)
                seen[name] = version.signature
            except (GssError, OSError) as error:
                context.log.warning(redact(f"{key}: {error}"))
        context.update_cursor(json.dumps(seen))
        if not landed:
            return dg.SkipReason("No new file.")
        # A new version is news whatever the freshness policy says.
        today = settings.today()
        return dg.RunRequest(
            asset_selection=affected(landed),
            run_config=run_config(force=True, snapshot_date=estate.calendar and today.isoformat()),
            tags=date_tags(estate, reachable(estate.children, landed, avoid=inactive), today),
        )

    return gss_new_files


def _inputs(store: MetadataStore, task: Task) -> str:
    with store.read() as db:
        rows = find_rows(db, lineage, run_id=task.run_id, task_name=task.node.dataset)
    return " ".join(row["input_table"] or "" for row in rows)


def _watchdog(environment: Environment) -> dg.SensorDefinition:
    @dg.sensor(minimum_interval_seconds=60, default_status=_RUNNING)
    def gss_watchdog(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        """Closes the ledger rows of runs that died, and calls GSS_WEBHOOK_URL about failed runs and zombie locks."""
        ended_badly = [dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED]
        recent = dg.RunsFilter(statuses=ended_badly, updated_after=now() - timedelta(hours=1))
        for run in context.instance.get_runs(recent):
            internals.free_pool_slots(context.instance, run.run_id)
            close_ledger_and_alert(environment.store, run)
        return dg.SkipReason(f"{alert_zombies(environment.store)} zombie lock(s).")

    return gss_watchdog
