"""`gss demo`, `gss ui` and `gss new`."""

import os
import shlex
import shutil
import signal
import socket
import sys
from datetime import date
from pathlib import Path

import click

from gss_assets.environment import Environment
from gss_assets.errors import InputError
from gss_assets.settings import current_settings

_LOOPBACK = "127.0.0.1"


@click.command()
@click.option("--calendar", is_flag=True, help="Give its snapshots a Dagster partition for each of the last 14 days.")
@click.pass_context
def demo(context: click.Context, calendar: bool) -> None:
    """Load a small insurer's data through bronze, silver and gold, for two business days."""
    from gss_assets.demo.insurer import trade, withdraw_claim
    from gss_assets.demo.setup import CONTRACTS, GOLD_QUERY, GROUP, last_two_business_days, prepare, with_calendar

    def gss(title: str, *arguments: str) -> None:
        click.secho(f"\n{title}", bold=True)
        click.secho(f"$ gss {shlex.join(arguments)}", dim=True)
        root = context.find_root().command
        root.main(arguments, "gss", standalone_mode=False)

    def load_day(title: str, day: date) -> None:
        trade(database, day)
        gss(title, "run", GROUP, "--snapshot-date", str(day))

    database = prepare(context.obj)
    first, second = last_two_business_days()
    gss("The contracts fill the metadata tables.", "apply", str(with_calendar() if calendar else CONTRACTS))
    load_day("Day 1.", first)
    withdraw_claim(database)
    gss("A claim is deleted at the source, which a watermark cannot see.", "verify", "claims", "--repair")
    load_day("Day 2: only changed claims are read, and products are still fresh.", second)
    gss("The gold table.", "query", GOLD_QUERY)
    program = "gss" if shutil.which("gss") else Path(sys.executable).with_name("gss")
    click.echo(f"\nTo see it in Dagster, run `{program} ui` and open http://{_LOOPBACK}:3000")


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=3000, show_default=True)
@click.pass_obj
def ui(environment: Environment, port: int) -> None:
    """Start Dagster's UI, on loopback, and its daemon. A workspace.yaml in this folder is used if there is one."""
    from gss_assets.orchestration.instance import instance_home, open_instance

    environment.connect().ready()
    try:
        socket.create_server((_LOOPBACK, port)).close()
    except OSError as error:
        raise InputError(f"Port {port} cannot be used: {error.strerror}. Choose another with --port.") from None
    with open_instance():
        pass  # its tables now exist, or its failure has been explained
    url = f"http://{_LOOPBACK}:{port}"
    inherited = {
        "DAGSTER_HOME": str(instance_home()),
        "GSS_HOME": str(current_settings().home),
        "GSS_WEBSERVER_URL": url,
    }
    location = ["-w", "workspace.yaml"] if Path("workspace.yaml").exists() else ["-m", "gss_assets.definitions"]
    click.echo(f"Dagster is starting at {url}. Press Ctrl-C to stop it.")
    command = [sys.executable, "-m", "dagster", "dev", "-h", _LOOPBACK, "-p", str(port), *location]
    # A shell starts background jobs with SIGINT ignored, and Dagster would then ignore SIGTERM too.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.execve(sys.executable, command, os.environ | inherited)


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
def new(folder: Path) -> None:
    """Start a dg project in DIR, with example contracts and a sample source."""
    from gss_assets.demo.new_project import create_project

    create_project(folder)
    steps = (f"cd {shlex.quote(str(folder))}", "gss apply contracts", "gss run daily", "gss ui")
    click.echo("\n  ".join((f"Created {folder}. Next:", *steps)))
