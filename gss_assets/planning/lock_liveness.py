"""What the evidence says about whoever holds a node."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from gss_assets.model.clock import spell_duration
from gss_assets.model.history import UNDO_PREFIX, Holder, Task
from gss_assets.model.outcome import Status
from gss_assets.model.request import LoadRequest
from gss_assets.planning.commands import command
from gss_assets.settings import current_settings

_MISSED_BEATS = 6


def heartbeat_stopped(holder: Holder, now: datetime) -> bool:
    silence = timedelta(seconds=current_settings().heartbeat_seconds * _MISSED_BEATS)
    return holder.heartbeat is not None and now - holder.heartbeat > silence


def is_zombie(holder: Holder, now: datetime) -> bool:
    """Held past the threshold with no heartbeat to show for it. A slow load that still beats is no zombie."""
    overdue = holder.since is None or now - holder.since > timedelta(hours=current_settings().zombie_hours)
    return overdue and (holder.heartbeat is None or heartbeat_stopped(holder, now))


def describe_holder(holder: Holder, now: datetime) -> str:
    facts = [f"{holder.node} is held by run {holder.run_id}"]
    if holder.since:
        facts.append(f"taken {spell_duration(now - holder.since)} ago")
    if holder.host:
        facts.append(f"by process {holder.pid} on {holder.host}")
    if holder.heartbeat:
        facts.append(f"last heartbeat {spell_duration(now - holder.heartbeat)} ago")
    return ", ".join(facts) + "."


def release_command(holder: Holder) -> str:
    return command("locks release", holder.node, "--run-id", holder.run_id, "--reason", "what you checked")


def release_advice(holder: Holder) -> str:
    if holder.run_id.startswith(UNDO_PREFIX):
        return "That is an undo. If it was cut short, `gss audit` gives the command that finishes it (runbook UNDO-01)."
    return f"If nothing is loading it any more (runbook LOCK-01), release it: {release_command(holder)}"


def serves(holder: Holder, task: Task | None, request: LoadRequest, zone: ZoneInfo) -> bool:
    """Whether `task`, the node's newest, is this holder's success and is the load that `request` asks for."""
    if task is None or task.status != Status.SUCCESS or task.moment is None:
        return False
    if task.task_run_id != holder.task_run_id and (holder.since is None or task.moment < holder.since):
        return False
    if stated := task.request_json or holder.request_json:
        return LoadRequest.from_json(stated).identity == request.identity
    # A notebook states no request: it loads the day on which it starts.
    loaded = LoadRequest((task.started or task.moment).astimezone(zone).date())
    return not task.windowed and loaded.identity == request.identity
