"""What commands share: their common options, and how they print. Users' text is never read as markup."""

import json
import sys
from collections.abc import Iterable, Sequence
from datetime import date, datetime

import click
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from gss_assets.errors import InputError
from gss_assets.settings import current_settings

_COLOURS = {"SUCCESS": "green", "SKIPPED": "cyan", "RUNNING": "yellow", "FAILED": "red", "UPSTREAM_FAILED": "red"}
_COLOURS |= {"UNDONE": "magenta"}
# Logs and pipes get whole lines, so that names can be searched for and commands copied.
_UNWRAPPED = 10_000

pipeline_option = click.option("--pipeline", help="Settles a dataset name that several pipelines use.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON and nothing else.")
parameter_option = click.option(
    "--param", "assignments", multiple=True, metavar="K=V", help="A runtime parameter. May be repeated."
)


def parse_parameters(assignments: tuple[str, ...]) -> dict[str, str]:
    parameters = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not (name and equals):
            raise InputError(f"--param {assignment!r} is not of the form K=V. Write, say, --param periodo=2026-04.")
        parameters[name] = value
    return parameters


def warn(*warnings: str) -> None:
    for warning in warnings:
        click.echo(f"Warning: {warning}", err=True)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, ensure_ascii=False, default=_plain))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for header in headers:
        table.add_column(Text(header), overflow="fold")
    for row in rows:
        table.add_row(*(Text(text, style=_COLOURS.get(text, "")) for text in map(_cell, row)))
    console = Console(width=None if sys.stdout.isatty() else _UNWRAPPED)
    with console.capture() as capture:
        console.print(table)
    click.echo("\n".join(line.rstrip() for line in capture.get().splitlines()))


def _cell(value: object) -> str:
    if isinstance(value, datetime) and value.tzinfo:
        return value.astimezone(current_settings().timezone).strftime("%Y-%m-%d %H:%M:%S %Z")
    return "" if value is None else str(value)


def _plain(value: object) -> str:
    return value.isoformat() if isinstance(value, date) else str(value)
