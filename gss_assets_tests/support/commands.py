"""Calling `gss` as a user would."""

import subprocess
import sys

from click.testing import CliRunner

from gss_assets.cli import main


def gss(*arguments, status=0):
    """Run a command in this process, which saves the imports. Returns click's result."""
    result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def start_gss(*arguments, **options):
    """Start a command as a process of its own."""
    command = [sys.executable, "-m", "gss_assets.cli", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
