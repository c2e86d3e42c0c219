"""The run config of every job, which offers what `gss run` does."""

import re
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

import dagster as dg
from pydantic import Field, PrivateAttr

from gss_assets import settings
from gss_assets.errors import InputError
from gss_assets.lifecycle.attempt import skip_if_fresh
from gss_assets.lifecycle.work import WorkOrder
from gss_assets.metadata import executions, locks
from gss_assets.metadata.executions import Execution, LastStep
from gss_assets.model.clock import now, zone_named
from gss_assets.model.estate import Estate
from gss_assets.model.names import NodeKey
from gss_assets.model.request import parse_date
from gss_assets.operations.selection import RunChoices, select_run
from gss_assets.orchestration import internals, shown_status, tags
from gss_assets.orchestration.deployment import Deployment
from gss_assets.orchestration.partitions import is_partitioned
from gss_assets.orchestration.results import observation
from gss_assets.planning.ui_wording import for_ui
from gss_assets.settings import current_settings

RUN_OPTIONS = "run"


@dataclass(frozen=True)
class OpenRun:
    execution: Execution
    nodes: frozenset[NodeKey]
    step_numbers: Mapping[NodeKey, int]
    _earlier: dict[str | None, dict[NodeKey, LastStep]] = field(default_factory=dict)

    def earlier_step(self, deployment: Deployment, key: NodeKey, partition: str | None) -> LastStep | None:
        """The last step that another run had for a node, or for one partition of it, that this run does not load."""
        if partition not in self._earlier:
            self._earlier[partition] = _last_steps(deployment, partition)
        return self._earlier[partition].get(key)

    def order(self, deployment: Deployment, key: NodeKey) -> WorkOrder:
        estate, execution = deployment.estate, self.execution
        return WorkOrder(estate, estate.nodes[key], execution.request, execution.group, self.step_numbers.get(key))


class RunOptions(dg.ConfigurableResource):  # type: ignore[type-arg]
    """What this run is asked to do."""

    snapshot_date: str | None = Field(default=None, description="YYYY-MM-DD. By default, today in GSS_TIMEZONE.")
    force: bool = Field(default=False, description="Load fresh datasets too. Dependencies and locks still hold.")
    only: list[str] = Field(default=[], description="Run just these datasets. NAME+ adds its descendants.")
    pipeline: str | None = Field(default=None, description="Settles a name in `only` that several pipelines use.")
    failed: bool = Field(default=False, description="Redo what failed, and its descendants, for the same date.")
    parameters: dict[str, str] = Field(default={}, description="Runtime parameters.")
    date_from: str | None = Field(default=None, description="First day of a windowed load.")
    date_to: str | None = Field(default=None, description="Last day of a windowed load.")
    scope: str | None = Field(default=None, description="The layers of a windowed load, such as bronze_to_gold.")
    full_refresh: bool = Field(default=False, description="Rebuild each table from its source.")
    discard_history: bool = Field(default=False, description="Let full_refresh drop rows that the source lacks.")
    allow_deletes: bool = Field(default=False, description="Go on whatever share of a table would be deleted.")
    backfill: bool = Field(default=False, description="Load only per-day datasets, and keep their stored past days.")
    dry_run: bool = Field(default=False, description="Log what each step would send or read, and change nothing.")

    _opened: OpenRun | None = PrivateAttr(default=None)
    _refusal: InputError | None = PrivateAttr(default=None)
    _opening: Any = PrivateAttr(default_factory=threading.Lock)

    @classmethod
    def blank(cls) -> "RunOptions":
        """With empty dates, since the Launchpad's form lists only the options that have a value."""
        return cls(snapshot_date="", date_from="", date_to="")

    def open(self, context: dg.AssetExecutionContext, deployment: Deployment) -> OpenRun:
        """Settle the request and record the run, once, for whichever step comes first."""
        with self._opening:
            if self._opened is None and self._refusal is None:
                try:
                    self._opened = self._open(context, deployment)
                except InputError as refusal:
                    self._refusal = refusal
                    _hand_all_back(context, deployment)
            if self._opened is None:
                raise InputError(str(self._refusal))
            return self._opened

    def _open(self, context: dg.AssetExecutionContext, deployment: Deployment) -> OpenRun:
        store, run = deployment.environment.store, context.run
        named = context.job_def.metadata.get(tags.GROUP)
        group = str(named.value) if named else None
        plan = deployment.plans.get(group or "", [])
        numbers = {key: number for number, key in enumerate(plan, 1)}
        with store.read() as db:
            # Another process's step may have begun it, and `failed` must not be judged again midway.
            if (known := executions.find(db, run.run_id)) is not None:
                return OpenRun(known, frozenset(executions.steps(db, run.run_id)), numbers)
        planned = _nodes_of(deployment, internals.planned_steps(context))
        choices = RunChoices(**{name: getattr(self, name) for name in RunChoices.__dataclass_fields__})
        if deployment.estate.calendar:
            choices = _for_partition(choices, context.instance, run)
        # A re-execution has only some steps of the first run, in which the names of `only` were given.
        first = context.instance.get_run_by_id(run.root_run_id) if run.root_run_id and self.only else None
        among = _nodes_of(deployment, first.step_keys_to_execute or deployment.nodes_by_step) if first else []
        offered = list(dict.fromkeys([*among, *planned]))
        selection = select_run(
            deployment.environment, deployment.estate, offered, choices, run_date(context.instance, run)
        )
        selection = replace(
            selection, nodes=[key for key in selection.nodes if key in set(planned)] if first else selection.nodes
        )
        if tags.FROM_TERMINAL not in run.tags or run.parent_run_id:
            for note in selection.notes:
                context.log.info(for_ui(note))
        if run.tags.get(tags.DATE) != (day := selection.request.snapshot_date.isoformat()):
            context.instance.add_run_tags(run.run_id, {tags.DATE: day})
        scheduled = tags.TICK in run.tags and run.parent_run_id is None
        # A run that waited in the queue past midnight is still for the day on which it was asked for.
        present = {settings.today(), _day_created(context.instance, run.run_id)}
        if self.failed or run.parent_run_id or tags.REDOES in run.tags:
            present |= _days_of_schedules(deployment.estate, group)
        is_present = scheduled or selection.request.snapshot_date in present
        request = replace(selection.request, is_for_other_date=not is_present)
        execution = deployment.execution(run.run_id, request, group, *_trigger(run))
        opened = OpenRun(execution, frozenset(selection.nodes), numbers)
        if not self.dry_run:
            # A schedule leaves fresh datasets out of the selection; their skips belong to this run all the same.
            spared = [opened.order(deployment, key) for key in set(plan).difference(planned)] if scheduled else []
            with store.write() as db:
                is_first = executions.begin(db, execution, selection.nodes)
                skips = skip_if_fresh(db, execution, spared) if is_first else {}
            for key, skip in skips.items():
                context.log_event(observation(deployment.asset_keys[key], skip))
        return opened


def _nodes_of(deployment: Deployment, steps: Iterable[str]) -> list[NodeKey]:
    return [key for step in steps if (key := deployment.nodes_by_step.get(step))]


def _for_partition(choices: RunChoices, instance: dg.DagsterInstance, run: dg.DagsterRun) -> RunChoices:
    """The choices of a run that fills a partition. One picked in the UI is a backfill, unless it is today's."""
    if tags.PARTITION_RANGE in run.tags:
        raise InputError("A run loads one day. Launch a backfill, which makes a run for each partition.")
    if (day := _partition_day(run)) is None:
        return choices
    if choices.snapshot_date and parse_date(choices.snapshot_date, "snapshot_date") != day:
        raise InputError(
            f"The run is for partition {day}, and its snapshot_date is {choices.snapshot_date}. Remove snapshot_date."
        )
    is_picked = not choices.snapshot_date and day != _day_created(instance, run.root_run_id or run.run_id)
    is_backfill = choices.backfill or is_picked or tags.BACKFILL in run.tags
    return replace(choices, snapshot_date=day.isoformat(), backfill=is_backfill)


def _partition_day(run: dg.DagsterRun) -> date | None:
    """None also for a partition of a hand-written asset that is no day."""
    key = run.tags.get(tags.PARTITION, "")
    return parse_date(key, "The partition") if re.fullmatch(r"\d{4}-\d\d-\d\d", key) else None


def _last_steps(deployment: Deployment, partition: str | None) -> dict[NodeKey, LastStep]:
    with deployment.environment.store.read() as db:
        return executions.last_steps(db, deployment.estate.nodes, date.fromisoformat(partition) if partition else None)


def _hand_all_back(context: dg.AssetExecutionContext, deployment: Deployment) -> None:
    """Give each asset the status of its last attempt, since a run that is refused has attempted none."""
    estate, day = deployment.estate, _partition_day(context.run)
    earlier = {partition: _last_steps(deployment, partition) for partition in {None, day.isoformat() if day else None}}
    for key in _nodes_of(deployment, internals.planned_steps(context)):
        partition = day.isoformat() if day and is_partitioned(estate, estate.nodes[key]) else None
        shown_status.hand_back(context.instance, deployment.asset_keys[key], partition, earlier[partition].get(key))


def run_config(**options: object) -> dict[str, Any]:
    return {"resources": {RUN_OPTIONS: {"config": {name: value for name, value in options.items() if value}}}}


def run_date(instance: dg.DagsterInstance, run: dg.DagsterRun) -> date:
    """The run's snapshot date. A re-execution keeps that of the first run, even after midnight."""
    config: Any = run.run_config
    for name in ("resources", RUN_OPTIONS, "config", "snapshot_date"):
        config = (config or {}).get(name)
    if config:
        return parse_date(config, "snapshot_date")
    return _day_created(instance, run.root_run_id or run.run_id)


def _day_created(instance: dg.DagsterInstance, run_id: str) -> date:
    record = instance.get_run_record_by_id(run_id)
    return record.create_timestamp.astimezone(current_settings().timezone).date() if record else settings.today()


def _days_of_schedules(estate: Estate, group: str | None) -> set[date]:
    """Today in the zone of each of the group's schedules, for which redoing a failed tick is still the present."""
    days = set()
    for schedule in estate.schedules:
        if schedule.active and schedule.group == group:
            with suppress(InputError):  # a schedule with an unknown zone never ticks
                days.add(now().astimezone(zone_named(schedule.timezone)).date())
    return days


def _trigger(run: dg.DagsterRun) -> tuple[str, str]:
    if run.parent_run_id is None:
        if tags.TICK in run.tags:
            return "schedule", run.tags[tags.TICK].rpartition("@")[0]
        if sensor := run.tags.get("dagster/sensor_name"):
            return "sensor", sensor
    return "manual", locks.current_user()
