"""Puts an estate into the metadata the way a user does: from contracts."""

from pathlib import Path
from textwrap import dedent

from gss_assets.metadata import additions
from gss_assets.metadata.configuration import CONFIGURATION_TABLES, as_deployed
from gss_assets.metadata.rows import find_rows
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


def problems_of(folder, text=None, command="validate"):
    """The `file:line: message` lines with which the command refuses the folder, with file names made relative."""
    result = gss(command, folder if text is None else write_yaml(folder, text), status=2)
    return [line.removeprefix(f"{folder}/") for line in result.stderr.splitlines()[1:]]


def all_rows(store):
    """Every row that an apply could write, dates included."""
    with store.read() as db:
        tables = (*CONFIGURATION_TABLES, additions.owned_row, additions.deployment)
        return {table.name: find_rows(db, as_deployed(db, table)) for table in tables}


def by_hand(store, statement):
    """Change the metadata as a person with a SQL prompt would."""
    with store.write() as db:
        db.execute(statement)
