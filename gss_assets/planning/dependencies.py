"""Whether a node's parents let it run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from gss_assets.model.clock import spell_duration
from gss_assets.model.estate import Edge, Estate
from gss_assets.model.history import History, Task
from gss_assets.model.names import NodeKey
from gss_assets.model.outcome import REUSING_SKIPS, Status


@dataclass(frozen=True)
class Rules:
    require_parent_latest_success: bool = True
    require_parent_changes: bool = False
    require_parent_newer_than_child: bool = False
    novelty_mode: str = "abm"
    check_age: bool = True
    """False for a backfill, which is about old data by definition."""
    needs_present: bool = True
    """False for a run of another date, for which a parent's load of any date counts."""


@dataclass(frozen=True)
class EdgeFinding:
    code: str
    edge: Edge
    message: str
    facts: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Diagnosis:
    blocking: tuple[EdgeFinding, ...] = ()
    warnings: tuple[EdgeFinding, ...] = ()


DEFAULT_RULES = Rules()


def diagnose(estate: Estate, history: History, key: NodeKey, now: datetime, rules: Rules = DEFAULT_RULES) -> Diagnosis:
    """The first thing wrong with each edge into the node. Hard edges block; soft ones warn."""
    child = history.last_load.get(key)
    findings = [found for edge in estate.edges_into(key) if (found := _judge(history, edge, child, now, rules))]
    return Diagnosis(
        tuple(finding for finding in findings if finding.edge.mode != "soft"),
        tuple(finding for finding in findings if finding.edge.mode == "soft"),
    )


def _judge(history: History, edge: Edge, child: Task | None, now: datetime, rules: Rules) -> EdgeFinding | None:
    parent = edge.parent
    latest, last_load = _parent_tasks(history, parent)
    if latest is None:
        return EdgeFinding("parent_never_ran", edge, f"Parent {parent} has never run. Run it first.")
    facts = {"run_id": latest.run_id, "status": latest.status}
    if rules.require_parent_latest_success and not _satisfies(latest):
        remedy = "Wait for it, or see `gss locks list`" if latest.status == Status.RUNNING else "Load it again first"
        message = f"Parent {parent} is {latest.status} (run: {latest.run_id}). {remedy}."
        return EdgeFinding("parent_latest_not_success", edge, message, facts)
    success = last_load or (latest if latest.status == Status.SUCCESS else None)
    if success is None:
        return EdgeFinding("parent_without_success", edge, f"Parent {parent} has never succeeded. Run it first.", facts)
    return (
        (_not_newer(edge, success, child) if rules.require_parent_newer_than_child else None)
        or (_too_old(history, edge, success, now, rules) if rules.check_age else None)
        or (_unchanged(edge, success, rules.novelty_mode) if rules.require_parent_changes else None)
    )


def _parent_tasks(history: History, parent: NodeKey) -> tuple[Task | None, Task | None]:
    if not parent.dataset:
        return history.latest_run.get(parent.pipeline), history.last_good_run.get(parent.pipeline)
    latest, holder = history.latest.get(parent), history.holders.get(parent)
    if holder is not None and holder.lock_id is not None:
        # A delegated lock has no task, and a waiter's failure may be newer than the holder's task.
        latest = holder.as_task()
    return latest, history.last_load.get(parent)


def _satisfies(task: Task) -> bool:
    reuses = task.decision in REUSING_SKIPS or task.reused_task_run_id is not None
    return task.status == Status.SUCCESS or (task.status == Status.SKIPPED and reuses)


def _not_newer(edge: Edge, success: Task, child: Task | None) -> EdgeFinding | None:
    if not (child and child.started and success.started and success.started <= child.started):
        return None
    message = f"Parent {edge.parent} has not loaded since this dataset last did."
    facts = {"parent_run_id": success.run_id, "child_run_id": child.run_id}
    return EdgeFinding("parent_not_newer_than_child", edge, message, facts)


def _too_old(history: History, edge: Edge, success: Task, now: datetime, rules: Rules) -> EdgeFinding | None:
    present = history.present(success) if rules.needs_present else success
    if present or edge.freshness_hours is None:
        return _expired(edge, present or success, now)
    message = (
        f"Parent {edge.parent} was last loaded for {success.other_date}, not for the present, "
        f"and freshness_hours is {edge.freshness_hours}. Load it again first."
    )
    facts = {"run_id": success.run_id, "freshness_hours": edge.freshness_hours, "parent_start_ts": success.started}
    return EdgeFinding("parent_freshness_expired", edge, message, facts)


def _expired(edge: Edge, success: Task, now: datetime) -> EdgeFinding | None:
    started = success.started or success.ended
    if edge.freshness_hours is None or started is None:
        return None
    if not success.windowed and now - started <= timedelta(hours=edge.freshness_hours):
        return None
    age = "only been backfilled" if success.windowed else f"not loaded for {spell_duration(now - started)}"
    message = f"Parent {edge.parent} has {age}, and freshness_hours is {edge.freshness_hours}. Load it again first."
    facts = {"run_id": success.run_id, "freshness_hours": edge.freshness_hours, "parent_start_ts": started}
    return EdgeFinding("parent_freshness_expired", edge, message, facts)


def _unchanged(edge: Edge, success: Task, novelty_mode: str) -> EdgeFinding | None:
    changes = ("rows_inserted", "rows_updated", "rows_deleted")
    counts = {name: getattr(success.counts, name) or 0 for name in (*changes, "rows_out")}
    if any(counts[name] for name in (("rows_out",) if novelty_mode == "rows_out" else changes)):
        return None
    message = f"The last load of parent {edge.parent} changed no rows."
    return EdgeFinding("parent_without_changes", edge, message, {"run_id": success.run_id, **counts})
