"""The one wording of a verdict, for steps, `gss plan` and `gss why`."""

from collections.abc import Iterable
from datetime import datetime
from zoneinfo import ZoneInfo

from gss_assets.model.estate import Policy
from gss_assets.model.load import LoadSpec
from gss_assets.planning.freshness import Decision
from gss_assets.planning.lock_liveness import describe_holder
from gss_assets.planning.verdicts import Fate, Verdict

_WHY_LOAD = {
    "launched_for_other_date": "Its job was launched for another date, and its end is unknown: see `gss remote list`.",
    "outdated_by_undo": "A load of it, or of a table that it read, was undone, so it is not fresh.",
    "forced": "The run asks for it, fresh or not.",
    "policy_not_configured": "It has no freshness policy, so it loads on every run.",
    "policy_inactive": "Its freshness policy is switched off, so it loads on every run.",
    "policy_invalid": "Its freshness policy cannot be read, so it loads on every run.",
    "freshness_skip_disabled": "Its policy never skips it.",
    "dataset_never_succeeded": "It has never been loaded.",
    "last_success_without_timestamp": "Its last load has no date.",
}


def explain(verdict: Verdict, now: datetime, zone: ZoneInfo) -> str:
    """Why the node has that fate, in whole sentences, with times in `zone`."""
    if verdict.problem:
        return verdict.problem
    if verdict.fate == Fate.BLOCKED:
        return " ".join(finding.message for finding in verdict.parents.blocking)
    return describe_holder(verdict.holder, now) if verdict.holder else explain_freshness(verdict.freshness, zone)


def explain_freshness(decision: Decision, zone: ZoneInfo) -> str:
    if decision.reason in _WHY_LOAD:
        return _WHY_LOAD[decision.reason]
    assert decision.policy and decision.last_load and decision.last_load.moment
    if decision.reason == "last_load_for_other_date":
        return f"Its last load was for {decision.last_load.other_date}, which makes it fresh for no other date."
    due = "has no tick left"
    if decision.next_due:
        due = "has been due since " if decision.should_process else "is next due at "
        due += spell_time(decision.next_due, zone)
    state, loaded = "Stale" if decision.should_process else "Still fresh", spell_time(decision.last_load.moment, zone)
    return f"{state}: it was loaded at {loaded} and {due}. Its policy loads it {spell_policy(decision.policy)}."


def describe_load(load: LoadSpec, parents: Iterable[str]) -> str:
    """Its source, mode, keys and watermark, in Markdown."""
    inputs = ", ".join(f"`{table}`" for table in parents)
    query = f"a query over {inputs}" if inputs else "a query"
    origin = query if load.sql else load.origin
    above = f" where `{load.watermark.column}` is above its watermark" if load.watermark else ""
    keys = f", by the key {', '.join(f'`{key}`' for key in load.write.keys)}" if load.write.keys else ""
    return f"Reads {origin}{above}. Writes `{load.target}` in mode {load.write.mode}{keys}."


def soft_warnings(verdict: Verdict) -> tuple[str, ...]:
    return tuple(finding.message for finding in verdict.parents.warnings)


def dated_parent_warnings(verdict: Verdict) -> tuple[str, ...]:
    return tuple(
        f"Parent {last.node} holds the rows of {last.other_date}, not today's. Load it again, and then this dataset."
        for last in verdict.dated_parents
    )


def parent_warnings(verdict: Verdict) -> tuple[str, ...]:
    """All that a step says of its parents."""
    return (*(f"Soft dependency: {warning}" for warning in soft_warnings(verdict)), *dated_parent_warnings(verdict))


def spell_time(instant: datetime, zone: ZoneInfo) -> str:
    return f"{instant.astimezone(zone):%Y-%m-%d %H:%M %Z}"


def spell_policy(policy: Policy) -> str:
    parts = [f"at most every {policy.min_interval_minutes} minutes"] if policy.min_interval_minutes else []
    if policy.schedule:
        parts.append(f"on the schedule {policy.schedule!r} in {policy.timezone or 'UTC'}")
    return ", ".join(parts) or "on every run"
