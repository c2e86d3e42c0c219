"""The `gss` command. Each family of commands is imported only when one of them is called."""

import importlib
import sys
import traceback
from typing import Any

import click

from gss_assets.distributions import installed_name
from gss_assets.errors import GssError, InputError
from gss_assets.operations.process import prepare_process
from gss_assets.redaction import redact

# name: (module, one-line help). The help lives here so that `gss --help` imports nothing else.
_COMMANDS = {
    "demo": ("project", "Run the bundled example estate."),
    "ui": ("project", "Open Dagster on loopback."),
    "new": ("project", "Start a project of your own."),
    "init": ("metadata", "Create or upgrade the metadata tables."),
    "copy-metadata": ("unity", "Copy Unity Catalog metadata into PostgreSQL."),
    "discover": ("discover", "Write contracts for the tables of a database."),
    "validate": ("contracts", "Check a folder of contracts."),
    "diff": ("contracts", "Show what `apply` would change."),
    "preview": ("preview", "Show what contracts would do to the data."),
    "apply": ("contracts", "Write contracts to the metadata tables."),
    "export": ("contracts", "Write the metadata tables out as contracts."),
    "plan": ("plans", "Show what a group would run, and why."),
    "run": ("runs", "Run a group's Dagster job."),
    "status": ("status", "Show each node's newest task."),
    "why": ("status", "Explain why a node would run, skip or be blocked."),
    "query": ("lake", "Run SQL over the lake and the metadata tables."),
    "read": ("files", "Print, as CSV, what a load would read from a file."),
    "locks": ("locks", "List or release locks."),
    "remote": ("remote", "List, attach or forget unsettled remote runs."),
    "watermark": ("watermarks", "Show or set watermarks."),
    "verify": ("verify", "Compare tables with their sources, and repair them."),
    "history": ("undo", "Show a dataset's loads."),
    "undo": ("undo", "Take back what a run wrote."),
    "audit": ("status", "Find drift between contracts, metadata and the lake."),
    "report": ("report", "Write the ledger as one web page."),
    "maintain": ("lake", "Compact and vacuum the lake's tables."),
    "purge": ("purge", "Erase a column that was loaded by mistake."),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        prepare_process()
        module = importlib.import_module(f"gss_assets.cli.{_COMMANDS[cmd_name][0]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in _COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except GssError as error:
            click.echo(f"Error: {redact(str(error))}", err=True)
            sys.exit(2 if isinstance(error, InputError) else 1)


def _print_redacted(_kind: type[BaseException], error: BaseException, _traceback: object) -> None:
    """Print the traceback of an error that nothing foresaw, whose text may quote a URL."""
    click.echo(redact("".join(traceback.format_exception(error))), err=True, nl=False)


@click.group(cls=_Commands)
@click.version_option(package_name=installed_name())
@click.pass_context
def main(context: click.Context) -> None:
    """Run a lakehouse from its metadata tables.

    Exit status: 0 done, 1 a node failed or a finding was made, 2 bad input.
    """
    from gss_assets.environment import Environment
    from gss_assets.settings import load_defaults

    sys.excepthook = _print_redacted
    load_defaults()
    context.obj = Environment.from_settings()
