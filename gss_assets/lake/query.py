"""Users' SQL over lake tables."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from typing import Any

import pyarrow as pa

from gss_assets.lake.duckdb_session import DuckSession
from gss_assets.lake.tables import LakeTable
from gss_assets.lake.values import refuse_distant_dates
from gss_assets.model.names import table_parts


def run_query(
    session: DuckSession,
    sql: str,
    tables: Iterable[LakeTable],
    as_of: date | None = None,
    parameters: Mapping[str, Any] | None = None,
    *,
    as_text: bool = False,
) -> pa.RecordBatchReader:
    """With `as_of`, each snapshot table reads as its newest snapshot on or before that date."""
    for table in tables:
        session.attach_as_written(table_parts(table.name), table, table.visible_snapshot(as_of))
    if as_text:
        return session.stream_as_text(sql)
    rows = session.stream(sql, parameters)
    return pa.RecordBatchReader.from_batches(rows.schema, _storable(rows))


def _storable(rows: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    """deltalake panics on DuckDB's infinite dates."""
    for batch in rows:
        for name, values in zip(batch.schema.names, batch.columns, strict=True):
            # A source's last local time of 9999 is in the next year in UTC.
            refuse_distant_dates(values, name, margin_days=1)
        yield batch
