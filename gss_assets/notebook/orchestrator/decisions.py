"""What to run: a group's plans, and the decisions and diagnostics of one node."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from gss_assets.collector import collector_paused
from gss_assets.errors import Blocked, InputError
from gss_assets.metadata.rows import Row, node_of
from gss_assets.model.clock import now
from gss_assets.model.names import WHOLE_PIPELINE, NodeKey
from gss_assets.model.request import SCOPES
from gss_assets.notebook import arguments, claims
from gss_assets.notebook.dataset_decision import decide_dataset
from gss_assets.notebook.group_plans import GroupPlans, plan_json
from gss_assets.notebook.orchestrator.base import OrchestratorBase
from gss_assets.notebook.results import DecisionFormatter
from gss_assets.planning.dependencies import Rules


class DecisionMethods(OrchestratorBase):
    def get_dataset_execution_decision(
        self, dataset: str | None, reference_ts: datetime | str | None = None, pipeline_name: str | None = None
    ) -> Row:
        """Whether to load the dataset. A `reference_ts` without a zone is read in the metadata's."""
        pipeline, name = arguments.optional(pipeline_name), arguments.optional(dataset)
        result = decide_dataset(self.metadata_store, pipeline, name, self._moment(reference_ts))
        if name is not None:
            claims.note_decision(NodeKey(pipeline or "", name), result["should_process"])
        return result

    def validate_group(self, group_name: str) -> bool:
        """True when the group can be planned; a ValueError otherwise."""
        return bool(self._plans(group_name).bare())

    @collector_paused()
    def get_group_execution_plan(self, group_name: str, include_dataset_decisions: bool = True) -> list[Row]:
        """The group's targets and their ancestors, parents first."""
        plans = self._plans(group_name)
        return _note_decisions(plans.with_decisions()) if include_dataset_decisions else plans.bare()

    @collector_paused()
    def get_group_execution_plan_with_configs(
        self,
        group_name: str,
        runtime_parameters: Mapping[str, Any] | None = None,
        require_execution_config: bool = True,
        include_inactive_configs: bool = False,
        require_parent_latest_success: bool = True,
        require_parent_changes: bool = False,
        require_parent_newer_than_child: bool = False,
        novelty_mode: str = "abm",
    ) -> list[Row]:
        """The plan with each step's configuration, parameters, decision and diagnostics."""
        rules = Rules(
            require_parent_latest_success, require_parent_changes, require_parent_newer_than_child, novelty_mode
        )
        plans = self._plans(group_name, require_execution_config, include_inactive_configs)
        return _note_decisions(plans.with_configs(arguments.mapping(runtime_parameters, "runtime_parameters"), rules))

    @collector_paused()
    def get_group_execution_plan_json(self, group_name: str, **kwargs: Any) -> str:
        return plan_json(group_name, self.get_group_execution_plan_with_configs(group_name, **kwargs))

    def get_group_medallion_execution_plan(
        self,
        group_name: str,
        include_inactive_configs: bool = False,
        require_execution_config: bool = True,
        include_execution_details: bool = False,
        load_mode: str | None = None,
        scope: str | None = None,
        date_from: object = None,
        date_to: object = None,
        watermark_policy: str | None = None,
        runtime_parameters: Mapping[str, Any] | None = None,
    ) -> list[Row]:
        """For each target, its bronze, silver and gold stages. A backfill needs a scope and both dates."""
        window = arguments.window(load_mode, date_from, date_to, scope, watermark_policy)
        if window or arguments.optional(watermark_policy):
            arguments.choice(scope, "scope", SCOPES)
        plans = self._plans(group_name, require_execution_config, include_inactive_configs)
        parameters = arguments.mapping(runtime_parameters, "runtime_parameters")
        return plans.staged(window, parameters, details=include_execution_details)

    def get_group_medallion_execution_plan_json(self, group_name: str, **kwargs: Any) -> str:
        return plan_json(group_name, self.get_group_medallion_execution_plan(group_name, **kwargs))

    def get_dependency_diagnostics(
        self,
        pipeline_name: str,
        dataset: str | None = None,
        require_parent_latest_success: bool = True,
        require_parent_changes: bool = False,
        require_parent_newer_than_child: bool = False,
        novelty_mode: str = "abm",
        validate_cycles: bool = True,
    ) -> Row:
        """What the node's parents say; without a dataset, those of every node of the pipeline."""
        rules = Rules(
            require_parent_latest_success, require_parent_changes, require_parent_newer_than_child, novelty_mode
        )
        key = NodeKey(arguments.required(pipeline_name, "pipeline_name"), arguments.optional(dataset) or WHOLE_PIPELINE)
        snapshot, store = self._snapshot(), self.metadata_store
        if validate_cycles and (problem := snapshot.cycle_problem):
            reason = {"code": "dependency_cycle", "severity": "hard", "message": problem}
            return {"can_execute": False, "blocking_reasons": [reason], "warnings": []}
        nodes = [node for node in snapshot.estate.members(key) if snapshot.estate.edges_into(node)]
        history = store.history(snapshot.estate, nodes)
        return DecisionFormatter(snapshot, history, now(), store.zone).diagnostics(nodes, rules)

    def get_blocking_reasons(
        self,
        pipeline_name: str,
        dataset: str | None = None,
        require_parent_latest_success: bool = True,
        require_parent_changes: bool = False,
        require_parent_newer_than_child: bool = False,
        novelty_mode: str = "abm",
        validate_cycles: bool = True,
    ) -> list[Row]:
        rules = (require_parent_latest_success, require_parent_changes, require_parent_newer_than_child, novelty_mode)
        return list(
            self.get_dependency_diagnostics(pipeline_name, dataset, *rules, validate_cycles)["blocking_reasons"]
        )

    def can_execute(
        self,
        pipeline_name: str,
        dataset: str | None = None,
        require_parent_latest_success: bool = True,
        require_parent_changes: bool = False,
        require_parent_newer_than_child: bool = False,
        novelty_mode: str = "abm",
        validate_cycles: bool = True,
    ) -> bool:
        rules = (require_parent_latest_success, require_parent_changes, require_parent_newer_than_child, novelty_mode)
        return not self.get_blocking_reasons(pipeline_name, dataset, *rules, validate_cycles)

    def assert_can_execute(
        self,
        pipeline_name: str,
        dataset: str | None = None,
        require_parent_latest_success: bool = True,
        require_parent_changes: bool = False,
        require_parent_newer_than_child: bool = False,
        novelty_mode: str = "abm",
        validate_cycles: bool = True,
    ) -> bool:
        """True, or a RuntimeError that gives every blocking reason."""
        rules = (require_parent_latest_success, require_parent_changes, require_parent_newer_than_child, novelty_mode)
        if reasons := self.get_blocking_reasons(pipeline_name, dataset, *rules, validate_cycles):
            node = NodeKey(pipeline_name, dataset or WHOLE_PIPELINE)
            raise Blocked(f"{node} is blocked. " + " ".join(reason["message"] for reason in reasons))
        return True

    def _plans(self, group_name: str, require_config: bool = True, include_inactive: bool = False) -> GroupPlans:
        snapshot, group = self._snapshot(), arguments.required(group_name, "group_name")
        if snapshot.cycle_problem:
            raise InputError(snapshot.cycle_problem)
        return GroupPlans(self.metadata_store, snapshot, group, require_config, include_inactive)

    def _moment(self, reference_ts: datetime | str | None) -> datetime:
        if not reference_ts:
            return now()
        try:
            moment = reference_ts if isinstance(reference_ts, datetime) else datetime.fromisoformat(str(reference_ts))
        except ValueError:
            raise InputError(f"reference_ts is {reference_ts!r}. Give a datetime, or ISO 8601 text.") from None
        return moment if moment.tzinfo else moment.replace(tzinfo=self.metadata_store.zone)


def _note_decisions(steps: list[Row]) -> list[Row]:
    for step in steps:
        claims.note_decision(node_of(step), step["should_process"])
    return steps
