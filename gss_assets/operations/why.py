"""Why a node would run, skip or be blocked, in plain words."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from gss_assets.errors import InputError
from gss_assets.metadata import ledger, undos
from gss_assets.metadata.history import newest_tasks
from gss_assets.metadata.store import MetadataStore
from gss_assets.model.clock import now, spell_duration, zone_named
from gss_assets.model.cron import parse_cron
from gss_assets.model.estate import Estate, Node
from gss_assets.model.names import NodeKey
from gss_assets.planning.explanations import (
    dated_parent_warnings,
    explain,
    explain_freshness,
    soft_warnings,
    spell_time,
)
from gss_assets.planning.lock_liveness import describe_holder, release_advice
from gss_assets.planning.plans import job_nodes
from gss_assets.planning.verdicts import Fate, Verdict, decide, left_out
from gss_assets.settings import current_settings


def explain_node(store: MetadataStore, dataset: str, pipeline: str | None) -> list[str]:
    estate, moment = store.estate(), now()
    key = estate.find(dataset, pipeline)
    history = store.history(estate, [key])
    node = estate.nodes[key]
    verdict = decide(estate, history, node, moment) if node.active else left_out(estate, key)
    with store.read() as db:
        newest = newest_tasks(db, estate, [key]).get(key)
        undo = undos.all_undos(db).get(newest.undone_by) if newest and newest.undone_by else None
    if undo and verdict.freshness.reason == "dataset_never_succeeded":
        verdict = replace(verdict, freshness=replace(verdict.freshness, reason="outdated_by_undo"))
    lines = list(_verdict_lines(node, verdict, moment))
    if undo:
        lines.append(f"Its load in run {undo.execution_id} was taken back. {undo}")
    if (task := history.latest.get(key)) is not None:
        with store.read() as db:
            error = ledger.last_errors(db, [task]).get(task.task_run_id)
            warnings = ledger.warnings_of(db, [task, history.last_load.get(key)]).get(key, [])
        when = f" at {_when(task.moment, moment)}" if task.moment else ""
        lines.append(
            f"Its newest task{' that stands' if undo else ''} is {task.status}{when}, in run {task.run_id}."
            + (f" {error}" if error else "")
        )
        lines += [f"Warning, from its last load: {warning}" for warning in warnings]
    return [*lines, *_next_runs(estate, key, moment)]


def _verdict_lines(node: Node, verdict: Verdict, moment: datetime) -> Iterator[str]:
    key, zone, freshness = node.key, current_settings().timezone, verdict.freshness
    why = explain(verdict, moment, zone)
    if verdict.problem:
        yield f"{key} cannot run. {why}"
        return
    if verdict.holder:
        yield f"{key} is already running (SKIP_ALREADY_RUNNING), so a run would wait for it."
        yield f"{describe_holder(verdict.holder, moment)} {release_advice(verdict.holder)}"
    if verdict.fate == Fate.BLOCKED:
        yield f"{key} is blocked if launched alone. A group's run loads its parents first."
        yield f"Blocked: {why}"
    if verdict.fate == Fate.LOAD:
        yield f"{key} would run ({freshness.action}): {why[0].lower()}{why[1:]}"
    elif verdict.fate == Fate.SKIP:
        yield f"{key} would be skipped ({freshness.action}). {why} --force loads it anyway."
    else:
        yield explain_freshness(freshness, zone)
    yield from (f"Warning, from a soft dependency: {warning}" for warning in soft_warnings(verdict))
    yield from (f"Warning: {warning}" for warning in dated_parent_warnings(verdict))
    if freshness.should_process:
        yield "It is due now."
        if node.load and node.load.incremental:
            yield "It is incremental, so the run computes only the slices that changed, and skips it if none did."
        elif node.load and node.load.skip_unchanged:
            yield "It declares skip_unchanged, so the run skips it if its query and inputs are as they were."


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
    local = spell_time(instant, current_settings().timezone)
    return f"{local} ({f'in {span}' if instant > moment else f'{span} ago'})"
