"""Starts a node's job exactly once: the launch is recorded first, and a lost answer is never taken for a refusal."""

import hashlib
import json
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection

from gss_assets.errors import Cancelled, LoadError
from gss_assets.lifecycle.lock_waiting import has_stopped
from gss_assets.lifecycle.work import Work, WorkOrder
from gss_assets.metadata import ledger, locks, remote_runs, watermarks
from gss_assets.metadata.remote_runs import LaunchDetails, RemoteRun
from gss_assets.metadata.store import MetadataStore
from gss_assets.model.clock import now
from gss_assets.model.outcome import Status
from gss_assets.model.watermark import Watermark
from gss_assets.redaction import redact
from gss_assets.remote import job_reports, lost_launches
from gss_assets.remote.copy_data import copy_parameters
from gss_assets.remote.fabric import FabricService
from gss_assets.remote.launch_requests import Launch, build_launch
from gss_assets.remote.runs import JobService, RemoteRunFailed, RemoteRunUnlucky, StartedRun
from gss_assets.remote.tracking import NOT_STARTED, TrackedRun, advise_forgetting
from gss_assets.remote.transport import LONGEST_PAUSE, Interrupted, RequestFailed, Unreachable
from gss_assets.settings import current_settings

_MOST_FABRIC_LAUNCHES = 3


@dataclass(frozen=True)
class PreparedLaunch:
    launch: Launch
    details: LaunchDetails


def prepare_launch(order: WorkOrder, store: MetadataStore) -> PreparedLaunch:
    estate, key, request = order.estate, order.node.key, order.request
    pipeline = estate.pipelines.get(key.pipeline)
    copy: dict[str, Any] = {}
    if pipeline and pipeline.options.managed and pipeline.engine == "fabric":
        copy = copy_parameters(estate, key, _lower_bound(order, store), request.window)

    def build(**step: Any) -> Launch:
        asked: dict[str, Any] = {"day": request.snapshot_date, "window": request.window}
        return build_launch(estate, key, parameters=request.parameters, verbatim=copy, **asked, **step)

    launch = build(group=order.group, step_number=order.step_number)
    # The group is left out: a load made for one group serves another.
    load = json.dumps([request.identity, build().describe()], sort_keys=True)
    repeatable = launch.engine == "databricks" and not _holds_secret(launch.payload)
    details = LaunchDetails(
        launch.root,
        launch.path,
        hashlib.sha256(load.encode()).hexdigest(),
        payload=launch.payload if repeatable else None,
        copy_query=redact(copy["source_query"]) if copy else None,
        confirms_watermark=bool(copy.get("requires_upper_watermark")),
    )
    return PreparedLaunch(launch, details)


def start_run(work: Work, service: JobService, prepared: PreparedLaunch) -> TrackedRun:
    service.client.sign_in()
    launches = 0
    while True:
        tracked, launches = _reserve_turn(work, service, prepared), launches + 1
        try:
            tracked.started(service.start(prepared.launch.payload, tracked.run.launch_id))
            return tracked
        except RequestFailed as error:
            if not error.may_have_happened:
                tracked.drop(NOT_STARTED)
                raise
            if not isinstance(service, FabricService) or isinstance(error, Interrupted):
                raise _error_for_lost_answer(work, error) from None
            work.log(f"{error} Looking for the run before launching again.")
            wait = max(current_settings().remote_grace_seconds, min(error.retry_after or 0, LONGEST_PAUSE))
            if _find_in_fabric(work, service, tracked, now() + timedelta(seconds=wait)):
                return tracked
            if launches > min(current_settings().remote_retries, _MOST_FABRIC_LAUNCHES - 1):
                raise RemoteRunUnlucky(f"{error} No run was started, in {launches} tries.") from None


def recover_lost_launch(work: Work, service: JobService, tracked: TrackedRun, prepared: PreparedLaunch) -> bool:
    """Learn the id of an earlier attempt's launch that was never answered. False, and settled, when it has no run."""
    run = tracked.run
    if isinstance(service, FabricService):
        visible_by = run.launched + timedelta(seconds=current_settings().remote_grace_seconds)
        return _find_in_fabric(work, service, tracked, visible_by, inherited=True)
    is_same = run.details.fingerprint == prepared.details.fingerprint
    payload = run.details.payload or (prepared.launch.payload if is_same else None)
    if payload is None:
        raise RemoteRunFailed(
            f"An earlier launch of {run.node}, with other parameters, got no answer from Databricks and cannot be "
            f"repeated, because it held a secret. {advise_forgetting(run.node)}",
            Status.UNKNOWN,
        )
    try:
        tracked.started(service.start(payload, run.launch_id))
    except RequestFailed as error:
        raise _error_for_lost_answer(work, error) from None
    return True


def _find_in_fabric(
    work: Work, service: FabricService, tracked: TrackedRun, until: datetime, *, inherited: bool = False
) -> bool:
    try:
        found = lost_launches.search_for_run(work, service, tracked.run, until)
    except RequestFailed as error:
        raise _error_for_lost_answer(work, error) from None
    if found.certain:
        run_id = found.candidates[0].id
        tracked.started(StartedRun(run_id, service.link(run_id)))
        tracked.found_by_search = True
        return True
    if not found.candidates:
        tracked.drop(NOT_STARTED)
        return False
    # A managed CDC copy that did run has left rows whose bound only its own run can tell.
    if inherited and all(each.ended for each in found.candidates) and not tracked.run.details.confirms_watermark:
        work.log("Every run that an earlier, unanswered launch may have started has ended, so a new one starts.")
        tracked.drop("ambiguous, and ended")
        return False
    raise lost_launches.error_for_ambiguity(tracked.run, found)


def _error_for_lost_answer(work: Work, error: RequestFailed) -> LoadError:
    message = (
        f"{error} A run of {work.node.key} may have started, so the next attempt looks for it rather than starting "
        f"a second. {advise_forgetting(work.node.key)}"
    )
    if isinstance(error, Interrupted):
        return Cancelled(message)
    return (RemoteRunUnlucky if isinstance(error, Unreachable) else RemoteRunFailed)(message, Status.UNKNOWN)


def _reserve_turn(work: Work, service: JobService, prepared: PreparedLaunch) -> TrackedRun:
    """Record the launch, once the engine has room for another run."""
    engine, waiting = prepared.launch.engine, False
    while True:
        if work.stop.wait(min(current_settings().poll_seconds, 5) if waiting else 0):
            raise Cancelled(f"The run was cancelled before {work.node.key} was launched.")
        with work.store.read() as db:
            has_room = _has_room(db, work, engine)
        if has_room and (
            run := _record_launch(work, engine, replace(prepared.details, known_runs=_list_existing_runs(service)))
        ):
            return TrackedRun(work.store, run)
        if not waiting:
            limit = f"{_most_runs(engine)} (GSS_{engine.upper()}_MAX_RUNS)"
            work.log(f"Waiting for a turn: {service.client.name} is at its limit of concurrent runs, {limit}.")
        waiting = True


def _record_launch(work: Work, engine: str, details: LaunchDetails) -> RemoteRun | None:
    shown = {name: "***" if _holds_secret(value) else value for name, value in work.request.parameters.items()}
    request_json = replace(work.request, parameters=shown).to_json()
    with work.store.write() as db:
        locks.ensure_held(db, work.lock)
        details = job_reports.with_baseline(db, work, details)
        remote_runs.serialise_launches(db, engine)
        if not _has_room(db, work, engine):
            return None
        run = RemoteRun(ledger.new_id(), work.node.key, engine, request_json, now(), details)
        remote_runs.insert(db, run)
    return run


def _has_room(db: Connection, work: Work, engine: str) -> bool:
    limit = _most_runs(engine)
    nodes = {run.node for run in remote_runs.unsettled(db) if run.engine == engine}
    if not limit or len(nodes) < limit:
        return True
    # A run whose step is gone takes no place, or it would keep it for ever.
    steps = [holder for holder in locks.holders(db, work.estate) if holder.heartbeat and not has_stopped(holder)]
    return len(nodes & {holder.node for holder in steps}) < limit


def _list_existing_runs(service: JobService) -> list[str] | None:
    """The runs that cannot be ours, should Fabric's answer be lost."""
    if not isinstance(service, FabricService):
        return None
    try:
        return [run.id for run in service.listed_runs(retries=0)]
    except RequestFailed:
        return None


def _lower_bound(order: WorkOrder, store: MetadataStore) -> Watermark | None:
    ingestion, spec = order.estate.ingestion_of(order.node.key), order.node.watermark
    if spec is None or order.request.window or not (ingestion and ingestion.is_cdc):
        return None
    with store.read() as db:
        return watermarks.current(db, order.node.key, spec)


def _most_runs(engine: str) -> int:
    """How many runs may be unsettled at once. Zero is no limit."""
    return current_settings().fabric_max_runs if engine == "fabric" else current_settings().databricks_max_runs


def _holds_secret(value: object) -> bool:
    text = json.dumps(value, ensure_ascii=False, default=str)
    return redact(text) != text
