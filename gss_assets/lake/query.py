"""Users' SQL over lake tables."""

from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

import pyarrow as pa

from gss_assets.lake.duckdb_session import DuckSession
from gss_assets.lake.tables import LakeTable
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
