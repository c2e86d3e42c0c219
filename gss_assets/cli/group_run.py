"""What a person sees of a run: progress as it goes, and a table at the end."""

import json
import shlex
import signal
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import date

import click
from rich.console import Console
from rich.text import Text

from gss_assets import settings
from gss_assets.cli.terminal import print_table
from gss_assets.environment import Environment
from gss_assets.errors import GssError, InputError, plural
from gss_assets.metadata import executions
from gss_assets.metadata.ledger import run_status, warnings_of
from gss_assets.metadata.tasks import find_task
from gss_assets.model.clock import spell_duration
from gss_assets.model.history import StepRecord, Task
from gss_assets.model.names import NodeKey
from gss_assets.model.outcome import GOOD_STATUSES, Status
from gss_assets.model.request import parse_days
from gss_assets.operations.selection import RunChoices, RunSelection, select_run
from gss_assets.orchestration.deployment import Deployment
from gss_assets.orchestration.launching import describe_step, run_group
from gss_assets.planning.plans import active_targets
from gss_assets.redaction import redact


def _select(
    environment: Environment, group: str, choices: RunChoices, deployment: Deployment | None = None
) -> tuple[Deployment, RunSelection]:
    today, deployment = settings.today(), deployment or Deployment.read(environment)
    active_targets(deployment.estate, group)
    if group not in deployment.plans:
        raise InputError(f"Every target of group {group!r} is inactive. Enable one.")
    selection = select_run(environment, deployment.estate, deployment.plans[group], choices, today)
    for note in selection.notes:
        click.echo(note)
    if not selection.nodes:
        click.echo("There is nothing to run.")
    return deployment, selection


def dry_run_group(environment: Environment, group: str, choices: RunChoices) -> bool:
    deployment, selection = _select(environment, group, choices)
    all_possible = True
    for key in selection.nodes:
        click.secho(str(key), bold=True)
        try:
            described = describe_step(deployment, group, key, selection.request)
            click.echo(redact(json.dumps(described, indent=2, ensure_ascii=False, default=str)))
        except GssError as error:
            all_possible = False
            click.echo(f"Would fail: {redact(str(error))}")
    click.echo("Dry run: nothing was sent, read or recorded.")
    return all_possible


def run_and_report(environment: Environment, group: str, choices: RunChoices) -> bool:
    deployment, selection = _select(environment, group, choices)
    if not selection.nodes:
        return True
    status = _run(deployment, group, selection, redoes=choices.failed)
    if status != Status.SUCCESS:
        click.echo(f"Once the cause is mended (runbook IDEMPOTENCY-01): gss run {shlex.quote(group)} --failed")
    return status == Status.SUCCESS


def backfill(environment: Environment, group: str, choices: RunChoices, *, dry_run: bool) -> bool:
    """A run for each day of a range, in order. A failed day does not stop the later ones; a cancel does."""
    days, deployment = parse_days(choices.snapshot_date or "", settings.today()), Deployment.read(environment)
    each_day = {day: replace(choices, snapshot_date=day.isoformat(), backfill=True) for day in days}
    if dry_run:
        outcomes = [dry_run_group(environment, group, its_choices) for its_choices in each_day.values()]
        return all(outcomes)
    ended: dict[date, str] = {}
    for day, its_choices in each_day.items():
        click.secho(f"\n{day}", bold=True)
        if (selection := _select(environment, group, its_choices, deployment)[1]).nodes:
            ended[day] = _run(deployment, group, selection, redoes=choices.failed)
            if ended[day] == Status.CANCELED:
                click.echo(f"Cancelled. To go on, run it again with --snapshot-date {day}..{days[-1]}")
                return False
    failed = [str(day) for day, status in ended.items() if status != Status.SUCCESS]
    click.echo(f"\nBackfill of {days[0]}..{days[-1]}: {len(ended) - len(failed)} day(s) done, {len(failed)} failed.")
    if failed:
        again = f"gss run {shlex.quote(group)} --snapshot-date {days[0]}..{days[-1]} --failed"
        click.echo(f"Failed: {', '.join(failed)}. Once the cause is mended: {again}")
    return not failed


def _run(deployment: Deployment, group: str, selection: RunSelection, *, redoes: bool) -> Status:
    environment = deployment.environment
    progress = _Progress(group, selection)
    with _hang_up_cancels(), progress.spinner:
        run = run_group(deployment, group, selection, progress.show, redoes=redoes)
    with environment.store.read() as db:
        recorded = executions.steps(db, run.run_id)
        steps = {key: recorded.get(key) or StepRecord("NOT_RUN") for key in selection.nodes}
        tasks = {
            key: find_task(db, deployment.estate, step.task_run_id) for key, step in steps.items() if step.task_run_id
        }
        warnings = warnings_of(db, tasks.values())
    click.echo()
    print_table(
        ("Dataset", "Pipeline", "Status", "Decision", "Rows", "Took", "Watermark"),
        [(key.dataset, key.pipeline, step.status, *_figures(tasks.get(key))) for key, step in steps.items()],
    )
    if warned := [(key, warning) for key in steps for warning in warnings.get(key, ())]:
        click.echo()
        print_table(("Dataset", "Warning"), warned)
    if failures := {key: step for key, step in steps.items() if step.status not in GOOD_STATUSES}:
        click.echo()
        print_table(
            ("Did not load", "Why"),
            [(key, progress.errors.get(key) or step.message) for key, step in failures.items()],
        )
    statuses = [step.status for step in steps.values()]
    counted = ", ".join(f"{count} {status}" for status, count in Counter(statuses).items())
    noted = f" {len(warned)} {plural(len(warned), 'warning')}, listed above." if warned else ""
    click.echo(f"\n{group}: {run_status(statuses)} ({counted}).{noted}")
    if run.status.value == Status.CANCELED:
        return Status.CANCELED
    return Status.SUCCESS if run.is_success and not failures else Status.FAILED


@contextmanager
def _hang_up_cancels() -> Iterator[None]:
    """Treat a dropped terminal as Ctrl-C, or it would kill the run and leave its locks. Under nohup it is ignored."""
    is_main = threading.current_thread() is threading.main_thread()
    if not (is_main and hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL):
        yield
        return
    signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        yield
    finally:
        signal.signal(signal.SIGHUP, signal.SIG_DFL)


def _figures(task: Task | None) -> tuple[object, ...]:
    if task is None or task.status == Status.UPSTREAM_FAILED:
        return ()
    took = task.started and task.ended and spell_duration(task.ended - task.started)
    return task.decision, task.counts.rows_out, took, task.watermark_out


class _Progress:
    """A line for each thing that happens and, on a terminal, a spinner with what is running."""

    def __init__(self, group: str, selection: RunSelection) -> None:
        self._group, self._selection = group, selection
        self._console = Console(soft_wrap=True, highlight=False, markup=False, emoji=False)
        self.spinner = self._console.status("Starting")
        self._running: dict[NodeKey, None] = {}
        self._ended = 0
        self.errors: dict[NodeKey, str] = {}

    def show(self, node: NodeKey | None, stage: str, text: str) -> None:
        # Loads must not die because nobody reads the output any more. rich exits on a closed pipe.
        with suppress(OSError, SystemExit):
            self._print(node, stage, text)

    def _print(self, node: NodeKey | None, stage: str, text: str) -> None:
        total = len(self._selection.nodes)
        if node is None:
            opening = f"Running {self._group} for {self._selection.request.snapshot_date} (Dagster run {text})"
            self._console.print(opening if stage == "started" else redact(text))
        elif stage == "note":
            self._console.print(f"  {node}: {redact(text)}")
        elif stage == "started":
            self._running[node] = None
        else:
            self._running.pop(node, None)
            self._ended += 1
            if stage == "failed":
                self.errors[node] = redact(text)
            self._console.print(f"[{self._ended}/{total}] {node} {stage}", style="red" if stage == "failed" else None)
        self.spinner.update(Text(", ".join(key.dataset for key in list(self._running)[:6]) or "Waiting"))
