"""Reads what a managed Copy Data run did from its activities."""

import re
import time
from typing import Any

from gss_assets.errors import InputError
from gss_assets.lifecycle.work import Work
from gss_assets.metadata.remote_runs import RemoteRun
from gss_assets.model.outcome import Counts, Outcome
from gss_assets.model.watermark import Watermark
from gss_assets.remote.copy_data import UPPER_COLUMN, CopyResult, lookup_rows, read_copy, read_upper_bound
from gss_assets.remote.fabric import FabricService, describe_activity
from gss_assets.remote.transport import RequestFailed
from gss_assets.settings import current_settings

Activity = dict[str, Any]
_UNFINISHED = ("InProgress", "Queued")


def read_outcome(work: Work, service: FabricService, run: RemoteRun) -> Outcome:
    """The counts and bounds of a completed run. Raises InputError when its activities show no successful copy."""
    activities = _wait_for_activities(work, service, run)
    copies = _of_type(activities, "Copy")
    if failed := [copy for copy in copies if copy.get("status") != "Succeeded"]:
        raise InputError(" ".join(map(describe_activity, failed)))
    results = [_read_copy_activity(copy) for copy in copies]
    if errors := [error for result in results for error in result.errors]:
        raise InputError(f"Its copy reported: {' '.join(errors)}")
    lower, upper = _read_bounds(work, run, activities) if run.details.confirms_watermark else (None, None)
    is_empty = run.details.confirms_watermark and (upper is None or not upper.is_after(lower))
    if not copies and not is_empty:
        raise InputError("It shows no Copy activity. A managed pipeline must hold one itself, not in a child pipeline.")
    counts = _total_counts(results) if copies else Counts(rows_in=0, rows_out=0, rows_inserted=0)
    if run.details.confirms_watermark and upper is None and counts.rows_out:
        raise InputError(f"It copied {counts.rows_out} rows although its Lookup gave no bound.")
    warnings = tuple(warning for result in results for warning in result.warnings)
    return Outcome(counts=counts, watermark_in=lower, watermark_out=upper, warnings=warnings)


def counts_so_far(service: FabricService, run: RemoteRun) -> Counts:
    assert run.remote_id is not None
    try:
        copies = _of_type(service.activities(run.remote_id), "Copy")
        return _total_counts([_read_copy_activity(copy) for copy in copies])
    except (RequestFailed, InputError):
        return Counts()  # the failure matters more than its counts


def _read_copy_activity(copy: Activity) -> CopyResult:
    return read_copy({"output": None} | copy)


def _total_counts(results: list[CopyResult]) -> Counts:
    def total(name: str) -> int | None:
        known = [count for result in results if (count := getattr(result.counts, name)) is not None]
        return sum(known) if known else None

    return Counts(total("rows_in"), total("rows_out"), total("rows_inserted"))


def _wait_for_activities(work: Work, service: FabricService, run: RemoteRun) -> list[Activity]:
    """The run's activities, which Fabric may list only a little after the run ends."""
    assert run.remote_id is not None
    give_up = time.monotonic() + current_settings().remote_grace_seconds
    while True:
        activities = service.activities(run.remote_id)
        if _look_complete(work, run, activities) or time.monotonic() >= give_up:
            return activities
        if work.stop.wait(current_settings().poll_seconds):
            work.raise_if_cancelled()


def _look_complete(work: Work, run: RemoteRun, activities: list[Activity]) -> bool:
    if any(activity.get("status") in _UNFINISHED for activity in activities):
        return False
    copies = _of_type(activities, "Copy")
    if not run.details.confirms_watermark or any(copy.get("status") != "Succeeded" for copy in copies):
        return bool(copies)
    try:
        lower, upper = _read_bounds(work, run, activities)
    except InputError:
        return bool(copies and _of_type(activities, "Lookup"))
    return bool(copies) or upper is None or not upper.is_after(lower)


def _read_bounds(work: Work, run: RemoteRun, activities: list[Activity]) -> tuple[Watermark | None, Watermark | None]:
    if (spec := work.node.watermark) is None:
        raise InputError("The dataset has lost its watermark column since the launch.")
    lower = None if run.details.watermark is None else Watermark.of(spec.type, run.details.watermark)
    used = [_bound_in_query(copy, run, spec.type) for copy in _of_type(activities, "Copy")]
    lookups = [lookup.get("output") for lookup in _of_type(activities, "Lookup") if lookup.get("status") == "Succeeded"]
    named = [output for output in lookups if any(UPPER_COLUMN in row for row in lookup_rows(output))]
    found: list[Watermark | None] = [bound for bound in used if bound]
    found = found or [read_upper_bound(output, spec.type) for output in named or lookups]
    if len(set(found)) != 1:
        raise InputError(f"It shows {len(set(found))} upper bounds. It needs one Lookup that runs upper_bound_query.")
    return lower, found[0]


def _bound_in_query(copy: Activity, run: RemoteRun, watermark_type: str) -> Watermark | None:
    """The bound in the query that Copy really ran, which wins if the pipeline rounded the Lookup's value."""
    source = (copy.get("input") or {}).get("source") or {}
    before, _, after = (run.details.copy_query or "").rpartition("{upper_watermark}")
    literal = r"(?:N?'((?:[^']|'')*)'|([\w.+-]+))"
    match = re.fullmatch(re.escape(before) + literal + re.escape(after), str(source.get("sqlReaderQuery")))
    if match is None:
        return None
    try:
        return Watermark.of(watermark_type, match[2] or match[1].replace("''", "'"))
    except InputError:
        return None


def _of_type(activities: list[Activity], kind: str) -> list[Activity]:
    return [activity for activity in activities if activity.get("activityType") == kind]
