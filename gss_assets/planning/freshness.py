"""Whether a dataset needs loading now."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from gss_assets.errors import InputError
from gss_assets.model.clock import zone_named
from gss_assets.model.cron import parse_cron
from gss_assets.model.estate import Estate, Policy
from gss_assets.model.history import History, Holder, Task
from gss_assets.model.names import NodeKey
from gss_assets.model.outcome import Action


@dataclass(frozen=True, slots=True)
class Decision:
    action: Action
    reason: str
    policy: Policy | None = None
    last_load: Task | None = None
    """Set when the policy looked at it."""
    next_due: datetime | None = None
    holder: Holder | None = None

    @property
    def should_process(self) -> bool:
        return self.action == Action.PROCESS


def decide_for_notebook(estate: Estate, history: History, key: NodeKey, now: datetime) -> Decision:
    """The answer of gss-bi-udfs, which leaves parents out, and skips a held node where a step would wait."""
    if (holder := history.holders.get(key)) is not None:
        return Decision(Action.SKIP_ALREADY_RUNNING, "dataset_has_running_task", holder=holder)
    return freshness_of(estate, history, key, now)


def freshness_of(
    estate: Estate, history: History, key: NodeKey, now: datetime, other_date: date | None = None
) -> Decision:
    """A node's freshness for the present, or for a run of `other_date`. A load for another date serves only that."""
    policy, last = estate.policies.get(key.dataset), history.last_load.get(key)
    serving = last if last and last.other_date == other_date else history.present(last)
    decision = decide_freshness(policy, serving, now)
    if key in history.launched_for_other_date and not decision.should_process:
        # The job may have replaced the rows, and its own report does not say which date they are of.
        return Decision(Action.PROCESS, "launched_for_other_date", policy, last)
    if serving and serving.outdated_by and not decision.should_process:
        return Decision(Action.PROCESS, "outdated_by_undo", policy, serving)
    if last and decision.reason == "dataset_never_succeeded":
        return Decision(Action.PROCESS, "last_load_for_other_date", policy, last)
    return decision


def decide_freshness(policy: Policy | None, last_load: Task | None, now: datetime) -> Decision:
    if policy is None:
        return Decision(Action.PROCESS, "policy_not_configured")
    if not policy.active:
        return Decision(Action.PROCESS, "policy_inactive", policy)
    if not policy.skip_if_fresh or (policy.min_interval_minutes is None and not policy.schedule):
        return Decision(Action.PROCESS, "freshness_skip_disabled", policy)
    if last_load is None:
        return Decision(Action.PROCESS, "dataset_never_succeeded", policy)
    if last_load.moment is None:
        return Decision(Action.PROCESS, "last_success_without_timestamp", policy, last_load)
    try:
        due = next_due(policy, last_load.started or last_load.moment, last_load.moment)
    except InputError:
        return Decision(Action.PROCESS, "policy_invalid", policy, last_load)
    if due is None or now < due:
        return Decision(Action.SKIP_FRESH, "dataset_loaded_within_min_interval", policy, last_load, due)
    return Decision(Action.PROCESS, "dataset_stale", policy, last_load, due)


def next_due(policy: Policy, started: datetime, ended: datetime) -> datetime | None:
    """When a load that ran between these times stops being fresh. None when its schedule has no tick left."""
    interval = timedelta(minutes=policy.min_interval_minutes or 0)
    if not policy.schedule:
        return ended + interval
    cron, zone = parse_cron(policy.schedule), zone_named(policy.timezone)
    served = cron.wall_time_until(started, zone)
    if served is None:
        return cron.next_after(started, zone)
    # From tick to tick on the wall clock: neither the load's length nor a 23-hour day may push it past a tick.
    earliest = min((served + interval).replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1))
    tick = cron.next_after(max(started, earliest - timedelta(microseconds=1)), zone)
    while interval and tick and tick.astimezone(zone).replace(tzinfo=None) < served + interval:
        tick = cron.next_after(tick, zone)
    return tick
