"""`gss preview`."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import click

from gss_assets import settings
from gss_assets.cli.contracts import list_dataflow_entities
from gss_assets.cli.terminal import (
    json_option,
    parameter_option,
    parse_parameters,
    pipeline_option,
    print_json,
    print_table,
    warn,
)
from gss_assets.contracts.deploy.apply import find_objections
from gss_assets.contracts.deploy.ownership import DeployedState, load_deployed
from gss_assets.contracts.deploy.proposal import propose_changes
from gss_assets.contracts.parse.folder import read_contracts
from gss_assets.environment import Environment
from gss_assets.errors import Cancelled, InputError
from gss_assets.model.request import parse_date
from gss_assets.operations.preview import preview_text
from gss_assets.operations.preview.previewer import PreviewChoices, Previewer
from gss_assets.operations.preview.result import DatasetPreview
from gss_assets.operations.preview.scratch_space import opened_scratch_space
from gss_assets.redaction import redact

_NO_METADATA = "There is no metadata yet, so every dataset counts as new."
_POLL_SECONDS = 0.1


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@json_option
@click.option("--markdown", is_flag=True, help="Print Markdown that fits in a pull request's comment.")
@parameter_option
@click.option("--also", multiple=True, metavar="DATASET", help="Build this one too, as after a change to its function.")
@pipeline_option
@click.option("--snapshot-date", metavar="YYYY-MM-DD", help="By default, today in GSS_TIMEZONE.")
@click.option("--full-refresh", is_flag=True, help="Show a rebuild of each table, and not its next ordinary load.")
@click.option("--discard-history", is_flag=True, help="With --full-refresh, also of those that keep earlier loads.")
@click.option("--allow-deletes", is_flag=True, help="Go on whatever share of a table would be deleted.")
@click.option(
    "--examples", type=click.IntRange(0, 100), default=3, show_default=True, help="Rows of each kind to show."
)
@click.option(
    "--baseline/--no-baseline",
    default=True,
    help="Build a table that differs under the deployed contracts too, to tell the change from newer source rows.",
)
@click.option(
    "--scratch", metavar="PLACE", help="A folder or URL for the scratch lake. By default, the staging folder."
)
@click.pass_obj
def preview(
    environment: Environment,
    /,
    folder: Path,
    as_json: bool,
    markdown: bool,
    assignments: tuple[str, ...],
    snapshot_date: str | None,
    scratch: str | None,
    **options: Any,
) -> None:
    """Build what the contracts in DIR would change, in a scratch lake, and show the differences.

    Writes nothing to the real lake or metadata. Exits with 1 if a dataset or a check fails.
    """
    if as_json and markdown:
        raise InputError("--json and --markdown are two forms of the same output. Choose one.")
    day = parse_date(snapshot_date, "The snapshot date") if snapshot_date else settings.today()
    choices = PreviewChoices(day, parse_parameters(assignments), **options)
    contracts, store = read_contracts(folder, list_dataflow_entities), environment.existing_store()
    deployed = load_deployed(store) if store else DeployedState()
    proposal = propose_changes(contracts, deployed)
    objections = [f"{place}: {objection}" for place, objection in find_objections(contracts, deployed, proposal)]
    notes = [] if store else [_NO_METADATA]
    warnings = [redact(str(each)) for each in (*notes, *contracts.report.warnings, *objections)]
    warn(*map(preview_text.printable, warnings))
    stop = threading.Event()
    with _signals_set(stop), opened_scratch_space(environment, store, scratch, stop) as space, _printing_to_stderr():
        previewer = Previewer(space, proposal, choices, lambda line: click.echo(preview_text.printable(line), err=True))
        results = _unless_stopped(previewer.run, stop)
    if as_json:
        print_json([result.to_plain() for result in results])
    elif markdown:
        click.echo(preview_text.markdown(results, warnings))
    else:
        _print_results(results)
    if any(result.is_fault for result in results):
        sys.exit(1)


def _print_results(results: list[DatasetPreview]) -> None:
    if not results:
        click.echo(preview_text.NO_CHANGE)
        return
    for result in results:
        click.echo("\n".join(preview_text.details(result)) + "\n")
    print_table(preview_text.HEADERS, map(preview_text.summary_row, results))
    click.echo(f"\n{preview_text.summary(results)} The real lake and metadata are as they were.")


@contextmanager
def _signals_set(stop: threading.Event) -> Iterator[None]:
    """Ctrl-C, a cancelled CI job and a dropped terminal then leave time to remove the scratch lake."""
    names = ("SIGINT", "SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    with ExitStack() as restored:
        for number in (getattr(signal, name) for name in names if hasattr(signal, name)):
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                restored.callback(signal.signal, number, signal.signal(number, lambda *_: stop.set()))
        yield


def _unless_stopped(build: Callable[[], list[DatasetPreview]], stop: threading.Event) -> list[DatasetPreview]:
    """On a thread, as a step is: a user's function or a driver may never look for a cancel."""
    result: Future[list[DatasetPreview]] = Future()

    def work() -> None:
        try:
            result.set_result(build())
        except BaseException as error:  # noqa: BLE001 (raised again below)
            result.set_exception(error)

    worker = threading.Thread(target=work, daemon=True)
    worker.start()
    while worker.is_alive() and not stop.is_set():
        worker.join(_POLL_SECONDS)
    if stop.is_set():
        worker.join(settings.current_settings().cancel_seconds)
        raise Cancelled("The preview was cancelled.")
    return result.result()


@contextmanager
def _printing_to_stderr() -> Iterator[None]:
    """What a user's function, its child processes or Spark's JVM print must not end up in the result."""
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(kept, 1)
        os.close(kept)
