"""Decisions and diagnostics as the dictionaries that notebooks read."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from gss_assets.metadata import tables
from gss_assets.metadata.configuration import BOOKKEEPING_COLUMNS
from gss_assets.metadata.rows import Row, node_columns
from gss_assets.metadata.stored_specs import json_object
from gss_assets.model.history import History
from gss_assets.model.names import NodeKey
from gss_assets.model.outcome import Action
from gss_assets.notebook.snapshots import ConfigurationSnapshot
from gss_assets.planning.dependencies import EdgeFinding, Rules, diagnose
from gss_assets.planning.freshness import Decision


def to_local_time(value: Any, zone: ZoneInfo) -> Any:
    """A datetime as the metadata tables hold it, in their zone and without naming it. Other values pass."""
    return value.astimezone(zone).replace(tzinfo=None) if isinstance(value, datetime) and value.tzinfo else value


def local_row(row: Row, zone: ZoneInfo) -> Row:
    return row | {name: to_local_time(row[name], zone) for name in BOOKKEEPING_COLUMNS if name in row}


def pipeline_config(row: Row, zone: ZoneInfo) -> Row:
    """A row of `pipeline_execution_config`, with its parameters parsed."""
    origin = f"parameters_json of pipeline {row['pipeline_name']!r}"
    return local_row(row, zone) | {"parameters": json_object(row.get("parameters_json"), origin)}


@dataclass(frozen=True)
class DecisionFormatter:
    """Gives decisions and diagnostics their notebook form, for one reading of the metadata at one moment."""

    snapshot: ConfigurationSnapshot
    history: History
    moment: datetime
    zone: ZoneInfo

    def decision(self, pipeline: str | None, dataset: str | None, decision: Decision) -> Row:
        policy, load, holder = decision.policy, decision.last_load, decision.holder
        result: Row = {
            "pipeline_name": pipeline,
            "dataset": dataset,
            "has_dataset_execution_policy": None if holder else policy is not None,
            "dataset_execution_policy_active": None if holder else policy is not None and policy.active,
            "should_process": decision.should_process,
            "decision": decision.action.value,
            "reason": decision.reason,
        }
        if holder:
            ids = {"task_run_id": holder.task_run_id, "run_id": holder.run_id}
            since = to_local_time(holder.since, self.zone)
            result["running_task"] = ids | node_columns(holder.node) | {"start_ts": since}
            result |= {"running_run_id": holder.run_id, "running_task_run_id": holder.task_run_id}
        if policy:
            row = self.snapshot.row(tables.dataset_execution_policy, policy.dataset)
            result["policy"] = row and local_row(row, self.zone)
        if policy and load:
            times = {"start_ts": to_local_time(load.started, self.zone), "end_ts": to_local_time(load.ended, self.zone)}
            ids = {"task_run_id": load.task_run_id, "run_id": load.run_id}
            result["last_success"] = ids | node_columns(load.node) | times
            result["last_success_ts"] = times["end_ts"] or times["start_ts"]
            if decision.action == Action.SKIP_FRESH:
                result |= {"reused_run_id": load.run_id, "reused_task_run_id": load.task_run_id}
            result["min_interval_minutes"] = policy.min_interval_minutes
            result["next_eligible_ts"] = to_local_time(decision.next_due, self.zone)
        return result

    def diagnostics(self, nodes: Iterable[NodeKey], rules: Rules) -> Row:
        found = [diagnose(self.snapshot.estate, self.history, key, self.moment, rules) for key in nodes]
        blocking = self._reasons([finding for diagnosis in found for finding in diagnosis.blocking], "hard")
        warnings = self._reasons([finding for diagnosis in found for finding in diagnosis.warnings], "soft")
        return {"can_execute": not blocking, "blocking_reasons": blocking, "warnings": warnings}

    def _reasons(self, findings: list[EdgeFinding], severity: str) -> list[Row]:
        if not findings:
            return []
        by_position = {
            (found.edge.parent.pipeline, self.snapshot.edge_positions[found.edge.parent, found.edge.child]): found
            for found in findings
        }
        return [
            {
                "code": found.code,
                "severity": severity,
                "parent_pipeline": found.edge.parent.pipeline,
                "parent_dataset": found.edge.parent.dataset or None,
                **{name: to_local_time(value, self.zone) for name, value in found.facts.items()},
                "message": found.message,
            }
            for found in map(by_position.__getitem__, sorted(by_position))
        ]
