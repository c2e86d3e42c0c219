"""Users' SQL over lake tables."""

from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

import pyarrow as pa

from gss_assets.errors import LoadError
from gss_assets.lake.duck import DuckSession
from gss_assets.lake.store import Table
from gss_assets.model.names import table_parts


def to_duckdb(sql: str, dialect: str) -> str:
    if dialect == "duckdb":
        return sql
    import sqlglot

    try:
        return ";\n".join(
            sqlglot.transpile(sql, read=dialect, write="duckdb", unsupported_level=sqlglot.ErrorLevel.RAISE)
        )
    except sqlglot.errors.SqlglotError as error:
        raise LoadError(
            f"This {dialect} SQL could not be translated: {str(error).splitlines()[0]} "
            "Correct it, or write it in DuckDB's dialect."
        ) from None


def run_query(
    session: DuckSession,
    sql: str,
    tables: Iterable[Table],
    as_of: date | None = None,
    parameters: Mapping[str, Any] | None = None,
    *,
    as_text: bool = False,
) -> pa.RecordBatchReader:
    """With `as_of`, each snapshot table reads as its newest snapshot on or before that date."""
    for table in tables:
        session.attach_as_written(table_parts(table.name), table, table.visible_snapshot(as_of))
    return session.stream_as_text(sql) if as_text else session.stream(sql, parameters)
