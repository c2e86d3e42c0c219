"""Users' SQL over lake tables."""

from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

import pyarrow as pa

from gss_assets.errors import LoadError
from gss_assets.lake.duckdb_session import DuckSession
from gss_assets.lake.tables import Lake, LakeTable
from gss_assets.model.files import DateFix
from gss_assets.model.names import table_parts


def run_query(
    session: DuckSession,
    sql: str,
    tables: Iterable[LakeTable],
    as_of: date | None = None,
    parameters: Mapping[str, Any] | None = None,
    *,
    as_text: bool = False,
    date_fix: DateFix | None = None,
) -> pa.RecordBatchReader:
    """With `as_of`, each snapshot table reads as its newest snapshot on or before that date."""
    for table in tables:
        session.attach_as_written(table_parts(table.name), table, table.visible_snapshot(as_of))
    return session.result_as_text(sql) if as_text else session.result(sql, parameters, date_fix)


def earlier_version(lake: Lake, name: str, version: int, *, called: str) -> LakeTable:
    """That version of a table, under the name that a query has for it."""
    table = lake.open(name)
    if version > table.version:
        raise LoadError(f"{table.name} has no version {version}: its newest is {table.version}.")
    if (earlier := table.at(version)) is None:
        raise LoadError(f"Version {version} of {table.name} has been trimmed from its log. Read a later one.")
    if missing := earlier.missing_files():
        raise LoadError(f"Version {version} of {table.name} was vacuumed: {missing[0]} is gone. Read a later one.")
    return LakeTable(called, earlier.location, earlier.delta)
