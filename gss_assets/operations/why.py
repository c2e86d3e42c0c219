"""Why a node would run, skip or be blocked, in plain words."""

from collections.abc import Iterator
from datetime import datetime

from gss_assets.errors import InputError
from gss_assets.metadata import ledger
from gss_assets.metadata.store import MetadataStore
from gss_assets.model.clock import now, spell_duration, zone_named
from gss_assets.model.cron import parse_cron
from gss_assets.model.estate import Estate, Node, Policy
from gss_assets.model.history import History
from gss_assets.model.names import NodeKey
from gss_assets.planning.dependencies import diagnose
from gss_assets.planning.freshness import Decision, decide_freshness
from gss_assets.planning.lock_liveness import describe_holder, release_advice
from gss_assets.planning.plans import job_nodes
from gss_assets.settings import current_settings

_REASONS = {
    "policy_not_configured": "it has no freshness policy, so it loads on every run",
    "policy_inactive": "its freshness policy is switched off, so it loads on every run",
    "freshness_skip_disabled": "its policy never skips it",
    "dataset_never_succeeded": "it has never been loaded",
    "last_success_without_timestamp": "its last success has no date",
}


def explain(store: MetadataStore, dataset: str, pipeline: str | None) -> list[str]:
    estate, moment = store.estate(), now()
    key = estate.find(dataset, pipeline)
    history = store.history(estate, [key])
    lines = list(_verdict(estate, history, estate.nodes[key], moment))
    if (task := history.latest.get(key)) is not None:
        with store.read() as db:
            error = ledger.last_errors(db, [task]).get(task.task_run_id)
        when = f" at {_when(task.moment, moment)}" if task.moment else ""
        lines.append(f"Its newest task is {task.status}{when}, in run {task.run_id}." + (f" {error}" if error else ""))
    return [*lines, *_next_runs(estate, key, moment)]


def _verdict(estate: Estate, history: History, node: Node, moment: datetime) -> Iterator[str]:
    key = node.key
    if not node.active or node.problem:
        yield f"{key} cannot run. {node.problem if node.active else 'It is inactive; enable it in the metadata.'}"
        return
    diagnosis = diagnose(estate, history, key, moment)
    decision = decide_freshness(estate.policies.get(key.dataset), history.last_load.get(key), moment)
    if (holder := history.holders.get(key)) is not None:
        yield f"{key} is already running (SKIP_ALREADY_RUNNING), so a run would wait for it."
        yield f"{describe_holder(holder, moment)} {release_advice(holder)}"
    elif diagnosis.blocking:
        yield f"{key} is blocked if launched alone. A group's run loads its parents first."
    elif decision.should_process:
        yield f"{key} would run ({decision.action}): {_reason(decision, moment)}."
    else:
        yield f"{key} would be skipped ({decision.action}): {_reason(decision, moment)}. --force loads it anyway."
    yield from (f"Blocked: {finding.message}" for finding in diagnosis.blocking)
    yield from (f"Warning, from a soft dependency: {finding.message}" for finding in diagnosis.warnings)
    if decision.should_process:
        yield "It is due now."
        if node.load and node.load.skip_unchanged:
            yield "It declares skip_unchanged, so the run skips it if its query and inputs are as they were."
    else:
        yield (
            f"It is next due at {_when(decision.next_due, moment)}." if decision.next_due else "It is never due again."
        )


def _reason(decision: Decision, moment: datetime) -> str:
    if not (decision.policy and decision.last_load and decision.last_load.moment):
        return _REASONS.get(decision.reason, decision.reason)
    state = "stale" if decision.should_process else "still fresh"
    return f"it is {state}, having been loaded at {_when(decision.last_load.moment, moment)}; {_rule(decision.policy)}"


def _rule(policy: Policy) -> str:
    parts = [f"at most every {policy.min_interval_minutes} minutes"] if policy.min_interval_minutes else []
    if policy.schedule:
        parts.append(f"on the schedule {policy.schedule!r} in {policy.timezone or 'UTC'}")
    return "its policy loads it " + (", ".join(parts) or "on every run")


def _next_runs(estate: Estate, key: NodeKey, moment: datetime) -> Iterator[str]:
    for schedule in estate.schedules:
        try:
            if schedule.active and key in job_nodes(estate, schedule.group):
                tick = parse_cron(schedule.cron).next_after(moment, zone_named(schedule.timezone))
                if tick is not None:
                    yield f"Schedule {schedule.name} of group {schedule.group} next ticks at {_when(tick, moment)}."
        except InputError as error:
            yield f"Schedule {schedule.name} cannot tick: {error}"


def _when(instant: datetime, moment: datetime) -> str:
    span = spell_duration(instant - moment)
    local = instant.astimezone(current_settings().timezone)
    return f"{local:%Y-%m-%d %H:%M %Z} ({f'in {span}' if instant > moment else f'{span} ago'})"
