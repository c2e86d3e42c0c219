"""The last line of a run's log."""

from collections import defaultdict

from gss_assets.metadata import executions
from gss_assets.metadata.store import MetadataStore
from gss_assets.model.outcome import GOOD_STATUSES, Status

_ENDINGS: dict[str, str] = {
    Status.SUCCESS: "loaded",
    Status.SKIPPED: "skipped",
    Status.UPSTREAM_FAILED: "blocked by a parent",
    Status.CANCELED: "cancelled",
}
_NAMES_SHOWN = 10


def summarize(store: MetadataStore, run_id: str) -> str:
    with store.read() as db:
        execution, steps = executions.find(db, run_id), executions.steps(db, run_id)
    if execution is None or not steps:
        return "Summary: nothing was loaded, and nothing was changed."
    names = defaultdict(list)
    for key, step in sorted(steps.items()):
        names[_ENDINGS.get(step.status, "failed")].append(key.name)
    parts = (
        f"{len(listed)} {ending} ({', '.join(listed[:_NAMES_SHOWN])}{', ...' if len(listed) > _NAMES_SHOWN else ''})"
        for ending, listed in sorted(names.items())
    )
    is_good = all(step.status in GOOD_STATUSES for step in steps.values())
    remedy = "" if is_good else " Once the cause is mended, re-execute this run from failure."
    return f"Summary for {execution.request.snapshot_date}: {'; '.join(parts)}.{remedy}"
