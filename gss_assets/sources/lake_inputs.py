"""The lake tables that a query or a function reads."""

import json
import re
from collections.abc import Iterable
from itertools import islice

from gss_assets.commit_log.trail import Trail
from gss_assets.errors import LoadError
from gss_assets.lake.tables import Lake, LakeTable
from gss_assets.lifecycle.work import Work
from gss_assets.metadata import additions
from gss_assets.metadata.rows import find_row
from gss_assets.model.difference import Unverifiable

_LOAD_FIRST = "Run it with --force, and verify again."
# A table that something else loads may have a long log, and no stamp.
_COMMITS_SEARCHED = 20


def open_inputs(work: Work, lake: Lake, names: Iterable[str]) -> list[LakeTable]:
    """Their newest versions, which the task will record; for a comparison, those that the last load read."""
    tables = [lake.open(name) for name in names]
    if work.request.comparison is None:
        for table in tables:
            _refuse_half_loaded(table)
        work.trace.input_versions = {table.name: table.data_version() for table in tables}
        return tables
    if work.last_load is None or work.last_load.started is None:
        raise Unverifiable(f"It has had no complete load. {_LOAD_FIRST}")
    with work.store.read() as db:
        recorded = (find_row(db, additions.task, task_run_id=work.last_load.task_run_id) or {}).get("inputs_json")
    if recorded is not None:
        return [_as_it_was_read(table, json.loads(recorded).get(table.name)) for table in tables]
    for table in tables:
        if next(table.commits(), {}).get("timestamp", 0) / 1000 > work.last_load.started.timestamp():
            raise Unverifiable(f"Its last load did not record which version of {table.name} it read. {_LOAD_FIRST}")
    return tables


def _refuse_half_loaded(table: LakeTable) -> None:
    stamps = (entry.stamp for entry in islice(Trail(table), _COMMITS_SEARCHED) if entry.stamp)
    stamp = next((stamp for stamp in stamps if stamp.is_of_a_load and not stamp.windowed), None)
    if stamp and stamp.unfinished_from is not None:
        raise LoadError(
            f"{table.name} holds only the first parts of a load, so a result built on it would lack rows. Let that "
            f"load end or, if it failed, run {stamp.node.partition('::')[2]} again with --force."
        )


def _as_it_was_read(table: LakeTable, data_version: str | None) -> LakeTable:
    if data_version is None:
        raise Unverifiable(f"Its contract has changed: the last load did not read {table.name}. {_LOAD_FIRST}")
    if table.data_version() == data_version:
        return table
    version = int(re.split("[@/]", data_version)[1])
    earlier = table.at(version)
    if earlier is None or earlier.data_version() != data_version or earlier.missing_files():
        raise Unverifiable(f"Version {version} of {table.name}, which its last load read, is gone. {_LOAD_FIRST}")
    return earlier
