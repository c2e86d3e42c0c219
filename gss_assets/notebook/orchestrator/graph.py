"""Dependencies, groups, their schedules, and freshness policies."""

from gss_assets.errors import InputError
from gss_assets.metadata import tables
from gss_assets.metadata.configuration import Configuration
from gss_assets.metadata.estate import build_estate
from gss_assets.metadata.rows import Row, delete_rows, find_rows, upsert
from gss_assets.model.clock import zone_named
from gss_assets.model.cron import parse_cron
from gss_assets.model.names import WHOLE_PIPELINE, NodeKey
from gss_assets.notebook import arguments
from gss_assets.notebook.arguments import optional, required, whole_number
from gss_assets.notebook.orchestrator.base import OrchestratorBase
from gss_assets.planning.graph import describe_cycle, find_cycles

_MODES = ("hard", "soft")
_EDGES = tables.pipeline_dependency


class GraphMethods(OrchestratorBase):
    def add_dependency(
        self,
        parent_pipeline: str,
        child_pipeline: str,
        parent_dataset: str | None = None,
        child_dataset: str | None = None,
        dependency_mode: str = "hard",
        freshness_hours: int | None = None,
        validate_cycles: bool = True,
    ) -> None:
        """Add an edge, or update it. An end without a dataset stands for its whole pipeline."""
        parent = NodeKey(required(parent_pipeline, "parent_pipeline"), optional(parent_dataset) or WHOLE_PIPELINE)
        child = NodeKey(required(child_pipeline, "child_pipeline"), optional(child_dataset) or WHOLE_PIPELINE)
        if parent == child:
            raise InputError(f"{child} cannot depend on itself. Name another parent.")
        row: Row = dict(zip(_EDGES.primary_key.columns.keys(), (*parent, *child), strict=True))
        row["dependency_mode"] = arguments.choice(dependency_mode or "hard", "dependency_mode", _MODES)
        row["freshness_hours"] = whole_number(freshness_hours, "freshness_hours", least=1)
        with self.metadata_store.write() as db:
            if validate_cycles:
                _refuse_cycle([*find_rows(db, _EDGES), row], parent, child)
            upsert(db, _EDGES, row)

    def remove_dependency(
        self,
        parent_pipeline: str,
        child_pipeline: str,
        parent_dataset: str | None = None,
        child_dataset: str | None = None,
        dependency_mode: str | None = None,
        freshness_hours: int | None = None,
    ) -> None:
        """Remove the edges between two pipelines that match every value given."""
        equal = {
            "parent_pipeline": required(parent_pipeline, "parent_pipeline"),
            "child_pipeline": required(child_pipeline, "child_pipeline"),
            "parent_dataset": parent_dataset and parent_dataset.strip(),
            "child_dataset": child_dataset and child_dataset.strip(),
            "dependency_mode": arguments.optional_choice(dependency_mode, "dependency_mode", _MODES),
            "freshness_hours": whole_number(freshness_hours, "freshness_hours"),
        }
        with self.metadata_store.write() as db:
            delete_rows(db, _EDGES, **{name: value for name, value in equal.items() if value is not None})

    def list_dependencies(
        self, pipeline_name: str | None = None, direction: str = "child", dataset: str | None = None
    ) -> list[Row]:
        """The edges in which this pipeline, or one of its datasets, is the child or the parent."""
        end = arguments.choice(direction, "direction", ("child", "parent"))
        filters = {f"{end}_pipeline": pipeline_name, f"{end}_dataset": dataset} if pipeline_name else {}
        rows = self._list(_EDGES, False, ("child_pipeline", "parent_pipeline"), **filters)
        return [row | {name: row[name] or None for name in ("parent_dataset", "child_dataset")} for row in rows]

    def detect_cycles(self) -> list[list[str]]:
        """One loop for each set of nodes that depend on each other, as `pipeline::dataset` names."""
        return [[f"{key.pipeline}::{key.dataset or '*'}" for key in cycle.path] for cycle in self._snapshot().cycles]

    def assert_acyclic(self) -> bool:
        if problem := self._snapshot().cycle_problem:
            raise InputError(problem)
        return True

    def add_group_target(
        self, group_name: str, pipeline_name: str, dataset: str, execution_order: int, is_active: bool = True
    ) -> None:
        order = whole_number(required(execution_order, "execution_order"), "execution_order")
        key = {"group_name": group_name, "pipeline_name": pipeline_name, "dataset": dataset}
        self._put(tables.pipeline_dependency_group, is_active, **key, execution_order=order)

    def remove_group_target(self, group_name: str, pipeline_name: str, dataset: str) -> None:
        key = {"group_name": group_name, "pipeline_name": pipeline_name, "dataset": dataset}
        self._delete(tables.pipeline_dependency_group, **key)

    def list_group_targets(self, group_name: str | None = None, active_only: bool = True) -> list[Row]:
        order = ("group_name", "execution_order")
        return self._list(tables.pipeline_dependency_group, active_only, order, group_name=group_name)

    def add_group_schedule(
        self,
        schedule_name: str,
        group_name: str,
        schedule_expr: str,
        timezone: str | None = None,
        is_active: bool = True,
    ) -> None:
        _check_schedule(required(schedule_expr, "schedule_expr"), timezone)
        self._put(
            tables.pipeline_dependency_group_schedule,
            is_active,
            schedule_name=schedule_name,
            group_name=required(group_name, "group_name"),
            schedule_expr=schedule_expr,
            timezone=timezone,
        )

    def remove_group_schedule(self, schedule_name: str) -> None:
        self._delete(tables.pipeline_dependency_group_schedule, schedule_name=schedule_name)

    def list_group_schedules(self, group_name: str | None = None, active_only: bool = True) -> list[Row]:
        schedules = tables.pipeline_dependency_group_schedule
        return self._list(schedules, active_only, ("group_name",), group_name=group_name)

    def add_dataset_execution_policy(
        self,
        dataset: str,
        min_interval_minutes: int | None = None,
        schedule_expr: str | None = None,
        timezone: str | None = None,
        skip_if_fresh: bool = True,
        is_active: bool = True,
    ) -> None:
        interval = whole_number(min_interval_minutes, "min_interval_minutes", least=1)
        if interval is None and optional(schedule_expr) is None:
            raise InputError("A policy needs min_interval_minutes, schedule_expr or both.")
        _check_schedule(optional(schedule_expr), timezone)
        self._put(
            tables.dataset_execution_policy,
            is_active,
            dataset=dataset,
            min_interval_minutes=interval,
            schedule_expr=schedule_expr,
            timezone=timezone,
            skip_if_fresh=arguments.switch(skip_if_fresh, "skip_if_fresh"),
        )

    def remove_dataset_execution_policy(self, dataset: str) -> None:
        self._delete(tables.dataset_execution_policy, dataset=dataset)

    def list_dataset_execution_policies(self, dataset: str | None = None, active_only: bool = True) -> list[Row]:
        return self._list(tables.dataset_execution_policy, active_only, dataset=dataset)


def _check_schedule(expression: str | None, timezone: str | None) -> None:
    if expression is not None:
        parse_cron(expression.strip())
    zone_named(optional(timezone))


def _refuse_cycle(edges: list[Row], parent: NodeKey, child: NodeKey) -> None:
    estate = build_estate(Configuration({_EDGES.name: edges}))
    for cycle in find_cycles(estate.parents):
        if all(cycle.members.intersection(estate.members(end)) for end in (parent, child)):
            raise InputError(f"That dependency would close a cycle, so it was not added: {describe_cycle(cycle.path)}.")
