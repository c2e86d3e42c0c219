"""A group's plans as the dictionaries and JSON that notebooks and Fabric pipelines read."""

import json
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from datetime import date
from typing import Any

from gss_assets.errors import InputError
from gss_assets.metadata import tables
from gss_assets.metadata.rows import Row, node_columns
from gss_assets.metadata.store import MetadataStore
from gss_assets.model.clock import now
from gss_assets.model.estate import Target
from gss_assets.model.names import NodeKey
from gss_assets.model.request import Window
from gss_assets.notebook.arguments import WINDOW_FIELDS
from gss_assets.notebook.results import DecisionFormatter, pipeline_config
from gss_assets.notebook.snapshots import ConfigurationSnapshot
from gss_assets.planning import medallion
from gss_assets.planning.dependencies import DEFAULT_RULES, Rules
from gss_assets.planning.freshness import decide_for_notebook
from gss_assets.planning.plans import PlanStep, active_targets, group_plan
from gss_assets.remote.launch_requests import layered_parameters

_FLAGS = ("should_process", "decision", "has_dataset_execution_policy", "dataset_execution_policy_active")
_REUSE = ("reused_run_id", "reused_task_run_id", "next_eligible_ts", "min_interval_minutes")
_SOURCES_ASSUMED = {
    "code": "windowed_source_completeness_assumed",
    "severity": "warning",
    "message": "This scope does not reload the layer that it reads, so that layer must already hold the whole window.",
}


def plan_json(group: str, steps: list[Row]) -> str:
    """The plan as JSON. A backfill's window, which every staged target carries, is repeated at the top."""
    window = {name: steps[0][name] for name in WINDOW_FIELDS if name in steps[0]}
    plan = {"group_name": group, "steps": steps, **window}
    return json.dumps(plan, sort_keys=True, default=_plain, check_circular=False)


@dataclass(frozen=True)
class GroupPlans:
    store: MetadataStore
    snapshot: ConfigurationSnapshot
    group: str
    require_config: bool = True
    include_inactive: bool = False

    def bare(self) -> list[Row]:
        return [self._identity(step) for step in group_plan(self.snapshot.estate, self.group)]

    def with_decisions(self) -> list[Row]:
        steps, report = self._steps_and_report()
        decisions = [(step, self._decision(report, step.node)) for step in steps]
        return [
            self._identity(step) | _summary(decision) | {name: decision.get(name) for name in _REUSE}
            for step, decision in decisions
        ]

    def with_configs(self, parameters: Mapping[str, Any], rules: Rules = DEFAULT_RULES) -> list[Row]:
        steps, report = self._steps_and_report()
        return [self._configured(report, step, parameters, rules) for step in steps]

    def staged(self, window: Window | None, parameters: Mapping[str, Any], *, details: bool = False) -> list[Row]:
        estate = self.snapshot.estate
        runnable = {step.node for step in group_plan(estate, self.group) if self._is_staged(step.node)}
        plan = []
        for number, target in enumerate(active_targets(estate, self.group), 1):
            ordered = medallion.lineage_order(estate, target.node)
            items = {key: node_columns(key) for key in ordered}
            for position, key in enumerate(ordered, 1):
                items[key] |= self._details(key, position, target) if details else {}
                items[key] |= _window_fields(window, parameters) if window else {}
            stages = [self._stage(stage, items) for stage in medallion.stages(estate, ordered, runnable, window)]
            entry = {"step": number, **node_columns(target.node), "steps": stages}
            if unstaged := [node_columns(key) for key in ordered if key not in runnable]:
                entry["unstaged"] = unstaged
            plan.append(entry | (window.as_parameters() if window else {}))
        return plan

    def _steps_and_report(self) -> tuple[list[PlanStep], DecisionFormatter]:
        estate = self.snapshot.estate
        steps = group_plan(estate, self.group)
        history = self.store.history(estate, [step.node for step in steps])
        return steps, DecisionFormatter(self.snapshot, history, now(), self.store.zone)

    def _identity(self, step: PlanStep) -> Row:
        placing = {"execution_order": step.execution_order, "is_group_target": step.is_target}
        return {"group_name": self.group, "step": step.number, **node_columns(step.node), **placing}

    def _decision(self, report: DecisionFormatter, key: NodeKey) -> Row:
        return report.decision(*key, decide_for_notebook(self.snapshot.estate, report.history, key, report.moment))

    def _configured(
        self, report: DecisionFormatter, step: PlanStep, parameters: Mapping[str, Any], rules: Rules
    ) -> Row:
        key, estate = step.node, self.snapshot.estate
        config, error = self._config(key.pipeline)
        diagnostics, decision = report.diagnostics([key], rules), self._decision(report, key)
        layered = layered_parameters(estate, key, group=self.group, step_number=step.number, parameters=parameters)
        return {
            **self._identity(step),
            "dependency_decision": diagnostics,
            "dataset_execution_decision": decision,
            **diagnostics,
            **_summary(decision),
            "medallion_layer": config and config["medallion_layer"],
            "execution_engine": config and config["execution_engine"],
            "execution_config": config,
            "execution_parameters": _copied(layered) if config else {},
            "execution_config_error": error,
            "is_active": estate.nodes[key].active,
            "problem": estate.nodes[key].problem,
        }

    def _config(self, pipeline: str) -> tuple[Row | None, str | None]:
        row = self.snapshot.row(tables.pipeline_execution_config, pipeline)
        try:
            if row is None or not (self.include_inactive or self.snapshot.estate.pipelines[pipeline].active):
                raise InputError(
                    f"Pipeline {pipeline!r} has no active row in pipeline_execution_config. Add or activate it."
                )
            return pipeline_config(row, self.store.zone), None
        except InputError as error:
            if self.require_config:
                raise
            return None, str(error)

    def _is_staged(self, key: NodeKey) -> bool:
        has_config, has_layer = self._config(key.pipeline)[0], self.snapshot.estate.nodes[key].layer
        if self.require_config and not has_layer:
            raise InputError(
                f"Pipeline {key.pipeline!r} belongs to no stage. Set its medallion_layer to bronze, silver or gold."
            )
        return bool(has_config and has_layer)

    def _details(self, key: NodeKey, position: int, target: Target) -> Row:
        config, error = self._config(key.pipeline)
        return {
            "source_step": position,
            "execution_order": target.execution_order,
            "execution_engine": config and config["execution_engine"],
            "execution_config": config,
            "execution_config_error": error,
        }

    def _stage(self, stage: medallion.Stage, items: Mapping[NodeKey, Row]) -> Row:
        for key in stage.nodes:
            if (layer := self.snapshot.estate.nodes[key].layer) != stage.layer:
                items[key]["medallion_layer"] = layer
        listed = [items[key] for key in stage.nodes]
        return {"step": stage.number, "layer": stage.layer, "parallel": stage.parallel, "items": listed}


def _summary(decision: Row) -> Row:
    return {name: decision[name] for name in _FLAGS} | {"decision_reason": decision["reason"]}


def _window_fields(window: Window, parameters: Mapping[str, Any]) -> Row:
    return window.as_parameters() | {
        "execution_parameters": _copied(parameters) | window.as_parameters(),
        "warnings": [dict(_SOURCES_ASSUMED)] if window.assumes_complete_sources else [],
    }


def _copied(parameters: Mapping[str, Any]) -> Row:
    """A deep copy, since stored parameters are shared between calls and a notebook may edit its plan."""
    return {name: deepcopy(value) if isinstance(value, dict | list) else value for name, value in parameters.items()}


def _plain(value: object) -> str:
    return value.isoformat() if isinstance(value, date) else str(value)
