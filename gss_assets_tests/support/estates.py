"""Puts an estate into the metadata the way a user does: from contracts."""

from pathlib import Path
from textwrap import dedent

from gss_assets_tests.support.commands import gss


def write_yaml(folder, text, name="estate.yml"):
    """Write contract text, which may be indented, into `folder`. Returns the folder."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(dedent(text).lstrip("\n"), encoding="utf-8")
    return folder


def apply_yaml(folder, text, *options, status=0):
    """Write the contract, replacing the one written before, and run `gss apply`. Returns click's result."""
    return gss("apply", write_yaml(folder, text), *options, status=status)
